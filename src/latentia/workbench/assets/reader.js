// One document whole: its topics, each word marked by its topic, and a way from match to match.
"use strict";

const N_COLOURS = 5;
const LEAST_COLOURED = 0.02; // of a document. A smaller topic is listed apart, unless it is the one chosen.
const READER = byId("reader");
/** The open document, the topic whose words alone are marked, and the matches as elements. */
const reading = { found: null, only: null, matches: [], place: -1, entersAt: 0 };
const openRow = () => view.place("document", LIVE.n_documents, null);

/** The topics by weight, and the first few of them, which get a colour. */
function rankedTopics() {
  const weights = reading.found.weights ?? [];
  const ranked = [...weights.keys()].sort((a, b) => weights[b] - weights[a]);
  const leading = ranked.filter((k, n) => !n || weights[k] >= LEAST_COLOURED).slice(0, N_COLOURS);
  const isLeftOut = ranked.length && filteredTopic() >= 0 && !leading.includes(filteredTopic());
  return { ranked, coloured: isLeftOut ? [...leading.slice(0, N_COLOURS - 1), filteredTopic()] : leading };
}

const inkOf = (k, coloured) => `ink${coloured.includes(k) ? coloured.indexOf(k) : N_COLOURS}`;

function showLegend() {
  const { ranked, coloured } = rankedTopics();
  const { weights, topics } = reading.found;
  const sizes = new Map();
  for (const k of topics) sizes.set(k, (sizes.get(k) ?? 0) + 1);
  const item = (k) => {
    const pick = () => {
      reading.only = reading.only === k ? null : k;
      for (const each of READER.querySelectorAll("[data-topic]")) each.ariaPressed = Number(each.dataset.topic) === reading.only;
      showText();
    };
    const label = element("bdi", { className: `word ${inkOf(k, coloured)}` }, labelOf(k));
    const made = Object.assign(button(pick, element("b", {}, weightText(weights[k])), " ", label, element("span", { className: "caption" }, ` ${counted(sizes.get(k) ?? 0, "word")}`)), { ariaPressed: k === reading.only });
    made.dataset.topic = k;
    return element("li", {}, made);
  };
  const lesser = ranked.filter((k) => !coloured.includes(k));
  byId("legend").replaceChildren(...coloured.map(item));
  byId("lesser").hidden = !lesser.length;
  byId("lesser").firstChild.textContent = `${counted(lesser.length, "smaller topic")}, ${weightText(lesser.reduce((sum, k) => sum + weights[k], 0))} in all`;
  byId("lesser").lastChild.replaceChildren(...lesser.map(item));
}

/** Lay the text out. Matches are the words of the one topic that is marked, or else what was searched for, or else the chosen topic's words. */
function showText() {
  const { pieces, topics } = reading.found;
  const { coloured } = rankedTopics();
  const text = pieces.join("");
  const hits = reading.only === null ? hitsIn(text, patternOf(listing.terms)) : [];
  const followed = reading.only ?? (listing.terms.length ? -1 : filteredTopic());
  const all = document.createDocumentFragment();
  const matches = [];
  let [at, next, mark] = [0, 0, null];
  pieces.forEach((piece, n) => {
    const k = n % 2 && [null, topics[n >> 1]].includes(reading.only) ? topics[n >> 1] : null;
    for (const end = at + piece.length; at < end;) {
      if (!mark && hits[next]?.[0] <= at) matches.push(mark = all.appendChild(element("mark", {})));
      const stop = Math.min(end, hits[next]?.[mark ? 1 : 0] ?? end);
      const part = text.slice(at, at = stop);
      const node = k === null ? part : element("span", { className: `word ${inkOf(k, coloured)}`, title: labelOf(k) }, part);
      (mark ?? all).append(node);
      if (k === followed) matches.push(node);
      if (mark && at >= hits[next][1]) [mark, next] = [null, next + 1];
    }
  });
  byId("reader-text").replaceChildren(text ? all : "This document is empty.");
  Object.assign(reading, { matches, place: -1 });
  showPlace();
}

function showPlace() {
  const { matches, place } = reading;
  const total = `${grouped(matches.length)} ${matches.length === 1 ? "match" : "matches"}`;
  const hasTarget = listing.terms.length || reading.only !== null || filteredTopic() >= 0;
  byId("match").textContent = place >= 0 ? `${place + 1} of ${total}` : hasTarget ? total : "";
  byId("previous-match").hidden = byId("next-match").hidden = !hasTarget;
}

function goToMatch(place) {
  reading.matches[reading.place]?.classList.remove("current");
  const match = reading.matches[reading.place = place];
  match?.classList.add("current");
  match?.scrollIntoView({ block: "center" });
  showPlace();
}

/** Open the next or the previous document of the list, turning its page if need be. */
const stepDocument = trying(async (step, entersAt = 0) => {
  if (READER.ariaBusy === "true") return;
  const place = listing.documents.findIndex((each) => each.row === openRow());
  const wanted = place < 0 ? 0 : place + step;
  if (listing.first + wanted < 0 || listing.first + wanted >= listing.n_found) {
    byId("match").textContent = `This is the ${step > 0 ? "last" : "first"} document of the list.`;
    return;
  }
  const turned = listing.documents[wanted] ? null : await call("documents", selection(listing.page + step));
  reading.entersAt = entersAt;
  const { row } = turned ? turned.documents.at(step > 0 ? 0 : -1) : listing.documents[wanted];
  view.set({ document: row, page: (turned ?? listing).page || "" }, "document");
});

/** Go to the next or the previous match, which may be in another document. */
function stepMatch(step) {
  if (byId("next-match").hidden || READER.ariaBusy === "true") return;
  if (reading.matches[reading.place + step]) goToMatch(reading.place + step);
  else stepDocument(step, step);
}

function noteOn({ weights, is_hidden }) {
  if (is_hidden) return "This document is still to be coded, so its topics are hidden.";
  if (!weights) return "The model knows none of its words, so it has no topics.";
  const counts = LIVE.has_texts ? "" : "Only its counts are known, so each word is listed once. ";
  return `${counts}Each word that the model knows is marked by its likeliest topic. Choose a topic to mark it alone.`;
}

const fetchDocument = latest("reader", async () => (await Promise.all([call("document", { number: openRow() }), listed]))[0], (found) => {
  if (!isCurrent(found) || openRow() === null) return;
  reading.found = found;
  if (!READER.open || !found.weights) reading.only = null;
  byId("reader-title").replaceChildren("Document ", bdi(found.id));
  byId("reader-about").replaceChildren(...joined(cellsOf(found.cells), " · "));
  byId("reader-note").textContent = noteOn(found);
  showLegend();
  showText();
  if (!READER.open) {
    READER.showModal();
    byId("reader-text").focus({ preventScroll: true });
  }
  byId("reader-text").scrollTop = byId("reader-side").scrollTop = 0;
  if (reading.entersAt < 0) goToMatch(reading.matches.length - 1);
  else if (reading.matches.length && (reading.entersAt || listing.terms.length)) goToMatch(0);
  reading.entersAt = 0;
});

const MOVES = {
  k: ["previous-document", () => stepDocument(-1)],
  j: ["next-document", () => stepDocument(1)],
  p: ["previous-match", () => stepMatch(-1)],
  n: ["next-match", () => stepMatch(1)],
};
for (const [id, move] of Object.values(MOVES)) byId(id).onclick = move;
READER.onkeydown = (event) => { if (isPlainKey(event)) MOVES[event.key]?.[1](); };
byId("reader-text").onclick = ({ target }) => { // a finger brings up no tooltip
  if (target.title) byId("match").replaceChildren(`${quoted(target.textContent)} is of topic `, bdi(target.title));
};
byId("close").onclick = () => READER.close();
READER.onclose = () => {
  if (READER.open) return;
  byId(`open-${openRow()}`)?.focus();
  view.set({ document: "" });
};
view.watch(["document"], () => (openRow() === null ? READER.close() : fetchDocument()));
