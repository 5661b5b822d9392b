// The heading that a campaign's pages share.

import { byId, fill, h } from "../lib/dom.js";
import { setTitle, url } from "../lib/page.js";
import { badge } from "../lib/widgets.js";

export function showHeading(campaign, dataset) {
  const { strategy, learner } = campaign.spec;
  const data = h("a", { href: url(`/datasets/${dataset.id}`) }, dataset.name);
  setTitle(campaign.name);
  const canStop = campaign.advice.stop && campaign.status === "active";
  fill(byId("about"), canStop ? badge("you can stop", "good") : badge(campaign.status), data, ` · ${strategy.name} strategy · ${learner.name} learner`);
}
