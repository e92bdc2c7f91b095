// The topic map, and the chosen topic's words and best documents.
"use strict";

const TOPICS = DATA.topics;
const N_BARS = 20;
const NUMBERS = [...TOPICS.keys()];
const KEPT = NUMBERS.filter((k) => !TOPICS[k].aside);
const HAS_RELIABILITY = TOPICS.some((topic) => topic.reliability);
const titleOf = (k) => TOPICS[k].title + (TOPICS[k].aside ? " (set aside)" : "");
/** The numbers that a topic goes by. On a live page a merged one keeps those of its parts. */
const numbersOf = (k) => TOPICS[k].numbers ?? [k];
const numberOf = (k) => numbersOf(k).join("+");
const nameOf = (k) => `${numberOf(k)}: ${titleOf(k)}`;
const chosenTopic = () => NUMBERS.find((k) => numbersOf(k).includes(view.place("topic", Infinity, null))) ?? KEPT[0] ?? 0;
const choose = (k, more = {}) => view.set({ topic: numbersOf(k)[0], ...more });
/** A topic's share of the tokens: in the documents given, if there were any, so that their groups' shares average to it. */
const shareOf = (k) => TOPICS[k].measured ?? TOPICS[k].share;
const labelsOf = (labels) => labels.map((label, n) => bdi(`${DATA.search.columns[n]}: ${label}`));
const faultsOf = (k) => DATA.health.filter((finding) => finding.topics.includes(k));
/** The topics that a search has found, or null. */
let foundTopics = null;

function goTo(id) {
  byId(id).focus({ preventScroll: true });
  byId(id).scrollIntoView();
}

/** A link to a topic from elsewhere on the page. */
const topicLink = (k, before = "", more = {}) => button(() => { choose(k, { document: "", ...more }); goTo("topic-title"); }, before, bdi(nameOf(k)));

const LARGEST_SHARE = extent(NUMBERS.map(shareOf))[1];
const showMap = mountMap("map", {
  places: TOPICS.map((topic) => topic.place),
  chosen: chosenTopic,
  pick: choose,
  key: () => [
    { name: "A topic, whose area is its share of the tokens", style: "point", ink: "tint" },
    ...(KEPT.length < TOPICS.length ? [{ name: "Set aside", style: "point", ink: "edge" }] : []),
  ],
  look(k, size) {
    const [isChosen, isFaint] = isForPicture ? [] : [k === chosenTopic(), foundTopics && !foundTopics.has(k)];
    const largest = Math.min(36, size * Math.sqrt(LARGEST_SHARE) / 4);
    return {
      r: Math.max(3, largest * Math.sqrt(shareOf(k) / LARGEST_SHARE)),
      ink: isChosen ? "mark" : TOPICS[k].aside ? "soft" : "main",
      opacity: isChosen ? 0.6 : isFaint ? 0.07 : 0.3,
      text: isFaint ? "soft" : "ink",
    };
  },
  order() {
    const claim = (k) => (isForPicture ? 0 : 4 * (k === chosenTopic()) + 2 * Boolean(foundTopics?.has(k))) + shareOf(k);
    return NUMBERS.toSorted((a, b) => claim(b) - claim(a));
  },
  names: (k) => [{ text: nameOf(k), gap: TOPICS.length > 30 ? 16 : 2 }, { text: numberOf(k), gap: -2 }],
  table: () => [
    ["Topic", "Share", ...(HAS_RELIABILITY ? ["Reliability"] : []), ...(DATA.basis ? ["NPMI"] : []), "Across", "Down"],
    ...TOPICS.map((topic, k) => [nameOf(k), percent(shareOf(k), 2), ...(HAS_RELIABILITY ? [topic.reliability] : []), ...(DATA.basis ? [figureOf(topic.coherence)] : []), ...topic.place.map((x) => x.toFixed(3))]),
  ],
});

const relevance = () => view.place("relevance", 11, 6) / 10;

function leadingWords() {
  const topic = TOPICS[chosenTopic()];
  const score = (n) => Math.log(topic.within[n]) - (1 - relevance()) * Math.log(topic.overall[n] || 1e-300);
  return [...topic.words.keys()].sort((a, b) => score(b) - score(a)).slice(0, N_BARS).map((n) =>
    ({ label: topic.words[n], value: topic.within[n] * topic.share, behind: topic.overall[n], text: percent(topic.within[n], 2) }));
}

const WORD_KEY = [{ name: "Its tokens in this topic", style: "bar", ink: "main" }, { name: "In all topics", style: "bar", ink: "pale" }];
const showWords = mount("words", {
  title: () => `Words of topic ${nameOf(chosenTopic())}, at λ = ${relevance()}`,
  draw: (width) => rowChart({ rows: leadingWords(), x_label: "Share of all tokens", bars: true, format: asPercent, key: WORD_KEY }, width),
  table: () => [
    ["Word", "Probability in the topic", "Share of all tokens, in this topic", "In all topics"],
    ...leadingWords().map((row) => [row.label, row.text, percent(row.value, 4), percent(row.behind, 4)]),
  ],
});

function documentRow(id, about, passage, place) {
  const whole = place === undefined ? [] : [Object.assign(button(() => view.set({ document: place }), "Open"), { ariaLabel: `Open document ${id}` })];
  return element("li", {}, element("p", { className: "about" }, ...joined([element("b", {}, bdi(id)), ...about, ...whole], " · ")), passage);
}

const radios = TOPICS.map((_, k) => element("input", { type: "radio", name: "topic", value: k, onchange: () => choose(k) }));
byId("topics").append(...[...KEPT, ...NUMBERS.filter((k) => TOPICS[k].aside)].map((k) =>
  element("label", { className: TOPICS[k].aside ? "aside" : "" }, radios[k],
    element("span", {}, `${numberOf(k)}: `, bdi(titleOf(k)), ...faultsOf(k).map(({ check }) => element("span", { className: "flag" }, check.replace("_", " ")))),
    element("span", { className: "number" }, percent(shareOf(k))))));
byId("to-topic").onclick = () => goTo("topic-title");
byId("relevance").oninput = ({ target }) => view.set({ relevance: Math.round(10 * target.value) }, "relevance");
for (const [n, { topics }] of DATA.health.entries()) {
  byId("findings").children[n].append(" See ", ...joined(topics.map((k) => Object.assign(topicLink(k), { textContent: numberOf(k), ariaLabel: `Topic ${numberOf(k)}`, className: "short" })), " "));
}

view.watch(["topic"], () => {
  const [k, list] = [chosenTopic(), byId("topics")];
  const { share, measured, description, reliability, coherence, aside, frex, documents } = TOPICS[k];
  const { offsetTop, offsetHeight } = radios[k].parentNode;
  radios[k].checked = true;
  list.scrollTop = clamped(list.scrollTop, offsetTop + offsetHeight - list.clientHeight, offsetTop);
  for (const each of document.querySelectorAll(".chosen-topic")) each.replaceChildren(`${numberOf(k)}: `, bdi(titleOf(k)));
  byId("topic-description").textContent = description ?? "";
  byId("topic-facts").textContent = `It holds ${percent(shareOf(k))} of the tokens${known(measured) ? " of the documents given" : ""}.`
    + (Math.abs(shareOf(k) - share) > 0.005 ? ` The fit gave it ${percent(share)} of its own, as the bars below assume. ${DATA.why_shares_differ ?? ""}` : "")
    + (aside ? " It keeps them, so the other topics' shares are not scaled up." : "")
    + (reliability ? ` Its reliability is ${reliability}: its documents' weights should correlate at about that with those of a fit from another seed.`
      : " Its reliability, how well it would come back from another seed, was not measured.")
    + (known(coherence) ? ` Its coherence (NPMI, from −1 to 1) is ${figureOf(coherence)} in the documents given (${DATA.basis.toLowerCase()}).` : "");
  byId("faults").replaceChildren(...faultsOf(k).map((finding) => element("li", {}, finding.message)));
  byId("frex").replaceChildren(...joined(frex.map(bdi), ", "));
  const rows = documents.map((each) => documentRow(
    each.id,
    [...labelsOf(each.labels ?? []), ...(each.weight === null ? [] : [`${percent(each.weight, 0)} this topic`])],
    each.excerpt && passageOf(each.excerpt, patternOfWords(each.marks)),
    each.place,
  ));
  byId("documents")?.replaceChildren(...(rows.length ? rows : [element("li", {}, "None are known.")]));
  showMap();
});
view.watchers.push({ keys: ["topic"], show: () => showMap.reveal([chosenTopic()]) });

view.watch(["topic", "relevance"], () => {
  byId("relevance").value = relevance();
  byId("lambda").textContent = `(λ = ${relevance().toFixed(1)})`;
  showWords();
});
