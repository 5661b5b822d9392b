// What the audit says of a campaign's model, and the advice that follows.

import { h } from "../lib/dom.js";
import { amount } from "../lib/format.js";
import { badge, table } from "../lib/widgets.js";

export const percent = (share) => `${Math.round(100 * share)}%`;
export const figure = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
export const estimate = (score, shown = percent) => score && `${shown(score.mean)} (${shown(score.low)} to ${shown(score.high)})`;

export const accuracyOf = ({ accuracy, rmse }) => (accuracy ? estimate(accuracy) : rmse && `RMSE ${estimate(rmse, figure)}`);
export const targetOf = ({ spec }) => spec.watch.find(({ name }) => name === "score_target");

/** Those that anybody has used. A small audit makes any class look rare. */
export const rareClasses = ({ class_scores, class_counts, accuracy }) =>
  Object.entries(class_scores).filter(([name, { is_rare, recall }]) => is_rare && accuracy.rows >= 10 && (recall || class_counts[name]));

export function verdictOf({ advice, status }) {
  if (status === "finished") return "Everything is labelled";
  return advice.stop ? "You can stop" : advice.reason === "no_audit" ? "No advice" : "Keep labelling";
}

/** Recall and precision, for `[name, scores]` pairs. `isBrief` leaves out the intervals. */
export function classTable(classes, isBrief) {
  const interval = ({ low, high }) => !isBrief && h("span.help", `${percent(low)} to ${percent(high)}`);
  const shown = (score) => score && [percent(score.mean), h("span.muted", ` of ${amount(score.rows)}`), interval(score)];
  return table(
    "Recall and precision",
    [
      { title: "Class", kind: "name", cell: ([name, { is_rare }]) => [name, " ", !isBrief && is_rare && badge("rare", "warn")] },
      { title: "Recall", kind: "number", hint: "Of its audit rows, the share that the model finds", cell: ([, { recall }]) => shown(recall) },
      { title: "Precision", kind: "number", hint: "Of the audit rows that the model gives this class, the share that have it", cell: ([, { precision }]) => shown(precision) },
    ],
    classes,
  );
}
