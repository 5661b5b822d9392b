// Having a file read, and showing the reading so that it can be corrected.

import { goToFirstError, showErrors } from "../form/errors.js";
import { get, isActive, poll, Problem, remove } from "../lib/api.js";
import { byId, fill, h, prose } from "../lib/dom.js";
import { description } from "./description.js";

export const datasetPath = (id) => `/datasets/${encodeURIComponent(id)}`;

/** Say how things stand in the pinned bar, with the buttons that have these ids. */
export function setState(text, ...actions) {
  byId("next").hidden = !text;
  fill(byId("state"), prose(text));
  for (const button of byId("next").querySelectorAll("button, a")) button.hidden = !actions.includes(button.id);
}

/** The data set in an upload's response, once a worker has read it. Throws a `Problem` if it cannot. */
export async function onceRead(response, say = setState) {
  const isNew = response.status !== 200;
  let dataset = await response.json();
  const path = datasetPath(dataset.id);
  if (isActive(dataset)) {
    say("A worker is reading the file…");
    dataset = await new Promise((resolve, reject) =>
      poll(() => get(path), (reply) => isActive(reply) || resolve(reply), { goesOn: isActive, seconds: 1, onGiveUp: reject }),
    );
  }
  if (dataset.status === "ready") return { dataset, isNew };
  if (isNew) await discard(dataset.id);
  throw new Problem({ status: 422, detail: dataset.error });
}

/** Delete a reading that this page made, unless someone else has uploaded or used it since. */
export const discard = (id) => remove(datasetPath(id), { unless_shared: true }).catch(() => {});

/** Run `read` with the form locked, so that no change is lost. Its refusal is shown beside the field. */
export async function attempt(form, read, { hasEarlier }) {
  showErrors(form, byId("errors"), []);
  const lock = (isLocked) => (form.querySelector("fieldset").disabled = isLocked);
  try {
    lock(true);
    await read().finally(() => lock(false));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    showErrors(form, byId("errors"), error.errors);
    goToFirstError(form);
    const cause = error.errors[0].message.replace(/\.$/, "");
    if (hasEarlier) setState(`Your changes were not saved: ${cause}. The earlier reading is kept.`, "undo", "again");
    else setState(`It could not be read: ${cause}.`, "again");
  }
}

function labelQuestion(dataset, editor) {
  const guess = dataset.columns.find(({ type }) => type === "label")?.name;
  const answer = (title, choose, isGuess) => {
    const onclick = ({ currentTarget }) => (choose(), currentTarget.form.requestSubmit());
    return h("button.wraps", { type: "button", onclick }, title, isGuess && h("span.help", "(assumed)"));
  };
  return h(
    "section.notice.warn.stack",
    h("h2", "Which column is the label?"),
    h("p", "The file does not make clear what a model should predict. Choose here, or in the table below."),
    h(
      "div.row",
      dataset.label_choices.map((name) => answer(name, () => editor.choose(name, "label"), name === guess)),
      answer("None: it has no labels yet", () => editor.chooseNoLabel(), !guess),
    ),
  );
}

/** Show a ready data set with a menu for each column, and reset the editor to what is stored. */
export async function showReading(dataset, editor, moreHints = {}) {
  showErrors(byId("errors").closest("form"), byId("errors"), []);
  editor.reset({ ...dataset.hints, ...moreHints }, dataset.columns);
  const content = await description(dataset, editor.typeMenu);
  fill(byId("description"), dataset.label_choices.length > 0 && labelQuestion(dataset, editor), content);
}
