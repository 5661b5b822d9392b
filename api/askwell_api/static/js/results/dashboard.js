// The verdict, charts and tables of an experiment's page.

import { armsOf } from "../lib/arms.js";
import { guide, lineChart } from "../lib/chart.js";
import { byId, fill, h } from "../lib/dom.js";
import { axisTitle, plural, signed } from "../lib/format.js";
import { chooser } from "../lib/widgets.js";
import { shapeKey, shapeOf } from "./stops.js";
import { acrossDatasets, noteList, ranking, stoppingTable, winMatrix } from "./tables.js";

const MOST_ARMS_SIDE_BY_SIDE = 4;
const MOST_LETTERS_SIDE_BY_SIDE = 32;

const drawCurves = lineChart(byId("curves"));
const drawDifference = lineChart(byId("difference"));
let shownChoices = null;

const markedStops = (arm) => arm.stopping.filter(({ rule, x }) => rule && x !== null);

function showCurves(experiment, dashboard, result, arms) {
  const lines = result.arms.filter(({ trials }) => trials).map((arm) => ({
    label: arm.label,
    ...arms.style(arm.label),
    ...arm.curve,
    marks: markedStops(arm).map(({ rule, x, y }) => ({ x, y, shape: shapeOf(experiment, rule) })),
  }));
  const references = result.references.filter(({ mean }) => mean !== null);
  const levels = references.map(({ learner, mean, arms: [owner] }) => ({
    ...guide(`${learner} on the whole pool`, mean, lines),
    ...(references.length > 1 && { colour: arms.style(owner).colour }),
  }));
  const ceiling = dashboard.point < 1 ? 1.005 : Infinity;
  drawCurves({ lines: [...lines, ...levels], xTitle: axisTitle(result.unit), yTitle: dashboard.metric_title, cropsBands: true, ceiling });
  const rules = new Set(result.arms.flatMap(markedStops).map(({ rule }) => rule));
  const repeats = Math.max(...result.arms.map(({ trials }) => trials));
  fill(byId("curve-remarks"), repeats > 1 ? `Means of ${plural(repeats, "repeat")}, with 95% intervals. ` : "One repeat gives no interval. ", shapeKey(experiment, [...rules]));
}

function showDifference(dashboard, result, arms) {
  const { baseline, metric_title: metric } = dashboard;
  const rivals = result.arms.filter(({ difference }) => difference?.x.length);
  const lines = rivals.map(({ label, difference }) => ({ label, ...arms.style(label), ...difference }));
  const zero = lines.length ? [{ ...guide(baseline, 0, lines), colour: arms.style(baseline).colour }] : [];
  fill(byId("difference-title"), `Difference from ${baseline}`);
  drawDifference({ lines: [...lines, ...zero], xTitle: axisTitle(result.unit), yTitle: `difference in ${metric}`, format: signed });
  fill(byId("difference-remarks"), `Paired by repeat, so the luck of the split cancels. ${dashboard.higher_is_better ? "Above" : "Below"} zero is better.`);
}

function showChoices(dashboard, result, arms, choose) {
  const menu = (title, key, options, chosen) => chooser(title, options, chosen, (value) => choose({ [key]: value }));
  const choices = JSON.stringify([dashboard.metrics, dashboard.axes, dashboard.metric, dashboard.x, dashboard.baseline, result.dataset]);
  if (choices === shownChoices) return; // A menu that is open stays so while results arrive.
  shownChoices = choices;
  fill(
    byId("view"),
    menu("Data set", "dataset", dashboard.datasets.map(({ dataset, name }) => [dataset, name]), result.dataset),
    menu("Metric", "metric", dashboard.metrics.map(({ name, title }) => [name, title]), dashboard.metric),
    menu("Over", "x", dashboard.axes.map((axis) => [axis, axisTitle(axis)]), dashboard.x),
    menu("Baseline", "baseline", arms.labels.map((label) => [label, label]), dashboard.baseline),
  );
}

function showFailures({ datasets }, arms) {
  const cause = ({ name }, arm) =>
    h("li", h("strong", arms.tag(arm.label)), ` on ${name}, ${plural(arm.failed, "trial")}: `, arm.error);
  const causes = datasets.flatMap((result) => result.arms.filter(({ failed }) => failed).map((arm) => cause(result, arm)));
  fill(byId("failures"), causes.length > 0 && [h("h2", "Failed trials"), h("ul", causes)]);
}

/** `result` is the data set on show, and `choose(changes)` changes the view. */
export function showDashboard(experiment, dashboard, result, choose) {
  const arms = armsOf(experiment);
  const isFinal = ["succeeded", "failed"].includes(dashboard.status);
  fill(byId("verdict"), h("h2", isFinal ? "Verdict" : "So far"), h("p.headline", dashboard.headline), noteList(dashboard.notes));
  showFailures(dashboard, arms);

  byId("across").hidden = dashboard.datasets.length < 2;
  fill(byId("across"), acrossDatasets(dashboard, arms, (dataset) => choose({ dataset })));

  byId("results").hidden = !experiment.progress.done;
  byId("comparisons").hidden = arms.labels.length < 2;
  const isWide = arms.labels.length > MOST_ARMS_SIDE_BY_SIDE || arms.labels.join("").length > MOST_LETTERS_SIDE_BY_SIDE;
  byId("comparisons").classList.toggle("stacked", isWide);
  byId("stopping").hidden = !result.arms.some(({ stopping }) => stopping.length);
  if (!experiment.progress.done) return;
  for (const name of byId("results").querySelectorAll(".dataset-name")) fill(name, dashboard.datasets.length > 1 && ` on ${result.name}`);
  showChoices(dashboard, result, arms, choose);
  showCurves(experiment, dashboard, result, arms);
  showDifference(dashboard, result, arms);
  fill(byId("ranking"), ranking(experiment, result, arms));
  fill(byId("matrix"), winMatrix(result, arms));
  fill(byId("stops"), stoppingTable(experiment, result, arms));
}
