// Name, describe, merge and set aside the topics of the report's page.
"use strict";

const COSTED_AT_ONCE = 6; // suggestions. The others' costs are worked out when asked for.
const FIELDS = { name: byId("name"), description: byId("description") };
const firstNumber = (k) => TOPICS[k].numbers[0];
/** The topic that the form is about, which stays until its draft is saved. */
let edited = chosenTopic();

page.draft = () => {
  const changed = Object.entries(FIELDS).filter(([key, field]) => field.value.trim().replace(/\s+/g, " ") !== (TOPICS[edited][key] ?? ""));
  return changed.length ? { topic: TOPICS[edited].numbers, ...Object.fromEntries(changed.map(([key, field]) => [key, field.value])) } : null;
};

page.saveDraft = async () => {
  const draft = page.draft();
  if (!draft) return {};
  const step = await change({ do: "describe", ...draft });
  for (const [key, field] of Object.entries(FIELDS)) TOPICS[edited][key] = field.value.trim().replace(/\s+/g, " ");
  return { message: `Saved topic ${draft.topic.join("+")}.`, step };
};

const saveNaming = changing(async (goesOn) => {
  const left = await page.saveDraft();
  if (!goesOn) return left;
  choose(KEPT.find((k) => k > edited) ?? KEPT[0]);
  return { ...left, focus: "name" };
});

const merge = changing(async (places) => {
  await page.saveDraft();
  const step = await change({ do: "merge", topics: places.map((k) => TOPICS[k].numbers) });
  choose(Math.min(...places), { at: "topic_0" });
  return { message: `Merged topics ${places.map(numberOf).join(" and ")}.`, step, focus: "topic-title" };
});

byId("aside").onclick = changing(async () => {
  await page.saveDraft();
  const { numbers, aside } = TOPICS[edited];
  const step = await change({ do: "aside", topic: numbers, is_aside: !aside });
  choose(edited);
  return { message: `Topic ${numbers.join("+")} is ${aside ? "back" : "set aside"}.`, step };
});

const costOf = (places) => call("cost", { topics: places.map((k) => TOPICS[k].numbers) });
const costNodes = ({ words, basis }) => [words, " ", element("span", { className: "caption" }, basis)];
const WORKING = "Working out its cost…";
const partners = () => [edited, Number(byId("partner").value)];
const showCost = latest("cost", () => costOf(partners()), (cost) => byId("cost").replaceChildren(...costNodes(cost)), (problem) => { byId("cost").textContent = problem; });

byId("partner").onchange = ({ target }) => {
  byId("proposal").hidden = !target.value;
  byId("cost").textContent = WORKING;
  const chosen = target.value;
  setTimeout(() => chosen && chosen === target.value && showCost(), 300); // arrow keys pass through the menu
};
byId("merge").onclick = () => merge(partners());

function suggestionRow({ topics, similarity, is_suggested }, n) {
  const cost = element("p", { className: "cost" });
  const fill = trying(async () => {
    cost.textContent = WORKING;
    cost.replaceChildren(...costNodes(await costOf(topics)));
  }, (problem) => { cost.textContent = problem; });
  cost.append(n < COSTED_AT_ONCE ? WORKING : button(fill, "Work out its cost"));
  const label = `Merge topics ${topics.map(numberOf).join(" and ")}`;
  const row = element("li", { className: "row" },
    element("div", {}, element("p", {}, ...joined(topics.map((k) => topicLink(k)), " and ")),
      element("p", { className: "caption" }, `Similarity ${similarity.toFixed(2)}${is_suggested ? "" : ", which is too little to suggest it"}.`), cost),
    element("span", { className: "tools" }, Object.assign(button(() => merge(topics), "Merge"), { ariaLabel: label })));
  return { row, fill };
}

const showSuggestions = trying(async () => {
  const answer = await call("merges");
  if (!isCurrent(answer)) return;
  const rows = answer.merges.map(suggestionRow);
  byId("suggestions").replaceChildren(...(rows.length ? rows.map((each) => each.row) : [element("li", {}, "There is only one topic.")]));
  byId("suggestions").ariaBusy = false;
  // Costs take seconds each, so they wait until someone looks.
  await new Promise((resolve) => new IntersectionObserver((seen) => seen.some((each) => each.isIntersecting) && resolve()).observe(byId("suggestions")));
  for (const { fill } of rows.slice(0, COSTED_AT_ONCE)) await fill();
});

const showBest = latest("best", () => call("topic", { number: firstNumber(chosenTopic()) }), (answer) => {
  if (!isCurrent(answer)) return;
  const rows = answer.documents.map((each) => {
    const link = element("a", { href: addressOf("documents", { topic: firstNumber(chosenTopic()), document: each.row }) });
    return listedRow(each, chosenTopic(), link, passageOf(each.text, patternOfWords(each.marks)));
  });
  byId("best").replaceChildren(...(rows.length ? rows : [element("li", {}, "None to show.")]));
  byId("frex").replaceChildren(...joined(answer.frex.map(bdi), ", "));
  showLimits(answer, true);
});

function showTools() {
  const topic = TOPICS[edited = chosenTopic()];
  for (const [key, field] of Object.entries(FIELDS)) field.value = topic[key] ?? "";
  byId("aside").textContent = topic.aside ? "Bring back" : "Set aside";
  byId("read").href = addressOf("documents", { topic: firstNumber(edited) });
  byId("partner").replaceChildren(option("", "Choose a topic"), ...NUMBERS.filter((k) => k !== edited).map((k) => option(k, nameOf(k))));
  byId("proposal").hidden = true;
  byId("merging").hidden = TOPICS.length < 2;
}

if (LEFT.draft) view.set({ topic: LEFT.draft.topic[0] });
showTools();
for (const [key, field] of Object.entries(FIELDS)) field.value = LEFT.draft?.[key] ?? field.value;
view.watch(["topic"], async () => {
  if (page.isChanging) return;
  if (chosenTopic() !== edited && page.draft()) {
    const draftsTopic = edited;
    await saveNaming(false);
    if (!page.isLeaving) choose(draftsTopic); // it was refused, and the message says why
    return;
  }
  if (chosenTopic() !== edited) showTools();
  showBest();
});

onSubmit("naming", (submitter) => saveNaming(submitter?.id === "save-next"));
if (byId("grouping")) {
  onSubmit("grouping", changing(async () => {
    const left = await page.saveDraft();
    history.pushState(null, "", `?${new URLSearchParams(checkedColumns().map((name) => ["by", name]))}${location.hash}`);
    view.amend({ at: "groups_0" });
    return left;
  }));
}
showHistory("edit");
showSuggestions();
keepUp((stamps) => isCurrent(stamps) && stamps.is_exact && !byId("sums").hidden && showBest());
