// What the progress, review and team pages start with.

import { get } from "../lib/api.js";
import { given as id } from "../lib/page.js";
import { showHeading } from "./heading.js";

export const path = `/campaigns/${encodeURIComponent(id)}`;
export const campaign = await get(path);
export const dataset = await get(`/datasets/${campaign.dataset}`);
showHeading(campaign, dataset);
