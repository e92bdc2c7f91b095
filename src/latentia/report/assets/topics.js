// The topic map, the chosen topic's words and documents, search, and shares by group.
"use strict";

const TOPICS = DATA.topics;
const N_BARS = 20;
const MOST_MATCHES = 50;
const NUMBERS = TOPICS.map((_, k) => k);
const KEPT = NUMBERS.filter((k) => !TOPICS[k].aside);
const titleOf = (k) => TOPICS[k].title + (TOPICS[k].aside ? " (set aside)" : "");
const view = { topic: KEPT[0], query: "", found: null };
const buttons = TOPICS.map((topic, k) =>
  element("button", { type: "button", className: topic.aside ? "aside" : "", onclick: () => choose(k) },
    element("span", { className: "number" }, String(k)),
    element("bdi", {}, titleOf(k)),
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
    hovertext: NUMBERS.map((k) => `${k}: ${label(titleOf(k), 60)}`),
    hoverinfo: "text",
    cliponaxis: false,
    marker: {
      size: TOPICS.map((topic) => Math.max(8, diameter * Math.sqrt(topic.share / largest))),
      color: TOPICS.map((topic, k) => colour(k === view.topic ? "mark" : topic.aside ? "line" : "main")),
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
  const heading = element("span", { className: "number" }, element("bdi", {}, id), ...about.flatMap((each) => [" · ", each]));
  return element("li", {}, heading, element("span", { dir: "auto" }, excerpt));
}

function drawShares() {
  if (!DATA.columns.length) return undefined;
  const { groups, spans, ticks, sizes, shares, dated } = DATA.columns[byId("column").selectedIndex];
  // A gap in time is one group with no shares, as wide as the periods that it spans.
  const edges = [-0.5];
  for (const span of spans) edges.push(edges.at(-1) + span);
  const places = groups.map((_, n) => (edges[n] + edges[n + 1]) / 2);
  const marked = dated ? ticks : [...groups.entries()];
  const marks = { tickvals: marked.map(([place]) => place), ticktext: marked.map(([, group]) => label(group, 24)), showgrid: false, zeroline: false };
  const named = KEPT.length <= 30;
  const height = (dated ? 320 : Math.max(180, 60 + 19 * groups.length)) + (named ? 120 : 0);
  const own = shares.map((row) => row[view.topic]);
  const common = {
    marker: { color: colour("mark"), size: groups.length > 60 ? 3 : 6 },
    hoverinfo: "text",
    hovertext: groups.map((group, n) => `${label(group, 60)}: ${percent(own[n])} (${sizes[n]} documents)`),
  };
  const shareAxis = axis("Share of tokens", { tickformat: "~%", rangemode: "tozero" });
  const groupAxis = () => axis("", { ...marks, range: [edges.at(-1), edges[0]] });
  byId("share-title").replaceChildren(`Topic ${view.topic}: `, element("bdi", {}, titleOf(view.topic)));
  if (dated) draw("share", [{ ...common, x: places, y: own, mode: "lines+markers" }], { height, xaxis: axis("", marks), yaxis: shareAxis });
  else draw("share", [{ ...common, x: own, y: places, type: "bar", orientation: "h" }], { height, xaxis: shareAxis, yaxis: groupAxis() });
  const columns = [...KEPT.keys()].filter((n) => named || n % Math.ceil(KEPT.length / 10) === 0);
  const headings = columns.map((n) => KEPT[n]).map((k) => (named ? label(`${k}: ${TOPICS[k].title}`, 22) : String(k)));
  const chosen = KEPT.indexOf(view.topic);
  return draw("shares", [{
    type: "heatmap",
    y: edges,
    z: shares.map((row) => KEPT.map((k) => row[k])),
    showscale: false,
    zmin: 0,
    colorscale: [[0, colour("page")], [0.15, colour("pale")], [1, colour("main")]],
    hoverinfo: "text",
    hoverongaps: false,
    hovertext: shares.map((row, n) => KEPT.map((k) => `${label(groups[n], 60)}<br>${k}: ${label(TOPICS[k].title, 60)}<br>${percent(row[k])}`)),
  }], {
    height,
    xaxis: axis(named ? "" : "Topic", { showgrid: false, zeroline: false, tickvals: columns, ticktext: headings, tickangle: named ? -90 : 0 }),
    yaxis: groupAxis(),
    shapes: chosen < 0 ? [] : [{ type: "rect", yref: "paper", x0: chosen - 0.5, x1: chosen + 0.5, y0: 0, y1: 1, line: { color: colour("mark"), width: 1.5 } }],
  });
}

function choose(k) {
  const topic = TOPICS[k];
  view.topic = k;
  buttons.forEach((button, n) => button.setAttribute("aria-pressed", n === k));
  byId("topic-title").replaceChildren(`Topic ${k}: `, element("bdi", {}, titleOf(k)));
  const coherence = "coherence" in topic ? ` · NPMI ${topic.coherence.toFixed(3)}` : "";
  byId("topic-facts").textContent = `${percent(topic.share)} of the tokens${coherence}`
    + (topic.aside ? ". It keeps them, so the other topics' shares are not scaled up." : "");
  const faults = DATA.health.filter((finding) => finding.topics.includes(k));
  byId("faults").replaceChildren(...faults.map((finding) => element("li", {}, finding.message)));
  byId("frex").replaceChildren(...topic.frex.flatMap((word) => [", ", element("bdi", {}, word)]).slice(1));
  const rows = topic.documents.map(({ id, excerpt, weight }) => documentRow(id, excerpt, ...(weight === null ? [] : [percent(weight, 0)])));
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
    if (isLeading || `_${folded(topic.title).replaceAll(" ", "_")}_`.includes(`_${query}_`)) found.add(k);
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
  byId("found").textContent = query ? `Topics: ${view.found.size}. Documents with it in their excerpt: ${matches.length}${first}.` : "";
  byId("matches").replaceChildren(...matches.slice(0, MOST_MATCHES).map(([id, excerpt, k, weight]) =>
    documentRow(id, excerpt, element("button", { type: "button", onclick: () => choose(k) }, `${weight === null ? "" : percent(weight, 0)} topic ${k}: ${titleOf(k)}`))));
  const stays = !view.found || !view.found.size || view.found.has(view.topic);
  choose(stays ? view.topic : view.found.values().next().value);
}

byId("topics").append(...[...KEPT, ...NUMBERS.filter((k) => TOPICS[k].aside)].map((k) => element("li", {}, buttons[k])));
byId("search").addEventListener("input", search);
byId("relevance").addEventListener("input", showWords);
if (DATA.columns.length) {
  byId("column").append(...DATA.columns.map((column) => element("option", {}, column.name)));
  byId("column").addEventListener("change", drawShares);
}
choose(view.topic).then(() => {
  byId("map").on("plotly_click", ({ points }) => choose(points[0].pointIndex));
  byId("shares")?.on("plotly_click", ({ points }) => choose(KEPT[points[0].x]));
});
