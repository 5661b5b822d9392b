import { appendRows } from "../campaigns/append-rows.js";
import { fallbacks } from "../campaigns/overview.js";
import { estimate, figure, percent } from "../campaigns/scores.js";
import { campaign, dataset, path } from "../campaigns/tab.js";
import { tryARow } from "../campaigns/try-a-row.js";
import { apiUrl, get, poll, post } from "../lib/api.js";
import { byId, fill, h, prose } from "../lib/dom.js";
import { amount, bytes, capitalised, plural } from "../lib/format.js";
import { canWrite, url } from "../lib/page.js";
import { badge, downloadLine, facts, TABLE_FORMATS } from "../lib/widgets.js";

const BADGES = { ready: ["up to date", "good"], outdated: ["outdated", "warn"], failed: ["no model", "warn"] };
const which = () => ({ include_audit: byId("include-audit").checked });
/** The model on show, even if answers have come since. */
const shown = () => ({ ...which(), refit: false });
const offerRow = tryARow(path, dataset, shown);

function described(model) {
  const audited = model.accuracy ?? model.rmse;
  const predictions = (format) => apiUrl(`${path}/export`, { table: "predictions", format, ...shown() });
  return [
    fallbacks(campaign),
    facts(
      ["Learner", model.learner],
      ["Labels", amount(model.labels)],
      [model.half_width === null ? "Accuracy" : "RMSE", audited ? [estimate(audited, model.rmse ? figure : percent), h("div.help", `95% interval, on ${plural(audited.rows, "audit row")}`)] : "not measured"],
      model.half_width !== null && ["95% interval", `± ${figure(model.half_width)}`],
    ),
    h(
      "div.row",
      h("a.button.primary", { href: apiUrl(`${path}/model`, shown()), download: true }, `Download the model (${bytes(model.bytes)})`),
      model.status === "outdated" && h("button", { onclick: fit }, "Fit to the latest answers"),
    ),
    h("p.help", prose("Use it with `askwell predict MODEL rows.csv`, or `askwell.load_model(MODEL)` in Python. Rows of your data can be worked out from the file, so share it as you would share them.")),
    downloadLine("Every row’s prediction", TABLE_FORMATS, predictions),
  ];
}

function show(model) {
  const hasFile = ["ready", "outdated"].includes(model.status) && model.bytes !== null;
  const isWaiting = ["fitting", "unfitted"].includes(model.status);
  const message = isWaiting ? (model.stalled ?? "A worker is fitting it to the answers so far.") : `${capitalised(model.error ?? "there is no model yet")}.`;
  fill(byId("state"), badge(...(BADGES[model.status] ?? ["fitting", "active"])));
  fill(byId("model"), hasFile ? described(model) : [h("p.muted", prose(message)), !isWaiting && h("div.row", h("a.button", { href: url(path) }, "Label more rows"), h("button", { onclick: fit }, "Try again"))]);
  offerRow(hasFile ? model.columns : []);
}

const refresh = poll(() => get(`${path}/model/status`, which()), show, { seconds: 1 });

async function fit() {
  await post(`${path}/model/fit`, which());
  refresh();
}

byId("final-fit").hidden = !campaign.spec.audit;
byId("include-audit").addEventListener("change", fit);
if (canWrite) appendRows(path, fit);
await fit();
