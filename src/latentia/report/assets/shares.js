// Topics' shares by label and over time, and the effects of covariates on them.
"use strict";

const DASHES = ["", "7 3", "2 3", "9 3 2 3", "4 4", "12 4"];
const interval = (low, high, format) => (known(low) && known(high) ? `${format(low)} to ${format(high)}` : "");

/** Keep a `select` and a key of the view in step, and return the function that gives the item chosen. */
function bindSelect(id, key, items, names) {
  const place = () => Math.max(0, names.indexOf(view.get(key)));
  byId(id).append(...names.map((name) => element("option", {}, name)));
  byId(id).onchange = ({ target }) => view.set({ [key]: names[target.selectedIndex] });
  view.watch([key], () => { byId(id).selectedIndex = place(); });
  return () => items[place()];
}

function mountShares(column) {
  const own = (name) => column()[name]?.map((row) => row[chosenTopic()]) ?? [];

  function draw(width) {
    const { name, groups, periods, steps, lines, line_of } = column();
    const [shares, low, high] = ["shares", "lower", "upper"].map(own);
    if (!periods) {
      const rows = groups.map((label, n) => ({ label, value: shares[n], low: low[n], high: high[n], text: percent(shares[n]), ink: "tint" }));
      return rowChart({ rows, x_label: "Share of the group's tokens", bars: true, format: asPercent }, width);
    }
    const series = lines.map((label, line) => {
      const part = (values) => values.filter((_, n) => line_of[n] === line);
      return { name: label, style: "line", steps: true, ink: `line${line}`, dashes: DASHES[line], x: part(steps), y: part(shares), low: part(low), high: part(high) };
    });
    return axesChart({ series, periods, shares: true, x_label: name, y_label: "Share of the period's tokens" }, width);
  }

  const showOne = mount("share", {
    draw,
    table() {
      const [{ name, groups, sizes, lower }, shares, low, high] = [column(), ...["shares", "lower", "upper"].map(own)];
      const cells = (group, n) => [group, grouped(sizes[n]), percent(shares[n]), ...(lower ? [interval(low[n], high[n], percent)] : [])];
      return [[name, "Documents", "Share", ...(lower ? ["95% interval"] : [])], ...groups.map(cells)];
    },
  });

  const showAll = mount("shares", {
    draw(width) {
      const { groups, shares, periods, steps, lines } = column();
      const isTime = periods && lines.length === 1;
      const ticks = isTime ? roundNumbers(0, Math.max(0.5, periods.length - 1), width / 110, 1) : [...groups.keys()];
      return gridChart({
        labels: KEPT.map(nameOf),
        values: KEPT.map((k) => shares.map((row) => row[k])),
        places: isTime ? steps : ticks,
        n_places: (isTime ? periods : groups).length,
        headings: { places: ticks, texts: ticks.map((n) => (isTime ? periods : groups)[n]), everyOne: !isTime },
        chosen: KEPT.indexOf(chosenTopic()),
        onpick: (row) => choose(KEPT[row]),
      }, width);
    },
    table: () => [[column().name, ...KEPT.map(nameOf)], ...column().groups.map((group, n) => [group, ...KEPT.map((k) => percent(column().shares[n][k]))])],
  });

  view.watch(["by", "topic"], () => {
    const { name, periods, lines, remarks } = column();
    for (const each of document.querySelectorAll(".chosen-column")) each.replaceChildren(bdi(name));
    const say = (id, hasGaps) => { byId(id).querySelector(".remarks").textContent = [...(hasGaps ? ["A period with no documents is blank."] : []), ...remarks].join(" "); };
    say("share", periods);
    say("shares", periods && lines.length === 1);
    showOne();
    showAll();
  });
}

if (DATA.columns.length) mountShares(bindSelect("column", "by", DATA.columns, DATA.columns.map((each) => each.name)));

const categories = DATA.trends?.[0].categories;
const chosenOutcome = categories ? bindSelect("category", "category", [...categories.keys()], categories) : chosenTopic;

(DATA.trends ?? []).forEach(({ name, x, level, measure, observed, ...trend }, place) => {
  const own = (rows) => rows.map((row) => row[chosenOutcome()]);
  const curves = () => [trend.estimate, trend.lower, trend.upper].map(own);
  const show = mount(`trend-${place}`, {
    draw(width) {
      const [y, low, high] = curves();
      const means = { name: "Observed means", style: "point", ink: "soft", x: observed.x, y: own(observed.y) };
      return axesChart({ series: [means, { name: "Predicted", style: "line", x, y, low, high }], shares: true, x_label: name, y_label: measure }, width);
    },
    table() {
      const [y, low, high] = curves();
      const shown = (share) => (known(share) ? percent(share) : "");
      const nearest = observed.x.map((at) => x.reduce((best, step) => (Math.abs(step - at) < Math.abs(best - at) ? step : best)));
      const near = (step) => own(observed.y).filter((_, n) => nearest[n] === step).map(shown).join(", ");
      const cells = (step, n) => [String(step), shown(y[n]), interval(low[n], high[n], percent), near(step)];
      return [[name, measure, `${level} band`, "Observed nearby"], ...x.map(cells)];
    },
  });
  view.watch([categories ? "category" : "topic"], () => {
    for (const each of document.querySelectorAll(".chosen-category")) each.replaceChildren(bdi(categories[chosenOutcome()]));
    show();
  });
});
