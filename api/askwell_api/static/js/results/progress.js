// How far an experiment has got.

import { h } from "../lib/dom.js";
import { amount, duration, plural } from "../lib/format.js";

export const progressBar = ({ progress }) =>
  h("progress", { value: progress.done + progress.failed, max: progress.total, "aria-label": "Trials finished" });

export function trialCount({ progress: { done, failed, total } }) {
  const count = done === total ? plural(total, "trial") : `${amount(done)} of ${plural(total, "trial")}`;
  return failed ? `${count}, ${amount(failed)} failed` : count;
}

export function timeLeft({ expected_finish }) {
  const seconds = (new Date(expected_finish) - Date.now()) / 1000;
  return seconds < 2 ? "Nearly done" : `About ${duration(Math.round(seconds))} to go`;
}

/** A title and a bar while an experiment or campaign waits for its rows to be encoded; otherwise nothing. */
export function encodingProgress({ encoding }, aside) {
  const { status, model, done, total } = encoding.find((one) => ["fetching", "encoding"].includes(one.status)) ?? {};
  if (!status) return null;
  const title = status === "fetching" ? `Fetching ${model}` : `Encoding with ${model}: ${amount(done)} of ${plural(total, "row")}`;
  const bar = h("progress", { ...(status === "encoding" && { value: done, max: total }), "aria-label": "Rows encoded" });
  return [h("div.title", h("strong", title), aside), bar];
}
