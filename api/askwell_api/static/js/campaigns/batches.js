// Taking rows away as a file, and bringing their answers back.

import { labelled } from "../form/fields.js";
import { apiUrl, get, poll, post, remove } from "../lib/api.js";
import { byId, fill, h, prose } from "../lib/dom.js";
import { amount, moment, plural } from "../lib/format.js";
import { confirm, table } from "../lib/widgets.js";

const FORMATS = { xlsx: "Excel", csv: "CSV", label_studio: "Label Studio" };
const ADVICE = "Send rows to a vendor or a lab as a spreadsheet, or to Label Studio. Or import any table with a `row` and a `label` column.";
const AUDIT_ADVICE = "They measure the model, and teach it nothing.";
const SHOWN = 50;

function importReport({ added, changed, unchanged, blank, warnings }) {
  const others = [[changed, "changed"], [unchanged, "already there"], [blank, "left blank"]].filter(([count]) => count);
  const summary = [`Imported ${plural(added, "new answer")}`, ...others.map(([count, what]) => `${amount(count)} ${what}`)].join(", ");
  return h("div.notice", { class: warnings.length || !(added + changed + unchanged) ? "warn" : "good" }, `${summary}.`, warnings.map((one) => h("p", prose(one))));
}

/** `latest()` gives the campaign, and `onChange()` follows each change. */
export function batches(path, latest, onChange) {
  let shown = [];
  /** `{id, format}` of the batch that is downloaded as soon as its rows are chosen. */
  let awaited = null;

  const fileUrl = (id, format) => apiUrl(`${path}/batches/${id}`, { format });
  const changed = () => (refresh(), onChange());
  const nameInput = (value) => h("input", { required: true, maxlength: 200, value: value ?? byId("annotator").value });

  function take() {
    const count = h("input", { type: "number", min: 1, max: 10000, value: shown[0]?.rows || 100, required: true, autofocus: true });
    const annotator = nameInput(shown[0]?.annotator);
    const format = h("select", Object.entries(FORMATS).map(([value, title]) => h("option", { value }, title)));
    const { spec, audited } = latest();
    const hasAudit = audited < spec.audit;
    const audit = h("input", { type: "checkbox", checked: hasAudit });
    const auditField = hasAudit && h("div", h("label.check", audit, "Make every fifth row a random one, for the audit"), h("p.help", AUDIT_ADVICE));
    const body = [labelled("Rows", count), labelled("For", annotator, "Who will label them."), labelled("Format", format), auditField];
    async function act() {
      const batch = await post(`${path}/batches`, { annotator: annotator.value.trim(), count: count.valueAsNumber, audit: audit.checked, wait: 2 });
      if (!batch.preparing && !batch.rows) throw new Error("No row is left: all are answered or held.");
      awaited = { id: batch.id, format: format.value };
      changed();
    }
    confirm({ title: "Take a batch", body, action: "Take and download", act });
  }

  function bringBack() {
    const file = h("input", { type: "file", required: true });
    const annotator = nameInput(shown.findLast((one) => one.unanswered)?.annotator ?? shown[0]?.annotator);
    async function act() {
      const body = new FormData();
      body.append("file", file.files[0]);
      body.append("annotator", annotator.value.trim());
      fill(byId("imported"));
      // A browser cannot read a chosen file again once it has been corrected on disk.
      fill(byId("imported"), importReport(await post(`${path}/answers`, body).finally(() => (file.value = ""))));
      changed();
    }
    const body = [labelled("File", file, "A blank label is left unanswered. If a line is wrong, nothing is imported."), labelled("Labelled by", annotator)];
    confirm({ title: "Import answers", body, action: "Import", act });
  }

  function release({ id, unanswered }) {
    const body = h("p", `${plural(unanswered, "unanswered row")} may then go to others. Answers stay, and the file can still be imported.`);
    confirm({ title: "Release this batch?", body, action: "Release", act: () => remove(`${path}/batches/${id}`).then(changed) });
  }

  function actions(batch) {
    const link = ([format, title]) => h("a.button.small", { href: fileUrl(batch.id, format), download: true }, title);
    const canRelease = batch.preparing || batch.unanswered > 0;
    return h("div.row", !batch.preparing && Object.entries(FORMATS).map(link), canRelease && h("button.small", { onclick: () => release(batch) }, "Release"));
  }

  function show({ items }) {
    shown = items.filter((one) => one.preparing || one.rows);
    const columns = [
      { title: "For", kind: "name", cell: ({ annotator }) => annotator },
      { title: "Taken", kind: "optional", cell: ({ created_at }) => moment(created_at) },
      { title: "Answered", kind: "number", cell: ({ preparing, rows, unanswered }) => (preparing ? "choosing rows…" : `${amount(rows - unanswered)} of ${amount(rows)}`) },
      { title: "", cell: actions },
    ];
    fill(byId("batches"), shown.length ? table("Batches taken", columns, shown) : h("p.help", prose(ADVICE)));
    if (!shown.some((one) => one.id === awaited?.id && !one.preparing)) return;
    h("a", { href: fileUrl(awaited.id, awaited.format), download: true }).click();
    awaited = null;
  }

  const refresh = poll(async () => ({ ...(await get(`${path}/batches`, { limit: SHOWN })), awaited }), show);
  byId("take-batch").addEventListener("click", take);
  byId("import-answers").addEventListener("click", bringBack);
}
