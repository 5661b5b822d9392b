import { hasRowsToLabel } from "../campaigns/origin.js";
import { description } from "../datasets/description.js";
import { goToFirstError, showErrors } from "../form/errors.js";
import { field, valuesOf } from "../form/fields.js";
import { get, isActive, poll, Problem, remove, request } from "../lib/api.js";
import { byId, fill, h } from "../lib/dom.js";
import { address, given as schema, url } from "../lib/page.js";

/** For each type that a column can be given, the hint that gives it. */
const HINTS = {
  label: "label",
  number: "number",
  category: "category",
  text: "text",
  date: "date",
  vector: "vector",
  sequence: "sequence",
  cost: "cost",
  group: "group",
  split: "split",
  ignored: "ignore",
};

const form = byId("upload");
const keys = [...new Set(["name", ...Object.keys(schema.properties)])];
const givesType = (key) => key !== "label" && Object.values(HINTS).includes(key);
const options = Object.fromEntries(keys.map((key) => [key, field(key, schema.properties[key], undefined, { root: schema })]));
const corrections = new Map();
let file = null;
let shownId = null;
/** The data set that this page made of `file`, which a better reading of it replaces. */
let madeId = null;

function setState(text, ...actions) {
  byId("next").hidden = false;
  byId("state").textContent = text;
  for (const id of ["again", "label", "use"]) byId(id).hidden = !actions.includes(id);
}

function typeMenu(column) {
  const type = corrections.get(column.name) ?? column.type;
  const menu = h(
    "select",
    { "aria-label": `Read ${column.name} as`, oninput: () => corrections.set(column.name, menu.value) },
    Object.keys(HINTS).map((name) => h("option", { selected: name === type }, name)),
  );
  return menu;
}

function body() {
  const data = new FormData();
  data.append("file", file);
  for (const [key, value] of Object.entries(valuesOf(options))) [value].flat().forEach((one) => data.append(key, one));
  for (const [name, type] of corrections) data.append(HINTS[type], name);
  return data;
}

async function show(dataset) {
  const content = await description(dataset, typeMenu);
  if (dataset.id !== shownId) return;
  fill(byId("description"), content);
  byId("use").href = url("/experiments/new", { dataset: dataset.id });
  byId("label").href = url("/campaigns/new", { ...Object.fromEntries(address), dataset: dataset.id });
  if (isActive(dataset)) byId("next").hidden = true;
  else if (dataset.error) setState("Change the reading options, and try again.", "again");
  else if (dataset.task) setState("Saved. Check how each column was read.", "use", hasRowsToLabel(dataset) && "label");
  else setState("Saved, with no labels. To experiment on it, read a column as the label.", "label");
}

async function upload() {
  if (!file) return;
  setState(`Uploading ${file.name}…`);
  showErrors(form, byId("errors"), []);
  byId("file").disabled = true;
  try {
    const response = await request("POST", "/datasets", { body: body() });
    const { id } = await response.json();
    // One that an experiment has meanwhile come to use is refused, and stays.
    if (madeId && madeId !== id) await remove(`/datasets/${madeId}`).catch(() => {});
    madeId = response.status !== 200 || madeId === id ? id : null;
    shownId = id;
    poll(async () => shownId === id && get(`/datasets/${id}`), (dataset) => dataset && show(dataset), { goesOn: isActive });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    showErrors(form, byId("errors"), error.errors);
    goToFirstError(form);
    setState(`It could not be read: ${error.errors[0].message}`, "again");
  } finally {
    byId("file").disabled = false;
  }
}

function takeFile() {
  if (!byId("file").files.length) return;
  [file] = byId("file").files;
  madeId = shownId = null;
  corrections.clear();
  byId("file-name").textContent = file.name;
  fill(byId("description"));
  upload();
}

byId("file").addEventListener("change", takeFile);
form.addEventListener("input", ({ target }) => {
  if (file && target.type !== "file") setState("Your changes take effect when the file is read again.", "again");
});
form.addEventListener("submit", (event) => (event.preventDefault(), upload()));
for (const key of keys) byId(givesType(key) ? "column-options" : "options").append(options[key].element);
takeFile(); // One may have been chosen before this script arrived.
