"""Run ASReview's default model on reviews, and save each run for `finding.py` to compare with.

    python benchmarks/finding_peer.py FOLDER asreview.json

It needs `asreview>=3` and not askwell, so it can run in an environment of its own. Each CSV file
in FOLDER has `title` and `abstract` columns, and ends with a column of 1 (included) or 0.
"""

import argparse
import json
import time
from pathlib import Path

import asreview
import numpy as np
import pandas as pd
from asreview.metrics import loss
from asreview.models.models import get_ai_config


def run(table, labels, first_rows):
    started = time.process_time()
    cycle = asreview.ActiveLearningCycle.from_meta(get_ai_config()["value"])
    simulation = asreview.Simulate(table, labels, [cycle], print_progress=False)
    simulation.label(first_rows)
    simulation.review()
    seconds = time.process_time() - started
    order = [int(row) for row in simulation._results["record_id"]]
    read = [*labels[order[len(first_rows) :]], *[0] * (len(labels) - len(order))]
    return {"first_rows": first_rows, "order": order, "loss": loss(read), "cpu_seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--starts", type=int, default=5)
    options = parser.parse_args()
    saved = json.loads(options.output.read_text()) if options.output.exists() else {}
    for seed in range(options.starts):
        for path in sorted(options.folder.glob("*.csv*")):
            runs = saved.setdefault(path.name, [])
            if len(runs) > seed:
                continue
            table = pd.read_csv(path).fillna("")
            labels, generator = table.iloc[:, -1].to_numpy(), np.random.default_rng(seed)
            first_rows = [int(generator.choice(np.flatnonzero(labels == one))) for one in (1, 0)]
            runs.append(run(table[["title", "abstract"]], labels, first_rows))
            options.output.write_text(json.dumps(saved))
            print(path.name, f"loss {runs[-1]['loss']:.4f}, {runs[-1]['cpu_seconds']:.1f} s")


if __name__ == "__main__":
    main()
