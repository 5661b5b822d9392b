"""How often a campaign's advice says to stop too soon.

    python -m benchmarks.campaign_stopping FOLDER CACHE [--audits 200]

The defaults label each public data set once, and every model's predictions are kept for 1,200
held-out rows, whose accuracy is the truth. No model depends on the audit, so many audits can be
drawn from those rows for one run. Each arrives as in a campaign: every fifth answer.
"""

import argparse
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from askwell.campaigns import advice, audit, target
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.stopping.score_target import ScoreTarget
from askwell.trials.check import check
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from askwell.validation import parse
from benchmarks.label_baselines import load

FILES = (
    *("sms_spam.tsv", "trec_questions.csv.gz", "reuters_r8.tsv.gz", "banking77.csv.gz"),
    *("spambase.arff.gz", "satimage.parquet", "letter.arff.gz", "adult.csv.gz"),
)
BUDGET, BATCH = 2000, 20
TARGET_AUDIT, USUAL_AUDIT = 500, 200
OFFSETS = (0.001, -0.01, -0.03, -0.06)
"""Targets, from the best accuracy that the run ever has."""


def run_of(name, options):
    """Labels after each round, the predictions `(rounds, held-out rows)`, and the truth."""
    path = options.cache / f"stopping-{name}.npz"
    if not path.exists():
        dataset = load(options.folder / name, 4000, options.cache).dataset
        given = {"datasets": ["given"], "strategies": ["recommended"], "metric": "accuracy"}
        given |= {"batch_size": BATCH, "budget": BUDGET}
        spec = check(parse(ExperimentSpec, given), [dataset], Settings(default_learner="auto")).spec
        repeat = Repeat(spec, dataset, 0)
        trial, labels, predictions = Simulation(repeat, spec.strategies[0]), [], []
        while trial.step():
            state = trial.run.state
            labels.append(len(state.evidence))
            predictions.append(state.model.predict(repeat.held_out(state.learner.view)))
        truth = dataset.targets[0].values[repeat.split.test_rows]
        np.savez(path, labels=labels, predictions=predictions, truth=truth)
    return tuple(np.load(path).values())


def first_stops(rule, labels, is_right):
    """The rounds at which the rule, and a 95% interval read after every round, say to stop."""
    checks, naive = target.Checks(), None
    for at, count in enumerate(labels):
        hits = is_right[at, : count // 4]
        if naive is None and audit.share(hits.sum(), len(hits))["low"] >= rule.score:
            naive = at
        checks = target.checked(rule, checks, hits, count + len(hits), is_last=False)
        if target.is_met(rule, checks, hits):
            return at, naive
    return None, naive


def target_cells(run, offset, audits):
    labels, predictions, truth = run
    is_right, generator = predictions == truth, np.random.default_rng(0)
    scores = is_right.mean(axis=1)
    rule = ScoreTarget(score=min(float(scores.max() + offset), 0.999))
    draws = (generator.integers(len(truth), size=TARGET_AUDIT) for _ in range(audits))
    stops = [first_stops(rule, labels, is_right[:, rows]) for rows in draws]
    ours, naive = ([at for at in side if at is not None] for side in zip(*stops, strict=True))
    wrong = [sum(scores[at] < rule.score for at in side) / audits for side in (ours, naive)]
    return wrong, len(ours) / audits


def trend_stop(run, rows):
    labels, predictions, truth = run
    classes = [str(code) for code in range(truth.max() + 1)]
    for at, count in enumerate(labels):
        half, answered = labels.searchsorted(count // 2, "right") - 1, rows[: count // 4]
        earlier = predictions[half, answered] if half >= 0 else None
        compared = advice.Comparison(
            truth[answered], predictions[at, answered], count, len(rows), earlier, labels[half]
        )
        if advice.from_trend(compared, classes, np.bincount(truth)).reason == "levelled_off":
            return at
    return None


def trend_cells(run, audits):
    labels, predictions, truth = run
    scores, generator = (predictions == truth).mean(axis=1), np.random.default_rng(0)
    stops = [
        trend_stop(run, generator.integers(len(truth), size=USUAL_AUDIT)) for _ in range(audits)
    ]
    if not (stops := [at for at in stops if at is not None]):
        return ["0%", "", "", ""]
    lost = 100 * (scores[-1] - scores[stops])
    cells = f"{len(stops) / audits:.0%}", f"{np.median(labels[stops]):,.0f}"
    return [*cells, f"{np.median(lost):.1f}", f"{np.sum(lost > 5) / audits:.0%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--audits", type=int, default=200)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        runs = {name: run_of(name, options) for name in FILES}

    print(
        "| Target, from the best | Stopped | Below it | Worst data set | A plain interval's worst |"
    )
    print("|--:|--:|--:|--:|--:|")
    worst = 0
    for offset in OFFSETS:
        wrong, stopped = zip(
            *(target_cells(run, offset, options.audits) for run in runs.values()), strict=True
        )
        shares = np.mean(stopped), np.mean(wrong, axis=0)[0], *np.max(wrong, axis=0)
        worst = max(worst, shares[2])
        print(
            f"| {100 * offset:+.1f} |", " | ".join(f"{one:.1%}" for one in shares), "|", flush=True
        )

    print(f"\n| Data | Stopped | Median labels | Points short of {BUDGET:,} labels | Over 5 |")
    print("|---|--:|--:|--:|--:|")
    for name, run in runs.items():
        print(
            f"| {name.split('.')[0]} |",
            " | ".join(trend_cells(run, options.audits)),
            "|",
            flush=True,
        )
    return int(worst > 0.05)


if __name__ == "__main__":
    raise SystemExit(main())
