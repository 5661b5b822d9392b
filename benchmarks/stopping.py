"""What each stopping rule gives up with its defaults, on public classification data.

    python -m benchmarks.stopping FOLDER [--repeats 5] [--budget 500] [--batch-size 10] [--seed 1]

Files that the folder lacks are skipped, as is naive Bayes where features can be negative.
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from askwell.errors import InvalidInput
from askwell.ingest.hints import Hints
from askwell.ingest.pipeline import ingest
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.stopping.cost_performance import CostPerformance
from askwell.trials.check import check
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from benchmarks.real_data import PUBLISHED

RULES = [
    "stable_predictions",
    "classification_change",
    "overall_uncertainty",
    "min_expected_error",
    "cost_performance",
]
MOST_GIVEN_UP, MOST_SHARE = 0.05, 0.05
FLAT_RANGE = 0.015


def trials(folder, options):
    paths = [folder / name for name in PUBLISHED if "crowd" not in name]
    for path in filter(Path.exists, [*paths, *sorted(folder.glob("screening/*.csv.gz"))]):
        dataset = ingest(path, path.name, Hints(), Settings()).dataset
        for learner in () if dataset.is_regression else ("logistic", "naive_bayes"):
            given = {"datasets": ["file"], "strategies": ["random", "margin"], "watch": RULES}
            try:
                spec = ExperimentSpec(**given, learner=learner, **options)
                spec = check(spec, [dataset], Settings()).spec
            except InvalidInput:
                continue
            for number in range(spec.repeats):
                repeat = Repeat(spec, dataset, number)
                for arm in spec.strategies:
                    yield path.name, spec.metric, Simulation(repeat, arm).finish()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for name, default in {"repeats": 5, "budget": 500, "batch-size": 10, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = vars(parser.parse_args())
    counts, losers, count, flat = defaultdict(Counter), defaultdict(Counter), 0, 0
    for name, metric, trial in trials(options.pop("folder"), options):
        scores, cost = np.array(trial.curve[metric]), trial.curve["cost"]
        # Flat: well above a constant guess, and level over the last 60% of the budget.
        is_flat = np.ptp(scores[int(0.4 * len(scores)) :]) < FLAT_RANGE
        is_flat &= scores[-1] > trial.constant_scores[metric] + 0.1
        count, flat = count + 1, flat + is_flat
        for rule, stop in trial.run.stops.items():
            given_up = scores[-1] - scores[stop.kept_round]
            if rule == "cost_performance":
                given_up -= CostPerformance().price * (cost[-1] - cost[stop.round])
            counts[rule].update(fired=1, flat=int(is_flat), lost=int(given_up > MOST_GIVEN_UP))
            losers[rule][name] += int(given_up > MOST_GIVEN_UP)
    if not count:
        parser.error("the folder has none of the data sets")
    print(f"{count} trials, of which {flat} flattened.\n")
    print("| Rule | Gave up over 5 points | Fired | Fired where flat | Most losses on |")
    print("|---|--:|--:|--:|---|")
    for rule in RULES:
        own, worst = counts[rule], (+losers[rule]).most_common(3)
        shares = own["lost"] / count, own["fired"] / count, own["flat"] / max(flat, 1)
        cells = [f"{share:.1%}" for share in shares]
        print(f"| `{rule}` |", " | ".join([*cells, ", ".join(f"{n} ({k})" for n, k in worst)]), "|")
    return any(counts[rule]["lost"] > MOST_SHARE * count for rule in RULES)


if __name__ == "__main__":
    sys.exit(main())
