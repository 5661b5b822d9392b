"""Finding the included records of systematic reviews, beside ASReview's default model.

    python -m benchmarks.finding compare FOLDER asreview.json --vectors CACHE
    python -m benchmarks.finding stopping FOLDER --vectors CACHE
    python -m benchmarks.finding step FOLDER --vectors CACHE

FOLDER and asreview.json are those of `finding_peer.py`. Each review is encoded once, and kept in
the folder CACHE. Times are CPU seconds on one thread, from the parsed file to the last row.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from statistics import fmean, geometric_mean, median
from time import process_time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from askwell.core.dataset import Encoding, Modality, Texts
from askwell.encoders import models
from askwell.encoders.inputs import joined_text
from askwell.encoders.names import DEFAULT_ENCODERS
from askwell.ingest.hints import Hints
from askwell.ingest.pipeline import ingest
from askwell.settings import Settings
from askwell.temporary import temporary_folder
from askwell.testing.trials import simulation

LARGE_ROWS = 100_000
LABELS = (100, 2000, 10_000)


def read(table):
    """A data set with its texts, from a table whose last column is the label."""
    with temporary_folder() as folder:
        table[["title", "abstract", table.columns[-1]]].to_csv(folder / "review.csv", index=False)
        hints = Hints(text=("title", "abstract"), label=(table.columns[-1],))
        dataset = ingest(folder / "review.csv", "review.csv", hints, Settings())[0]
    texts = list(map(joined_text, zip(table["title"], table["abstract"], strict=True)))
    return replace(dataset, texts=Texts(texts))


def reviews(options):
    """Each review's file name, its data set, and that with the default encoder's vectors."""
    for path in sorted(options.folder.glob("*.csv*")):
        dataset = read(pd.read_csv(path))
        kept = options.vectors / f"{path.name.split('.')[0]}.npz"
        if not kept.exists():
            model = models.pin(DEFAULT_ENCODERS[Modality.TEXT], Modality.TEXT)
            options.vectors.mkdir(exist_ok=True)
            np.savez(kept, **models.load(model, Modality.TEXT).encode(dataset.texts.rows))
        views = {name: view for name, view in np.load(kept).items() if name in ("mean", "max")}
        yield path.name, dataset, replace(dataset, encoding=Encoding(views))


def search(dataset, strategy="recommended", **spec):
    encoder = "auto" if dataset.encoding else "none"
    return simulation(dataset, strategy, find="1", encoder=encoder, **spec)


def timed(dataset, first_rows):
    started = process_time()
    trial = search(dataset, split={"initial_rows": first_rows}).finish()
    return trial.curve["recall_loss"][-1], process_time() - started


def compare(options):
    peer, rows = json.loads(options.peer.read_text()), []
    print("review | loss: ASReview, words, defaults | CPU seconds: ASReview, words, defaults")
    for name, *datasets in reviews(options):
        if not rows:
            search(datasets[1]).finish()  # Compiles.
        results = [[(run["loss"], run["cpu_seconds"]) for run in peer[name]]]
        results += [[timed(one, run["first_rows"]) for run in peer[name]] for one in datasets]
        losses, seconds = np.mean(results, axis=1).T
        rows.append([*losses, *seconds])
        print(f"{name:24}", *(f"{x:.4f}" for x in losses), "|", *(f"{x:.3f}" for x in seconds))
    means, totals = [geometric_mean(column) for column in np.array(rows).T], np.sum(rows, axis=0)
    for at, kind in ((1, "words alone"), (2, "defaults")):
        print(
            f"{kind}: {means[at] / means[0]:.3f} of its loss; {means[3] / means[3 + at]:.1f} times "
            f"as fast in the geometric mean, {totals[3] / totals[3 + at]:.1f} in total"
        )
    print("targets: 20 times as fast on words alone; 5 times and 0.9 of the loss with the defaults")
    return means[3] >= 20 * means[4] and means[3] >= 5 * means[5] and means[2] <= 0.9 * means[0]


def stopping(options):
    print("review | runs that missed 95% | mean recall, least | unread at the stop, at 95% recall")
    missed = runs = 0
    for name, _, dataset in reviews(options):
        spec = {"strategy": options.strategy, "stop_when": "recall_target"}
        curves = [search(dataset, repeat=at, **spec).finish().curve for at in range(options.runs)]
        recalls = [curve["recall"][-1] for curve in curves]
        unread = fmean(1 - curve["labels"][-1] / dataset.rows for curve in curves)
        ideal = np.nanmean([curve["wss_95"][-1] + 0.05 for curve in curves])
        misses = sum(recall < 0.95 for recall in recalls)
        missed, runs = missed + misses, runs + len(recalls)
        print(f"{name:24} {misses} | {fmean(recalls):.3f} {min(recalls):.3f} |", end=" ")
        print(f"{unread:.1%} {ideal:.1%}", flush=True)
    print(f"missed in {missed} of {runs} runs; the target is at most 5%")
    return missed <= 0.05 * runs


def step(options):
    """Each made record joins halves of two real ones, so that hardly any two are equal."""
    tables = (pd.read_csv(path).fillna("") for path in sorted(options.folder.glob("*.csv*")))
    table = pd.concat(one[["title", "abstract"]].assign(y=one.iloc[:, -1]) for one in tables)
    encodings = [dataset.encoding.views for _, _, dataset in reviews(options)]
    titles, abstracts, labels = (table[column].to_numpy() for column in table)
    first, second = np.random.default_rng(0).integers(len(table), size=(2, LARGE_ROWS))
    halves = [(text[: len(text) // 2], text[len(text) // 2 :]) for text in abstracts]
    made = [halves[a][0] + halves[b][1] for a, b in zip(first, second, strict=True)]
    dataset = read(pd.DataFrame({"title": titles[first], "abstract": made, "y": labels[first]}))
    views = {name: np.vstack([one[name] for one in encodings]) for name in encodings[0]}
    views = {name: (view[first] + view[second]) / 2 for name, view in views.items()}
    started = process_time()
    trial = search(replace(dataset, encoding=Encoding(views)))
    print(f"{LARGE_ROWS:,} records: set up in {process_time() - started:.1f} s")
    slowest = 0
    for labelled in LABELS:
        run = trial.run
        while (lacking := labelled - len(run.state.evidence)) > 0:
            trial._tell(run.propose(min(lacking, 1000)))
        trial.step()  # Learns from the last thousand.
        seconds = []
        for _ in range(30):
            started = process_time()
            trial.step()
            seconds.append(1000 * (process_time() - started))
        print(f"{labelled:,} labels: median {median(seconds):.0f} ms, most {max(seconds):.0f} ms")
        slowest = max(slowest, *seconds)
    print("target: under 100 ms")
    return slowest < 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["compare", "stopping", "step"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("peer", type=Path, nargs="?")
    parser.add_argument("--vectors", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=40, help="of `stopping`, for each review")
    parser.add_argument("--strategy", default="recommended", help="of `stopping`")
    options = parser.parse_args()
    with threadpool_limits(1):
        is_met = {"compare": compare, "stopping": stopping, "step": step}[options.task](options)
    return 0 if is_met else 1


if __name__ == "__main__":
    raise SystemExit(main())
