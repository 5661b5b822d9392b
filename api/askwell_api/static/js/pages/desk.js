import { desk } from "../campaigns/desk.js";
import { given as id, setTitle } from "../lib/page.js";

desk(`/campaigns/${encodeURIComponent(id)}`, { onShow: ({ name }) => setTitle(name) });
