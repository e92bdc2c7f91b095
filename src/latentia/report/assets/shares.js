// Topics' shares by label and over time.
"use strict";

const N_INKS = 6; // and so the lines that are followed at first
const DASHES = ["", "7 3", "2 3", "9 3 2 3", "4 4", "12 4"];
const MAX_BANDS = 3; // more would hide each other
const MAX_DRAWN = 1000; // groups; more would be slow to draw
const ORDERS = ["largest first", "by name"];
const interval = (low, high, format) => (known(low) && known(high) ? `${format(low)} to ${format(high)}` : "");

function mountShares() {
  const columnPlace = bindSelect("column", "by", DATA.columns.map((each) => each.name));
  const orderPlace = bindSelect("order", "order", ORDERS);
  const column = () => DATA.columns[columnPlace()];
  const own = () => ["shares", "lower", "upper"].map((name) => column()[name].map((row) => row[chosenTopic()]));
  const hasLines = () => column().lines?.some(Boolean);
  /** Intervals are cut here, or that of a group of two documents would flatten the rest. */
  const ceilingOf = (shares) => Math.max(0.01, 1.5 * extent(shares)[1]);

  /** The places of the groups: in time, by name, or by their share of the chosen topic. */
  function ordered() {
    const [shares] = own();
    return column().periods || orderPlace() ? [...shares.keys()] : [...shares.keys()].sort((a, b) => shares[b] - shares[a]);
  }

  /** Each line with its share of the chosen topic over all periods, the largest first. */
  function rankedLines() {
    const [{ lines, line_of, tokens, sizes }, [shares]] = [column(), own()];
    const sums = lines.map((name, line) => ({ name, line, held: 0, tokens: 0, size: 0 }));
    line_of.forEach((line, n) => {
      sums[line].held += shares[n] * tokens[n];
      sums[line].tokens += tokens[n];
      sums[line].size += sizes[n];
    });
    return sums.map((each) => ({ ...each, share: each.held / each.tokens })).sort((a, b) => b.share - a.share);
  }

  /** The lines that the reader has picked, or else those that lead. */
  function followed() {
    const picked = view.get("follow").match(/\d+/g)?.map(Number).filter((line) => line < column().lines.length) ?? [];
    if (hasLines() && (picked.length || view.get("follow") === "none")) return picked;
    return rankedLines().slice(0, N_INKS).map((each) => each.line).sort((a, b) => a - b);
  }

  function bars(width) {
    const [{ groups, sizes }, [shares, low, high]] = [column(), own()];
    const ceiling = ceilingOf(shares);
    const rows = ordered().slice(0, MAX_DRAWN).map((n) => ({
      label: `${groups[n]} (${grouped(sizes[n])})`, text: percent(shares[n]), ink: "tint",
      value: shares[n], low: low[n], high: high[n] && Math.min(high[n], ceiling), isCut: high[n] > ceiling,
    }));
    const all = { label: "All documents", text: percent(shareOf(chosenTopic())), value: shareOf(chosenTopic()), ink: "edge" };
    const key = [{ name: "A group (its documents)", style: "bar", ink: "tint" }, { name: "95% interval", row: { low: 2, high: 24 } }];
    return rowChart({ rows: [all, ...rows], x_label: "Share of the group's tokens", bars: true, format: asPercent, key }, width);
  }

  /** The periods that have a tick: those of the waves, if the documents come in any. */
  const waves = () => (column().spacing > 1 ? [...new Set(column().steps)].sort((a, b) => a - b) : null);

  function timelines(width) {
    const [{ periods, period_name, steps, lines, line_of, after_gap }, [shares, low, high], shown] = [column(), own(), followed()];
    const series = shown.map((line, place) => {
      const places = [...steps.keys()].filter((n) => line_of[n] === line).flatMap((n) => (after_gap[n] ? [null, n] : [n]));
      const part = (values) => places.map((n) => values[n]);
      const bands = shown.length <= MAX_BANDS ? { low: part(low), high: part(high) } : {};
      const dashes = DASHES[(place + Math.floor(place / N_INKS)) % N_INKS];
      return { name: lines[line], style: "line", ink: `line${place % N_INKS}`, dashes, x: part(steps), y: part(shares), ...bands };
    });
    const ceiling = ceilingOf(series.flatMap((each) => each.y).filter(known));
    return axesChart({
      series, periods, marked: waves(), shares: true, named: hasLines(), band: "95% interval", ceiling, x_label: period_name, y_label: "Share of the period's tokens",
    }, width);
  }

  const showOne = mount("share", {
    draw: (width) => (column().periods ? timelines(width) : bars(width)),
    table() {
      const [{ name, groups, sizes }, [shares, low, high]] = [column(), own()];
      return [[name, "Documents", "Share", "95% interval"], ...ordered().map((n) => [groups[n], grouped(sizes[n]), percent(shares[n]), interval(low[n], high[n], percent)])];
    },
  });

  /** The heat map's columns, for one line in time. A wave is as wide as the way to the next, but for a gap. */
  function periodColumns(width) {
    const { periods, steps, spacing, after_gap } = column();
    const spans = steps.map((step, n) => [step, n + 1 < steps.length && !after_gap[n + 1] ? steps[n + 1] - step : spacing]);
    const ticks = waves() ?? roundNumbers(0, Math.max(0.5, periods.length - 1), width / 110, 1);
    const headings = { places: ticks.map((step) => step + spacing / 2), texts: ticks.map((step) => periods[step]) };
    return { places: [...steps.keys()], spans, n_places: periods.length - 1 + spacing, headings };
  }

  /** The groups that the heat map is of, with those first that stay if they are too many. */
  function mapped() {
    const shown = hasLines() ? followed() : null;
    return ordered().filter((n) => !shown || shown.includes(column().line_of[n]));
  }

  function groupColumns() {
    const [{ groups }, places] = [column(), mapped().slice(0, MAX_DRAWN).sort((a, b) => a - b)];
    const headings = { places: places.map((_, n) => n + 0.5), texts: places.map((n) => groups[n]), everyOne: true };
    return { places, spans: places.map((_, n) => [n, 1]), n_places: Math.max(1, places.length), headings };
  }

  const showAll = mountGrid("shares", {
    of: "of a group's tokens",
    grid() {
      const { places, ...columns } = column().periods && !hasLines() ? periodColumns(isForPicture ? PICTURE_WIDTH : byId("shares").clientWidth) : groupColumns();
      const values = KEPT.map((k) => places.map((n) => column().shares[n][k]));
      return { ...columns, labels: KEPT.map(nameOf), values, chosen: KEPT.indexOf(chosenTopic()), onpick: (row) => choose(KEPT[row]) };
    },
    table: () => [[column().name, ...KEPT.map(nameOf)], ...column().groups.map((group, n) => [group, ...KEPT.map((k) => percent(column().shares[n][k]))])],
  });

  function follow(line, isWanted) {
    const lines = [...followed().filter((each) => each !== line), ...(isWanted ? [line] : [])];
    view.set({ follow: lines.join("_") || "none" });
  }

  function listLines() {
    byId("following").hidden = !hasLines();
    byId("lines").replaceChildren(...(hasLines() ? rankedLines() : []).map(({ name, line, share, size }) => element("label", {},
      element("input", { type: "checkbox", value: line, onchange: ({ target }) => follow(line, target.checked) }),
      element("span", {}, bdi(name), ` (${grouped(size)})`), element("span", { className: "number" }, percent(share)))));
  }

  function remark() {
    const { periods, lines, spacing, after_gap, remarks } = column();
    const some = hasLines() && followed().length < lines.length
      ? [`These are ${followed().length} of the ${grouped(lines.length)} groups${view.get("follow") ? "" : ": those with most of this topic"}.`] : [];
    const time = [
      ...(spacing > 1 ? [`The documents come in waves, about ${spacing} periods apart.`] : []),
      ...(after_gap?.includes(1) ? [`A ${spacing > 1 ? "wave" : "period"} with no documents is blank.`] : []),
    ];
    const unbanded = hasLines() && followed().length > MAX_BANDS ? [`Intervals are drawn for up to ${MAX_BANDS} lines.`] : [];
    const first = periods || orderPlace() ? "first" : "leading";
    const cut = mapped().length > MAX_DRAWN ? [`The ${first} ${grouped(MAX_DRAWN)} of ${grouped(mapped().length)} groups are drawn, and the table has them all.`] : [];
    byId("share").querySelector(".remarks").textContent = [...some, ...time, ...(periods ? unbanded : cut), ...remarks].join(" ");
    byId("shares").querySelector(".remarks").textContent = [...(periods && !hasLines() ? time : [...some, ...cut]), ...remarks].join(" ");
  }

  byId("column").onchange = ({ target }) => view.set({ by: DATA.columns[target.selectedIndex].name, follow: "" });
  byId("follow-leaders").onclick = () => view.set({ follow: "" });
  byId("follow-none").onclick = () => view.set({ follow: "none" });
  view.watch(["by", "topic"], listLines);
  view.watch(["by", "topic", "follow", "order"], () => {
    const shown = hasLines() ? followed() : [];
    for (const each of document.querySelectorAll(".chosen-column")) each.replaceChildren(bdi(column().name));
    for (const box of byId("lines").querySelectorAll("input")) box.checked = shown.includes(Number(box.value));
    byId("n-followed").textContent = `${shown.length} of ${grouped(column().lines?.length ?? 0)}`;
    byId("ordering").hidden = Boolean(column().periods);
    remark();
    showOne();
    showAll();
  });
}

if (DATA.columns.length) mountShares();
