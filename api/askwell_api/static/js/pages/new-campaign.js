import { hasRowsToLabel, methodOf, startCampaign } from "../campaigns/origin.js";
import { distinctTitle } from "../datasets/titles.js";
import { Catalog } from "../form/catalog.js";
import { goToFirstError, showErrors } from "../form/errors.js";
import { field, keyed, labelled, valuesOf } from "../form/fields.js";
import { get, getAll, Problem } from "../lib/api.js";
import { byId, fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { address, given as schema, onReturn, url } from "../lib/page.js";

const PLACES = { data: ["dataset", "classes"], method: ["strategy", "learner", "encoder"], naming: ["name"] };

const form = byId("campaign");
const named = (key, list) => address.has(key) && get(`/${list}/${encodeURIComponent(address.get(key))}`);
const [lists, datasets, experiment, model] = await Promise.all([
  get("/catalog"),
  getAll("/datasets"),
  named("experiment", "experiments"),
  named("like", "datasets"),
]);
const datasetMenu = h("select");
const start = experiment ? methodOf(experiment, address.get("arm")) : {};
const context = { root: schema, catalog: new Catalog(lists) };

function offerDatasets(all) {
  const unfinished = all.filter(hasRowsToLabel);
  const chosen = datasetMenu.value || address.get("dataset");
  const title = (one) => `${distinctTitle(one, unfinished)} (${plural(one.rows - one.labelled_rows, "row")} to label)`;
  fill(datasetMenu, unfinished.map((one) => h("option", { value: one.id, selected: one.id === chosen }, title(one))));
  form.hidden = !unfinished.length;
  byId("nothing").hidden = !form.hidden;
}

const datasetControl = () => ({ element: labelled("Data set", datasetMenu, "Labels that it already has count."), value: () => datasetMenu.value });

function classesControl() {
  const lines = h("textarea", { rows: 4 }, Object.keys(model?.classes ?? {}).join("\n"));
  const value = () => lines.value.split("\n").map((line) => line.trim()).filter(Boolean);
  return { element: labelled("Classes", lines, "One a line, besides any in the file. More can be added later."), value };
}

const own = { dataset: datasetControl, classes: classesControl };
const controlFor = ([key, property]) => [key, own[key] ? keyed(key, own[key]()) : field(key, property, start[key], context)];
const controls = Object.fromEntries(Object.entries(schema.properties).map(controlFor));

async function submit(event) {
  event.preventDefault();
  const button = form.querySelector("button.primary");
  button.disabled = true;
  try {
    await startCampaign(valuesOf(controls));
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
onReturn(async () => {
  form.querySelector("button.primary").disabled = false;
  offerDatasets(await getAll("/datasets"));
});
offerDatasets(datasets);
