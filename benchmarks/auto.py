"""The CPU time of a round of `auto` with `recommended`, and how it and memory grow with the rows.

    python -m benchmarks.auto [--only rounds|scale]

The texts are made-up word counts, with vectors of the default encoder's sizes.
"""

import argparse
import resource
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from time import process_time

import numpy as np
from sklearn.datasets import make_classification, make_regression
from threadpoolctl import threadpool_limits

from askwell.core.dataset import Encoding
from askwell.datasets.sources.topics import Topics
from askwell.numerics.arrays import blocks
from askwell.testing.trials import dataset_of, simulation
from benchmarks.timing import duration

MOST_ROUND_SECONDS = 0.05
MOST_BYTES = 2e9
MOST_GROWTH = 12
TEST_ROWS = 200
WIDTH = 384
ROWS, LABELS, ROUNDS = (10_000, 100_000), (450, 5000), 100


def texts(rows, classes):
    dataset = Topics(rows=rows, classes=classes, dimensions=30_000, length=100).load()
    generator, labels = np.random.default_rng(0), dataset.targets[0].values
    names = generator.normal(size=(classes, WIDTH)) / WIDTH**0.5
    views = {name: np.empty((rows, WIDTH), np.float16) for name in ("mean", "first", "max")}
    for view in views.values():
        for part in blocks(rows, 4096):
            noise = generator.standard_normal((len(labels[part]), WIDTH), np.float32)
            view[part] = 0.1 * names[labels[part]] + noise / WIDTH**0.5
    return replace(dataset, encoding=Encoding(views, (names,)))


def round_seconds(dataset, labels, rounds, batch_size=1):
    """The first round's, which also builds the features, and each later one's with its fit."""
    split = {"test": TEST_ROWS / dataset.rows, "initial": labels}
    spec = {"learner": "auto", "split": split, "batch_size": batch_size}
    started, seconds = process_time(), []
    trial = simulation(dataset, "recommended", budget=batch_size * (rounds + 1), **spec)
    while trial.step():
        seconds.append(process_time() - started)
        started = process_time()
    return seconds[0], seconds[1:]


def cases(rows):
    for classes in (2, 20):
        table = make_classification(rows, 50, n_informative=20, n_classes=classes, random_state=0)
        yield f"50 columns, {classes} classes", dataset_of(*table)
        yield f"Encoded texts, {classes} classes", texts(rows, classes)
    yield (
        "50 columns, real target",
        dataset_of(*make_regression(rows, 50, noise=10, random_state=0)),
    )


def report_rounds():
    for _, dataset in cases(400):
        round_seconds(dataset, 40, 2)
    print("| 10,000 rows, 450 to 550 labels | Mean round | Slowest | In batches of 10 | First |")
    print("|---|--:|--:|--:|--:|")
    is_missed = False
    for name, dataset in cases(ROWS[0] + TEST_ROWS):
        first, single = round_seconds(dataset, LABELS[0], ROUNDS)
        _, batched = round_seconds(dataset, LABELS[0], ROUNDS // 10, batch_size=10)
        seconds = np.mean(single), max(single), np.mean(batched), first
        print("|", " | ".join([name, *map(duration, seconds)]), "|", flush=True)
        is_missed |= bool(np.mean(single) > MOST_ROUND_SECONDS)
    print(f"\nTarget: a mean round of {duration(MOST_ROUND_SECONDS)}.{' MISSED' * is_missed}\n")
    return is_missed


def at_scale(rows):
    with threadpool_limits(1):
        round_seconds(texts(400, 20), 40, 2)
        first, later = round_seconds(texts(rows + TEST_ROWS, 20), LABELS[1], 4)
    return first, np.mean(later), 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def report_scale():
    print("| Texts, with 5,000 labels | First round | Later rounds | Peak of the process |")
    print("|---|--:|--:|--:|")
    found = []
    for rows in ROWS:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            found.append(fresh.submit(at_scale, rows).result())
        first, later, peak = found[-1]
        print(f"| {rows:,} | {duration(first)} | {duration(later)} | {peak / 1e9:.2f} GB |")
    is_missed = peak > MOST_BYTES or max(np.divide(found[1], found[0])[:2]) > MOST_GROWTH
    print(f"\nTargets: 2 GB, and about ten times the time.{' MISSED' * bool(is_missed)}")
    return is_missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["rounds", "scale"])
    options = parser.parse_args()
    with threadpool_limits(1):
        is_missed = options.only != "scale" and report_rounds()
    return int(is_missed | (options.only != "rounds" and report_scale()))


if __name__ == "__main__":
    raise SystemExit(main())
