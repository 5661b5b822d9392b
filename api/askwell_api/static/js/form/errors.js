// Putting the service's errors beside the fields that they are about.

import { fill, h, newId, prose } from "../lib/dom.js";

/** The innermost control on a dotted path such as `strategies.0.loss`, if there is any. */
function controlAt(form, path) {
  let found = null;
  for (const key of path.split(".")) {
    const isNext = (element) => element.dataset.key === key && element.parentElement.closest("[data-key]") === found;
    const next = [...(found ?? form).querySelectorAll("[data-key]")].find(isNext);
    if (!next) break;
    found = next;
  }
  return found;
}

function mark(control, message) {
  const note = h("p.error", { id: newId(), "data-error": true }, prose(message));
  const input = control.querySelector(":scope > :is(input, select, textarea)");
  input?.setAttribute("aria-invalid", "true");
  input?.setAttribute("aria-errormessage", note.id);
  if (input) input.after(note);
  else control.append(note);
  for (let fold = note.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

/** Replace the errors on show. Those about no field of the form go in `elsewhere`. */
export function showErrors(form, elsewhere, errors) {
  for (const note of form.querySelectorAll("[data-error]")) note.remove();
  for (const input of form.querySelectorAll("[aria-invalid]")) input.removeAttribute("aria-invalid");
  const unplaced = [];
  for (const { field, message } of errors) {
    const control = controlAt(form, field);
    if (control) mark(control, message);
    else unplaced.push(h("p", field && `${field}: `, prose(message)));
  }
  fill(elsewhere, unplaced.length > 0 && h("div.notice.bad", { role: "alert" }, unplaced));
}

export function goToFirstError(form) {
  form.querySelector("[data-error]")?.scrollIntoView({ block: "center" });
  form.querySelector("[aria-invalid]")?.focus({ preventScroll: true });
}
