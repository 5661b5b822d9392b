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
