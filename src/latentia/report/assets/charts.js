// Two drawings: points on two axes, and labelled rows on one.
"use strict";

const known = (value) => value !== null && value !== undefined;
const tip = (text) => shape("title", {}, text);
const rule = (x1, y1, x2, y2, ink, more = {}) => shape("line", { x1, y1, x2, y2, stroke: colour(ink), ...more });
const asPercent = (share) => `${Number((100 * share).toPrecision(6))}%`;

function figureOf(value) {
  if (!known(value)) return "";
  const isPlain = !value || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e9);
  return (isPlain ? (value || 0).toLocaleString("en", { maximumSignificantDigits: 7 }) : Number(value.toPrecision(5)).toExponential()).replace(/^-/, "−");
}

/** Round numbers between two ends, at most about `count` of them. */
function roundNumbers(low, high, count, least = 0) {
  const rough = Math.max(least, (high - low) / Math.max(2, count));
  const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => Number(((first + n) * step).toPrecision(12)));
}

/** A scale that holds the values: `at` gives a value's place from 0 to 1, and `ticks` some round values. */
function scaleOf(values, { log = false, zero = false, pad = 0.04, margin = 0, whole = false } = {}) {
  const isLog = log && values.every((value) => !known(value) || value > 0);
  const warp = isLog ? Math.log10 : (value) => value;
  let [low, high] = extent([...values.filter(known).map(warp), ...(zero ? [0] : [])]);
  if (low > high) [low, high] = [0, 1];
  const room = margin || (high - low > 1e-9 * Math.abs(high) ? pad * (high - low) : Math.abs(high) / 20 || 1);
  [low, high] = [zero && !low ? 0 : low - room, high + room];
  const ticks = (count) => {
    if (!isLog) return roundNumbers(low, high, count, whole ? 1 : 0);
    if (high - low < 1) return roundNumbers(10 ** low, 10 ** high, count - 1);
    if (3 * (high - low) > count) return roundNumbers(low, high, count, 1).map((power) => Number(`1e${power}`));
    const all = roundNumbers(low - 1, high, 99, 1).flatMap((power) => [1, 2, 5].map((digit) => Number(`${digit}e${power}`)));
    return all.filter((value) => warp(value) >= low && warp(value) <= high);
  };
  return { at: (value) => (warp(value) - low) / (high - low), ticks };
}

/** Labels along the bottom, as many as have room, all within the drawing. */
function bottomLabels(marks, y, width) {
  let end = -Infinity;
  return marks.flatMap(([x, text]) => {
    const half = widthOf(text) / 2;
    const middle = clamped(x, half + 1, width - half - 1);
    if (middle - half < end + 8) return [];
    end = middle + half;
    return [writing(text, middle, y, { "text-anchor": "middle" })];
  });
}

/** Split the places of some values into stretches without a gap. */
function stretches(values) {
  const found = [];
  values.forEach((value, n) => {
    if (!known(value)) return;
    if (found.at(-1)?.at(-1) !== n - 1) found.push([]);
    found.at(-1).push(n);
  });
  return found;
}

const INKS = { line: "main", bar: "main", point: "good", chosen: "mark" };
const inkOf = (series) => colour(series.ink ?? INKS[series.style]);

function marker(series, cx, cy, size, ...children) {
  const ring = { r: 9, fill: "none", stroke: inkOf(series), "stroke-width": 2.5 };
  const dot = { r: series.style === "point" ? 5 : size, fill: inkOf(series) };
  return shape("circle", { cx, cy, ...(series.style === "chosen" ? ring : dot) }, ...children);
}

/** A sample of a series' marks, 26 pixels wide. */
function sampleOf(series, x, y) {
  const box = (opacity) => shape("rect", { x, y: y - 6, width: 26, height: 12, rx: 2, fill: inkOf(series), opacity });
  if (series.style === "line") return rule(x, y, x + 26, y, series.ink ?? "main", { "stroke-width": 2, "stroke-dasharray": series.dashes ?? "" });
  if (series.row) return shape("g", {}, ...rowMarks({ ink: series.ink, ...series.row }, (at) => x + at, y, series.bars));
  return series.style === "bar" ? box(1) : series.style === "band" ? box(0.2) : marker(series, x + 14, y, 5);
}

function legendOf(all, width, top) {
  if (!all.length) return { parts: [], bottom: top - 3 };
  let [x, y, height] = [0, top, LINE];
  const parts = all.flatMap((series) => {
    const lines = wrapped(series.name, width - 34);
    if (x && x + 34 + widest(lines) > width) [x, y, height] = [0, y + height + 6, LINE];
    const entry = shape("g", { class: "key" }, sampleOf(series, x, y), writing(lines, x + 31, y));
    [x, height] = [x + 45 + widest(lines), Math.max(height, LINE * lines.length)];
    return entry;
  });
  return { parts, bottom: y + height + 6 };
}

function seriesMarks(series, across, up, describe) {
  const { x, y } = series;
  const places = [...x.keys()].filter((n) => known(y[n]));
  const point = (n, values) => `${across(x[n]).toFixed(1)},${up(values[n]).toFixed(1)}`;
  if (series.style === "bar") {
    const width = clamped(0.8 * (across(1) - across(0)), 1, 60);
    return places.map((n) => shape("rect", { x: across(x[n]) - width / 2, width, y: up(Math.max(0, y[n])), height: Math.abs(up(0) - up(y[n])), fill: inkOf(series) }, tip(describe(n))));
  }
  const bands = stretches(series.low ?? []).map((run) => shape("polygon", {
    class: "band", fill: inkOf(series), stroke: inkOf(series), "stroke-width": run.length > 1 ? 0 : 3, opacity: 0.2,
    points: [...run.map((n) => point(n, series.low)), ...run.toReversed().map((n) => point(n, series.high))].join(" "),
  }));
  const runs = series.style === "line" ? stretches(y) : [];
  const lines = runs.filter((run) => run.length > 1).map((run) => shape("polyline", {
    fill: "none", stroke: inkOf(series), "stroke-width": 1.8, "stroke-linejoin": "round", "stroke-dasharray": series.dashes ?? "",
    points: run.map((n) => point(n, y)).join(" "),
  }));
  const errors = places.filter((n) => series.error?.[n]).map((n) => rule(across(x[n]), up(y[n] - series.error[n]), across(x[n]), up(y[n] + series.error[n]), "main"));
  const dotted = places.length <= 40 && !series.smooth ? places : runs.filter((run) => run.length === 1).flat();
  return [...bands, ...lines, ...errors, ...dotted.map((n) => marker(series, across(x[n]), up(y[n]), places.length > 40 ? 2 : 3, tip(describe(n))))];
}

/**
 * Lines, points or upright bars. With `periods`, x counts periods of time, and with `shares` y is a percentage.
 * `band` names the series' bands, which are cut at `ceiling`. With `named`, even one series has a key.
 */
function axesChart({ series, x_label, y_label, log = "", periods, marked, shares, band, ceiling = Infinity, named }, width) {
  const xs = periods ? [0, periods.length - 1] : series.flatMap((each) => each.x);
  const reach = (each) => (each.error ?? []).flatMap((error, n) => (known(error) && known(each.y[n]) ? [each.y[n] - error, each.y[n] + error] : []));
  const ys = series.flatMap((each) => [...each.y, ...each.low ?? [], ...each.high ?? [], ...reach(each)]).map((y) => (y > ceiling ? ceiling : y));
  const hasBars = series.some((each) => each.style === "bar");
  const xScale = scaleOf(xs, { log: log.includes("x"), margin: hasBars ? 0.6 : 0, whole: xs.every(Number.isInteger) });
  const yScale = scaleOf(ys, { log: log.includes("y"), zero: hasBars || shares, pad: 0.07 });
  const [xText, yText] = [periods ? (step) => periods[step] : (x) => (Number.isInteger(x) && x < 1e4 ? String(x) : figureOf(x)), shares ? asPercent : figureOf];
  const bands = band && series.some((each) => each.low?.some(known)) ? [{ name: band, style: "band", ink: series.length > 2 || named ? "soft" : "main" }] : [];
  const legend = legendOf([...(series.length > 1 || named ? series : []), ...bands], width, 11);
  const yTicks = yScale.ticks(6);
  const [left, right, top, bottom] = [widest(yTicks.map(yText)) + 8, width - 4, legend.bottom + 16, legend.bottom + 226];
  const across = (x) => left + (right - left) * xScale.at(x);
  const up = (y) => bottom - (bottom - top) * Math.min(1, yScale.at(y));
  const few = !periods && new Set(xs).size <= 10 && xs.every(Number.isInteger);
  const xTicks = few ? [...new Set(xs)].sort((a, b) => a - b) : marked ?? xScale.ticks((right - left) / (periods ? widest(periods.slice(0, 1)) + 24 : 55)).filter(xText);
  const xTitle = wrapped(x_label, right - left);
  return drawing(width, bottom + 28 + LINE * xTitle.length, [
    ...legend.parts,
    writing(y_label, 0, legend.bottom),
    ...yTicks.flatMap((y) => [rule(left, up(y), right, up(y), "line"), writing(yText(y), left - 6, up(y), { "text-anchor": "end" })]),
    rule(left, bottom, right, bottom, "soft"),
    ...xTicks.map((x) => rule(across(x), bottom, across(x), bottom + 4, "soft")),
    ...bottomLabels(xTicks.map((x) => [across(x), xText(x)]), bottom + 14, width),
    writing(xTitle, (left + right) / 2, bottom + 33, { "text-anchor": "middle" }),
    ...series.map((each) => shape("g", { class: "series" }, ...seriesMarks(each, across, up, (n) => `${xText(each.x[n])}: ${yText(each.y[n])}`))),
  ]);
}

/** The first series, beside any that mark some of its points. Lines that follow it go on down the table. */
function axesTable({ series, x_label, y_label }) {
  const [lines, marks] = [true, false].map((wanted) => series.filter((each, n) => (!n || each.style === "line") === wanted));
  const hasErrors = Boolean(lines[0].error);
  const headings = [x_label, y_label, ...(hasErrors ? ["±"] : []), ...(lines.length > 1 ? ["Part"] : []), ...marks.map((each) => each.name)];
  return [headings, ...lines.flatMap((line) => line.x.map((x, n) => [
    figureOf(x), figureOf(line.y[n]), ...(hasErrors ? [figureOf(line.error[n])] : []), ...(lines.length > 1 ? [line.name] : []),
    ...marks.map((each) => (each.x.includes(x) ? "yes" : "")),
  ]))];
}

/** A row's bar or point, and its range. A range with one end is an arrow to the open side. */
function rowMarks(row, across, y, bars) {
  const ink = row.ink ?? "main";
  const stroke = (d, name) => shape("path", { d, class: name, fill: "none", stroke: colour(bars ? "ink" : ink), "stroke-width": bars ? 1.2 : 2.2 });
  const bar = (value, fill) => shape("rect", { x: across(Math.min(0, value)), width: Math.abs(across(value) - across(0)), y: y - 6, height: 12, rx: 2, fill: colour(fill) });
  const ends = [row.low, row.high].filter(known).map(across);
  const marks = known(row.behind) ? [bar(row.behind, "pale")] : [];
  if (known(row.value) && bars) marks.push(bar(row.value, ink));
  else if (known(row.value) && ink === "bad") marks.push(stroke(`M${across(row.value) - 5},${y - 5}l10,10m0,-10l-10,10`, "cross"));
  else if (known(row.value)) marks.push(shape("circle", { cx: across(row.value), cy: y, r: 4.5, fill: colour(ink) }));
  if (ends.length === 2) marks.push(stroke(`M${ends[0]},${y - 4}v8m0,-4H${ends[1]}${row.isCut ? "m-5,-4l5,4l-5,4" : "m0,-4v8"}`, "range"));
  const way = known(row.low) ? 1 : -1;
  if (ends.length === 1) marks.push(stroke(`M${ends[0]},${y - 6}v12m0,-6h${22 * way}m${-5 * way},-4l${5 * way},4l${-5 * way},4`, "bound"));
  return marks;
}

/** A row for each label: beside its marks where there is room, and else above them. `key` lists samples, as for a legend. */
function rowChart({ rows, x_label, bars, zero, log, format = figureOf, most, key = [], onpick }, width) {
  const scale = scaleOf([...rows.flatMap((row) => [row.value, row.low, row.high, row.behind]), most], { zero: bars || zero, log });
  const [labels, texts] = [widest(rows.map((row) => row.label)) * 1.06, widest(rows.map((row) => row.text))];
  const isStacked = labels + texts > 0.6 * width;
  const arrows = rows.some((row) => known(row.low) !== known(row.high)) ? 24 : 6;
  const [left, right] = isStacked ? [arrows, width - arrows] : [labels + 6 + arrows, width - texts - 6 - arrows];
  const across = (value) => left + (right - left) * scale.at(value);
  const ticks = scale.ticks((right - left) / 55);
  const grid = (y1, y2) => ticks.map((x) => rule(across(x), y1, across(x), y2, x === 0 ? "soft" : "line"));
  const legend = legendOf(key.map((each) => ({ ...each, bars })), width, 11);
  const axis = (y) => bottomLabels(ticks.map((x) => [across(x), format(x)]), y, width);
  const isLong = rows.length > 30; // then its scale is at the top too
  let top = legend.bottom - 6 + 16 * isLong;
  const parts = rows.map((row, place) => {
    const [start, isChosen] = [top, row.chosen && !isForPicture];
    const isApart = isStacked && texts > width / 2;
    const label = isStacked ? wrapped(row.label, (isApart ? width : width - widthOf(row.text) - 12) / 1.06) : [row.label];
    const text = isApart ? wrapped(row.text, width) : [row.text];
    const head = isStacked ? LINE * (label.length + isApart * text.length) + 4 : 0;
    const [y, first] = [top + head + 11, top + 11];
    top += head + 22;
    const ink = { fill: colour(row.ink === "bad" ? "bad" : "ink") };
    const behind = onpick && !isForPicture ? [shape("rect", { y: start, width, height: top - start, rx: 4, fill: isChosen ? colour("pale") : "transparent", opacity: 0.5, cursor: "pointer" })] : [];
    const made = shape("g", { class: "row" }, ...behind, ...grid(y - 11, y + 11), ...rowMarks(row, across, y, bars),
      writing(label, isStacked ? 0 : labels, first, { ...ink, "text-anchor": isStacked ? "start" : "end" }),
      writing(text, isApart ? 0 : width, first + isApart * LINE * label.length, { "text-anchor": isApart ? "start" : "end" }));
    return Object.assign(made, { onclick: onpick && (() => onpick(place)) });
  });
  const title = wrapped(x_label, right - left);
  return drawing(width, top + 24 + LINE * title.length, [
    ...legend.parts,
    ...(isLong ? axis(legend.bottom) : []),
    ...parts,
    ...axis(top + 10),
    writing(title, (left + right) / 2, top + 29, { "text-anchor": "middle" }),
  ]);
}

/** A sample for each ink in a chart's key, shaped like the first row that has it. */
function keyOfRows({ rows, key, bars }) {
  return Object.entries(key).flatMap(([ink, name]) => rows.filter((row) => row.ink === ink).slice(0, 1).map((row) => {
    const range = known(row.low) ? { low: 2, high: 24 } : known(row.high) ? { high: 24 } : {};
    return { name, ink, row: { value: known(row.value) ? (bars ? 26 : 13) : null, ...range } };
  }));
}

for (const chart of DATA.charts) mount(`chart-${chart.name}`, { draw: (width) => axesChart(chart, width), table: () => axesTable(chart) })();
for (const chart of DATA.results) {
  const ranged = chart.rows.some((row) => known(row.low) || known(row.high));
  const cells = (row) => [row.label, row.text, ...(ranged ? [row.value, row.low, row.high] : [row.value]).map(figureOf)];
  const headings = [chart.row_label, "As shown", chart.x_label.split(",")[0], ...(ranged ? ["At least", "At most"] : [])];
  mount(`chart-${chart.name}`, {
    draw: (width) => rowChart({ ...chart, key: keyOfRows(chart) }, width),
    table: () => [headings, ...chart.rows.map(cells)],
  })();
}
