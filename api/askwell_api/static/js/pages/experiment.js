import { get, isActive, poll } from "../lib/api.js";
import { learnersOf } from "../lib/arms.js";
import { byId, debounced, fill, h } from "../lib/dom.js";
import { amount, duration, moment } from "../lib/format.js";
import { address, canWrite, given, remember, setTitle, url } from "../lib/page.js";
import { badge, dismissable } from "../lib/widgets.js";
import { actions, downloads } from "../results/actions.js";
import { showDashboard } from "../results/dashboard.js";
import { encodingProgress, progressBar, timeLeft, trialCount } from "../results/progress.js";
import { trialList } from "../results/trials.js";

const { id } = given;
const VIEW_KEYS = ["metric", "x", "baseline", "target", "label_price", "point_value"];
const path = `/experiments/${encodeURIComponent(id)}`;
const view = () => Object.fromEntries(VIEW_KEYS.map((key) => [key, address.get(key)]));
let known = null;
let shownResult = null;
let refreshTrials = null;
let firstShape = null;

/** The dashboard is the costly half, so it is asked for only when it can have changed. */
async function load() {
  const experiment = await get(path);
  const key = JSON.stringify([experiment.status, experiment.progress, view()]);
  if (known?.key !== key) known = { key, dashboard: await get(`${path}/dashboard`, view()) };
  return { experiment, ...known, dataset: address.get("dataset"), choices: String(address) };
}

function choose(changes) {
  remember(changes);
  if (changes.target === null) byId("target").value = "";
  refresh();
}

function showHeading(experiment) {
  const { spec, provenance, compute_seconds } = experiment;
  const links = provenance.datasets.map((one, at) => [at > 0 && ", ", h("a", { href: url(`/datasets/${one.id}`) }, one.name)]);
  const took = !isActive(experiment) && compute_seconds > 0 && ` · ${duration(compute_seconds)} of compute time`;
  const reused = experiment.reused > 0 && `, ${amount(experiment.reused)} reused`;
  const encoders = new Set(experiment.encoding.filter(({ note }) => !note).map(({ model }) => model));
  const setting = [
    [...encoders].map((model) => ` · ${model}`),
    spec.scenario.name !== "pool" && ` · ${spec.scenario.name}`,
    spec.oracle.name !== "perfect" && ` · ${spec.oracle.name} oracle`,
  ];
  setTitle(experiment.name);
  fill(
    byId("about"),
    badge(experiment.status),
    h("span", `${learnersOf(spec).join(", ")} on `, links, setting, ` · ${trialCount(experiment)}`, reused, took, ` · ${moment(experiment.created_at)}`),
  );
  const noWorker = experiment.stalled && h("a", { href: url("/workers") }, experiment.stalled);
  const outlook = h("span.muted", experiment.expected_finish ? timeLeft(experiment) : noWorker);
  const trials = () => [h("div.title", h("strong", trialCount(experiment)), outlook), progressBar(experiment)];
  fill(byId("progress"), isActive(experiment) && (encodingProgress(experiment, outlook) ?? trials()));
}

function show({ experiment, key, dashboard, dataset, choices }) {
  // The list of trials is built once, for the arms and data sets that there were before any extension.
  const shape = `${experiment.spec.strategies.length} by ${experiment.spec.datasets.length}`;
  if (shape !== (firstShape ??= shape)) return location.reload();
  byId("experiment").hidden = false;
  showHeading(experiment);
  // Redrawing would close a menu that is open, so nothing else is touched until there is news.
  if (shownResult === key + choices) return;
  shownResult = key + choices;
  const result = dashboard.datasets.find((one) => one.dataset === dataset) ?? dashboard.datasets[0];
  fill(byId("actions"), canWrite && actions(experiment, dashboard, result, refresh));
  byId("download").hidden = !experiment.progress.done;
  fill(byId("downloads"), downloads(experiment, view(), result, dashboard));
  fill(byId("record"), [experiment.spec, experiment.provenance].map((part) => h("pre", { tabindex: 0 }, JSON.stringify(part, null, 2))));
  showDashboard(experiment, dashboard, result, choose);
  if (refreshTrials) refreshTrials();
  else refreshTrials = trialList(experiment);
}

const refresh = poll(load, show, { goesOn: ({ experiment }) => isActive(experiment), seconds: 1 });

const prices = byId("prices");
const usePrices = () => choose(Object.fromEntries([...prices.elements].map(({ name, value }) => [name, prices.checkValidity() && value])));
for (const input of prices.elements) input.value = address.get(input.name) ?? "";
prices.addEventListener("input", debounced(usePrices));

byId("target").value = address.get("target") ?? "";
byId("target").addEventListener("change", ({ target: input }) => input.reportValidity() && choose({ target: input.value.trim() }));

dismissable(byId("download"));
