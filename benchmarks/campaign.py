"""How long an annotator waits on all of 20 Newsgroups: `python -m benchmarks.campaign FILE`.

FILE is JSON Lines with `text` and `label`, gzipped. The annotator answers at once, which is the
hardest case: workers get no time to think between two queries.
"""

import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

from benchmarks.service import embedded
from benchmarks.timing import duration
from tests.support.campaigns import Annotator
from tests.support.processes import wait_until

ANSWERS = 200
KNOWN = 100


def upload_mostly_unlabelled(api, path):
    frame = pd.read_json(path, lines=True)
    known = frame.sample(KNOWN, random_state=0).label
    content = frame.assign(label=known).to_json(orient="records", lines=True)
    dataset_id = api.upload("news.jsonl", content, label="label").json()["id"]
    wait_until(lambda: api.fetch(f"/datasets/{dataset_id}")["status"] != "processing")
    return dataset_id, frame.label.tolist()


def measure(api, labels, **spec):
    annotator = Annotator(api, api.post("/campaigns", json=spec).raise_for_status().json()["id"])
    wait_until(annotator.ask)
    asks, tells, empty, stand_ins = [], [], 0, 0
    while len(tells) < ANSWERS:
        started = perf_counter()
        queries = annotator.ask()
        asks.append(perf_counter() - started)
        if not queries:
            empty += 1
            queries = wait_until(annotator.ask)
        stand_ins += queries[0]["stand_in"]
        started = perf_counter()
        annotator.tell(queries[0], labels[queries[0]["row"]])
        tells.append(perf_counter() - started)
    figures = [duration(np.percentile(times, at)) for times in (asks, tells) for at in (50, 95)]
    api.delete(annotator.path)
    cells = [spec["learner"], spec["strategy"], *figures, empty, stand_ins]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    print("| Learner | Strategy | `ask`, median | 95% | `tell`, median | 95% | Empty | Stand-ins |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    with embedded(workers=2) as laptop:
        dataset, truth = upload_mostly_unlabelled(laptop.api, Path(sys.argv[1]))
        for learner in ("naive_bayes", "logistic"):
            for strategy in ("margin", "eer"):
                classes = sorted(set(truth))
                options = {"learner": learner, "strategy": strategy, "classes": classes}
                measure(laptop.api, truth, dataset=dataset, **options)


if __name__ == "__main__":
    main()
