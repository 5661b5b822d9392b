"""How well `target` forecasts the labels that a score needs.

    python -m benchmarks.forecast FOLDER [--cache DIR] [--tune]

Each arm is run to 800 labels on 16 classification sets, which takes a few minutes the first time.
A target is a score that its mean curve reaches, and the truth is where it first does. The pilot is
that curve cut at a half, a quarter or an eighth of the truth. Giving no figure counts as a miss.
`--tune` fits the prior on half of the sets, to targets at all distances, unreached ones included.
"""

import argparse
import sys
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from askwell.evaluation.forecast import FURTHEST, PRIOR, QUANTILES, PowerLaw, Prior
from benchmarks.forecast_curves import HELD_OUT, TUNING, curves, learners_for

RATIOS = (2, 4, 8)
_TARGETS_OF_A_CURVE = 8
_SMALLEST_TRUTH = 120


class Case(NamedTuple):
    dataset: str
    ratio: int
    labels: np.ndarray
    errors: np.ndarray
    guess: float
    target: float
    truth: float
    """For a target that the whole curve never reaches, its last labels; `ratio` is then 0."""


def cases_of(dataset, labels, errors, guess):
    mean = errors.mean(axis=0)
    if labels[-1] < _SMALLEST_TRUTH:
        return
    near = labels.searchsorted(np.geomspace(_SMALLEST_TRUTH, labels[-1] - 1, _TARGETS_OF_A_CURVE))
    targets = {labels[(mean <= target).argmax()]: target for target in mean[near]}
    wanted = [
        (ratio, truth / ratio, target, truth)
        for truth, target in targets.items()
        for ratio in RATIOS
        if truth >= _SMALLEST_TRUTH
    ]
    wanted += [(0, labels[-1] / ratio, 0.8 * mean.min(), labels[-1]) for ratio in (4, 8)]
    for ratio, pilot, target, truth in wanted:
        kept = labels <= pilot
        if PowerLaw.can_fit(labels[kept]) and target > 0:
            yield Case(dataset, ratio, labels[kept], errors[:, kept], guess, target, truth)


def all_curves(folder, cache):
    """Each arm's data set, labels, errors by repeat, and the error of a constant guess."""
    for dataset in TUNING + HELD_OUT:
        for learner in learners_for(dataset):
            for _, arm in curves(folder, dataset, learner, cache).groupby("strategy"):
                wide = arm.pivot(index="repeat", columns="labels", values="accuracy").dropna(axis=1)
                labels, guess = wide.columns.to_numpy(float), 1 - arm["constant"].iloc[0]
                yield dataset, labels, 1 - wide.to_numpy(), guess


def forecasts(cases, prior=PRIOR):
    """Shaped `(cases, 3)`: low, labels and high."""
    return np.array(
        [PowerLaw(one.labels, one.errors, one.guess, prior).reach(one.target) for one in cases]
    )


def pinball_loss(cases, prior):
    """Of the three quantiles of log labels. An unreached target only punishes a low forecast."""
    truth, end, ratio = np.array([(one.truth, one.labels[-1], one.ratio) for one in cases]).T
    misses = np.log(truth[:, None] / np.minimum(forecasts(cases, prior), FURTHEST * end[:, None]))
    misses[ratio == 0] = 3 * np.maximum(misses[ratio == 0], 0)
    levels = np.array(QUANTILES)
    return float((np.maximum(levels * misses, (levels - 1) * misses) @ [3, 1, 3]).mean())


def tuned(cases):
    def prior_at(point):
        return Prior(*np.abs(point))

    start = np.array(PRIOR)
    options = {
        "maxfev": 150,
        "initial_simplex": np.vstack([start, start + 0.15 * np.eye(len(start))]),
    }
    best = minimize(
        lambda point: pinball_loss(cases, prior_at(point)),
        start,
        method="Nelder-Mead",
        options=options,
    )
    return Prior(*(round(float(value), 2) for value in prior_at(best.x)))


def report(cases, prior):
    """Print the table, and return whether pilots of a quarter meet the targets on all sets."""
    print("| Sets | Pilot | Cases | Within 2x | In the interval | No figure | Open | High / low |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    rows = [("All 16", TUNING + HELD_OUT, ratio) for ratio in RATIOS]
    passed = False
    for title, names, ratio in [*rows, ("Tuned on", TUNING, 4), ("Held out", HELD_OUT, 4)]:
        chosen = [one for one in cases if one.ratio == ratio and one.dataset in names]
        low, labels, high = forecasts(chosen, prior).T
        truth, is_given = np.array([one.truth for one in chosen]), np.isfinite(labels)
        near = np.mean(np.abs(np.log2(labels / truth)) <= 1)
        held = np.mean(is_given & (low <= truth) & (truth <= high))
        width = np.median(high[is_given] / low[is_given])
        shares = near, held, np.mean(~is_given), np.mean(is_given & np.isinf(high))
        cells = (
            title,
            f"1/{ratio}",
            len(chosen),
            *(f"{share:.0%}" for share in shares),
            f"{width:.1f}",
        )
        print("|", " | ".join(map(str, cells)), "|")
        passed |= (title, ratio) == ("All 16", 4) and near >= 0.8 and held >= 0.85
    unreached = [one for one in cases if not one.ratio]
    _, labels, high = forecasts(unreached, prior).T
    ends = np.array([one.truth for one in unreached])
    print(f"\nOf {len(unreached)} targets that their curves never reached:")
    print(f"- {np.mean(np.isinf(labels)):.0%} got no figure")
    print(f"- {np.mean(labels <= ends):.0%} got a figure within the run")
    print(f"- {np.mean(high <= ends):.0%} got a whole interval within it")
    doubted = [PowerLaw(*one[2:5], prior).chance(one.target) <= 0.6 for one in unreached]
    print(f"- {np.mean(doubted | np.isinf(labels)):.0%} got no figure, or 'may be out of reach'")
    return passed


def report_chances(long_curves, prior):
    """Print how often a target was reached, by its `chance`, if its figure lay within the run."""
    outcomes = []
    for (_, labels, errors, guess), pilot in product(long_curves, (60, 110, 200)):
        kept, mean = labels <= pilot, errors.mean(axis=0)
        if labels[-1] < 2 * pilot or not PowerLaw.can_fit(labels[kept]):
            continue
        law = PowerLaw(labels[kept], errors[:, kept], guess, prior)
        for target in mean[kept].min() * np.linspace(0.2, 0.9, 8):
            if target > 0 and law.reach(target).labels <= labels[-1]:
                outcomes.append((law.chance(target), mean.min() <= target))
    chances, is_reached = np.array(outcomes).T
    print("\n| `chance` | Targets | Reached within the run |\n|--:|--:|--:|")
    for chance in np.unique(chances):
        reached = is_reached[chances == chance]
        print(f"| {chance:.0%} | {len(reached)} | {reached.mean():.0%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/askwell-forecast")
    parser.add_argument("--tune", action="store_true")
    given, prior = parser.parse_args(), PRIOR
    long_curves = list(all_curves(given.folder, given.cache))
    cases = [case for curve in long_curves for case in cases_of(*curve)]
    if given.tune:
        print(prior := tuned([one for one in cases if one.dataset in TUNING]))
    passed = report(cases, prior)
    report_chances(long_curves, prior)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
