// Grouping and filtering a grid's arms by what varies. Tests and ranks stay those of all the arms.

import { fill, h } from "../lib/dom.js";
import { address } from "../lib/page.js";
import { chooser } from "../lib/widgets.js";

const filterKey = (setting) => `only.${setting}`;
const settingsOf = ({ settings }) => [...new Set(Object.values(settings).flatMap(Object.keys))];
const valuesOf = ({ settings }, setting) => [...new Set(Object.values(settings).flatMap((own) => own[setting] ?? []))];
let shownMenus = null;

/** The setting that the arms are grouped by, if any. */
export const grouping = (dashboard) => settingsOf(dashboard).find((setting) => setting === address.get("by"));

/** `result` with only the arms that have these `[setting, value]` pairs or lack the setting, and their baselines. */
function narrowed(dashboard, result, wanted) {
  const fits = ({ label }) => wanted.every(([setting, value]) => (dashboard.settings[label][setting] ?? value) === value);
  const labels = new Set(result.arms.filter(fits).flatMap(({ label, baseline }) => [label, baseline]));
  const rowsOf = (table) => table && { ...table, rows: table.rows.filter(({ arm }) => labels.has(arm)) };
  return {
    ...result,
    arms: result.arms.filter(({ label }) => labels.has(label)),
    references: result.references.filter(({ arms }) => arms.some((label) => labels.has(label))),
    ranking: rowsOf(result.ranking),
    stopping_table: rowsOf(result.stopping_table),
  };
}

const filters = (dashboard) =>
  settingsOf(dashboard)
    .map((setting) => [setting, address.get(filterKey(setting))])
    .filter(([setting, value]) => valuesOf(dashboard, setting).includes(value));

/** One data set's result, less the arms that the filters hide. */
export const filtered = (dashboard, result) => narrowed(dashboard, result, filters(dashboard));

/** `{title, result}` for each value of the grouping; or one group, with no title. */
export function groups(dashboard, result) {
  const [by, wanted] = [grouping(dashboard), filters(dashboard)];
  if (!by) return [{ result: narrowed(dashboard, result, wanted) }];
  const values = valuesOf(dashboard, by).filter((value) => (new Map(wanted).get(by) ?? value) === value);
  return values.map((value) => ({ title: `${by}: ${value}`, result: narrowed(dashboard, result, [...wanted, [by, value]]) }));
}

export function showSettingMenus(element, dashboard, choose) {
  const settings = settingsOf(dashboard);
  const key = JSON.stringify(dashboard.settings);
  if (key === shownMenus) return; // A menu that is open stays so while results arrive.
  shownMenus = key;
  const menu = (title, key, blank, values) =>
    chooser(title, [["", blank], ...values.map((value) => [value, value])], address.get(key) ?? "", (value) => choose({ [key]: value }));
  element.hidden = !settings.length;
  fill(
    element,
    menu("Group by", "by", "nothing", settings),
    settings.map((setting) => menu(`Only ${setting}`, filterKey(setting), "all", valuesOf(dashboard, setting))),
    h("span.help", "Ranks and verdicts allow for every arm, shown or not."),
  );
}
