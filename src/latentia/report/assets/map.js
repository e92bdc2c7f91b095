// A map of labelled points that zooms, and is worked by mouse, touch or keyboard.
"use strict";

const MAX_ZOOM = 64;
const REACH = 24; // pixels from a point within which a tap picks it
const NEAR = [5, 12]; // pixels from a circle's centre, by its size, within which no label takes a tap from it
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** The zoom, and the place in the middle of the map, where the points span at most -1 to 1. */
function cameraOf(text) {
  const [zoom, x, y] = text.split("_").map(Number);
  return zoom > 1 && Number.isFinite(x + y) ? { zoom: Math.min(zoom, MAX_ZOOM), x: clamped(x, -1, 1), y: clamped(y, -1, 1) } : { zoom: 1, x: 0, y: 0 };
}

/** Give each point in turn the first of its names that has room. Every label is whole and inside the frame. */
function placeLabels(order, spots, namesOf, [width, height], above, bold) {
  const boxes = [];
  for (const n of order) {
    const [x, y] = spots[n];
    if (x < 0 || x > width || y < 0 || y > height) continue;
    for (const { text, gap } of namesOf(n)) {
      const lines = wrapped(text, 120);
      const [halfWidth, halfHeight] = [(n === bold ? 0.59 : 0.5) * widest(lines) + 4, LINE * lines.length / 2];
      const box = { n, lines, halfWidth, halfHeight, x: clamped(x, halfWidth, width - halfWidth), y: clamped(y - above * (halfHeight + 5), halfHeight, height - halfHeight) };
      const isClear = (other) => Math.abs(box.x - other.x) > halfWidth + other.halfWidth + gap || Math.abs(box.y - other.y) > halfHeight + other.halfHeight + gap;
      if (boxes.every(isClear)) {
        boxes.push(box);
        break;
      }
    }
  }
  return boxes;
}

/**
 * Mount a map of `places`, and return the function that shows it afresh.
 * `look(n, size)` gives a point's circle, `order()` the points by their claim to a label, and `names(n)` its labels, best first.
 * `key()` explains a saved picture. The function's `reveal(points)` moves a zoomed map to the first, unless one is in view.
 */
function mountMap(id, { places, look, order, names, chosen, pick, key, table, above = false }) {
  const frame = byId(id).querySelector(".plot");
  const ranges = [0, 1].map((side) => extent(places.map((place) => place[side])));
  const half = Math.max(...ranges.map(([low, high]) => high - low)) / 2 || 1;
  const points = places.map((place) => place.map((value, side) => (value - (ranges[side][0] + ranges[side][1]) / 2) / half));
  const camera = () => cameraOf(view.get("map"));
  const sizeOf = () => [frame.clientWidth, frame.clientHeight];
  const unitOf = (size) => Math.min(...size.map((length, side) => (length - (above ? 30 : 76)) / Math.max(0.01, (ranges[side][1] - ranges[side][0]) / half)));
  let shown = { spots: [], boxes: [], radii: [] };

  function draw(width) {
    const size = [width, isForPicture ? 0.8 * width : frame.clientHeight];
    const { zoom, x, y } = camera();
    const spots = points.map((point) => [size[0] / 2 + (point[0] - x) * zoom * unitOf(size), size[1] / 2 + (point[1] - y) * zoom * unitOf(size)]);
    const looks = spots.map((_, n) => look(n, Math.min(...size)));
    const bold = isForPicture ? null : chosen();
    const boxes = placeLabels(order(), spots, names, size, above, bold);
    if (!isForPicture) shown = { spots, boxes, radii: looks.map((each) => each.r) };
    const halo = { "text-anchor": "middle", stroke: colour("card"), "stroke-width": 3, "stroke-opacity": 0.75, "stroke-linejoin": "round", "paint-order": "stroke" };
    const made = drawing(...size, [
      ...spots.map(([cx, cy], n) => shape("circle", { class: "point", cx, cy, r: looks[n].r, fill: colour(looks[n].ink), "fill-opacity": looks[n].opacity }, tip(names(n)[0].text))),
      ...boxes.map((box) => writing(box.lines, box.x, box.y - box.halfHeight + LINE / 2, { ...halo, "pointer-events": "none", fill: colour(looks[box.n].text), "font-weight": box.n === bold ? 600 : 400 })),
    ]);
    if (!isForPicture) return made;
    const legend = legendOf(key(), width, size[1] + 16);
    const part = zoom > 1 ? [writing(`This is a part of the map, ${Number(zoom.toFixed(1))} times as large.`, 0, legend.bottom)] : [];
    return drawing(width, legend.bottom + 12 * part.length, [made, ...legend.parts, ...part]);
  }

  function looking(zoom, x, y) {
    const place = [Math.min(zoom, MAX_ZOOM), clamped(x, -1, 1), clamped(y, -1, 1)];
    return { map: zoom > 1.001 ? place.map((value) => Number(value.toFixed(4))).join("_") : "" };
  }
  const move = (...place) => view.set(looking(...place), "map");

  function reveal(wanted) {
    const mapped = wanted.filter((n) => n in points);
    if (mapped.length && !mapped.some((n) => isInView(shown.spots[n]))) view.amend(looking(camera().zoom, ...points[mapped[0]]));
  }

  /** Zoom by a factor, so that what lay at one pixel comes to lie at another. */
  function shift(factor, from, to) {
    const [{ zoom, x, y }, size] = [camera(), sizeOf()];
    const next = clamped(zoom * factor, 1, MAX_ZOOM);
    move(next, ...[x, y].map((middle, side) => middle + ((from[side] - size[side] / 2) / zoom - (to[side] - size[side] / 2) / next) / unitOf(size)));
  }

  const isInView = ([x, y]) => x > 10 && y > 10 && x < sizeOf()[0] - 10 && y < sizeOf()[1] - 10;

  function zoomBy(factor) {
    const [middle, spot] = [sizeOf().map((length) => length / 2), shown.spots[chosen()]];
    shift(factor, factor > 1 && spot && isInView(spot) ? spot : middle, middle);
  }

  /** A point that is hit near its centre, or else a label, or else the nearest circle within reach. */
  function pointAt([x, y]) {
    const distances = shown.spots.map((spot) => Math.hypot(spot[0] - x, spot[1] - y));
    const [nearest] = [...distances.keys()].filter((n) => distances[n] <= Math.max(REACH, shown.radii[n])).sort((a, b) => distances[a] - distances[b]);
    const label = shown.boxes.find((box) => Math.abs(box.x - x) <= box.halfWidth && Math.abs(box.y - y) <= box.halfHeight);
    return label && !(distances[nearest] <= clamped(shown.radii[nearest], ...NEAR)) ? label.n : nearest;
  }

  function step([dx, dy]) {
    const [x, y] = shown.spots[chosen()] ?? sizeOf().map((length) => length / 2);
    const costs = shown.spots.map((spot) => {
      const ahead = (spot[0] - x) * dx + (spot[1] - y) * dy;
      return ahead > 0 ? ahead + 2 * Math.abs((spot[0] - x) * dy - (spot[1] - y) * dx) : Infinity;
    });
    const [least] = extent(costs);
    if (least === Infinity) return;
    pick(costs.indexOf(least));
  }

  const pixelOf = (event) => {
    const { left, top } = frame.getBoundingClientRect();
    return [event.clientX - left - frame.clientLeft, event.clientY - top - frame.clientTop];
  };
  const fingers = new Map();
  let travelled = 0;
  frame.onpointerdown = (event) => {
    if (event.button) return;
    fingers.set(event.pointerId, pixelOf(event));
    travelled = fingers.size > 1 ? Infinity : 0;
    frame.setPointerCapture(event.pointerId);
  };
  frame.onpointermove = (event) => {
    if (!fingers.has(event.pointerId)) return;
    const [from, to] = [fingers.get(event.pointerId), pixelOf(event)];
    const other = [...fingers].find(([key]) => key !== event.pointerId)?.[1];
    const apart = (one, two) => Math.hypot(one[0] - two[0], one[1] - two[1]);
    const between = (one) => one.map((value, side) => (value + other[side]) / 2);
    fingers.set(event.pointerId, to);
    travelled += apart(from, to);
    if (other) shift(apart(to, other) / Math.max(1, apart(from, other)), between(from), between(to));
    else if (travelled > 8) shift(1, from, to);
  };
  frame.onpointercancel = (event) => fingers.delete(event.pointerId);
  frame.onpointerup = (event) => {
    const hit = fingers.delete(event.pointerId) && travelled <= 8 ? pointAt(pixelOf(event)) : undefined;
    if (hit !== undefined) pick(hit);
  };
  frame.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls the page
    event.preventDefault();
    shift(Math.exp(-clamped(event.deltaY, -40, 40) / 100), pixelOf(event), pixelOf(event));
  }, { passive: false });
  const KEYS = { "+": () => zoomBy(2), "=": () => zoomBy(2), "-": () => zoomBy(0.5), 0: () => move(1, 0, 0) };
  frame.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in KEYS || event.key in ARROWS)) return;
    event.preventDefault();
    event.key in KEYS ? KEYS[event.key]() : step(ARROWS[event.key]);
  };
  for (const each of byId(id).querySelectorAll("[data-key]")) each.onclick = KEYS[each.dataset.key];

  // Pointer events go to the frame, so that a finger's target outlives each new drawing.
  const refresh = mount(id, { draw, table });
  view.watchers.push({ keys: ["map"], show: refresh });
  view.watch(["map"], () => frame.classList.toggle("zoomed", camera().zoom > 1));
  return Object.assign(refresh, { reveal });
}
