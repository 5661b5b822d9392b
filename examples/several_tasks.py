"""Six emotions labelled together, on the `emotions` data (Trohidis and others, 2008).

python examples/several_tasks.py FOLDER    # which holds emotions.arff
"""

import argparse
from pathlib import Path

import askwell

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
spec = {"learner": "logistic", "strategies": ["random", "alternating", "rank_combination"]}

if __name__ == "__main__":
    result = askwell.run(spec, parser.parse_args().folder / "emotions.arff", label="-6:")
    print(result.to_markdown())
    finals = result.curves.groupby(["strategy", "repeat"]).last().filter(regex="^accuracy:")
    print(finals.groupby("strategy").mean().T.round(3))
