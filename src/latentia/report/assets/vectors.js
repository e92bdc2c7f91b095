// The map of words, and the chosen word's neighbours.
"use strict";

const NUMBERS = new Map(DATA.words.map((word, n) => [word, n]));
let chosen = 0;

function points(numbers, more) {
  return {
    x: numbers.map((n) => DATA.places[n][0]),
    y: numbers.map((n) => DATA.places[n][1]),
    text: numbers.map((n) => label(DATA.words[n], 30)),
    customdata: numbers,
    hoverinfo: "text",
    textposition: "top center",
    ...more,
  };
}

/** Name as many of the words in view as have room, starting with the given ones. */
function withRoom(first) {
  const { clientWidth, clientHeight, layout } = byId("map");
  const [across, up] = [0, 1].map((side) => {
    const values = DATA.places.map((place) => place[side]);
    const [low, high] = layout?.[side ? "yaxis" : "xaxis"].range ?? [Math.min(...values), Math.max(...values)];
    return values.map((value) => ((value - low) / (high - low || 1)) * (side ? clientHeight : clientWidth));
  });
  const width = (n) => 4 * Math.min(30, DATA.words[n].length) + 4;
  const named = [];
  for (const n of [...first, ...DATA.words.keys()]) {
    const inView = across[n] >= 0 && across[n] <= clientWidth && up[n] >= 0 && up[n] <= clientHeight;
    const gap = first.includes(n) ? 13 : 30;
    const clear = (m) => Math.abs(across[n] - across[m]) > width(n) + width(m) || Math.abs(up[n] - up[m]) > gap;
    if (inView && named.every(clear)) named.push(n);
  }
  return named;
}

function drawMap() {
  const near = DATA.neighbours[chosen].map(([word]) => NUMBERS.get(word)).filter((n) => n !== undefined);
  const named = withRoom([chosen, ...near]);
  const ink = (n) => colour(n === chosen ? "mark" : near.includes(n) ? "ink" : "soft");
  return draw("map", [
    points([...DATA.words.keys()], { mode: "markers", marker: { size: 5, color: colour("main"), opacity: 0.3 } }),
    points(near, { mode: "markers", marker: { size: 8, color: colour("mark"), opacity: 0.7 } }),
    points([chosen], { mode: "markers", marker: { size: 14, color: colour("mark") } }),
    points(named, { mode: "text", hoverinfo: "skip", textfont: { color: named.map(ink) } }),
  ], { xaxis: { visible: false }, yaxis: { visible: false }, dragmode: "zoom", uirevision: "kept" });
}

function choose(n) {
  chosen = n;
  byId("word-title").replaceChildren("Near ", element("bdi", {}, DATA.words[n]));
  byId("neighbours").replaceChildren(...DATA.neighbours[n].map(([word, cosine]) => {
    const link = { type: "button", title: word, onclick: () => choose(NUMBERS.get(word)) };
    const name = NUMBERS.has(word) ? element("button", link, word) : element("span", { title: word }, word);
    return barRow(name, [cosine], cosine.toFixed(2));
  }));
  return drawMap();
}

byId("search").addEventListener("input", ({ target }) => {
  const query = folded(target.value);
  const n = NUMBERS.get(target.value) ?? NUMBERS.get(query) ?? DATA.words.findIndex((word) => folded(word).startsWith(query));
  byId("found").textContent = n < 0 ? "No word on the map starts so." : "";
  if (query && n >= 0) choose(n);
});
// The most frequent words say little, so the first view is of a later one.
choose(Math.floor(DATA.words.length / 5)).then(() => {
  byId("map").on("plotly_click", ({ points: [point] }) => choose(point.customdata));
  byId("map").on("plotly_relayout", drawMap);
});
