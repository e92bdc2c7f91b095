// The topic map, the chosen topic's words and documents, search, and shares by group.
"use strict";

const TOPICS = DATA.topics;
const N_BARS = 20;
const MOST_MATCHES = 50;
const view = { topic: 0, query: "", found: null };
const buttons = TOPICS.map((topic, k) =>
  element("button", { type: "button", onclick: () => choose(k) },
    element("span", { className: "number" }, String(k)),
    element("bdi", {}, topic.title),
    element("span", { className: "number" }, percent(topic.share))));

function drawMap() {
  const largest = Math.max(...TOPICS.map((topic) => topic.share));
  const diameter = byId("map").clientHeight * Math.min(0.25, 0.75 * Math.sqrt(largest) / 1.6);
  const hidden = { visible: false, fixedrange: true };
  return draw("map", [{
    x: TOPICS.map((topic) => topic.place[0]),
    y: TOPICS.map((topic) => topic.place[1]),
    mode: TOPICS.length <= 120 ? "markers+text" : "markers",
    text: TOPICS.map((_, k) => String(k)),
    textfont: { color: colour("ink") },
    hovertext: TOPICS.map((topic, k) => `${k}: ${label(topic.title, 60)}`),
    hoverinfo: "text",
    cliponaxis: false,
    marker: {
      size: TOPICS.map((topic) => Math.max(8, diameter * Math.sqrt(topic.share / largest))),
      color: TOPICS.map((_, k) => colour(k === view.topic ? "mark" : "main")),
      opacity: TOPICS.map((_, k) => (view.found && !view.found.has(k) ? 0.08 : k === view.topic ? 0.65 : 0.35)),
    },
  }], { xaxis: hidden, yaxis: { ...hidden, scaleanchor: "x" } });
}

function showWords() {
  const topic = TOPICS[view.topic];
  const lambda = Number(byId("relevance").value);
  const relevance = (n) => Math.log(topic.within[n]) - (1 - lambda) * Math.log(topic.overall[n] || 1e-300);
  const best = topic.words.map((_, n) => n).sort((a, b) => relevance(b) - relevance(a)).slice(0, N_BARS);
  const full = Math.max(...best.map((n) => topic.overall[n]));
  byId("lambda").textContent = `λ = ${lambda.toFixed(1)}`;
  byId("words").replaceChildren(...best.map((n) => {
    const word = topic.words[n];
    const className = view.query && folded(word).startsWith(view.query) ? "match" : "";
    const lengths = [topic.within[n] * topic.share / full, topic.overall[n] / full];
    return barRow(element("span", { className, title: word }, element("bdi", {}, word)), lengths, percent(topic.within[n], 2));
  }));
}

function documentRow(id, excerpt, ...about) {
  const heading = element("span", { className: "number" }, element("bdi", {}, id), " · ", ...about);
  return element("li", {}, heading, element("span", { dir: "auto" }, excerpt));
}

function drawShares() {
  if (!DATA.columns.length) return undefined;
  const { groups, sizes, shares, dated } = DATA.columns[byId("column").selectedIndex];
  const places = groups.map((_, n) => n);
  const every = dated ? Math.ceil(groups.length / 8) : 1;
  const ticks = { tickvals: places.filter((n) => n % every === 0), ticktext: groups.filter((_, n) => n % every === 0).map((group) => label(group, 24)), showgrid: false, zeroline: false };
  const height = dated ? 320 : Math.max(180, 60 + 19 * groups.length);
  const own = shares.map((row) => row[view.topic]);
  const common = {
    marker: { color: colour("mark") },
    hoverinfo: "text",
    hovertext: groups.map((group, n) => `${label(group, 60)}: ${percent(own[n])} (${sizes[n]} documents)`),
  };
  const shareAxis = axis("Share of tokens", { tickformat: "~%", rangemode: "tozero" });
  const groupAxis = () => axis("", { ...ticks, range: [groups.length - 0.5, -0.5] });
  byId("share-title").replaceChildren(`Topic ${view.topic}: `, element("bdi", {}, TOPICS[view.topic].title));
  if (dated) draw("share", [{ ...common, x: places, y: own, mode: "lines+markers" }], { height, xaxis: axis("", ticks), yaxis: shareAxis });
  else draw("share", [{ ...common, x: own, y: places, type: "bar", orientation: "h" }], { height, xaxis: shareAxis, yaxis: groupAxis() });
  return draw("shares", [{
    type: "heatmap",
    z: shares,
    showscale: false,
    zmin: 0,
    colorscale: [[0, colour("card")], [0.15, colour("pale")], [1, colour("main")]],
    hoverinfo: "text",
    hovertext: shares.map((row, n) => row.map((share, k) => `${label(groups[n], 60)}<br>${k}: ${label(TOPICS[k].title, 60)}<br>${percent(share)}`)),
  }], {
    height,
    xaxis: axis("Topic", { showgrid: false, zeroline: false, dtick: Math.ceil(TOPICS.length / 10) }),
    yaxis: groupAxis(),
    shapes: [{ type: "rect", yref: "paper", x0: view.topic - 0.5, x1: view.topic + 0.5, y0: 0, y1: 1, line: { color: colour("mark"), width: 1.5 } }],
  });
}

function choose(k) {
  const topic = TOPICS[k];
  view.topic = k;
  buttons.forEach((button, n) => button.setAttribute("aria-pressed", n === k));
  byId("topic-title").replaceChildren(`Topic ${k}: `, element("bdi", {}, topic.title));
  const coherence = "coherence" in topic ? ` · NPMI ${topic.coherence.toFixed(3)}` : "";
  byId("topic-facts").textContent = `${percent(topic.share)} of the tokens${coherence}`;
  const rows = topic.documents.map(({ id, excerpt, weight }) => documentRow(id, excerpt, percent(weight, 0)));
  byId("documents").replaceChildren(...(rows.length ? rows : [element("li", {}, "None are known.")]));
  showWords();
  return Promise.all([drawMap(), drawShares()]);
}

function topicsWith(query) {
  const exact = DATA.lookup.filter(([word]) => folded(word) === query);
  const starting = (word) => folded(word).startsWith(query);
  const words = exact.length ? exact : DATA.lookup.filter(([word]) => starting(word)).slice(0, 5);
  const found = new Set(words.flatMap(([, ...topics]) => topics));
  TOPICS.forEach((topic, k) => {
    const isLeading = topic.words.some(words.length ? (word) => folded(word) === query : starting);
    if (isLeading || folded(topic.title).split(" ").includes(query)) found.add(k);
  });
  return found;
}

function documentsWith(query) {
  const best = TOPICS.flatMap((topic, k) => topic.documents.map(({ id, excerpt, weight }) => [id, excerpt, k, weight]));
  const matches = [...best, ...DATA.documents].filter(([id, excerpt]) => folded(`${id} ${excerpt}`).includes(query));
  return [...new Map(matches.map((match) => [`${match[0]} ${match[1]}`, match])).values()];
}

function search() {
  const query = (view.query = folded(byId("search").value));
  view.found = query ? topicsWith(query.replaceAll(" ", "_")) : null;
  const matches = query ? documentsWith(query) : [];
  buttons.forEach((button, k) => { button.parentNode.hidden = Boolean(view.found && !view.found.has(k)); });
  const first = matches.length > MOST_MATCHES ? `, of which ${MOST_MATCHES} are shown` : "";
  byId("found").textContent = query ? `Topics: ${view.found.size}. Documents with it in their opening: ${matches.length}${first}.` : "";
  byId("matches").replaceChildren(...matches.slice(0, MOST_MATCHES).map(([id, excerpt, k, weight]) =>
    documentRow(id, excerpt, element("button", { type: "button", onclick: () => choose(k) }, `${percent(weight, 0)} topic ${k}`))));
  const stays = !view.found || !view.found.size || view.found.has(view.topic);
  choose(stays ? view.topic : view.found.values().next().value);
}

byId("topics").append(...buttons.map((button) => element("li", {}, button)));
byId("search").addEventListener("input", search);
byId("relevance").addEventListener("input", showWords);
if (DATA.columns.length) {
  byId("column").append(...DATA.columns.map((column) => element("option", {}, column.name)));
  byId("column").addEventListener("change", drawShares);
}
choose(0).then(() => {
  byId("map").on("plotly_click", ({ points }) => choose(points[0].pointIndex));
  byId("shares")?.on("plotly_click", ({ points }) => choose(points[0].x));
});
