// A document in a list, on the pages of topics and of documents.
"use strict";

const addressOf = (name, values) => `${name}#${new URLSearchParams(values)}`;
const cellsOf = (cells) => cells.map(([name, cell]) => bdi(`${name}: ${cell}`));
const weightText = (weight) => (weight < 0.0005 ? "<0.1%" : percent(weight, weight < 0.095 ? 1 : 0));

/** A row with a document's id, columns, topics and passage. `chosen` is the list's topic, and `opener` the control that shows it whole. */
function listedRow({ id, cells, topics, is_hidden }, chosen, opener, passage) {
  const weights = topics.map(([k, weight]) => element("span", {}, weightText(weight), ...(k === chosen ? [" this topic"] : [" topic ", bdi(labelOf(k))])));
  const about = [element("b", {}, bdi(id)), ...cellsOf(cells), ...weights, ...(is_hidden ? ["still to be coded"] : [])];
  Object.assign(opener, { textContent: "Open", ariaLabel: `Open document ${id}` });
  return element("li", {}, element("p", { className: "about" }, ...joined([...about, opener], " · ")), passage);
}

/** Say what a list by topic leaves out, and whether its weights are yet the model's own. */
function showLimits({ n_hidden, is_exact }, isByTopic) {
  byId("hidden").textContent = n_hidden && isByTopic ? `Left out: the ${counted(n_hidden, "document")} of the sample still to be coded, whose topics are hidden until then.` : "";
  byId("sums").hidden = is_exact;
}

/** Whether an answer is of the topics that this page has. If another tab has edited them, the page loads anew. */
function isCurrent({ shape, revision }) {
  if (shape === LIVE.shape) seen = Math.max(seen, revision); // only codes have come since
  else if (!page.isChanging) reload();
  return shape === LIVE.shape;
}
