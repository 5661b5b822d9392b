"""Molecules as bags of shapes, on the `musk1` data (Dietterich, Lathrop and Lozano-Pérez, 1997).

    python examples/bags.py FOLDER    # which holds musk1.csv

The file gives each shape its molecule's label, so an answer says little that was not known. Bags of
digits follow, in which only the eights are positive.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import askwell

SPEC = {
    "learner": "multiple_instance",
    "strategies": ["random", "mi_uncertainty", "mi_gradient_length"],
    "split": {"initial": 0},
    "budget": 50,
}
BAG_SIZE = 8


def bags_of_digits():
    pixels, digits = load_digits(return_X_y=True, as_frame=True)
    bags = np.random.default_rng(0).permutation(len(digits)) // BAG_SIZE
    return pixels.assign(bag=bags, label=np.where(digits == 8, "yes", "no"))


def report(result):
    print(result.to_markdown())
    from_bags_alone = result.curves.query("round == 0")["accuracy"].mean()
    print(f"From the bag labels alone: {from_bags_alone:.3f}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    report(askwell.run(SPEC, parser.parse_args().folder / "musk1.csv", group=0, ignore=1))
    report(askwell.run(SPEC, bags_of_digits(), name="bags of digits", group="bag", label="label"))
