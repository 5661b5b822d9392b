"""The review list beside cleanlab, with a tenth of the labels flipped at random.

    python -m benchmarks.review FOLDER CACHE PEER_PYTHON [--files NAME ...] [--repeats 3]

PEER_PYTHON is an interpreter that has cleanlab. CACHE keeps encodings and cleanlab's scores.
cleanlab gets its best: of every model and scoring method in `review_peer.py`, the pair that found
most on that data set, chosen afterwards. Its text models get askwell's sentence vectors too.
"""

import argparse
import subprocess
from pathlib import Path
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from askwell.campaigns.label_errors import parts_of, score_labels
from askwell.core.evidence import Evidence
from askwell.core.learner import View
from askwell.core.randomness import Randomness
from askwell.features.matrix import prepare
from askwell.learners.auto.learner import Auto
from askwell.numerics.arrays import dense
from askwell.trials.repeat import PreparedSplit
from benchmarks.label_baselines import load

FILES = ("sms_spam.tsv", "trec_questions.csv.gz", "spambase.arff.gz", "satimage.parquet")
FLIPPED = 0.1


def noisy_labels(dataset, count, seed):
    """Random rows, their labels, and which of those were changed to another class."""
    generator, (target,) = np.random.default_rng(seed), dataset.targets
    rows = generator.permutation(dataset.rows)[:count]
    is_flipped = generator.permutation(len(rows)) < FLIPPED * len(rows)
    shifts = is_flipped * generator.integers(1, len(target.classes), len(rows))
    return rows, (target.values[rows] + shifts) % len(target.classes), is_flipped


def our_doubts(dataset, rows, labels):
    everything = np.arange(dataset.rows)
    split = PreparedSplit(dataset, everything, everything[:0], "auto", Randomness(0, 0), {})
    doubts = np.zeros(len(rows))
    evidence = Evidence(split.problem(Auto.view), rows, labels)
    for part in parts_of(evidence):
        doubts[part] = score_labels(Auto(), evidence.subset(part)).doubt
    return doubts


def peer_doubts(sample, rows, labels, seed, options):
    stem = options.cache / f"review-{sample.name}-{sample.dataset.rows}-{len(rows)}-{seed}"
    given, scored = stem.with_suffix(".in.npz"), stem.with_suffix(".out.npz")
    if not scored.exists():
        if sample.texts:
            vectors = sample.dataset.encoding.views["mean"][rows].astype(float)
            np.savez(given, labels=labels, columns=vectors, texts=np.array(sample.texts)[rows])
        else:
            columns = dense(prepare(sample.dataset, rows, "auto", View.LINEAR).matrix[rows])
            np.savez(given, labels=labels, columns=columns)
        script = Path(__file__).with_name("review_peer.py")
        subprocess.run([options.peer_python, script, given, scored], check=True)
    return dict(np.load(scored))


def found(doubts, is_flipped):
    """How many flipped labels are in the first tenth of the list."""
    return int(is_flipped[np.argsort(-doubts, kind="stable")[: len(doubts) // 10]].sum())


def compare(name, options):
    """Print one row of the table. Returns whether cleanlab found more."""
    sample = load(options.folder / name, options.rows, options.cache)
    flipped, ours, seconds, theirs = 0, 0, 0.0, {}
    for seed in range(options.repeats):
        rows, labels, is_flipped = noisy_labels(sample.dataset, options.labels, seed)
        started = process_time()
        ours += found(our_doubts(sample.dataset, rows, labels), is_flipped)
        seconds += (process_time() - started) / options.repeats
        flipped += is_flipped.sum()
        for method, doubts in peer_doubts(sample, rows, labels, seed, options).items():
            theirs[method] = theirs.get(method, 0) + found(doubts, is_flipped)
    best = max(theirs, key=theirs.get)
    is_missed = ours < theirs[best]
    cells = (sample.name, flipped, f"{ours}{' MISSED' * is_missed}", f"{seconds:.1f} s")
    cells += (theirs["logistic, self_confidence"], theirs[best], best)
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return is_missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("peer_python", type=Path)
    parser.add_argument("--files", nargs="+", default=FILES)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--labels", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=4000, help="the size of each file's sample")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    print("| Data | Flipped | askwell | CPU | cleanlab, logistic | At its best | Which is |")
    print("|---|--:|--:|--:|--:|--:|---|")
    with threadpool_limits(1):
        missed = [compare(name, options) for name in options.files]
    return int(any(missed))


if __name__ == "__main__":
    raise SystemExit(main())
