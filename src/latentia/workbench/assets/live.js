// What the workbench's pages share: calls to the server, messages, and keeping up with other tabs.
"use strict";

const LIVE = DATA.live;
const POLL = 1500; // milliseconds between looks for another tab's changes
const GONE = "The workbench does not answer, so nothing more is saved. All that was shown as saved is in its journal. Start it again, and open the address that it prints.";
/** The revision that the page shows. The server refuses a change to what has changed since. */
let seen = LIVE.revision;

/** The server's no, in words for the user. Any other error is a fault of the page. */
class Refusal extends Error {
  constructor(message, status = 0) {
    super(message);
    this.isConflict = status === 409;
  }
}

async function request(name, body = {}) {
  let response, content;
  try {
    response = await fetch(`call/${name}`, { method: "POST", body: JSON.stringify(body) });
    content = await response.blob();
  } catch {
    throw new Refusal(GONE);
  }
  if (response.ok) return content;
  const special = { 403: GONE, 500: "The workbench met a fault of its own. Its terminal has the details." };
  throw new Refusal(special[response.status] ?? await content.text(), response.status);
}

const call = async (name, body) => JSON.parse(await (await request(name, body)).text());

/** Show a message, which may offer to undo a step. */
function say(message, step = null) {
  byId("problem").textContent = "";
  byId("said").textContent = message;
  Object.assign(byId("undo-said"), { hidden: !step, onclick: () => undo(step, false) });
}

function complain(message) {
  say("");
  byId("problem").textContent = message;
}

/** Return a function that does some work, and shows any refusal. */
const trying = (work, show = complain) => async (...given) => {
  try {
    await work(...given);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    show(error.message, error);
  }
};

/** Return a function that shows what `ask` gives, unless a later call has begun. Meanwhile a region is busy. */
function latest(id, ask, show, refuse = complain) {
  let newest = 0;
  return async () => {
    const own = ++newest;
    byId(id).ariaBusy = true;
    await trying(async () => {
      const answer = await ask();
      if (own === newest) show(answer);
    }, (message) => own === newest && refuse(message))();
    if (own === newest) byId(id).ariaBusy = false;
  };
}

/** What a page leaves for itself when it loads anew: a message, the focus, and what was typed. */
const LEFT = JSON.parse(sessionStorage.getItem("left") ?? "{}");
sessionStorage.removeItem("left");
const page = {
  isChanging: false,
  isLeaving: false,
  /** What has been typed and not saved, if anything. */
  draft: () => null,
  /** Save that, before some other change. */
  saveDraft: async () => {},
};

function reload(left = {}) {
  if (page.isLeaving) return;
  page.isLeaving = true;
  if (left.message) say(left.message); // it is on disk, and drawing the page takes longer
  sessionStorage.setItem("left", JSON.stringify({ focus: document.activeElement.id, draft: page.draft(), ...left }));
  view.record("replaceState", view.values); // its last change may still be waiting
  location.reload();
}

/** Take a step. The page may say that it is done only when this returns. */
async function change(action) {
  const { revision } = await call("change", { action, seen });
  if (revision === seen + 1) seen = revision; // else another tab's steps came between, unseen
  return revision;
}

/** Return a function that makes changes, one at a time, and then loads the page anew with what they return. */
const changing = (work) => async (...given) => {
  if (page.isChanging || page.isLeaving) return;
  page.isChanging = true;
  const refused = (problem, { isConflict }) => (isConflict ? reload({ problem: `${problem} The page now shows that.` }) : complain(problem));
  await trying(async () => reload(await work(...given)), refused)();
  page.isChanging = false;
};

const undo = changing(async (step, again) => {
  await page.saveDraft();
  await change({ do: "undo", step, again });
  const { words } = LIVE.history.find((each) => each.step === step);
  return { message: `${again ? "Redone" : "Undone"}: ${words}.` };
});

function showHistory(kind) {
  const rows = LIVE.history.filter((each) => each.kind === kind).map(({ step, time, words, is_undone, has_lapsed }) => {
    const verb = is_undone ? "Redo" : "Undo";
    const when = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const state = is_undone ? " · undone" : has_lapsed ? " · not in force, since what it changed is not there now" : "";
    return element("li", { className: "row tools" },
      element("span", {}, element(is_undone || has_lapsed ? "s" : "span", {}, words), element("br", {}), element("span", { className: "caption" }, when + state)),
      Object.assign(button(() => undo(step, is_undone), verb), { id: `step-${step}`, ariaLabel: `${verb}: ${words}` }));
  });
  byId("history").replaceChildren(...(rows.length ? rows : [element("li", {}, "None so far.")]));
}

/** Look for changes while the page is in view, and hand on the server's stamps. */
function keepUp(look) {
  const poll = trying(async () => {
    const isIdle = () => !(document.hidden || page.isChanging || page.isLeaving);
    const stamps = isIdle() && await call("stamps");
    if (!stamps || !isIdle()) return;
    if (byId("problem").textContent === GONE) say("");
    await look(stamps);
  }, (problem) => page.isLeaving || problem === byId("problem").textContent || complain(problem));
  const loop = async () => setTimeout(loop, POLL, await poll());
  setTimeout(loop, POLL);
  document.addEventListener("visibilitychange", poll);
}

function onSubmit(id, work) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    work(event.submitter);
  };
}

const option = (value, text) => element("option", { value }, text);
const isPlainKey = (event) => !(event.ctrlKey || event.metaKey || event.altKey);
const checkedColumns = () => [...document.querySelectorAll("#by :checked")].map((box) => LIVE.groupings[box.value]);
/** A topic by its place in the codebook: its numbers in the model that was opened, and its title. */
const labelOf = (k) => `${LIVE.listed[k].numbers.join("+")}: ${LIVE.listed[k].title}${LIVE.listed[k].aside ? " (set aside)" : ""}`;

byId("dismiss").onclick = () => say("");
addEventListener("beforeunload", (event) => !page.isLeaving && page.draft() && event.preventDefault());
// Each page opens as it was left in this tab.
for (const link of document.querySelectorAll("nav a:not([aria-current])")) link.href += sessionStorage.getItem(link.id) ?? "";
addEventListener("pagehide", () => {
  page.isLeaving = true;
  sessionStorage.setItem(`to-${LIVE.page}`, `${location.search}#${view.values}`);
});
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) location.reload();
  if (LEFT.problem) complain(LEFT.problem);
  if (LEFT.message) say(LEFT.message, LEFT.step);
  if (LEFT.focus) byId(LEFT.focus)?.focus({ preventScroll: true });
});
