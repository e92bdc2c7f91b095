// Draw a sample, and code it one document at a time. Nothing here knows what the model guesses.
"use strict";

const KEYS = "123456789abcdefghijklmnopqrstuvwxyz";
const USUAL_SIZE = 400;
/** The sample and the document on the page, as the server gave them. */
let shown = null;
const coder = () => view.get("coder").trim();
const boxes = () => [...byId("answers").querySelectorAll("input")];
const noneBox = () => boxes().at(-1);
const tickedPlaces = () => boxes().slice(0, -1).flatMap((box, n) => (box.checked ? [n] : []));

function categoryRow(name, description, key) {
  const box = element("input", { type: "checkbox", ariaKeyShortcuts: key ?? null, onchange: () => ticked(box) });
  const about = description ? element("span", { className: "caption" }, " ", bdi(description)) : "";
  return element("label", {}, box, element("kbd", { ariaHidden: true }, key ?? ""), element("span", {}, bdi(name), about));
}

function ticked(box) {
  const isSingle = byId("single").checked;
  box.checked ||= isSingle;
  if (!box.checked) return;
  for (const other of boxes()) other.checked &&= other === box || !(isSingle || [box, other].includes(noneBox()));
  if (isSingle) saveCode();
}

function showSample() {
  const { sample, end, n_drawn, coders } = shown;
  const done = coders.map(([name, n_done]) => `${quoted(name)} has done ${grouped(n_done)}`).join(", ");
  const hiding = end ? "Coding has ended, so the other pages show every document's topics." : "Until every coder has done a document, the other pages hide its topics.";
  byId("drawing").hidden = sample !== null;
  byId("signing").hidden = sample === null || Boolean(end) || Boolean(coder());
  byId("sheet").hidden = sample === null || Boolean(end) || !coder();
  byId("sample").hidden = !LIVE.history.some((each) => each.kind === "draw");
  byId("adding").hidden = sample === null;
  byId("sample-about").textContent = sample === null ? "" : `It has ${grouped(n_drawn)} of the ${counted(LIVE.n_documents, "document")}. ${done && `${done}. `}${hiding}`;
  byId("end").textContent = end ? "Resume coding" : "End coding";
  byId("coders").replaceChildren(...coders.map(([name]) => option(name, "")));
  byId("coder").value ||= coders.length === 1 ? coders[0][0] : "";
}

function showSheet() {
  const { categories, document: found, place, n_done, n_drawn } = shown;
  if (!boxes().length) byId("answers").lastChild.append(...categories.map((each, n) => categoryRow(...each, KEYS[n])), categoryRow("None of these", "", "0"));
  byId("progress").textContent = found ? `Document ${grouped(place + 1)} of ${grouped(n_drawn)}${found.found ? ", which you have done" : ""}` : `All ${grouped(n_drawn)} are done`;
  byId("coder-name").textContent = coder();
  Object.assign(byId("done"), { max: n_drawn, value: n_done });
  byId("finished").hidden = Boolean(found);
  byId("answering").hidden = !found;
  byId("back").disabled = !place;
  byId("onward").hidden = place >= n_done;
  if (!found) return byId("progress").focus();
  byId("text").textContent = found.text ?? `Only its counts of words are known. Find its text by its id: ${found.id}`;
  byId("text").scrollTop = 0;
  byId("note").value = found.note;
  boxes().forEach((box, n) => { box.checked = box === noneBox() ? found.found?.length === 0 : Boolean(found.found?.includes(n)); });
  byId("text").focus({ preventScroll: true });
  return byId("progress").scrollIntoView({ block: "nearest" });
}

async function turnTo(place = null) {
  shown = await call("coding", { coder: coder(), place });
  if (shown.shape !== LIVE.shape) return reload();
  seen = shown.revision;
  showSample();
  return byId("sheet").hidden || showSheet();
}

/** Return a function that works on the sheet. Keys that are pressed meanwhile would code an unread document, and do nothing. */
const onSheet = (work) => async (...given) => {
  if (page.isChanging) return;
  byId("sheet").ariaBusy = page.isChanging = true;
  await trying(work, complain)(...given);
  byId("sheet").ariaBusy = page.isChanging = false;
};

const saveCode = onSheet(async () => {
  if (!tickedPlaces().length && !noneBox().checked) throw new Refusal("Mark a category first, or None of these.");
  const { sample, place, document: { row } } = shown;
  try {
    await change({ do: "code", sample, coder: coder(), row, found: tickedPlaces(), note: byId("note").value });
  } catch (error) {
    if (error.isConflict) await turnTo(place);
    throw error;
  }
  say("");
  await turnTo(place + 1);
});

const turn = onSheet(turnTo);
const goBack = () => shown.place && turn(shown.place - 1);

page.draft = () => {
  const found = !byId("sheet").hidden && shown.document;
  return found && (byId("note").value !== found.note || String(tickedPlaces()) !== String(found.found ?? [])) || null;
};

byId("sheet").onkeydown = (event) => {
  if (!isPlainKey(event) || event.target === byId("note")) return;
  const key = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key.toLowerCase(); // on some keyboards a digit needs Shift
  const box = boxes().find((each) => each.ariaKeyShortcuts === key);
  const saves = key === "enter" && !event.target.matches("button, a");
  const act = key === "arrowleft" ? goBack : shown.document && (saves ? saveCode : box && (() => box.click()));
  if (!act) return;
  event.preventDefault();
  if (!event.repeat && !page.isChanging) act();
};

const draw = changing(async (n, categories) => {
  await call("draw", { n, categories, seed: Number(byId("seed").value), seen });
  return { focus: "" };
});

onSubmit("drawing", () => {
  const lines = byId("categories").value.split("\n").filter((line) => line.trim());
  draw(Number(byId("size").value), lines.map((line) => line.split("|")).map(([name, ...rest]) => [name.trim(), rest.join("|").trim()]));
});
onSubmit("adding", () => draw(Number(byId("more-size").value), []));
onSubmit("signing", () => view.set({ coder: byId("coder").value.trim() }));
onSubmit("answering", saveCode);
byId("end").onclick = changing(async () => {
  await change(shown.end ? { do: "undo", step: shown.end } : { do: "end", sample: shown.sample });
  return {};
});
byId("change-coder").onclick = () => view.set({ coder: "" });
byId("back").onclick = goBack;
byId("onward").onclick = () => turn();
byId("single").onchange = ({ target }) => {
  view.set({ single: target.checked ? "yes" : "" });
  byId("text").focus({ preventScroll: true });
};
byId("categories").value = LIVE.offered.map((each) => each.filter(Boolean).join(" | ")).join("\n");
byId("size").value = Math.min(USUAL_SIZE, LIVE.n_documents);
showHistory("draw");
view.watch(["single"], () => { byId("single").checked = Boolean(view.get("single")); });
view.watch(["coder"], async () => {
  await turn();
  if (!byId("signing").hidden) byId("coder").focus();
});
keepUp(({ shape }) => shape !== LIVE.shape && !page.draft() && byId("drawing").hidden && reload());
