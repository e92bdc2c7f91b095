// The search box of a topic report, its results, and the window that shows a whole document.
"use strict";

const PAGE = 20; // results
const openLookup = remembered(async () => {
  const holders = new Map();
  for (const [word, ...topics] of await unpackJson("lookup")) {
    const key = spelling(word).replaceAll(" ", "_");
    holders.set(key, [...holders.get(key) ?? [], ...topics]);
  }
  return holders;
});

async function termsFor(query) {
  if (!DATA.search) {
    const lookup = await openLookup();
    return termsOf(query, (word, isStart) => (isStart ? [...lookup.keys()].some((each) => each.startsWith(word)) : lookup.has(word)));
  }
  const terms = termsOf(query, (await openIndex()).has);
  return DATA.search.has_texts ? terms : terms.flat().map((each) => [{ ...each, written: each.word }]);
}

/** The topics that lead with each word, hold a fifth of its tokens, or have it in their name. */
function topicsWith(terms, lookup) {
  const own = TOPICS.map((topic) => [...topic.words.filter((_, n) => topic.within[n] >= topic.overall[n]), ...topic.title.split(/[\s,;:()]+/)].map(spelling));
  const holders = (word, isStart) => {
    const fits = (each) => (isStart ? each.startsWith(word) : each === word);
    const listed = new Set((isStart ? [...lookup.keys()].filter(fits).slice(0, 5) : [word]).flatMap((each) => lookup.get(each) ?? []));
    return NUMBERS.filter((k) => listed.has(k) || own[k].some(fits));
  };
  const each = terms.flat().map(({ word, isStart }) => holders(word, isStart));
  const asPhrase = each.length > 1 ? holders(terms.flat().map(({ word }) => word).join("_"), terms.flat().at(-1).isStart) : [];
  return new Set([...asPhrase, ...NUMBERS.filter((k) => each.every((found) => found.includes(k)))]);
}

function sentenceFor(terms, n_found) {
  const [n_searched, n_documents] = [DATA.search.n_searched, DATA.n_given ?? DATA.search.n_documents];
  const part = DATA.search.only_best ? "only the topics' best," : "a sample of";
  const scope = n_searched < n_documents ? `${part} ${grouped(n_searched)} of the ${grouped(n_documents)} documents` : `all ${counted(n_documents, "document")}`;
  return `Searched ${scope}, in full, for ${soughtIn(terms)}. Found in ${grouped(n_found)}.`;
}

const aboutOf = ({ topics, labels }, most) => [
  ...labelsOf(labels),
  ...topics.slice(0, most).map(([k, weight]) => topicLink(k, `${percent(weight, 0)} topic `)),
];

async function matchRows(places, pattern) {
  const documents = await Promise.all(places.map(documentAt));
  return documents.map((each, n) => documentRow(each.id, aboutOf(each, 1), each.text ? passageOf(each.text, pattern, true) : "", each.text ? places[n] : undefined));
}

/** Offer words near one that no document has, or else those that start like it, and the document with this id. */
function hintsFor(query, terms, index) {
  const offered = (words, queryWith) => joined([...new Set(words)].slice(0, 5).map((each) =>
    button(() => { view.set({ q: queryWith(each) }); byId("search").focus(); }, bdi(each))), ", ");
  const { word, isStart } = terms[0][0];
  const isAlone = terms.length === 1 && !needsText(terms[0]) && !isStart;
  const bySize = (a, b) => index.size(b) - index.size(a);
  const alike = offered(isAlone ? index.starting(word).filter((each) => each !== word).sort(bySize) : [], (each) => each);
  const absent = terms.flat().find((each) => !each.isStart && !index.has(each.word))?.word;
  const words = absent ? index.spelled.toSorted(bySize) : [];
  const near = offered(nearMisses(absent ?? "", words).map((n) => words[n]), (each) => spelling(query).replace(absent, () => each));
  const place = index.ids.indexOf(query);
  return [
    ...(near.length ? [`No document has ${quoted(absent)}. Did you mean `, ...near, "? "] : []),
    ...(alike.length ? ["Not searched, but starting alike: ", ...alike, ". "] : []),
    ...(place < 0 ? [] : [button(() => view.set({ document: place }), `Open the document with the id ${quoted(query)}`)]),
  ];
}

async function showSearch() {
  const typed = view.get("q");
  const query = typed.trim();
  if (byId("search").value !== typed) byId("search").value = typed;
  byId("results").ariaBusy = true;
  const terms = query ? await termsFor(query) : [];
  const index = DATA.search && terms.length ? await openIndex() : null;
  const places = index ? await documentsWith(terms, index) : [];
  const [pattern, topics] = [patternOf(terms), terms.length ? topicsWith(terms, await openLookup()) : null];
  const rows = await matchRows(places.slice(0, PAGE), pattern);
  if (typed !== view.get("q")) return; // a later search has begun
  const hasChanged = topics || foundTopics;
  foundTopics = topics;
  byId("found").textContent = index ? sentenceFor(terms, places.length) : terms.length ? "Searched the topics' words. This report holds no documents to search." : "";
  byId("hints").replaceChildren(...(index ? hintsFor(query, terms, index) : []));
  byId("found-topics").replaceChildren(...(topics ? ["Topics: ", ...(topics.size ? joined([...topics].map((k) => topicLink(k)), " · ") : ["none"])] : []));
  byId("matches").replaceChildren(...rows);
  let n_shown = rows.length;
  const offerMore = () => Object.assign(byId("more"), { hidden: n_shown >= places.length, textContent: `Show more (${grouped(n_shown)} of ${grouped(places.length)} so far)` });
  offerMore().onclick = async () => {
    const more = await matchRows(places.slice(n_shown, n_shown += 5 * PAGE), pattern);
    if (typed !== view.get("q") || !more.length) return;
    byId("matches").append(...more);
    offerMore();
    Object.assign(more[0], { tabIndex: -1 }).focus();
  };
  Object.assign(byId("listing"), { hidden: !places.length, scrollTop: 0 });
  byId("results").ariaBusy = false;
  if (hasChanged) showMap();
  if (topics?.size && view.gesture === "q") showMap.reveal([...topics]);
}

/** Mark what was searched for if the document has it, and else the words that tie it to the chosen topic. */
async function showDocument() {
  const wanted = () => view.place("document", DATA.search.n_searched, null);
  const [place, reader] = [wanted(), byId("reader")];
  if (place === null) return reader.close();
  const [found, terms] = await Promise.all([documentAt(place), view.get("q") ? termsFor(view.get("q")) : []]);
  if (place !== wanted()) return undefined;
  const example = TOPICS[chosenTopic()].documents.find((each) => each.place === place);
  const sought = hitsIn(found.text ?? "", patternOf(terms));
  const hits = sought.length || !example ? sought : hitsIn(found.text ?? "", patternOfWords(example.marks));
  byId("reader-title").replaceChildren("Document ", bdi(found.id));
  byId("reader-about").replaceChildren(...joined(aboutOf(found, 3), " · "));
  byId("reader-text").replaceChildren(found.text === null ? "Only its counts of words are known." : marked(found.text, hits));
  if (!reader.open) reader.showModal();
  byId("reader-text").scrollTop = 0;
  return undefined;
}

byId("search").oninput = ({ target }) => view.set({ q: target.value }, "q");
view.watch(["q"], showSearch);
if (DATA.search) {
  byId("search").addEventListener("focus", () => openIndex());
  byId("close").onclick = () => byId("reader").close();
  byId("reader").onclose = () => byId("reader").open || view.set({ document: "" });
  view.watch(["document"], showDocument);
}
