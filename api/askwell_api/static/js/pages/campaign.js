import { batches } from "../campaigns/batches.js";
import { bestRows } from "../campaigns/best-rows.js";
import { askForClass, classEditor } from "../campaigns/classes.js";
import { desk } from "../campaigns/desk.js";
import { showHeading } from "../campaigns/heading.js";
import { overview } from "../campaigns/overview.js";
import { foundList, searchDownloads } from "../campaigns/search.js";
import { campaign as first, dataset, path } from "../campaigns/tab.js";
import { apiUrl, get, poll, remove } from "../lib/api.js";
import { byId, fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { canWrite, url } from "../lib/page.js";
import { confirm, dismissable, downloadLine, TABLE_FORMATS } from "../lib/widgets.js";

let campaign = first;
const showFound = campaign.spec.find && foundList(byId("best"), path);

function show(latest) {
  campaign = latest;
  byId("campaign").hidden = false;
  showHeading(campaign, dataset);
  fill(byId("overview"), overview(campaign));
  if (canWrite) showClasses();
  if (showFound) showFound(campaign);
}

function askToDelete() {
  const body = h("p", `It is removed for good, with its ${plural(campaign.answered, "answer")}. Its data set stays.`);
  const act = () => remove(path).then(() => location.replace(url("/campaigns")));
  confirm({ title: "Delete this campaign?", body, action: "Delete", isDangerous: true, act });
}

const refresh = poll(() => get(path), show);
const refreshDesk = canWrite && desk(path, { onChange: refresh, addClass: (then) => askForClass(path, then) });
const refreshBoth = () => (refresh(), refreshDesk());
const showClasses = classEditor(path, () => campaign, refreshBoth);
if (canWrite) batches(path, () => campaign, refreshBoth);
if (campaign.seeks_high_target) bestRows(path);
const line = (title, table) => downloadLine(title, TABLE_FORMATS, (format) => apiUrl(`${path}/export`, { table, format }));
fill(byId("downloads"), showFound && searchDownloads(path, dataset), line("Labels", "labels"), line("Predictions", "predictions"));
dismissable(byId("download"));
byId("delete")?.addEventListener("click", askToDelete);
