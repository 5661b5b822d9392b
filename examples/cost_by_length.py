"""Longer messages cost more to label, on the `sms_spam` data (Almeida and Gómez Hidalgo, 2011).

python examples/cost_by_length.py FOLDER    # which holds sms_spam.tsv
"""

import argparse
from pathlib import Path

import askwell

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
spec = {
    "learner": "naive_bayes",
    "strategies": ["random", "margin", "per_cost", {"name": "per_cost", "costs": "learned"}],
    "oracle": {"name": "perfect", "cost": "length"},
    "metric": "macro_f1",
}

if __name__ == "__main__":
    result = askwell.run(spec, parser.parse_args().folder / "sms_spam.tsv")
    print(result.to_markdown())
    print(result.trials.groupby("strategy")["rounds"].mean().rename("labels bought"))
