import { hasRowsToLabel, mayBeUnlabelled } from "../campaigns/origin.js";
import { HintEditor } from "../datasets/hints.js";
import { attempt, datasetPath, discard, onceRead, setState, showReading } from "../datasets/reading.js";
import { get, request } from "../lib/api.js";
import { byId, fill } from "../lib/dom.js";
import { address, given, onReturn, url } from "../lib/page.js";

const form = byId("upload");
const picker = byId("file");
const editor = new HintEditor(given);
/** The hints that every file starts with. */
const fromAddress = address.has("purpose") ? { purpose: address.get("purpose") } : {};
let file = null;
/** The stored reading on show. If it `isOwn`, this page made it, and a better one replaces it. */
let saved = null;

/** A browser refuses to read a chosen file once it has changed on disk. */
const hasChanged = (chosen) => chosen.slice(0, 1).arrayBuffer().then(() => false, () => true);

function send(hints) {
  if (saved?.file === file) {
    const body = { name: saved.dataset.file_name, ...hints };
    return request("POST", `${datasetPath(saved.dataset.id)}/readings`, { body });
  }
  const body = new FormData();
  body.append("file", file);
  for (const [key, value] of Object.entries(hints)) [value].flat().forEach((one) => body.append(key, one));
  return request("POST", "/datasets", { body });
}

async function showSaved() {
  const { dataset } = saved;
  await showReading(dataset, editor, { name: dataset.name === dataset.file_name ? undefined : dataset.name });
  byId("use").href = url("/experiments/new", { dataset: dataset.id });
  byId("label").href = url("/campaigns/new", { ...Object.fromEntries(address), purpose: null, dataset: dataset.id });
  const actions = [dataset.task && "use", (hasRowsToLabel(dataset) || mayBeUnlabelled(dataset)) && "label"];
  const isForCampaign = fromAddress.purpose === "campaign";
  byId("label").classList.toggle("primary", isForCampaign || !dataset.task);
  byId("use").classList.toggle("primary", !isForCampaign || !hasRowsToLabel(dataset));
  if (!dataset.task) setState(`Saved, with no labels.${isForCampaign ? "" : " To experiment on it, read a column as the label."}`, ...actions);
  else if (dataset.label_choices.length) setState("Saved, but the label is a guess. Say which column it is.", ...actions);
  else setState("Saved. Check how each column was read.", ...actions);
}

async function read() {
  if (await hasChanged(file)) {
    picker.value = "";
    setState(`${file.name} has changed on disk. Choose it again; your options are kept.`, "choose");
    return;
  }
  setState(`Reading ${file.name}…`);
  const { dataset, isNew } = await onceRead(await send(editor.value()));
  const isSame = dataset.id === saved?.dataset.id;
  if (saved?.isOwn && !isSame) await discard(saved.dataset.id);
  saved = { dataset, file, isOwn: isSame ? saved.isOwn : isNew };
  await showSaved();
}

const tryToRead = () => file && attempt(form, read, { hasEarlier: Boolean(saved) });

async function takeFile() {
  const [chosen] = picker.files;
  if (!chosen) return;
  const isMended = chosen.name === file?.name && (!saved || (await hasChanged(file)));
  if (file && !isMended) {
    saved = null;
    editor.reset(fromAddress);
    fill(byId("description"));
  }
  file = chosen;
  byId("file-name").textContent = file.name;
  await tryToRead();
}

editor.reset(fromAddress);
picker.addEventListener("change", takeFile);
picker.addEventListener("click", () => (picker.value = "")); // Or choosing the same file would be no change.
byId("choose").addEventListener("click", () => picker.click());
byId("undo").addEventListener("click", showSaved);
form.addEventListener("input", ({ target }) => {
  if (file && target !== picker) setState("Your changes take effect when the file is read again.", saved && "undo", "again");
});
form.addEventListener("submit", (event) => (event.preventDefault(), tryToRead()));
onReturn(() => (saved ? get(datasetPath(saved.dataset.id)) : get("/datasets", { limit: 1 })));
takeFile(); // One may have been chosen before this script arrived.
