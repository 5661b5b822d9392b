import { hasRowsToLabel, mayBeUnlabelled } from "../campaigns/origin.js";
import { description } from "../datasets/description.js";
import { HintEditor } from "../datasets/hints.js";
import { attempt, datasetPath, onceRead, setState, showReading } from "../datasets/reading.js";
import { readingSummary } from "../datasets/titles.js";
import { get, isActive, poll, remove, request } from "../lib/api.js";
import { byId, fill, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { address, canWrite, given, setTitle, url } from "../lib/page.js";
import { confirm } from "../lib/widgets.js";

const { id } = given;
const path = datasetPath(id);
const form = byId("reading");
const editor = new HintEditor(given);
let shown = null;

function askToDelete() {
  confirm({
    title: "Delete this data set?",
    body: h("p", "The service's copy is removed for good."),
    action: "Delete",
    isDangerous: true,
    act: () => remove(path).then(() => location.replace(url("/datasets"))),
  });
}

async function show(dataset) {
  shown = dataset;
  setTitle(dataset.name);
  const about = [`Uploaded ${moment(dataset.created_at)}`, dataset.file_name !== dataset.name && `from ${dataset.file_name}`, readingSummary(dataset)];
  fill(byId("about"), dataset.file_name && about.filter(Boolean).join(" · "));
  fill(
    byId("actions"),
    h("a.button", { href: url("/", { dataset: id }) }, "Its experiments"),
    canWrite && !dataset.built_in && h("button.danger", { onclick: askToDelete }, "Delete"),
    canWrite && (hasRowsToLabel(dataset) || mayBeUnlabelled(dataset)) && h("a.button", { href: url("/campaigns/new", { dataset: id }) }, "Label it"),
    canWrite && dataset.task && h("a.button.primary", { href: url("/experiments/new", { dataset: id }) }, "Use in an experiment"),
  );
  const canCorrect = canWrite && dataset.file_name && dataset.status === "ready";
  byId("hints").hidden = !canCorrect;
  setState("");
  if (canCorrect) await showReading(dataset, editor);
  else fill(byId("description"), await description(dataset));
}

/** Others may rely on this data set, so a correction never replaces it. */
async function readAgain() {
  setState("Reading the file…");
  const { dataset } = await onceRead(await request("POST", `${path}/readings`, { body: editor.value() }));
  if (dataset.id === id) await show(dataset);
  else location.assign(url(datasetPath(dataset.id), { earlier: id }));
}

if (address.has("earlier")) {
  const link = h("a", { href: url(datasetPath(address.get("earlier"))) }, "The earlier reading");
  fill(byId("earlier"), "Saved as a new data set. ", link, " is kept until you delete it.");
}
form.addEventListener("input", () => setState("Reading the file again makes a new data set, and keeps this one.", "undo", "again"));
form.addEventListener("submit", (event) => (event.preventDefault(), attempt(form, readAgain, { hasEarlier: true })));
byId("undo").addEventListener("click", () => show(shown));
poll(() => get(path), show, { goesOn: isActive });
