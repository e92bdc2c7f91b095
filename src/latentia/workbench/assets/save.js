// Choose what a report holds, and save it, the model and the codes.
"use strict";

const STEM = LIVE.title.replace(/\.model$/, "");
/** The report that the server has made of the present choices, or null. */
let prepared = null;

const choices = () => ({
  title: byId("report-title").value,
  text: document.querySelector("#texts :checked").value,
  by: checkedColumns(),
  formula: byId("formula").value,
  with_codes: byId("with-codes").checked,
  with_held_out: byId("with-held-out").checked,
});

const download = trying(async (name, body, file) => {
  const href = URL.createObjectURL(await request(name, body));
  element("a", { href, download: file }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  say(`The browser is saving ${quoted(file)}, among its downloads unless it asks where.`);
});

function withdraw(reason) {
  prepared = null;
  byId("ready").hidden = true;
  byId("holds").textContent = reason;
}

const sizeText = (n_bytes) => (n_bytes < 1e6 ? `${Math.ceil(n_bytes / 1e3)} kB` : `${(n_bytes / 1e6).toFixed(1)} MB`);

const prepare = latest("prepared", async () => {
  const asked = choices();
  withdraw("Making the report…");
  return { asked, ...await call("prepare", asked) };
}, (answer) => {
  if (JSON.stringify(answer.asked) !== JSON.stringify(choices())) return;
  const { asked, name, n_bytes, n_hidden, contents, warnings } = prepared = answer;
  const spoiler = n_hidden && asked.text !== "none" ? ["It may show the topics of documents that are still to be coded. A coder should not look at it."] : [];
  byId("holds").textContent = `${contents} Its size is ${sizeText(n_bytes)}.`;
  byId("cautions").replaceChildren(...[...spoiler, ...warnings].map((warning) => element("li", {}, warning)));
  byId("preview").href = `preview/${name}`;
  byId("ready").hidden = false;
  byId("prepared-title").focus();
}, withdraw);

const UNPREPARED = "Choose what to send, and see what it will hold before you save it.";
withdraw(UNPREPARED);
byId("choosing").oninput = () => withdraw(UNPREPARED);
onSubmit("choosing", prepare);
byId("save-report").onclick = () => download("report", { name: prepared.name }, `${STEM}-report.html`);
byId("save-model").onclick = () => download("model", {}, `${STEM}-codebook.model`);
for (const extension of LIVE.has_sample ? ["csv", "xlsx"] : []) {
  byId(`save-${extension}`).onclick = () => download("sheet", { extension }, `${STEM}-codes.${extension}`);
}
byId("renumbered").hidden = LIVE.listed.every(({ numbers }) => numbers.length === 1);
byId("renumbered").lastElementChild.append(tableOf("", [["Here", "In the file"], ...LIVE.listed.map((_, k) => [labelOf(k), k])]));
keepUp(({ revision }) => {
  if (prepared && prepared.revision !== revision) withdraw("The study has changed since the report was made. See anew what it will hold.");
});
