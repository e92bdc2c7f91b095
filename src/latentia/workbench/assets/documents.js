// Every document, by a search, a topic and any columns.
"use strict";

const LEAST = "5"; // percent of a document, from which a report too lists a topic
const TESTS = {
  label: { is: "is", "is not": "is not", has: "contains" },
  number: { from: "is at least", to: "is at most", is: "is", "is not": "is not" },
  date: { from: "is on or after", to: "is on or before", is: "is", "is not": "is not" },
};
const SIGNS = { is: "=", "is not": "≠", has: "contains", from: "≥", to: "≤" };
const NO_LABEL = "(none)";
/** The list on the page. */
let listing = { documents: [], terms: [], n_found: 0, first: 0, page: 0 };

/** The place in the codebook of the topic to list by, or -1. Any of a merged topic's numbers finds it. */
const filteredTopic = () => LIVE.listed.findIndex(({ numbers }) => numbers.includes(view.place("topic", Infinity, -1)));
const refine = (changes, gesture) => view.set({ ...changes, page: "" }, gesture);

function conditions() {
  try {
    return JSON.parse(view.get("where")).filter((each) => each.length === 3 && each[1] in SIGNS);
  } catch {
    return []; // there are none, or the address was cut short
  }
}

const setConditions = (all) => refine({ where: all.length ? JSON.stringify(all) : "" });
const chosenIn = (id, fallback) => ([...byId(id).options].some(({ value }) => value === view.get(id)) ? view.get(id) : fallback);

const selection = (page = view.place("page", 1e12, 0)) => ({
  q: view.get("q"),
  where: conditions(),
  topic: LIVE.listed[filteredTopic()]?.numbers[0] ?? null,
  least: chosenIn("least", LEAST) / 100,
  order: chosenIn("sort", "most"),
  page,
});

function sentenceOf({ n_found, terms }) {
  const isAll = !terms.length && filteredTopic() < 0 && !conditions().length;
  if (isAll) return `All ${counted(n_found, "document")}`;
  return `${grouped(n_found)} of the ${counted(LIVE.n_documents, "document")}`;
}

function hintsOf({ terms, alike, missing, n_found }) {
  const linkTo = (word, q = word) => button(() => { refine({ q }); byId("search").focus(); }, bdi(word));
  const links = alike.map((word) => linkTo(word));
  const [absent, near] = missing ?? [null, []];
  const mended = near.map((word) => linkTo(word, spelling(view.get("q")).replace(absent, () => word)));
  return [
    terms.length ? `Searched in full for ${soughtIn(terms)}. ` : "",
    missing ? `No document has ${quoted(absent)}. ` : "",
    ...(mended.length ? ["Did you mean ", ...joined(mended, ", "), "? "] : []),
    ...(links.length ? ["Not searched, but starting alike: ", ...joined(links, ", "), ". "] : []),
    !n_found && filteredTopic() >= 0 && selection().least ? "A lower weight may find some." : "",
  ].filter(Boolean);
}

function showListing(answer) {
  if (!isCurrent(answer)) return;
  listing = answer;
  const { documents, terms, n_found, first } = answer;
  const pattern = patternOf(terms);
  byId("found").textContent = sentenceOf(answer);
  byId("hints").replaceChildren(...hintsOf(answer));
  byId("matches").replaceChildren(...documents.map((each) => {
    const opener = Object.assign(button(() => view.set({ document: each.row })), { id: `open-${each.row}` });
    return listedRow(each, filteredTopic(), opener, passageOf(each.text, each.marks ? patternOfWords(each.marks) : pattern, terms.length > 0));
  }));
  byId("paging").hidden = n_found <= documents.length;
  byId("range").textContent = `${grouped(first + 1)} to ${grouped(first + documents.length)}`;
  byId("earlier").disabled = !first;
  byId("later").disabled = first + documents.length >= n_found;
  showLimits(answer, filteredTopic() >= 0);
}

const fetchListing = latest("results", () => call("documents", selection()), showListing, (problem) => {
  showListing({ ...listing, shape: LIVE.shape, revision: seen, documents: [], terms: [], alike: [], missing: null, n_found: 0, is_exact: true });
  byId("found").textContent = problem;
});
/** Settles when the list is that of the view. */
let listed = null;

function showControls() {
  if (byId("search").value !== view.get("q")) byId("search").value = view.get("q");
  byId("topic-filter").selectedIndex = filteredTopic() + 1;
  byId("least").value = chosenIn("least", LEAST);
  byId("sort").value = chosenIn("sort", "most");
  for (const each of document.querySelectorAll(".of-topic")) each.hidden = filteredTopic() < 0;
  byId("filters").replaceChildren(...conditions().map(([name, test, value], n) => {
    const remove = () => { setConditions(conditions().toSpliced(n, 1)); byId("filter-column").focus(); };
    const words = `${name} ${SIGNS[test]} ${value || NO_LABEL}`;
    return Object.assign(button(remove, bdi(name), ` ${SIGNS[test]} `, bdi(value || NO_LABEL), " ×"), { ariaLabel: `Remove the filter ${words}` });
  }));
}

/** The column that a filter is being made of, as the server describes it. */
let filtered = null;
const filteredName = () => LIVE.filters[byId("filter-column").value];
const isFromMenu = () => Boolean(filtered?.labels) && byId("filter-test").value.startsWith("is");

function showValueField() {
  for (const each of document.querySelectorAll(".of-column")) each.hidden = !filtered;
  byId("filter-label").parentNode.hidden ||= !isFromMenu();
  byId("filter-value").disabled = byId("filter-value").parentNode.hidden ||= isFromMenu();
}

byId("filter-column").onchange = latest("filtering", () => (filteredName() === undefined ? null : call("column", { name: filteredName() })), (column) => {
  filtered = column;
  byId("filter-remarks").textContent = column?.remarks.join(" ") ?? "";
  if (column) {
    byId("filter-test").replaceChildren(...Object.entries(TESTS[column.kind]).map(([test, words]) => option(test, words)));
    byId("filter-test").value = column.labels || column.kind !== "label" ? Object.keys(TESTS[column.kind])[0] : "has";
    byId("filter-label").replaceChildren(...(column.labels ?? []).map(([label, size]) => option("", `${label || NO_LABEL} (${grouped(size)})`)));
    Object.assign(byId("filter-value"), { value: "", type: column.kind === "label" ? "text" : column.kind });
  }
  showValueField();
});
byId("filter-test").onchange = showValueField;

onSubmit("filtering", () => {
  const value = isFromMenu() ? filtered.labels[byId("filter-label").selectedIndex][0] : byId("filter-value").value;
  const added = [filteredName(), byId("filter-test").value, value];
  setConditions([...conditions().filter((each) => JSON.stringify(each) !== JSON.stringify(added)), added]);
});

byId("topic-filter").append(option("", "Any"), ...LIVE.listed.map(({ numbers }, k) => option(numbers[0], labelOf(k))));
byId("filter-column").append(option("", "Choose a column"), ...LIVE.filters.map((name, n) => option(n, name)));
byId("search").oninput = ({ target }) => refine({ q: target.value }, "q");
byId("topic-filter").onchange = ({ target }) => refine({ topic: target.value });
for (const id of ["least", "sort"]) byId(id).onchange = ({ target }) => refine({ [id]: target.value });
for (const [id, step] of [["earlier", -1], ["later", 1]]) {
  byId(id).onclick = () => {
    view.set({ page: listing.page + step || "" });
    byId("found").focus();
    byId("found").scrollIntoView();
  };
}
view.watch(["q", "where", "topic", "least", "sort", "page"], () => {
  showControls();
  listed = fetchListing();
});
keepUp((stamps) => {
  const isStale = stamps.n_hidden !== listing.n_hidden || stamps.is_exact !== listing.is_exact;
  if (isCurrent(stamps) && isStale && listing.n_found && !byId("reader").open) listed = fetchListing();
});
