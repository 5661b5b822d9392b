import { accuracyOf } from "../campaigns/scores.js";
import { byId, h } from "../lib/dom.js";
import { amount, moment } from "../lib/format.js";
import { liveList } from "../lib/lists.js";
import { url } from "../lib/page.js";
import { badge, empty, table } from "../lib/widgets.js";

const COLUMNS = [
  { title: "Name", kind: "name", cell: ({ id, name }) => h("a", { href: url(`/campaigns/${id}`) }, name) },
  { title: "Status", cell: ({ status }) => badge(status) },
  { title: "Strategy", kind: "optional", cell: ({ spec }) => spec.strategy.name },
  { title: "Answers", kind: "number", cell: ({ answered }) => amount(answered) },
  { title: "Accuracy", kind: "number optional", cell: accuracyOf },
  { title: "Started", kind: "number optional", cell: ({ created_at }) => moment(created_at) },
];
const ADVICE = "A campaign labels your own data, asking first about the rows that teach a model most.";

liveList(byId("list"), "/campaigns", {
  filters: () => ({}),
  limit: 25,
  render: (campaigns) => (campaigns.length ? table("Campaigns", COLUMNS, campaigns) : empty("No campaign yet", ADVICE)),
  goesOn: () => false,
});
