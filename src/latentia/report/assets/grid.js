// A heat map, whose headings stay in sight while it scrolls.
"use strict";

const N_SHADES = 12;
const shadeOf = (level) => ({ fill: colour("main"), "fill-opacity": 0.07 + 0.93 * level / (N_SHADES - 1) });

/** The key to the shades, which run from 0 to `most`. */
function shadeKey(most, name, width) {
  const swatches = Array.from({ length: N_SHADES }, (_, level) => shape("rect", { x: 24 + 10 * level, y: 4, width: 10, height: 12, ...shadeOf(level) }));
  const top = `${asPercent(Number(most.toPrecision(2)))} ${name}`;
  return drawing(width, 22, [shape("g", { class: "key" }, writing("0%", 0, 10), ...swatches, writing(top, 28 + 10 * N_SHADES, 10))]);
}

/**
 * Lay out a cell for each row and column, as three drawings: the headings on top, the labels, and the cells.
 * `spans` are the columns' starts and widths among `n_places`, and the rest stay blank.
 */
function gridParts({ labels, values, spans, n_places, headings, chosen, onpick }, width) {
  const left = Math.ceil(Math.min(widest(labels) * 1.06, Math.max(130, 0.36 * width)) + 6);
  const unit = Math.max(headings.everyOne ? 16 : 0, (width - left - 2) / n_places);
  const across = Math.floor(unit * n_places + 2);
  const isLevel = !headings.everyOne || widest(headings.texts) < unit - 10;
  const turned = headings.texts.map((text) => wrapped(text, unit >= 2 * LINE ? 160 : Infinity));
  const head = Math.ceil(isLevel ? 20 : widest(turned.flat()) + 8);
  const most = Math.max(1e-9, extent(values.flat())[1]);
  const [paths, names, frames] = [Array(N_SHADES).fill(""), [], []];
  let down = 1;
  labels.forEach((label, row) => {
    const lines = wrapped(label, (left - 6) / 1.06 + 0.01);
    const [y, height] = [down, LINE * lines.length + 5];
    down += height;
    values[row].forEach((value, n) => {
      const [x, size] = [(unit * spans[n][0]).toFixed(1), Math.max(1, unit * spans[n][1]).toFixed(1)];
      paths[Math.min(N_SHADES - 1, Math.floor(N_SHADES * value / most))] += `M${x},${y}h${size}v${height - 1}h-${size}z`;
    });
    const isChosen = row === chosen && !isForPicture;
    const target = (size, stroke) => shape("rect", { x: 1, y, width: size - 2, height: height - 1, fill: "none", "pointer-events": "all", stroke, "stroke-width": 2 });
    const picking = (...parts) => Object.assign(shape("g", { class: "row", cursor: "pointer" }, ...parts), { onclick: () => onpick(row) });
    names.push(picking(writing(lines, left - 5, y + 10, { "text-anchor": "end", fill: colour(isChosen ? "mark" : "ink") }), target(left, "none")));
    frames.push(picking(target(across, isChosen ? colour("mark") : "none")));
  });
  const middles = headings.places.map((place) => unit * place);
  return {
    most,
    top: drawing(across, head, isLevel ? bottomLabels(middles.map((x, n) => [x, headings.texts[n]]), 9, across)
      : middles.map((x, n) => writing(turned[n], 0, -LINE * (turned[n].length - 1) / 2, { transform: `translate(${x},${head - 4}) rotate(-90)` }))),
    side: drawing(left, down + 1, names),
    cells: drawing(across, down + 1, [...paths.map((d, level) => shape("path", { d, "shape-rendering": "crispEdges", ...shadeOf(level) })), ...frames]),
  };
}

/** Mount a heat map of what `grid()` gives, in shares `of` something, and return the function that shows it afresh. */
function mountGrid(id, { grid, of, table }) {
  const [key, plot] = [".shades", ".plot"].map((part) => byId(id).querySelector(part));
  const placed = (part, x, y) => shape("g", { transform: `translate(${x},${y})` }, part);
  return mount(id, {
    table,
    draw(width) {
      const { most, top, side, cells } = gridParts(grid(), width);
      const [left, head] = [side.width.baseVal.value, 26 + top.height.baseVal.value];
      return drawing(left + cells.width.baseVal.value, head + cells.height.baseVal.value,
        [shadeKey(most, of, width), placed(top, left, 26), placed(side, 0, head), placed(cells, left, head)]);
    },
    show() {
      const { most, top, side, cells } = gridParts(grid(), plot.clientWidth);
      key.replaceChildren(shadeKey(most, of, key.clientWidth));
      const parts = [["corner"], ["top", top], ["side", side], ["cells", cells]].map(([className, ...part]) => element("div", { className }, ...part));
      plot.replaceChildren(element("div", { className: "grid", role: "img", ariaLabel: "A heat map. The table below has the numbers." }, ...parts));
    },
  });
}
