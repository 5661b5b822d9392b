"""The five text tasks of `words_and_documents.py` and `cluster_tree.py`.

The data folder holds `20newsgroups.jsonl.gz` (Ken Lang), `reuters_r8.tsv.gz` (Reuters-21578) and
`webkb.jsonl.gz` (CMU), each with the columns `text` and `label`; R8 and the four classes of WebKB
are Ana Cardoso-Cachopo's selections.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from scipy import stats

import askwell

GROUPS = ("comp", "sci", "talk")
TRIAL = ["strategy", "dataset_name", "repeat"]


def tasks(folder: Path) -> dict[str, pd.DataFrame]:
    news = pd.read_json(folder / "20newsgroups.jsonl.gz", lines=True)
    frames = {group: news[news["label"].str.startswith(f"{group}.")] for group in GROUPS}
    frames["r8"] = pd.read_csv(folder / "reuters_r8.tsv.gz", sep="\t")
    frames["webkb"] = pd.read_json(folder / "webkb.jsonl.gz", lines=True)
    return frames


def study(description: str | None) -> Callable[[dict], askwell.Result]:
    """Read the command line, and return a function that runs a specification on every task."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    data = tasks(given.folder)
    shared = {"repeats": given.repeats, "split": {"test": 0.5, "initial": 10}}
    return lambda spec: askwell.run(spec | shared, data, workers=given.workers, label="label")


def by_task(values: pd.Series) -> pd.DataFrame:
    """Means of values indexed by arm, task and repeat: a row an arm, and a column a task."""
    arms = values.index.unique("strategy")
    table = values.groupby(["strategy", "dataset_name"]).mean().unstack().loc[arms]
    return table.assign(mean=table.mean(axis=1))


def lead_over(baseline: str, values: pd.Series) -> pd.Series:
    """Each arm's paired lead in the mean over these tasks, with its 95% interval."""
    leads = (values - values[baseline]).groupby(["strategy", "repeat"]).mean().groupby("strategy")
    reach = stats.t.ppf(0.975, leads.size() - 1) * leads.sem()
    return leads.mean().map("{:+.1f}".format) + reach.map(" ± {:.1f}".format)
