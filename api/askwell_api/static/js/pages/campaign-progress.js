import { showHeading } from "../campaigns/heading.js";
import { classTable, figure, nextStep, percent, rareClasses, targetOf, verdictOf } from "../campaigns/scores.js";
import { dataset, path } from "../campaigns/tab.js";
import { askForTarget } from "../campaigns/target.js";
import { get, poll, remove } from "../lib/api.js";
import { armStyle } from "../lib/arms.js";
import { guide, lineChart } from "../lib/chart.js";
import { byId, fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { canWrite } from "../lib/page.js";

const draw = lineChart(byId("chart"));

function showAdvice(campaign) {
  const hasTarget = Boolean(targetOf(campaign));
  const button = (title, onclick) => h("button.small", { onclick }, title);
  const controls = [
    button(hasTarget ? "Change the target" : "Set a target", () => askForTarget(path, campaign, () => refresh())),
    hasTarget && button("Remove it", () => remove(`${path}/target`).then(() => refresh())),
  ];
  byId("advice").classList.toggle("good", campaign.advice.stop);
  fill(byId("advice"), h("h2", "When to stop"), h("p.headline", verdictOf(campaign)), h("p", campaign.advice.text), nextStep(campaign), canWrite && campaign.spec.audit > 0 && h("div.row", controls));
}

function showCurve(campaign) {
  const { curve, classes } = campaign;
  byId("curve").hidden = curve.length === 0;
  if (!curve.length) return;
  const [key, yTitle, format] = classes.length ? ["accuracy", "accuracy", percent] : ["rmse", "RMSE", figure];
  const x = curve.map(({ labels }) => labels);
  const along = (part) => curve.map((point) => point[key][part]);
  const lines = [{ label: yTitle, ...armStyle(1), x, mean: along("mean"), low: along("low"), high: along("high") }];
  if (rareClasses(campaign).length) lines.push({ label: "mean recall of the classes", ...armStyle(2), x, mean: curve.map((point) => point.mean_recall) });
  const target = targetOf(campaign);
  if (target?.metric === "accuracy" && classes.length) lines.push(guide("target", target.score, lines));
  draw({ lines, xTitle: "labels learned from", yTitle: lines.length > 1 ? "score" : yTitle, format, tickFormat: format, ceiling: classes.length ? 1 : undefined });
  fill(byId("curve-note"), `The model as it was at each number of labels, scored on the same ${plural(curve[0][key].rows, "audit row")}: random ones that it never learns from. The band is a 95% interval.`);
}

function showSearch({ search: { curve, read, found, unread } }) {
  byId("curve").hidden = read === 0;
  const line = { label: "found", ...armStyle(1), x: curve.map((point) => point.read), mean: curve.map((point) => point.found) };
  const atRandom = { ...guide("at random, at least", 0, [line]), x: [0, read], mean: [0, (found * read) / (read + unread)] };
  draw({ lines: [line, atRandom], xTitle: "rows read", yTitle: "found", format: figure });
  fill(byId("curve-note"), "The recall curve, in counts, since the total is unknown. It levels off as few are left to find.");
}

function showClasses({ class_scores, accuracy }) {
  const classes = Object.entries(class_scores).sort(([, one], [, other]) => other.is_rare - one.is_rare);
  byId("classes").hidden = !accuracy;
  fill(byId("classes"), h("h2", "Each class, on the audit"), classTable(classes));
}

function show(campaign) {
  showHeading(campaign, dataset);
  showAdvice(campaign);
  (campaign.search ? showSearch : showCurve)(campaign);
  showClasses(campaign);
}

const refresh = poll(() => get(path), show);
