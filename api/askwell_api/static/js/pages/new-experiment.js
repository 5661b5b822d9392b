import { datasetEntries } from "../datasets/titles.js";
import { armList } from "../form/arms.js";
import { Catalog } from "../form/catalog.js";
import { cloned } from "../form/clone.js";
import { componentControl, componentList } from "../form/components.js";
import { goToFirstError, showErrors } from "../form/errors.js";
import { field, keyed, valuesOf } from "../form/fields.js";
import { isSame, spelledOut } from "../form/schema.js";
import { get, getAll, post, Problem, randomKey } from "../lib/api.js";
import { byId, debounced, fill, h, prose } from "../lib/dom.js";
import { amount, bytes, duration } from "../lib/format.js";
import { address, given as schema, onReturn, url } from "../lib/page.js";
import { facts } from "../lib/widgets.js";

/** Where each field goes. One that is not named here goes with the rest. */
const PLACES = {
  data: ["datasets", "find", "learner", "encoder"],
  arms: ["strategies"],
  size: ["budget", "repeats", "batch_size"],
  setting: ["scenario", "oracle", "stop_when", "watch"],
  rest: ["metric", "split", "descriptions"],
  naming: ["name"],
};
const USUAL_RIVALS = ["margin", "recommended"];

const form = byId("experiment");
const [lists, datasets, original] = await Promise.all([
  get("/catalog"),
  getAll("/datasets"),
  address.has("clone") && get(`/experiments/${encodeURIComponent(address.get("clone"))}`),
]);
const catalog = new Catalog({ ...lists, datasets: datasetEntries(datasets, lists, address.get("dataset")) });
const context = { root: schema, catalog };
const start = original ? cloned(original, catalog) : { datasets: [address.get("dataset") ?? firstDataset()] };
const controls = Object.fromEntries(Object.keys(schema.properties).map((key) => [key, keyed(key, controlFor(key))]));
let suggestedArms = original ? null : [];
let pairedDraft = null;
let turn = 0;
/** How often the form has itself replaced an arm. */
let swaps = 0;
/** The last submission, whose key is used again if its reply was lost. */
let sent = null;

function firstDataset() {
  const [first] = catalog.entries("data set");
  return first.title ? first.name : "digits";
}

function controlFor(key) {
  const property = { ...schema.properties[key], explains: true, usual: () => spelledOut(catalog.pairings?.spec[key])?.name };
  const given = start[key];
  if (key === "strategies") return armList(given ?? [], { ...context, takesGrids: true });
  if (key === "datasets") return componentList({ title: "Data sets", family: "data set", schema: {}, given, fewest: 1 }, context);
  if (key === "metric") return componentControl({ title: "Metric", family: "metric", schema: property, given }, context);
  if (key === "find") return withClassList(field(key, property, given, context));
  return field(key, property, given, { ...context, takesGrids: ["learner", "encoder"].includes(key) });
}

/** Offer the classes of the chosen uploads, the rarest first. */
function withClassList(control) {
  const input = control.element.querySelector("input");
  const list = h("datalist", { id: "classes-to-find" });
  input.setAttribute("list", list.id);
  input.placeholder = "none: train a classifier";
  input.addEventListener("focus", () => {
    const chosen = datasets.filter(({ id }) => controls.datasets.value()?.includes(id));
    const counts = chosen.flatMap(({ classes }) => Object.entries(classes ?? {})).sort((one, other) => one[1] - other[1]);
    fill(list, counts.map(([value, count]) => h("option", { value }, `${amount(count)} rows`)));
  });
  control.element.append(list);
  return control;
}

/** Until the user changes them, the arms are random and the usual rivals that fit, or else any one that does. */
function suggestArms() {
  if (!isSame(controls.strategies.value(), suggestedArms)) return;
  const fits = (name) => name !== "random" && catalog.entry("strategy", name) && !catalog.incompatibility("strategy", name);
  const usual = (controls.find.value() ? ["recommended"] : USUAL_RIVALS).filter(fits);
  const rivals = usual.length ? usual : catalog.entries("strategy").map(({ name }) => name).filter(fits).slice(0, 1);
  const arms = ["random", ...rivals];
  if (isSame(arms, suggestedArms)) return;
  if (suggestedArms.length) announceSwap(suggestedArms.find((name) => !arms.includes(name)), rivals);
  controls.strategies.set((suggestedArms = arms));
}

function announceSwap(dropped, rivals) {
  swaps++;
  const reason = dropped && catalog.incompatibility("strategy", dropped);
  const change = `Now comparing random with ${rivals.join(" and ") || "nothing"}${dropped ? `, without ${dropped}` : ""}`;
  fill(byId("swap"), h("strong", change), reason && [": ", prose(reason)], ".");
}

/** The same specification keeps its key, so that pressing Run again cannot run it twice. */
function idempotencyKey(spec) {
  if (!isSame(spec, sent?.spec)) sent = { spec, key: randomKey() };
  return sent.key;
}

function showRefusal(error) {
  if (!(error instanceof Problem)) throw error;
  const isPlain = ({ field }) => field !== "strategies" || controls.strategies.value().length;
  const errors = error.errors.map((one) => (isPlain(one) ? one : { ...one, message: "Add at least one strategy." }));
  showErrors(form, byId("errors"), errors);
  fill(byId("estimate"), h("p.muted", error.status === 422 ? "Correct the marked fields to see an estimate." : "There is none just now."));
}

async function check({ wantsEstimate = true } = {}) {
  const mine = ++turn;
  try {
    const { strategies, name, ...draft } = valuesOf(controls);
    if (!isSame(draft, pairedDraft)) {
      const pairings = await post("/pairings", draft);
      if (mine !== turn) return;
      pairedDraft = draft;
      catalog.restrict(pairings);
      controls.budget.element.querySelector("input").placeholder = draft.find ? "the whole pool" : schema.properties.budget.default;
      suggestArms();
    }
    const spec = valuesOf(controls);
    byId("json").textContent = JSON.stringify(spec, null, 2);
    if (!wantsEstimate) return;
    const estimate = await post("/estimates", spec);
    if (mine !== turn) return;
    showErrors(form, byId("errors"), []);
    controls.name.element.querySelector("input").placeholder = name ? "" : estimate.spec.name;
    controls.encoder.element.querySelector("input").placeholder = estimate.spec.encoder;
    controls.repeats.element.querySelector("input").placeholder = estimate.spec.repeats;
    const trials = amount(estimate.trials) + (estimate.spec.repeats === "auto" ? "+" : "");
    const time = estimate.cpu_seconds === null ? (estimate.measuring ? "measuring…" : "unknown") : duration(estimate.cpu_seconds);
    if (estimate.measuring) setTimeout(() => mine === turn && check(), 100);
    fill(byId("estimate"), facts(["Trials", trials], ["CPU time", time], ["Memory", bytes(estimate.memory_bytes)]), estimate.notes.map((note) => h("p.help", note)));
  } catch (error) {
    if (mine === turn) showRefusal(error);
  }
}

async function submit(event) {
  event.preventDefault();
  const button = form.querySelector("button.primary");
  button.disabled = true;
  try {
    const swapsSeen = swaps;
    // A check that a later one overtakes has not suggested the arms, so it is made again.
    let mine;
    do {
      mine = turn + 1;
      await check({ wantsEstimate: false });
    } while (mine !== turn);
    if (swaps > swapsSeen) {
      byId("swap").scrollIntoView({ block: "center" });
      button.disabled = false;
      return;
    }
    const spec = valuesOf(controls);
    const { id } = await post("/experiments", spec, { "Idempotency-Key": idempotencyKey(spec) });
    sent = null;
    location.assign(url(`/experiments/${id}`));
  } catch (error) {
    showRefusal(error);
    goToFirstError(form);
    button.disabled = false;
  }
}

const placed = Object.values(PLACES).flat();
const unplaced = Object.keys(controls).filter((key) => !placed.includes(key));
for (const [place, keys] of Object.entries({ ...PLACES, rest: [...PLACES.rest, ...unplaced] })) {
  fill(byId(place), keys.map((key) => controls[key].element));
  // What a clone inherits is not left folded away.
  if (keys.some((key) => controls[key].value() !== undefined)) byId(place).closest("details")?.setAttribute("open", "");
}
form.addEventListener("input", debounced(check));
form.addEventListener("submit", submit);
byId("arms").addEventListener("input", () => fill(byId("swap")));
onReturn(async () => {
  form.querySelector("button.primary").disabled = false;
  catalog.relist("data set", datasetEntries(await getAll("/datasets"), lists, address.get("dataset")));
  pairedDraft = null;
  check();
});
form.hidden = false;
await check();
