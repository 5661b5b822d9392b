"""Which mutants should be made next? A search of protein GB1's landscape, beside chance.

    python examples/protein.py DATA_FOLDER

The folder holds `gb1_mutants.csv.gz`: the fitness of 149,361 variants at four positions, relative
to the wild type's 1 (Wu and others, 2016), with the columns of the FLIP benchmark's file.
"""

import argparse
from pathlib import Path

import askwell

SPEC = {
    "strategies": ["random", "upper_confidence"],
    "metric": "best_target",
    # One 96-well plate of random variants, then twelve rounds of 24.
    "split": {"initial": 96, "test": 0.01},
    "batch_size": 24,
    "budget": 288,
}
# Fitness was computed from the counts, and the rest only repeat the four residues.
NOT_FEATURES = ["Count input", "Count selected", "HD", "sequence", "keep"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=20)
    given = parser.parse_args()
    result = askwell.run(
        SPEC | {"repeats": given.repeats},
        data=given.folder / "gb1_mutants.csv.gz",
        label="Fitness",
        ignore=NOT_FEATURES,
    )
    print(result.headline)
    curves = result.curves
    final = curves[curves["labels"] == curves["labels"].max()]
    print("\nThe best fitness found, over the repeats:")
    print(final.groupby("strategy")["best_target"].agg(["mean", "min", "max"]).round(2))


if __name__ == "__main__":
    main()
