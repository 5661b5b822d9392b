import { getAll, poll } from "../lib/api.js";
import { byId, fill, h, prose } from "../lib/dom.js";
import { amount, moment, plural, words } from "../lib/format.js";
import { url } from "../lib/page.js";
import { badge, empty, table } from "../lib/widgets.js";

const JOBS = {
  prepare_queries: ["Preparing a campaign's queries", "campaigns"],
  read_dataset: ["Reading a data set", "datasets"],
  remove_dataset: ["Removing an unused data set", "datasets"],
  run_trials: ["Running an experiment", "experiments"],
  score_blocks: ["Helping with a trial", "trials"],
};

function work({ job, subject }) {
  if (!job) return null;
  const [text, section] = JOBS[job] ?? [words(job)];
  return section ? h("a", { href: url(`/${section}/${subject}`) }, text) : text;
}

const COLUMNS = [
  { title: "Worker", kind: "name", cell: ({ name }) => name },
  { title: "State", cell: ({ job }) => (job ? badge("busy", "active") : badge("idle")) },
  { title: "Doing", cell: work },
  { title: "Queues", kind: "optional", cell: ({ queues }) => queues?.join(", ") ?? "all" },
  { title: "Version", kind: "optional", cell: ({ engine }) => engine },
  { title: "Started", kind: "number optional", cell: (worker) => moment(worker.started_at) },
];
const ADVICE = "Experiments wait until there is one. `askwell serve` starts its own; in a cluster, run `askwell worker`.";

function show(workers) {
  const busy = workers.filter(({ job }) => job).length;
  fill(byId("load"), workers.length > 0 && `${plural(workers.length, "process", "processes")}, ${amount(busy)} busy`);
  fill(byId("list"), workers.length ? table("Workers", COLUMNS, workers) : empty("No worker is running", prose(ADVICE)));
}

poll(() => getAll("/workers"), show);
