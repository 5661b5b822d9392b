// An invitation's secret is in the link's fragment. It leaves the address bar, and is sent only in a form's body.

import { byId } from "../lib/dom.js";

function join() {
  const secret = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  byId("ended").hidden = Boolean(secret);
  byId("join").elements.token.value = secret;
  if (secret) byId("join").submit();
}

addEventListener("hashchange", join);
join();
