import { percent } from "../campaigns/scores.js";
import { campaign, path } from "../campaigns/tab.js";
import { get, poll, post, remove } from "../lib/api.js";
import { byId, fill, h } from "../lib/dom.js";
import { amount, duration, moment } from "../lib/format.js";
import { canWrite, clearTrouble, url } from "../lib/page.js";
import { confirm, empty, table } from "../lib/widgets.js";

/** The links made on this page, by name. The service cannot show one again. */
const links = new Map();

function showLinks() {
  const line = ([name, link]) => {
    const input = h("input", { readonly: true, value: link, "aria-label": `Link for ${name}`, onfocus: () => input.select() });
    // Only https and localhost have a clipboard.
    const copy = navigator.clipboard && h("button", { onclick: () => navigator.clipboard.writeText(link).then(() => fill(copy, "Copied")) }, "Copy");
    return h("div.field", h("strong", name), h("div.row.link", input, copy));
  };
  fill(byId("links"), [...links].map(line), links.size > 0 && h("p.help", "Send each link privately. It is shown only now, and works until you revoke it."));
}

async function invite(event) {
  event.preventDefault();
  const { name, token } = await post(`${path}/invitations`, { name: byId("name").value.trim() });
  // Behind a proxy, the browser knows the service's address better than the service does.
  links.set(name, `${location.origin}${url("/join")}#${token}`);
  byId("name").value = "";
  clearTrouble();
  showLinks();
  refresh();
}

function askToRevoke(name) {
  const body = h("p", `The link of ${name} stops working at once. Their answers stay, and the rows that they hold go to others.`);
  const act = () => remove(`${path}/invitations`, { name }).then(() => (links.delete(name), showLinks(), refresh()));
  confirm({ title: "Revoke this invitation?", body, action: "Revoke", isDangerous: true, act });
}

const hasPairs = (annotators) => annotators.some(({ agreement }) => agreement);
const agreed = (score) => score && [percent(score.mean), h("span.help", `of ${amount(score.rows)}`)];

function notes(annotators) {
  return [
    hasPairs(annotators) ? "Agreement with others is over the rows that both answered." : "No row has answers from two annotators; a campaign with repeats of 2 or more compares them.",
    campaign.classes.length > 0 && " Agreement with the model is as of the last review list. The rows asked are the hard ones, so compare annotators with each other, not with 100%.",
  ];
}

function show({ annotators, local_only }) {
  if (canWrite) byId("local").hidden = !local_only;
  if (!annotators.length) return fill(byId("annotators"), empty("No annotators yet", "Whoever is invited, or answers, is listed here."));
  const revoke = ({ name }) => h("button.small.danger", { "aria-label": `Revoke ${name}`, onclick: () => askToRevoke(name) }, "Revoke");
  const columns = [
    { title: "Name", kind: "name", cell: ({ name }) => name },
    { title: "Answers", kind: "number", cell: ({ answered, skipped }) => [amount(answered), skipped > 0 && h("span.help", `${amount(skipped)} skipped`)] },
    { title: "Pace", kind: hasPairs(annotators) ? "number optional" : "number", hint: "The median time for an answer", cell: (one) => duration(one.seconds_per_answer) },
    hasPairs(annotators) && { title: "With others", kind: "number", hint: "Agreement with other annotators", cell: (one) => agreed(one.agreement) },
    campaign.classes.length > 0 && { title: "With the model", kind: "number optional", hint: "Agreement with a model that did not learn from the row", cell: (one) => agreed(one.model_agreement) },
    { title: "Overruled", kind: "number optional", hint: "Labels that a reviewer changed", cell: (one) => amount(one.overruled) },
    { title: "Last answer", kind: "tight optional", cell: (one) => one.last_answered_at && moment(one.last_answered_at) },
    { title: "Invitation", cell: (one) => (one.invited ? (canWrite ? revoke(one) : "in force") : null) },
  ];
  fill(byId("annotators"), h("h2", "Annotators"), table("Annotators", columns, annotators), h("p.help.padded", notes(annotators)));
}

const refresh = poll(() => get(`${path}/team`), show, { seconds: 10 });
byId("invite")?.addEventListener("submit", invite);
