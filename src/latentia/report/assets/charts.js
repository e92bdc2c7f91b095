// The three drawings: points on two axes, labelled rows on one, and a grid of shades.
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

/** Split the places of a series into stretches without a gap. With `steps`, a skipped x is one. */
function stretches({ x, steps }, values) {
  const found = [];
  values.forEach((value, n) => {
    if (!known(value)) return;
    if (found.at(-1)?.at(-1) !== n - 1 || (steps && x[n] !== x[n - 1] + 1)) found.push([]);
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

function legendOf(all, width, top) {
  let [x, y, height] = [0, top, LINE];
  const parts = all.flatMap((series) => {
    const lines = wrapped(series.name, width - 34);
    if (x && x + 34 + widest(lines) > width) [x, y, height] = [0, y + height + 6, LINE];
    const key = series.style === "line" ? rule(x, y, x + 26, y, series.ink ?? "main", { "stroke-width": 2, "stroke-dasharray": series.dashes ?? "" }) : marker(series, x + 14, y);
    const entry = [key, writing(lines, x + 31, y)];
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
  const bands = stretches(series, series.low ?? []).map((run) => shape("polygon", {
    class: "band", fill: inkOf(series), stroke: inkOf(series), "stroke-width": run.length > 1 ? 0 : 3, opacity: 0.2,
    points: [...run.map((n) => point(n, series.low)), ...run.toReversed().map((n) => point(n, series.high))].join(" "),
  }));
  const runs = series.style === "line" ? stretches(series, y) : [];
  const lines = runs.filter((run) => run.length > 1).map((run) => shape("polyline", {
    fill: "none", stroke: inkOf(series), "stroke-width": 1.8, "stroke-linejoin": "round", "stroke-dasharray": series.dashes ?? "",
    points: run.map((n) => point(n, y)).join(" "),
  }));
  const errors = places.filter((n) => series.error?.[n]).map((n) => rule(across(x[n]), up(y[n] - series.error[n]), across(x[n]), up(y[n] + series.error[n]), "main"));
  const dotted = places.length <= 40 && !series.smooth ? places : runs.filter((run) => run.length === 1).flat();
  return [...bands, ...lines, ...errors, ...dotted.map((n) => marker(series, across(x[n]), up(y[n]), places.length > 40 ? 2 : 3, tip(describe(n))))];
}

/** Lines, points or upright bars. With `periods`, x counts periods of time, and with `shares` y is a percentage. */
function axesChart({ series, x_label, y_label, log = "", periods, shares, most }, width) {
  const xs = periods ? [0, periods.length - 1] : series.flatMap((each) => each.x);
  const reach = (each) => (each.error ?? []).flatMap((error, n) => (known(error) && known(each.y[n]) ? [each.y[n] - error, each.y[n] + error] : []));
  const ys = series.flatMap((each) => [...each.y, ...each.low ?? [], ...each.high ?? [], ...reach(each), most]);
  const hasBars = series.some((each) => each.style === "bar");
  const xScale = scaleOf(xs, { log: log.includes("x"), margin: hasBars ? 0.6 : 0, whole: xs.every(Number.isInteger) });
  const yScale = scaleOf(ys, { log: log.includes("y"), zero: hasBars || shares, pad: 0.07 });
  const [xText, yText] = [periods ? (step) => periods[step] : (x) => (Number.isInteger(x) && x < 1e4 ? String(x) : figureOf(x)), shares ? asPercent : figureOf];
  const legend = series.length > 1 ? legendOf(series, width, 11) : { parts: [], bottom: 8 };
  const yTicks = yScale.ticks(6);
  const [left, right, top, bottom] = [widest(yTicks.map(yText)) + 8, width - 4, legend.bottom + 16, legend.bottom + 226];
  const across = (x) => left + (right - left) * xScale.at(x);
  const up = (y) => bottom - (bottom - top) * yScale.at(y);
  const few = !periods && new Set(xs).size <= 10 && xs.every(Number.isInteger);
  const xTicks = few ? [...new Set(xs)].sort((a, b) => a - b) : xScale.ticks((right - left) / (periods ? widest(periods.slice(0, 1)) + 24 : 55)).filter(xText);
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

function axesTable({ series, x_label, y_label }) {
  const [first, ...marks] = series;
  const headings = [x_label, y_label, ...(first.error ? ["±"] : []), ...marks.map((each) => each.name)];
  return [headings, ...first.x.map((x, n) => [
    figureOf(x), figureOf(first.y[n]), ...(first.error ? [figureOf(first.error[n])] : []), ...marks.map((each) => (each.x.includes(x) ? "yes" : "")),
  ])];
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
  if (ends.length === 2) marks.push(stroke(`M${ends[0]},${y - 4}v8m0,-4H${ends[1]}m0,-4v8`, "range"));
  const way = known(row.low) ? 1 : -1;
  if (ends.length === 1) marks.push(stroke(`M${ends[0]},${y - 6}v12m0,-6h${22 * way}m${-5 * way},-4l${5 * way},4l${-5 * way},4`, "bound"));
  return marks;
}

/** A row for each label: beside its marks where there is room, and else above them. */
function rowChart({ rows, x_label, bars, zero, log, format = figureOf, most }, width) {
  const scale = scaleOf([...rows.flatMap((row) => [row.value, row.low, row.high, row.behind]), most], { zero: bars || zero, log });
  const [labels, texts] = [widest(rows.map((row) => row.label)) * 1.06, widest(rows.map((row) => row.text))];
  const isStacked = labels + texts > 0.6 * width;
  const arrows = rows.some((row) => known(row.low) !== known(row.high)) ? 24 : 6;
  const [left, right] = isStacked ? [arrows, width - arrows] : [labels + 6 + arrows, width - texts - 6 - arrows];
  const across = (value) => left + (right - left) * scale.at(value);
  const ticks = scale.ticks((right - left) / 55);
  const grid = (y1, y2) => ticks.map((x) => rule(across(x), y1, across(x), y2, x === 0 ? "soft" : "line"));
  let top = 2;
  const parts = rows.map((row) => {
    const isApart = isStacked && texts > width / 2;
    const label = isStacked ? wrapped(row.label, (isApart ? width : width - widthOf(row.text) - 12) / 1.06) : [row.label];
    const text = isApart ? wrapped(row.text, width) : [row.text];
    const head = isStacked ? LINE * (label.length + isApart * text.length) + 4 : 0;
    const [y, first] = [top + head + 11, top + 11];
    top += head + 22;
    const ink = { fill: colour(row.ink === "bad" ? "bad" : "ink"), "font-weight": row.chosen ? 600 : 400 };
    return shape("g", { class: "row" }, ...grid(y - 11, y + 11), ...rowMarks(row, across, y, bars),
      writing(label, isStacked ? 0 : labels, first, { ...ink, "text-anchor": isStacked ? "start" : "end" }),
      writing(text, isApart ? 0 : width, first + isApart * LINE * label.length, { "text-anchor": isApart ? "start" : "end" }));
  });
  const title = wrapped(x_label, right - left);
  return drawing(width, top + 24 + LINE * title.length, [
    ...parts,
    ...bottomLabels(ticks.map((x) => [across(x), format(x)]), top + 10, width),
    writing(title, (left + right) / 2, top + 29, { "text-anchor": "middle" }),
  ]);
}

/** Shade a cell for each row and column. `places` are the columns' steps among `n_places`, and the rest stay blank. */
function gridChart({ labels, values, places, n_places, headings, chosen, onpick }, width) {
  const N_SHADES = 12;
  const left = Math.min(widest(labels) * 1.06, Math.max(130, 0.36 * width)) + 6;
  const cell = headings.everyOne ? Math.max(16, (width - left - 2) / n_places) : (width - left - 2) / n_places;
  const full = Math.floor(left + cell * n_places + 2);
  const isLevel = !headings.everyOne || widest(headings.texts) < cell - 10;
  const turned = headings.texts.map((text) => wrapped(text, cell >= 2 * LINE ? 160 : Infinity));
  const head = isLevel ? 20 : widest(turned.flat()) + 8;
  const most = Math.max(1e-9, extent(values.flat())[1]);
  const paths = Array(N_SHADES).fill("");
  let top = head;
  const rows = labels.map((label, row) => {
    const lines = wrapped(label, (left - 6) / 1.06 + 0.01);
    const [y, height] = [top, LINE * lines.length + 5];
    top += height;
    values[row].forEach((value, n) => {
      paths[Math.min(N_SHADES - 1, Math.floor(N_SHADES * value / most))] += `M${(left + cell * places[n]).toFixed(1)},${y}h${Math.max(1, cell).toFixed(1)}v${height - 1}h-${Math.max(1, cell).toFixed(1)}z`;
    });
    const frame = shape("rect", { x: 1, y, width: full - 2, height: height - 1, fill: "none", "pointer-events": "all", stroke: row === chosen ? colour("mark") : "none", "stroke-width": 2 });
    const made = shape("g", { class: "row", cursor: "pointer" }, writing(lines, left - 5, y + 10, { "text-anchor": "end", fill: colour("ink") }), frame);
    made.onclick = () => onpick(row);
    return made;
  });
  const shade = (level) => ({ fill: colour("main"), "fill-opacity": 0.07 + 0.93 * level / (N_SHADES - 1) });
  const middles = headings.places.map((place) => left + cell * (place + 0.5));
  const key = Math.min(12, (width - left - 70) / N_SHADES);
  return drawing(full, top + 26, [
    ...(isLevel ? bottomLabels(middles.map((x, n) => [x, headings.texts[n]]), 9, full)
      : middles.map((x, n) => writing(turned[n], 0, -LINE * (turned[n].length - 1) / 2, { transform: `translate(${x},${head - 4}) rotate(-90)` }))),
    ...paths.map((d, level) => shape("path", { d, "shape-rendering": "crispEdges", ...shade(level) })),
    ...rows,
    writing("0%", left, top + 14),
    ...paths.map((_, level) => shape("rect", { x: left + 24 + key * level, y: top + 8, width: key, height: 12, ...shade(level) })),
    writing(percent(most, 0), left + 28 + key * N_SHADES, top + 14),
  ]);
}

for (const chart of DATA.charts) mount(`chart-${chart.name}`, { draw: (width) => axesChart(chart, width), table: () => axesTable(chart) })();
for (const chart of DATA.results) {
  const ranged = chart.rows.some((row) => known(row.low) || known(row.high));
  const cells = (row) => [row.label, row.text, ...(ranged ? [row.value, row.low, row.high] : [row.value]).map(figureOf)];
  const headings = ["Of", "Figure", chart.x_label, ...(ranged ? ["At least", "At most"] : [])];
  mount(`chart-${chart.name}`, { draw: (width) => rowChart(chart, width), table: () => [headings, ...chart.rows.map(cells)] })();
}
