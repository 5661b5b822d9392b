// From an experiment's leading arm to a campaign.

import { get, post, randomKey } from "../lib/api.js";
import { url } from "../lib/page.js";

export const hasRowsToLabel = (dataset) => dataset.status === "ready" && dataset.labelled_rows < dataset.rows;

const isPlainlyLabel = ({ type, name }) => type === "label" && /label|target|^class$/i.test(name);

/** Nobody named its label column, and that has no gap: it may well be a feature of an unlabelled table. */
export const mayBeUnlabelled = (one) => one.status === "ready" && Boolean(one.file_name) && !hasRowsToLabel(one) && !one.hints?.label && !one.columns.some(isPlainlyLabel);

/** The parts of a campaign's specification that an experiment's arm decides. */
export function methodOf({ spec }, armLabel) {
  const { label, learner, judged_by, encoder, ...strategy } = spec.strategies.find((arm) => arm.label === armLabel);
  const features = { encoder: encoder ?? spec.encoder, descriptions: spec.descriptions };
  return { find: spec.find, strategy, learner: learner ?? spec.learner, final_learner: judged_by, ...features, batch_size: spec.batch_size, preprocess: spec.preprocess };
}

/** By specification, so that a double click or a second try starts no second campaign. */
const keys = {};
addEventListener("pagehide", () => Object.keys(keys).forEach((sent) => delete keys[sent]));

/** Start a campaign, and open it once `prepare(campaign)` is done. */
export async function startCampaign(spec, prepare) {
  const key = (keys[JSON.stringify(spec)] ??= randomKey());
  const campaign = await post("/campaigns", spec, { "Idempotency-Key": key });
  await prepare?.(campaign);
  location.assign(url(`/campaigns/${campaign.id}`));
}

/** Label the rest of the experiment's one data set if there is any, and otherwise ask which data. */
export async function labelWithLeader(experiment, dataset, leader) {
  const isOnlyDataset = experiment.provenance.datasets.length === 1;
  if (isOnlyDataset && hasRowsToLabel(await get(`/datasets/${dataset}`))) await startCampaign({ dataset, ...methodOf(experiment, leader) });
  else location.assign(url("/campaigns/new", { experiment: experiment.id, arm: leader, dataset, like: isOnlyDataset ? dataset : null }));
}
