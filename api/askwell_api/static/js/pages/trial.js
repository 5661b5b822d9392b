import { get, isActive, poll } from "../lib/api.js";
import { armsOf } from "../lib/arms.js";
import { lineChart } from "../lib/chart.js";
import { byId, fill, h } from "../lib/dom.js";
import { amount, axisTitle, duration, NONE, score, words } from "../lib/format.js";
import { address, given as id, remember, setTitle, url } from "../lib/page.js";
import { badge, chooser, facts, paged } from "../lib/widgets.js";
import { queryTable, wordsByAnswer } from "../results/queries.js";
import { shapeKey, shapeOf } from "../results/stops.js";

const load = () => get(`/trials/${encodeURIComponent(id)}`);
const first = await load();
const [experiment, dataset, catalog] = await Promise.all([
  get(`/experiments/${first.experiment}`),
  get(`/datasets/${first.dataset}`),
  get("/catalog"),
]);
const draw = lineChart(byId("curve"));
const showQueries = paged(byId("queries"), 50, (some) => queryTable(dataset, some), "page");

/** A task's own curve is named by its metric, a colon and the task. */
function metricTitle(name) {
  const metric = catalog.metrics.find((entry) => entry.name === name.split(":")[0]);
  return metric && metric.title + name.slice(metric.name.length);
}

function showCurve(trial) {
  const names = Object.keys(trial.curve);
  const [metrics, axes] = [names.filter(metricTitle), names.filter((name) => !metricTitle(name))];
  const metric = [address.get("metric"), experiment.spec.metric, metrics[0]].find((name) => metrics.includes(name));
  const usual = trial.curve.cost?.at(-1) === trial.curve.labels?.at(-1) ? "labels" : "cost";
  const axis = axes.includes(address.get("x")) ? address.get("x") : usual;
  byId("learning").hidden = !metric;
  if (!metric) return;
  const choose = (key) => (value) => (remember({ [key]: value }), showCurve(trial));
  fill(
    byId("view"),
    chooser("Metric", metrics.map((name) => [name, metricTitle(name)]), metric, choose("metric")),
    chooser("Over", axes.map((name) => [name, axisTitle(name)]), axis, choose("x")),
  );
  const [x, mean] = [trial.curve[axis], trial.curve[metric]];
  const marks = Object.entries(trial.stops).map(([rule, { round }]) => ({ x: x[round], y: mean[round], shape: shapeOf(experiment, rule) }));
  const line = { label: trial.strategy, ...armsOf(experiment).style(trial.strategy), x, mean, marks };
  draw({ lines: [line], xTitle: axisTitle(axis), yTitle: metricTitle(metric) });
  const reason = trial.undefined[metric];
  const earlier = Object.entries(trial.stops)
    .filter(([, stop]) => stop.kept_round < stop.round)
    .map(([rule, { kept_round: at }]) => ` ${rule} keeps the model of round ${amount(at)} (${axisTitle(axis)}: ${amount(x[at])}), whose ${metricTitle(metric)} is ${score(mean[at])}.`);
  fill(byId("remarks"), shapeKey(experiment, Object.keys(trial.stops)), earlier, reason && ` Gaps in the curve: ${reason}.`);
}

function show(trial) {
  setTitle(`${trial.strategy}, repeat ${trial.repeat}`);
  Object.assign(byId("experiment"), { href: url(`/experiments/${experiment.id}`), textContent: experiment.name });
  const where = trial.workers.length > 0 && h("span", `run by ${trial.workers.join(", ")}`);
  fill(byId("about"), badge(trial.status), h("span", "on ", h("a", { href: url(`/datasets/${dataset.id}`) }, dataset.name)), where);
  byId("trial").hidden = false;
  byId("error").hidden = !trial.error;
  fill(byId("error"), h("strong", "It failed: "), trial.error);
  fill(
    byId("facts"),
    facts(
      ["Rounds", amount(trial.rounds)],
      ["Initial rows", amount(trial.initial_rows.length)],
      ["Test rows", amount(trial.test_rows.length)],
      ["Time", duration(trial.seconds)],
      ["Ended by", words(trial.stop_reason ?? NONE)],
      trial.attempts > 1 && ["Attempts", amount(trial.attempts)],
    ),
  );
  showCurve(trial);
  const groups = wordsByAnswer(trial.queries);
  byId("words").hidden = !groups.length;
  fill(byId("word-list"), groups);
  return showQueries(trial.queries);
}

await show(first);
if (isActive(first)) poll(load, show, { goesOn: isActive });
