// What the audit says of a campaign's model, and the advice that follows.

import { h, wrappable } from "../lib/dom.js";
import { amount } from "../lib/format.js";
import { url } from "../lib/page.js";
import { badge, table } from "../lib/widgets.js";

export const percent = (share) => `${Math.round(100 * share)}%`;
export const figure = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;

/** From fewer rows, a lone figure such as 100% would mislead. */
const FEWEST_ROWS_FOR_A_FIGURE = 10;

export function estimate({ mean, low, high, rows }, shown = percent) {
  const interval = `${shown(low)} to ${shown(high)}`;
  return rows < FEWEST_ROWS_FOR_A_FIGURE ? interval : `${shown(mean)} (${interval})`;
}

export const accuracyOf = ({ accuracy, rmse }) => (accuracy ? estimate(accuracy) : rmse && `RMSE ${estimate(rmse, figure)}`);
export const targetOf = ({ spec }) => spec.watch.find(({ name }) => name === "score_target");

/** The rare classes that anybody has used. */
export const rareClasses = ({ class_scores, class_counts }) =>
  Object.entries(class_scores).filter(([name, { is_rare, recall }]) => is_rare && (recall || class_counts[name]));

export function verdictOf({ advice, status }) {
  if (status === "finished") return "Everything is labelled";
  return advice.stop ? "You can stop" : advice.reason === "no_audit" ? "No advice" : "Keep labelling";
}

/** Once labelling can end, a link to the model. A search's result is its finds. */
export const nextStep = ({ id, advice, status, spec }) =>
  (advice.stop || status === "finished") && !spec.find && h("div.row", h("a.button.small.primary", { href: url(`/campaigns/${id}/model`) }, "Get the model"));

/** Recall and precision, for `[name, scores]` pairs. `isBrief` leaves out the intervals. */
export function classTable(classes, isBrief) {
  const interval = ({ low, high }) => !isBrief && h("span.help", `${percent(low)} to ${percent(high)}`);
  const shown = (score) => score && [percent(score.mean), h("span.muted", ` of ${amount(score.rows)}`), interval(score)];
  return table(
    "Recall and precision",
    [
      { title: "Class", kind: "name", cell: ([name, { is_rare }]) => [wrappable(name), " ", !isBrief && is_rare && badge("rare", "warn")] },
      { title: "Recall", kind: "number", hint: "Of its audit rows, the share that the model finds", cell: ([, { recall }]) => shown(recall) },
      { title: "Precision", kind: "number", hint: "Of the audit rows that the model gives this class, the share that have it", cell: ([, { precision }]) => shown(precision) },
    ],
    classes,
  );
}
