"""`ask` and `tell` late in three campaigns at once: `python -m benchmarks.campaign_load FILE`.

FILE is a CSV table of over 25,000 rows, all labelled, with the label last: `adult.csv.gz`. Each
campaign has the default settings and starts with 20,000 imported answers. Then an annotator for
each answers `--pause` seconds after every query, by default at once, with a plain `ask`.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.service import cluster, embedded
from benchmarks.timing import duration
from tests.support.campaigns import Annotator
from tests.support.processes import wait_until
from tests.support.services import Api

CAMPAIGNS = 3


def start(api, dataset_id, labels, answers, seed):
    """A campaign in which `answers` random rows have been answered."""
    spec = {"dataset": dataset_id, "classes": sorted(set(labels)), "seed": seed}
    campaign_id = api.post("/campaigns", json=spec).raise_for_status().json()["id"]
    table = labels.sample(answers, random_state=seed).rename("label").to_csv(index_label="row")
    form = {"data": {"annotator": "one"}, "files": {"file": ("answers.csv", table)}}
    api.post(f"/campaigns/{campaign_id}/answers", **form).raise_for_status()
    return campaign_id


def answer(url, campaign_id, labels, seconds, pause):
    """The times of each `ask` and `tell`, and how many queries were stand-ins."""
    asks, tells, stand_ins = [], [], 0
    with Api(url) as api:
        annotator, deadline = Annotator(api, campaign_id), time.monotonic() + seconds
        while time.monotonic() < deadline:
            started = time.perf_counter()
            (query,) = wait_until(annotator.ask, every=0.01)
            asks.append(time.perf_counter() - started)
            stand_ins += query["stand_in"]
            time.sleep(pause)
            started = time.perf_counter()
            annotator.tell(query, labels[query["row"]])
            tells.append(time.perf_counter() - started)
    return asks, tells, stand_ins


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--answers", type=int, default=20_000)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--pause", type=float, default=0)
    parser.add_argument("--linear", action="store_true", help="Spares the minutes of first fits.")
    parser.add_argument("--postgres", action="store_true", help="With Redis and Celery workers.")
    options = parser.parse_args()
    frame = pd.read_csv(options.file, dtype=str, keep_default_na=False)
    labels = frame.iloc[:, -1].str.strip()

    settings = {"default_learner": "linear" if options.linear else "auto"}
    with (cluster if options.postgres else embedded)(workers=2, **settings) as deployment:
        api, began = deployment.api, time.monotonic()
        content = frame.iloc[:, :-1].to_csv(index=False)
        dataset_id = api.upload("rows.csv", content, label="none").json()["id"]
        wait_until(lambda: api.fetch(f"/datasets/{dataset_id}")["status"] != "processing")
        ids = [start(api, dataset_id, labels, options.answers, seed) for seed in range(CAMPAIGNS)]
        print(f"Imported after {time.monotonic() - began:.0f} s.", flush=True)
        wait_until(
            lambda: not any(api.fetch(f"/campaigns/{one}")["preparing"] for one in ids),
            600,
            every=0.5,
        )
        print(f"Learned from after {time.monotonic() - began:.0f} s.", flush=True)
        with ThreadPoolExecutor(CAMPAIGNS) as threads:
            given = (labels.tolist(), options.seconds, options.pause)
            results = list(threads.map(lambda one: answer(api.url, one, *given), ids))
        ends = [api.fetch(f"/campaigns/{one}") for one in ids]

    print("| Learner | Answers | `ask`, median | 95% | `tell`, median | 95% | Timed | Stand-ins |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for end, (asks, tells, stand_ins) in zip(ends, results, strict=True):
        if end["error"]:
            raise SystemExit(f"a campaign failed: {end['error']}")
        figures = [duration(np.percentile(times, at)) for times in (asks, tells) for at in (50, 95)]
        cells = [
            end["spec"]["learner"]["name"],
            f"{end['answered']:,}",
            *figures,
            len(asks),
            stand_ins,
        ]
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
