"""How many labels each halving of the error costs, where theory promises an exponential saving.

python examples/exponential_saving.py [PICTURE]
"""

import argparse
from math import ceil, log2
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import askwell
from askwell.results.palette import COLORS

REPEATS = 10
ERRORS = (0.1, 0.03, 0.01, 0.003, 0.001)
SEPARATING = {"name": "logistic", "C": 1e6}
OFFSETS = (0, 0.5, 0.7)
"""The smaller class is 50%, 5.9% and 0.8% of the sphere."""


def search_a_threshold():
    print("| Pool rows m | Most labels used | ceil(log2(m+1)) |\n|--:|--:|--:|")
    for rows in (100, 10_000, 200_000):
        spec = {
            "datasets": [{"name": "threshold", "rows": rows}],
            "strategies": ["binary_search"],
            "learner": "threshold",
            "split": {"test": 0.5, "initial": 0},
            "repeats": REPEATS,
        }
        most = askwell.run(spec, progress=False).trials["labels"].max()
        print(f"| {rows // 2:,} | {most:.0f} | {ceil(log2(rows // 2 + 1))} |")


def errors_on_sphere(arm, offset, budget, batch_size=1):
    """The test error of each repeat (a column) by labels (the index), from no labels on."""
    spec = {
        "datasets": [{"name": "sphere", "rows": 400_000, "offset": offset}],
        "strategies": [arm],
        "scenario": {"name": "stream", "rate": 1},
        "split": {"test": 0.1, "initial": 0},
        "repeats": REPEATS,
        "budget": budget,
        "batch_size": batch_size,
    }
    curves = askwell.run(spec, progress=False).curves
    return 1 - curves.pivot(index="labels", columns="repeat", values="accuracy").ffill()


def labels_to_reach(errors, level):
    """The median over repeats."""
    is_reached = errors <= level
    median = np.median(np.where(is_reached.any(), is_reached.idxmax(), np.inf))
    return f"{median:,.0f}" if np.isfinite(median) else "not reached"


def compare_on_sphere(offset):
    has_intercept = bool(offset)
    passive = {"name": "random", "learner": SEPARATING}
    perceptron = {"name": "perceptron", "intercept": has_intercept}
    gibbs = {"name": "gibbs_committee", "intercept": has_intercept, "patience": 5000}
    # Random labels do not depend on the model, so batches only thin out their curve.
    early = errors_on_sphere(passive, offset, 1000, batch_size=10)
    late = errors_on_sphere(passive, offset, 16_000, batch_size=400)
    return {
        "random": pd.concat([early, late[late.index > 1000]]),
        "dkm_perceptron": errors_on_sphere(
            {"name": "dkm_perceptron", "learner": perceptron}, offset, 1000
        ),
        "gibbs_committee": errors_on_sphere(gibbs, offset, 1000),
    }


def draw(by_offset, path):
    figure = Figure(figsize=(9, 2.9), layout="constrained")
    panels = figure.subplots(1, len(by_offset), sharey=True)
    for panel, (offset, by_arm) in zip(panels, by_offset.items(), strict=True):
        for (arm, errors), color in zip(by_arm.items(), COLORS, strict=False):
            median = errors.median(axis=1).loc[:600]
            panel.plot(median.index, 100 * median, label=arm, color=color)
        panel.set(title=f"offset {offset}", xlabel="labels", yscale="log", ylim=(0.05, 60))
        panel.set_yticks([0.1, 1, 10], ["0.1%", "1%", "10%"])
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("median test error")
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, nargs="?", default=Path("exponential_saving.png"))
    picture = parser.parse_args().picture
    search_a_threshold()
    print("\n| Offset | Strategy |", " | ".join(f"{level:.1%}" for level in ERRORS), "|")
    print("|--:|---|" + "--:|" * len(ERRORS))
    by_offset = {}
    for offset in OFFSETS:
        by_offset[offset] = compare_on_sphere(offset)
        for arm, errors in by_offset[offset].items():
            needed = " | ".join(labels_to_reach(errors, level) for level in ERRORS)
            print(f"| {offset} | `{arm}` | {needed} |", flush=True)
    draw(by_offset, picture)


if __name__ == "__main__":
    main()
