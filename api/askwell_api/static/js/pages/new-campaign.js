import { hasRowsToLabel, mayBeUnlabelled, methodOf, startCampaign } from "../campaigns/origin.js";
import { datasetPath, onceRead } from "../datasets/reading.js";
import { distinctTitle } from "../datasets/titles.js";
import { Catalog } from "../form/catalog.js";
import { goToFirstError, showErrors } from "../form/errors.js";
import { field, keyed, labelled, valuesOf } from "../form/fields.js";
import { get, getAll, post, Problem, request } from "../lib/api.js";
import { byId, fill, h } from "../lib/dom.js";
import { amount, listed, plural } from "../lib/format.js";
import { address, given as schema, onReturn, url } from "../lib/page.js";

const MOST_LISTED = 40;
const PLACES = { data: ["dataset", "classes", "find"], method: ["strategy", "learner", "encoder"], naming: ["name"] };

const form = byId("campaign");
const named = (key, list) => address.has(key) && get(`/${list}/${encodeURIComponent(address.get(key))}`);
const [lists, datasets, experiment, pilot] = await Promise.all([
  get("/catalog"),
  getAll("/datasets"),
  named("experiment", "experiments"),
  named("like", "datasets"),
]);
const datasetMenu = h("select");
const start = experiment ? methodOf(experiment, address.get("arm")) : {};
const context = { root: schema, catalog: new Catalog(lists) };

let uploads = datasets;
const chosenDataset = () => uploads.find(({ id }) => id === datasetMenu.value);
const labelColumns = (one) => one.columns.filter(({ type }) => type === "label").map(({ name }) => `“${name}”`).join(", ");

function offerDatasets(all) {
  uploads = all.filter((one) => hasRowsToLabel(one) || mayBeUnlabelled(one));
  // An experiment's method says nothing of which other upload it is for.
  const chosen = datasetMenu.value || address.get("dataset") || (!experiment && uploads[0]?.id);
  const rowsLeft = (one) => (hasRowsToLabel(one) ? one.rows - one.labelled_rows : one.rows);
  const title = (one) => `${distinctTitle(one, uploads)} (${plural(rowsLeft(one), "row")} to label)`;
  const isOffered = (one) => one.id === chosen && !(experiment && !datasetMenu.value && mayBeUnlabelled(one));
  const options = uploads.map((one) => h("option", { value: one.id, selected: isOffered(one) }, title(one)));
  fill(datasetMenu, !uploads.some(isOffered) && h("option", { value: "" }, "Choose one…"), options);
  form.hidden = !uploads.length;
  byId("nothing").hidden = !form.hidden;
  showWhatIsKnown();
}

const datasetNote = h("p.help");
const kindMenu = h("select", h("option", { value: "classes" }, "A class"), h("option", { value: "number", selected: pilot?.task === "regression" }, "A number"));
const classLines = h("textarea", { rows: 4, wrap: "off" }, Object.keys(pilot?.classes ?? {}).join("\n"));
const ownClasses = h("p");
const kindField = labelled("Each answer is", kindMenu);
const findField = h("div.stack");
const classField = h("div.stack", ownClasses, labelled("Classes", classLines, "One per line, besides any in the file. They can be changed later."));

/** The chosen upload's own labels, if they count. */
const ownLabels = () => (chosenDataset() && hasRowsToLabel(chosenDataset()) && chosenDataset().labelled_rows ? chosenDataset() : null);
const isNumber = () => (ownLabels() ? ownLabels().task === "regression" : kindMenu.value === "number");

function showWhatIsKnown() {
  const [dataset, own] = [chosenDataset(), ownLabels()];
  const classes = Object.entries(own?.classes ?? {}).map(([name, count]) => `${name} (${amount(count)})`);
  const relabelled = dataset && mayBeUnlabelled(dataset) && `Its column ${labelColumns(dataset)} was taken for labels, but has no gaps. It will be read as a feature, and every row is labelled afresh.`;
  fill(datasetNote, own ? `Its ${plural(own.labelled_rows, "label")} in ${labelColumns(own)} count.` : relabelled);
  fill(ownClasses, classes.length > 0 && [h("strong", "In the file: "), listed(classes, MOST_LISTED)]);
  kindField.hidden = Boolean(own);
  classField.hidden = findField.hidden = isNumber();
  // Another search is for other rows, so a pilot's answers say nothing of it.
  byId("pilot").hidden = !pilot?.file_name || !dataset || dataset.file_name === pilot.file_name || Boolean(start.find);
}

const datasetControl = () => ({ element: h("div", labelled("Data set", datasetMenu), datasetNote), value: () => datasetMenu.value });

function classesControl() {
  const value = () => (isNumber() ? [] : classLines.value.split("\n").map((line) => line.trim()).filter(Boolean));
  return { element: h("div.stack", kindField, classField), value };
}

const sought = h("textarea", { rows: 3 });

/** The class to find and, once there is one, its description. */
function findControl() {
  const input = h("input", { value: start.find ?? "", placeholder: "such as: relevant", autocomplete: "off" });
  const help = "To find a rare class with the least reading, as in a systematic review. Leave it empty to train a classifier.";
  const described = labelled("What are those rows about?", sought, "A sentence or two, such as the review's question. The search starts from it.");
  const show = () => (described.hidden = !input.value.trim());
  input.addEventListener("input", show);
  show();
  fill(findField, labelled("Class to find", input, help), described);
  return { element: findField, value: () => (!isNumber() && input.value.trim()) || undefined };
}

const sayBusy = (text) => fill(byId("errors"), h("p.help", text));

/** The specification, with an upload that has rows to label. */
async function specification() {
  const [spec, dataset] = [valuesOf(controls), chosenDataset()];
  const refuse = (field, message) => new Problem({ status: 422, detail: message, errors: [{ field, message }] });
  if (!dataset) throw refuse("dataset", "Choose what to label.");
  if (!isNumber() && !ownLabels() && !spec.find && spec.classes.length < 2) throw refuse("classes", "Name at least two classes, one per line, or a class to find.");
  if (spec.find && sought.value.trim()) spec.descriptions = { ...spec.descriptions, [spec.find]: sought.value.trim() };
  if (hasRowsToLabel(dataset)) return spec;
  const { task, ...hints } = dataset.hints ?? {};
  const body = { ...hints, label: "none", name: `${dataset.name.slice(0, 240)} (unlabelled)` };
  const reading = await onceRead(await request("POST", `${datasetPath(dataset.id)}/readings`, { body }), sayBusy);
  return { name: dataset.name, ...spec, dataset: reading.dataset.id };
}

const own = { dataset: datasetControl, classes: classesControl, find: findControl };
const controlFor = ([key, property]) => [key, own[key] ? keyed(key, own[key]()) : field(key, property, start[key], context)];
const controls = Object.fromEntries(Object.entries(schema.properties).map(controlFor));

/** Add the pilot's rows to a new campaign, so that its labels are not asked for again. */
async function addPilot({ id }) {
  if (byId("pilot").hidden || !byId("with-pilot").checked) return;
  const body = new FormData();
  body.set("dataset", pilot.id);
  try {
    const { appending } = await post(`/campaigns/${id}/rows`, body);
    if (appending) await onceRead(await request("GET", datasetPath(appending)), sayBusy);
  } catch (error) {
    throw new Problem({ status: 422, detail: `The rows of ${pilot.name} could not be added: ${error.message}. Untick them to go on without.` });
  }
}

async function submit(event) {
  event.preventDefault();
  const button = form.querySelector("button.primary");
  button.disabled = true;
  try {
    await startCampaign(await specification(), addPilot);
  } catch (error) {
    button.disabled = false;
    if (!(error instanceof Problem)) throw error;
    showErrors(form, byId("errors"), error.errors);
    goToFirstError(form);
  }
}

const rest = Object.keys(controls).filter((key) => !Object.values(PLACES).flat().includes(key));
for (const [place, keys] of Object.entries({ ...PLACES, rest })) fill(byId(place), keys.map((key) => controls[key].element));
// The upload page hands the choices in the address back, with the new data set.
for (const link of document.querySelectorAll("#upload, #nothing a")) link.href = url("/datasets/new", { ...Object.fromEntries(address), purpose: "campaign" });
form.addEventListener("submit", submit);
if (experiment) {
  const why = pilot && !hasRowsToLabel(pilot) ? `Every row of ${pilot.name} has a label already, so choose or upload other rows to label. ` : "Choose or upload the rows to label. ";
  fill(byId("pilot-rows"), pilot && `Start from the ${plural(pilot.labelled_rows, "labelled row")} of ${pilot.name}`);
  byId("origin").hidden = false;
  fill(byId("origin"), `${why}The settings are those of ${address.get("arm")}, the experiment’s leader.`);
}
for (const menu of [datasetMenu, kindMenu]) menu.addEventListener("change", showWhatIsKnown);
onReturn(async () => {
  form.querySelector("button.primary").disabled = false;
  offerDatasets(await getAll("/datasets"));
});
offerDatasets(datasets);
