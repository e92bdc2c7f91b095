// Validation and corrected estimates, which follow as the codes come in.
"use strict";

function blockOf(block) {
  if (typeof block === "string") return element("p", {}, block);
  const { names, right, rows } = block;
  const cells = (tag, texts) => texts.map((text, n) => {
    const cell = element(tag, { className: right[n] ? "number" : "words" }, ...(text ? [bdi(text)] : []));
    cell.dataset.heading = names[n];
    return cell;
  });
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...cells("th", names))),
    element("tbody", {}, ...rows.map((row) => element("tr", { className: row[0] ? "" : "goes-on" }, ...cells("td", row)))));
  return element("div", { className: "numbers", tabIndex: 0, role: "group", ariaLabel: `Table of ${names.join(", ")}` }, table);
}

/** Return the function that fills a card. Its old figures stay, marked as such, until the new ones are there. */
function filler(id, body) {
  const show = (blocks) => byId(id).replaceChildren(...blocks.map(blockOf));
  return latest(id, () => call(id, body()), ({ blocks }) => show(blocks), (problem) => show([problem]));
}

const showValidation = filler("validation", () => ({}));
const showEstimates = filler("estimates", () => ({ formula: view.get("formula") }));

onSubmit("asking", () => view.set({ formula: byId("formula").value.trim() }));
showValidation();
view.watch(["formula"], () => {
  byId("formula").value = view.get("formula");
  showEstimates();
});
keepUp(async ({ revision }) => {
  if (revision === seen) return;
  seen = revision;
  await Promise.all([showValidation(), showEstimates()]);
});
