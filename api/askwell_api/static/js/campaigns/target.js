// The dialog that sets a campaign's `score_target`.

import { labelled } from "../form/fields.js";
import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { confirm } from "../lib/widgets.js";
import { targetOf } from "./scores.js";

const HELP = "The advice is to stop only once the audit shows this with 95% confidence, so the estimate must be some way above it.";

export function askForTarget(path, campaign, then) {
  const old = targetOf(campaign) ?? { score: 0.9, metric: "accuracy", of: null };
  const ofClasses = campaign.classes.flatMap((of) => ["recall", "precision"].map((metric) => ({ metric, of })));
  const measures = [{ metric: "accuracy", of: null }, ...ofClasses];
  const option = ({ metric, of }) => h("option", { selected: metric === old.metric && of === old.of }, of === null ? metric : `${metric} of ${of}`);
  const measure = h("select", measures.map(option));
  const tolerance = h("input", { type: "number", required: true, min: 0, step: "any", value: old.tolerance });
  const score = h("input", { type: "number", required: true, min: 1, max: 99.9, step: "any", value: Number((100 * old.score).toFixed(6)), autofocus: true });
  const hasClasses = campaign.classes.length > 0;
  const body = [
    labelled("Until, in percent", score, HELP),
    hasClasses ? labelled("Measured as", measure) : labelled("Of predictions that are off by at most", tolerance),
  ];
  const measured = () => (hasClasses ? measures[measure.selectedIndex] : { tolerance: tolerance.valueAsNumber });
  const act = () => post(`${path}/target`, { score: Number((score.valueAsNumber / 100).toFixed(8)), confidence: old.confidence, ...measured() }).then(then);
  confirm({ title: "Set a target", body, action: "Set", act });
}
