// How far a campaign has come: progress, class balance, accuracy and advice on when to stop.

import { h, prose } from "../lib/dom.js";
import { amount, plural } from "../lib/format.js";
import { url } from "../lib/page.js";
import { badge, facts, shares } from "../lib/widgets.js";
import { encodingProgress } from "../results/progress.js";
import { accuracyOf, classTable, nextStep, rareClasses, verdictOf } from "./scores.js";
import { searchFacts } from "./search.js";

const MOST_CLASSES = 5;

const part = (title, ...content) => h("section.stack", h("h3", title), content);

function audit(campaign) {
  const audited = campaign.accuracy ?? campaign.rmse;
  if (!audited) return h("p.help", "Every fifth row asked is an audit row: a random one that the model never learns from. The estimate will come from those.");
  const [all, rare] = [Object.entries(campaign.class_scores), rareClasses(campaign)];
  return [
    h("strong", accuracyOf(campaign)),
    h("p.help", `With a 95% interval, from ${plural(audited.rows, "audit row")}: random ones that the model never learns from.`),
    campaign.spec.final_learner && h("p.help", `That is of the learner that chooses the rows. The Model page scores ${campaign.spec.final_learner.name}, which you take away.`),
    rare.length > 0 && classTable(all.length <= MOST_CLASSES ? all : rare.slice(0, MOST_CLASSES), true),
  ];
}

function advice(campaign) {
  const more = h("a", { href: url(`/campaigns/${campaign.id}/progress`) }, "See the curve");
  return [badge(verdictOf(campaign), campaign.advice.stop ? "good" : "active"), h("p.help", campaign.advice.text, " ", (campaign.curve.length > 0 || campaign.search?.read > 0) && more), nextStep(campaign)];
}

/** A notice for each encoder that the campaign had to do without. */
export const fallbacks = ({ encoding }) => encoding.map(({ status, note }) => status === "fell_back" && h("p.notice.warn", prose(note)));

export function overview(campaign) {
  const { unlabelled, classes } = campaign;
  const labelled = campaign.labelled + campaign.audited;
  const extras = [[campaign.words, "about words"], [campaign.audited, "for the audit"], [campaign.skipped, "skipped"]];
  const among = extras.filter(([count]) => count).map(([count, what]) => `${amount(count)} ${what}`);
  const encoding = encodingProgress(campaign);
  return [
    encoding && h("section.stack", encoding, h("p.help", "Until that is done, queries are drawn at random.")),
    fallbacks(campaign),
    campaign.search ? part("Progress", searchFacts(campaign.search)) : part(
      "Progress",
      facts(["Answers", amount(campaign.answered)], ["Labelled", amount(labelled)], ["Left", amount(unlabelled)]),
      h("progress", { value: labelled, max: labelled + unlabelled, "aria-label": "Rows labelled" }),
      among.length > 0 && h("p.help", `Of the answers: ${among.join(", ")}.`),
    ),
    part("When to stop", advice(campaign)),
    classes.length > 0 && !campaign.search && part("Class balance", shares(classes.map((name) => [name, campaign.class_counts[name]]))),
    campaign.spec.audit > 0 && part(classes.length ? "Accuracy" : "Error", audit(campaign)),
    campaign.relied_on && part("The model", h("p.help", `It relies on ${campaign.relied_on}.`)),
  ];
}
