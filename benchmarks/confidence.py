"""How far the default model's mean confidence is above its accuracy, in points.

    python -m benchmarks.confidence FOLDER CACHE [--files NAME ...] [--repeats 3]

FOLDER, CACHE and the samples are those of `benchmarks.labels`. The rows are chosen by
`recommended`, from no labels, as in a campaign.
"""

import argparse
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from benchmarks.label_baselines import load
from benchmarks.labels import FILES, TUNED_ON, default_spec

LABELS = (50, 100, 200, 400, 800)
BATCH_SIZE = 10


def excesses(repeat):
    trial = Simulation(repeat, repeat.spec.strategies[0])
    for labels in LABELS:
        while trial.rounds * BATCH_SIZE < labels and trial.step():
            pass
        model = trial.run.state.model
        confidences = model.predict_proba(repeat.held_out(model.learner.view)).max(axis=1)
        yield 100 * (confidences.mean() - trial.curve["accuracy"][-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--files", nargs="+", choices=FILES, default=FILES)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    print(f"| Labels | {' | '.join(map(str, LABELS))} |\n|---|{'--:|' * len(LABELS)}")
    with threadpool_limits(1):
        for name in options.files:
            sample = load(options.folder / name, 4000, options.cache)
            sizes = {"batch_size": BATCH_SIZE, "budget": LABELS[-1], "split": {"initial": 0}}
            spec = default_spec(sample.dataset, ["recommended"], **sizes)
            repeats = (Repeat(spec, sample.dataset, number) for number in range(options.repeats))
            means = np.mean([list(excesses(repeat)) for repeat in repeats], axis=0)
            cells = " | ".join(f"{mean:+.0f}" for mean in means)
            print(f"| {sample.name}{'*' * (name in TUNED_ON)} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
