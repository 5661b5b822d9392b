// What each of a campaign's pages starts with.

import { get } from "../lib/api.js";
import { given as id } from "../lib/page.js";
import { showHeading } from "./heading.js";

export const path = `/campaigns/${encodeURIComponent(id)}`;
export const campaign = await get(path);
export const dataset = await get(`/datasets/${campaign.dataset}`);
showHeading(campaign, dataset);
