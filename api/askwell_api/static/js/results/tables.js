// The dashboard's tables. `arms` is what `armsOf` gives.

import { h, prose } from "../lib/dom.js";
import { amount, NONE, plural, pValue, signed } from "../lib/format.js";
import { badge, table } from "../lib/widgets.js";
import { ruleTag } from "./stops.js";

const VERDICTS = { better: ["▲ ", "good"], worse: ["▼ ", "bad"], undecided: ["", null] };
const COLUMN_CLASSES = { rank: "rank", arm: "name", rule: "tight", number: "number" };
const OPPOSITE = { better: "worse", worse: "better", undecided: "undecided" };

const ranked = ({ arms }) => arms.toSorted((one, other) => (one.rank ?? Infinity) - (other.rank ?? Infinity));
const remark = (...text) => h("p.help.padded", text);
const verdictBadge = (verdict, text = verdict) => badge(VERDICTS[verdict][0] + text, VERDICTS[verdict][1]);

export const noteList = (notes) => notes.length > 0 && h("ul.notes", notes.map((note) => h("li", prose(note))));

/** One of the tables that the service words. The curves show the rows that are no arm's. */
function wordedTable(name, { columns, rows, caption }, experiment, arms) {
  const styled = {
    arm: (_, row) => arms.tag(row.arm),
    rule: (text, row) => (row.rule ? ruleTag(experiment, row.rule) : h("span.muted", text)),
    verdict: (text) => (text in VERDICTS ? verdictBadge(text) : h("span.muted", text)),
  };
  const column = ({ title, kind }, at) => ({
    title,
    kind: COLUMN_CLASSES[kind],
    cell(row) {
      const { text, detail, is_best } = row.cells[at];
      return [styled[kind]?.(text, row) ?? (is_best ? h("strong", text) : text), detail && h("span.help", detail)];
    },
  });
  const ofArms = rows.filter(({ arm }) => arm !== null);
  return [table(name, columns.map(column), ofArms, { isMarked: (row) => row.is_best, asCards: true }), remark(caption)];
}

export const ranking = (experiment, result, arms) => wordedTable("Ranking", result.ranking, experiment, arms);

/** A row for each arm against a column for each other. `cell` gets a comparison, and whether it is the wrong way round. */
function matrix(name, labels, comparisons, arms, cell, ...more) {
  const versus = (other) => (label) => {
    const found = comparisons.find(({ a, b }) => (a === label && b === other) || (a === other && b === label));
    if (!found) return h("span.muted", NONE);
    const isTurned = found.a !== label;
    return cell({ ...found, verdict: isTurned ? OPPOSITE[found.verdict] : found.verdict }, isTurned);
  };
  const columns = labels.map((other) => ({ title: arms.tag(other), kind: "tight", cell: versus(other) }));
  return h("div.matrix", table(name, [{ title: "Strategy", kind: "name", cell: arms.tag }, ...more, ...columns], labels));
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
      "The row's mean minus the column's: ▲\u00a0better, ▼\u00a0worse, grey undecided. Paired t-tests, with Holm's correction.",
      has("more_repeats") && " An undecided pair shows about how many more repeats would settle it.",
      has("different_learners") && " Where arms have different learners, the verdict is about strategy and learner together.",
    ),
  ];
}

export function acrossDatasets({ across, datasets, by_dataset }, arms, choose) {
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
      `The row's wins / ties / losses against the column on ${plural(across.datasets, "data set")}. `,
      across.friedman_p === null
        ? "Wilcoxon's signed-rank test."
        : `Friedman's test of all ranks (${pValue(across.friedman_p)}), then an exact test of each pair's ranks, with Holm's correction.`,
    ),
    wordedTable("Scores by data set", by_dataset, null, arms),
    headlines,
  ];
}

export function stoppingTable(experiment, result, arms) {
  if (!result.stopping_table) return null;
  const best = result.best_pair;
  const isPriced = result.arms.some(({ stopping }) => stopping.some(({ net_value }) => net_value !== null));
  return [
    best && h("p.padded", h("strong", best.sentence)),
    !isPriced && remark("Give both prices to see which pair of strategy and rule pays best."),
    wordedTable("Stopping rules", result.stopping_table, experiment, arms),
  ];
}
