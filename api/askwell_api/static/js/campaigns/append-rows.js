// Adding a file's rows to a campaign.

import { get, isActive, poll, post } from "../lib/api.js";
import { byId, fill, h, prose } from "../lib/dom.js";
import { capitalised, plural } from "../lib/format.js";

/** `onAdded` is called once new rows are in. */
export function appendRows(path, onAdded) {
  const input = byId("rows");
  const say = (...content) => fill(byId("appended"), content);
  const refuse = (cause) => say(h("p.error", "Nothing was added. ", prose(capitalised(cause.replace(/^(file|rows): /, "")))));

  function report(count, warnings) {
    say(h("p", count ? `Added ${plural(count, "row")}.` : "This file has been added already."), warnings.map((text) => h("p.notice.warn", prose(text))));
    if (count) onAdded();
  }

  async function follow(reply) {
    const before = await get(`/datasets/${reply.dataset}`);
    const show = (grown) => {
      if (isActive(grown)) say(h("p.muted", grown.stalled ?? "A worker is adding the rows."));
      else if (grown.error) refuse(grown.error);
      else report(grown.rows - before.rows, grown.warnings);
    };
    poll(() => get(`/datasets/${reply.appending}`), show, { goesOn: isActive, seconds: 1 });
  }

  input.addEventListener("change", async () => {
    const form = new FormData();
    form.set("file", input.files[0]);
    input.disabled = true;
    say(h("p.muted", "Uploading."));
    try {
      const reply = await post(`${path}/rows`, form);
      await (reply.appending ? follow(reply) : report(reply.added, reply.warnings));
    } catch (problem) {
      refuse(problem.message);
    } finally {
      Object.assign(input, { disabled: false, value: "" });
    }
  });
}
