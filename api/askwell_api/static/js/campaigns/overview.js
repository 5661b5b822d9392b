// How far a campaign has come: progress, class balance, accuracy and the stopping rules' opinions.

import { h, prose } from "../lib/dom.js";
import { amount, plural, words } from "../lib/format.js";
import { badge, facts, shares } from "../lib/widgets.js";
import { encodingProgress } from "../results/progress.js";

const RULES_ADVICE = "They go by the model's own confidence, so weigh them against the accuracy.";

const percent = (share) => `${Math.round(100 * share)}%`;
const part = (title, ...content) => h("section.stack", h("h3", title), content);

const figure = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
const estimate = ({ mean, low, high }, shown) => `${shown(mean)} (${shown(low)} to ${shown(high)})`;

export const accuracyOf = ({ accuracy, rmse }) => (accuracy ? estimate(accuracy, percent) : rmse && `RMSE ${estimate(rmse, figure)}`);

function audit(campaign) {
  const audited = campaign.accuracy ?? campaign.rmse;
  if (!campaign.spec.audit) return h("p.help", "This campaign has no audit sample, so there is no fair estimate.");
  if (!audited) return h("p.help", "Every fifth query is a random row that the model never learns from. The estimate comes from those.");
  return [h("strong", accuracyOf(campaign)), h("p.help", `With a 95% interval, from ${plural(audited.rows, "random row")} that the model never learns from.`)];
}

function opinion([rule, answers]) {
  return [h("span", words(rule)), answers === null ? badge("go on") : badge("could stop", "good")];
}

export function overview(campaign) {
  const { labelled, unlabelled, classes } = campaign;
  const rules = Object.entries(campaign.would_stop);
  const extras = [[campaign.words, "about words"], [campaign.audited, "for the audit"], [campaign.skipped, "skipped"]];
  const among = extras.filter(([count]) => count).map(([count, what]) => `${amount(count)} ${what}`);
  const encoding = encodingProgress(campaign);
  return [
    encoding && h("section.stack", encoding, h("p.help", "Until that is done, queries are drawn at random.")),
    campaign.encoding.map(({ status, note }) => status === "fell_back" && h("p.notice.warn", prose(note))),
    part(
      "Progress",
      facts(["Answers", amount(campaign.answered)], ["Labelled", amount(labelled)], ["Left", amount(unlabelled)]),
      h("progress", { value: labelled, max: labelled + unlabelled, "aria-label": "Rows labelled" }),
      among.length > 0 && h("p.help", `Of the answers: ${among.join(", ")}.`),
    ),
    classes.length > 0 && part("Class balance", shares(classes.map((name) => [name, campaign.class_counts[name]]))),
    part("Accuracy", audit(campaign)),
    campaign.relied_on && part("The model", h("p.help", `It relies on ${campaign.relied_on}.`)),
    rules.length > 0 && part("Stopping rules", h("div.opinions", rules.map(opinion)), h("p.help", RULES_ADVICE)),
  ];
}
