// The dashboard's tables. `arms` is what `armsOf` gives.

import { h } from "../lib/dom.js";
import { amount, duration, NONE, plural, pValue, score, signed } from "../lib/format.js";
import { badge, table } from "../lib/widgets.js";
import { ruleTag } from "./stops.js";

const VERDICTS = { better: ["▲ ", "good"], worse: ["▼ ", "bad"], undecided: ["", null] };
const SAVING_TITLES = { labels: "Labels saved", cost: "Cost saved", seen: "Rows saved" };
const OPPOSITE = { better: "worse", worse: "better", undecided: "undecided" };

const ranked = ({ arms }) => arms.toSorted((one, other) => (one.rank ?? Infinity) - (other.rank ?? Infinity));
const remark = (...text) => h("p.help.padded", text);
const verdictBadge = (verdict, text = verdict) => badge(VERDICTS[verdict][0] + text, VERDICTS[verdict][1]);

export const noteList = (notes) => notes.length > 0 && h("ul.notes", notes.map((note) => h("li", note)));

/** A mean above its interval. */
function withInterval({ mean, low, high }, format = score) {
  return [format(mean), low !== null && high !== null && low !== high && h("span.help", `${format(low)} to ${format(high)}`)];
}

function saving({ labels_saved: found }) {
  if (!found) return null;
  return found.reached_at === null ? h("span.muted", "not reached") : withInterval({ ...found, mean: found.saved }, amount);
}

function trialsOf(arm) {
  const others = [[arm.failed, "failed"], [arm.missing, "missing"], [arm.undefined, "undefined"]];
  return [amount(arm.trials), others.map(([count, what]) => count > 0 && h("span.help", `${amount(count)} ${what}`))];
}

export function ranking(dashboard, result, arms) {
  const { baseline, metric_title: metric } = dashboard;
  const hasRivals = result.arms.length > 1;
  const learners = new Set(result.arms.map(({ learner }) => learner));
  const versus = (arm) => (arm.label === baseline ? h("span.muted", "baseline") : arm.versus_baseline && verdictBadge(arm.versus_baseline));
  const columns = [
    { title: "#", kind: "rank", cell: ({ rank }) => rank },
    { title: "Arm", kind: "name", cell: (arm) => [arms.tag(arm.label), learners.size > 1 && h("span.help", arm.learner)] },
    { title: "Area", kind: "number", cell: ({ area }) => withInterval(area) },
    { title: `Final ${metric}`, kind: "number", cell: ({ final }) => withInterval(final) },
    hasRivals && { title: "Against the baseline", cell: versus },
    hasRivals && { title: SAVING_TITLES[result.unit] ?? `Saving (${result.unit})`, kind: "number", cell: saving },
    { title: "Time per query", kind: "number", cell: (arm) => duration(arm.seconds_per_query) },
    { title: "Trials", kind: "number", cell: trialsOf },
  ];
  const reason = result.arms.find((arm) => arm.undefined_reason)?.undefined_reason;
  return [
    table("Ranking", columns, ranked(result), { isMarked: ({ label }) => hasRivals && result.settled && label === result.leader }),
    remark(
      `The area is the mean ${metric} over the whole budget; ${dashboard.higher_is_better ? "higher" : "lower"} is better. `,
      hasRivals && `The saving is how much sooner an arm reaches the final score of ${baseline}. `,
      "Ranges are 95% intervals.",
      reason && ` Undefined: ${reason}.`,
    ),
  ];
}

/** A row for each arm against a column for each other. `cell` gets a comparison, and whether it is the wrong way round. */
function matrix(name, labels, comparisons, arms, cell, ...more) {
  const versus = (other) => (label) => {
    const found = comparisons.find(({ a, b }) => (a === label && b === other) || (a === other && b === label));
    if (!found) return h("span.muted", NONE);
    const isTurned = found.a !== label;
    return cell({ ...found, verdict: isTurned ? OPPOSITE[found.verdict] : found.verdict }, isTurned);
  };
  const columns = labels.map((other) => ({ title: arms.tag(other), kind: "tight", cell: versus(other) }));
  return h("div.matrix", table(name, [{ title: "Arm", kind: "name", cell: arms.tag }, ...more, ...columns], labels));
}

export function winMatrix(result, arms) {
  const cell = ({ verdict, difference, p_holm, more_repeats }, isTurned) => [
    difference === null ? NONE : verdictBadge(verdict, signed(isTurned ? -difference : difference)),
    h("span.unseen", ` ${verdict} `),
    p_holm !== null && h("span.help", pValue(p_holm)),
    more_repeats > 0 && h("span.help", `needs ${amount(more_repeats)} more`),
  ];
  const has = (key) => result.comparisons.some((comparison) => comparison[key]);
  return [
    matrix("Who beats whom", ranked(result).map(({ label }) => label), result.comparisons, arms, cell),
    remark(
      "The row's area minus the column's: ▲\u00a0better, ▼\u00a0worse, grey undecided. Paired t-tests, with Holm's correction.",
      has("more_repeats") && " An undecided pair shows about how many more repeats would settle it.",
      has("different_learners") && " Where arms have different learners, the verdict is about strategy and learner together.",
    ),
  ];
}

export function acrossDatasets({ across, datasets }, arms, choose) {
  const headlines = table(
    "Verdicts by data set",
    [
      { title: "Data set", kind: "name", cell: (one) => h("a", { href: "#results", onclick: () => choose(one.dataset) }, one.name) },
      { title: "Verdict", kind: "prose", cell: ({ headline }) => headline },
    ],
    datasets,
  );
  const title = h("h2", "Across data sets");
  if (!across) return [title, headlines];
  const cell = ({ verdict, wins, ties, losses, p_holm }, isTurned) => [
    verdictBadge(verdict, (isTurned ? [losses, ties, wins] : [wins, ties, losses]).join(" / ")),
    h("span.unseen", ` ${verdict} `),
    h("span.help", pValue(p_holm)),
  ];
  const meanRank = { title: "Mean rank", cell: (label) => across.arms.find((arm) => arm.label === label).mean_rank.toFixed(2) };
  return [
    title,
    matrix("Across data sets", across.arms.map(({ label }) => label), across.comparisons, arms, cell, meanRank),
    remark(
      `The row's wins / ties / losses against the column on ${plural(across.datasets, "data set")}; Wilcoxon's test, with Holm's correction.`,
      across.friedman_p !== null && ` Friedman's test of all ranks: ${pValue(across.friedman_p)}.`,
    ),
    headlines,
  ];
}

export function stoppingTable(experiment, result, arms) {
  const rows = result.arms.flatMap(({ label, stopping }) => stopping.map((stop) => ({ label, ...stop })));
  const best = result.best_pair;
  const worst = (row) => [
    score(row.worst_score),
    h("span.help", `#${row.worst_repeat}`, row.worst_given_up !== null && ` gave up ${score(row.worst_given_up)}`),
  ];
  const columns = [
    { title: "Arm", kind: "name", cell: ({ label }) => arms.tag(label) },
    { title: "Rule", kind: "tight", cell: ({ rule }) => (rule ? ruleTag(experiment, rule) : h("span.muted", "as it ran")) },
    { title: "Labels", kind: "number", cell: ({ labels }) => withInterval(labels, amount) },
    rows.some(({ cost, labels }) => cost.mean !== labels.mean) && { title: "Cost", kind: "number", cell: ({ cost }) => withInterval(cost, amount) },
    { title: "Score", kind: "number", hint: "Of the model that is kept at the stop", cell: (row) => withInterval(row.score) },
    { title: "Given up", kind: "number", cell: (row) => withInterval(row.given_up) },
    { title: "Worst repeat", kind: "number", cell: worst },
    { title: "Never fired", kind: "number", cell: (row) => row.rule && `${row.never_fired} of ${row.fired + row.never_fired}` },
    best && { title: "Net value", kind: "number", cell: (row) => amount(row.net_value) },
  ];
  return [
    best ? h("p.padded", h("strong", best.sentence)) : remark("Give both prices to see which pair of strategy and rule pays best."),
    table("Stopping rules", columns, rows, { isMarked: ({ label, rule }) => label === best?.arm && rule === best.rule }),
  ];
}
