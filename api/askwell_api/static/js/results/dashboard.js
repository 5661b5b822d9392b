// The verdict, charts and tables of an experiment's page.

import { armsOf, inPixels, PALETTE } from "../lib/arms.js";
import { guide, lineChart } from "../lib/chart.js";
import { byId, fill, h } from "../lib/dom.js";
import { axisTitle, plural, signed } from "../lib/format.js";
import { address } from "../lib/page.js";
import { chooser } from "../lib/widgets.js";
import { showFigures } from "./paper.js";
import { filtered, groups, showSettingMenus } from "./settings.js";
import { shapeKey, shapeOf } from "./stops.js";
import { acrossDatasets, noteList, ranking, stoppingTable, winMatrix } from "./tables.js";

const OWN_RANDOM = "random with the same learner";
const MOST_ARMS_SIDE_BY_SIDE = 4;
const MOST_LETTERS_SIDE_BY_SIDE = 32;

/** A chart for each group of arms, made when it is first needed. */
const curvePanels = [];
const drawDifference = lineChart(byId("difference"));
let shownChoices = null;

const markedStops = (arm) => arm.stopping.filter(({ rule, x }) => rule && x !== null);

/** The target's level and, where the axis counts labels, each arm's forecast of the way there. */
function targetLines({ target }, result, arms, lines) {
  if (target === null) return [];
  const forecasts = result.arms
    .filter(({ projection }) => projection && result.unit === "labels")
    .map(({ label, projection }) => ({ ...projection, label: `${label}, extrapolated`, colour: arms.style(label).colour, dash: inPixels(PALETTE.forecastDash), continues: label }));
  return [...forecasts, { ...guide("target", target, [...lines, ...forecasts]), dash: [] }];
}

function curvePanel(position) {
  if (!curvePanels[position]) {
    const [heading, chart] = [h("h3"), h("div")];
    const element = byId("curves").appendChild(h("div.stack", heading, chart));
    curvePanels[position] = { element, heading, draw: lineChart(chart) };
  }
  return curvePanels[position];
}

function drawCurves(draw, experiment, dashboard, result, arms) {
  const lines = result.arms.filter(({ trials }) => trials).map((arm) => ({
    label: arm.label,
    ...arms.style(arm.label),
    ...arm.curve,
    marks: markedStops(arm).map(({ rule, x, y }) => ({ x, y, shape: shapeOf(experiment, rule) })),
  }));
  const references = result.references.filter(({ mean }) => mean !== null);
  const targets = targetLines(dashboard, result, arms, lines);
  const levels = references.map(({ learner, mean, arms: [owner] }) => ({
    ...guide(`${learner} on the whole pool`, mean, [...lines, ...targets]),
    ...(references.length > 1 && { colour: arms.style(owner).colour }),
  }));
  const ceiling = dashboard.point < 1 ? 1.005 : Infinity;
  draw({ lines: [...lines, ...levels, ...targets], xTitle: axisTitle(result.unit), yTitle: dashboard.metric_title, cropsBands: true, ceiling });
}

function showCurves(experiment, dashboard, result, arms) {
  const shown = groups(dashboard, result);
  byId("curves").classList.toggle("halves", shown.length > 1);
  curvePanels.forEach(({ element }, position) => (element.hidden = position >= shown.length));
  shown.forEach(({ title, result: part }, position) => {
    const { heading, draw } = curvePanel(position);
    fill(heading, title);
    heading.hidden = !title;
    drawCurves(draw, experiment, dashboard, part, arms);
  });
  const rules = new Set(result.arms.flatMap(markedStops).map(({ rule }) => rule));
  const repeats = Math.max(...result.arms.map(({ trials }) => trials));
  fill(byId("curve-remarks"), repeats > 1 ? `Means of ${plural(repeats, "repeat")}, with 95% intervals. ` : "One repeat gives no interval. ", shapeKey(experiment, [...rules]), result.unit === "labels" && result.arms.some(({ projection }) => projection) && " Dashes past the end of a curve are extrapolated.");
}

function showDifference(dashboard, result, arms) {
  const metric = dashboard.metric_title;
  const baselines = [...new Set(result.arms.map(({ baseline }) => baseline))];
  const baseline = baselines.length > 1 ? OWN_RANDOM : baselines[0];
  const rivals = result.arms.filter(({ difference }) => difference?.x.length);
  const lines = rivals.map(({ label, difference }) => ({ label, ...arms.style(label), ...difference }));
  const zero = lines.length ? [{ ...guide(baseline, 0, lines), ...(baselines.length === 1 && { colour: arms.style(baseline).colour }) }] : [];
  fill(byId("difference-title"), `Difference from ${baseline}`);
  drawDifference({ lines: [...lines, ...zero], xTitle: axisTitle(result.unit), yTitle: `difference in ${metric}`, format: signed });
  fill(byId("difference-remarks"), `Paired by repeat, so the luck of the split cancels. ${dashboard.higher_is_better ? "Above" : "Below"} zero is better.`);
}

function showChoices(dashboard, result, arms, choose) {
  const menu = (title, key, options, chosen) => chooser(title, options, chosen, (value) => choose({ [key]: value, ...(key === "metric" && { target: null }) }));
  const choices = JSON.stringify([dashboard.metrics, dashboard.axes, dashboard.metric, dashboard.x, dashboard.baseline, result.dataset]);
  if (choices === shownChoices) return; // A menu that is open stays so while results arrive.
  shownChoices = choices;
  // Where each label costs 1, the cost is the count of labels.
  const axes = dashboard.axes.filter((axis) => axis === dashboard.x || axis !== result.unit);
  const hasSeveral = result.arms.filter(({ strategy }) => strategy === "random").length > 1;
  const baselines = [...(hasSeveral ? [["", OWN_RANDOM]] : []), ...arms.labels.map((label) => [label, label])];
  fill(
    byId("view"),
    menu("Data set", "dataset", dashboard.datasets.map(({ dataset, name }) => [dataset, name]), result.dataset),
    menu("Metric", "metric", dashboard.metrics.map(({ name, title }) => [name, title]), dashboard.metric),
    menu("Over", "x", axes.map((axis) => [axis, axisTitle(axis === dashboard.x ? result.unit : axis)]), dashboard.x),
    menu("Baseline", "baseline", baselines, address.get("baseline") ?? (hasSeveral ? "" : dashboard.baseline)),
  );
}

function showFailures({ datasets }, arms) {
  const cause = ({ name }, arm) =>
    h("li", h("strong", arms.tag(arm.label)), ` on ${name}, ${plural(arm.failed, "trial")}: `, arm.error);
  const causes = datasets.flatMap((result) => result.arms.filter(({ failed }) => failed).map((arm) => cause(result, arm)));
  fill(byId("failures"), causes.length > 0 && [h("h2", "Failed trials"), h("ul", causes)]);
}

/** The first clause stands out, and the rest follows in plain type, a sentence a line. */
function headline(text) {
  const end = text.search(/(?<=[;.]) (?![^(]*\))/);
  return h("p.headline", end < 0 ? text : [text.slice(0, end), text.slice(end).split(/(?<=\.)(?= [A-Z])/).map((sentence) => h("span.rest", sentence))]);
}

/** `result` is the data set on show, and `choose(changes)` changes the view. */
export function showDashboard(experiment, dashboard, result, choose) {
  const arms = armsOf(experiment);
  const isFinal = ["succeeded", "failed"].includes(dashboard.status);
  fill(byId("verdict"), h("h2", isFinal ? "Verdict" : "So far"), headline(dashboard.headline), noteList(dashboard.notes));
  showFailures(dashboard, arms);

  byId("across").hidden = dashboard.datasets.length < 2;
  fill(byId("across"), acrossDatasets(dashboard, arms, (dataset) => choose({ dataset })));
  showFigures(byId("figures"), experiment, dashboard, choose);

  byId("results").hidden = byId("forecast").hidden = !experiment.progress.done;
  byId("target").placeholder = dashboard.point === 1 ? `${dashboard.metric_title} value` : "88% or 0.88";
  byId("comparisons").hidden = arms.labels.length < 2;
  const isWide = arms.labels.length > MOST_ARMS_SIDE_BY_SIDE || arms.labels.join("").length > MOST_LETTERS_SIDE_BY_SIDE;
  byId("comparisons").classList.toggle("stacked", isWide);
  byId("stopping").hidden = !result.arms.some(({ stopping }) => stopping.length);
  if (!experiment.progress.done) return;
  for (const name of byId("results").querySelectorAll(".dataset-name")) fill(name, dashboard.datasets.length > 1 && ` on ${result.name}`);
  showChoices(dashboard, result, arms, choose);
  showSettingMenus(byId("settings"), dashboard, choose);
  showCurves(experiment, dashboard, result, arms);
  const shown = filtered(dashboard, result);
  showDifference(dashboard, shown, arms);
  fill(byId("ranking"), groups(dashboard, result).map(({ title, result: part }) => [title && h("h3.padded", title), ranking(experiment, part, arms)]));
  fill(byId("matrix"), winMatrix(shown, arms));
  fill(byId("stops"), stoppingTable(experiment, shown, arms));
}
