"""Every script in `benchmarks/` runs to its end on tiny input. No speed is judged."""

import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from benchmarks import service
from tests.support.processes import MissingProgram
from tests.support.services import paced

FOLDER = Path(__file__).parents[2] / "benchmarks"
NEWS, TABLE = "20newsgroups.jsonl.gz", "banknote.csv"
TINY = {"datasets": ["iris"], "learner": "parzen", "strategies": ["random"], "repeats": 2}


class Run(NamedTuple):
    command: str
    """`DATA` and `CACHE` stand for folders."""
    smaller: dict = {}  # noqa: RUF012
    """Constants to replace: `NAME` in the script, or `module.NAME` in another."""
    peer: str | None = None


class Changed(NamedTuple):
    """A constant's replacement, as a function of its real value."""

    change: Callable


def in_a_thread(*_, **__):
    return ThreadPoolExecutor(1)


@contextmanager
def this_install(**_):
    """In place of a fresh one, which would compile everything."""
    with TemporaryDirectory() as folder, service.embedded() as deployment:
        yield Path(folder), deployment


RUNS = [
    Run(
        "auto",
        {"ROWS": (40, 80), "LABELS": (25, 30), "ROUNDS": 10, "ProcessPoolExecutor": in_a_thread},
    ),
    Run(f"campaign DATA/{NEWS}", {"ANSWERS": 2, "KNOWN": 10}),
    Run("campaign_load DATA/adult.csv.gz --answers 20 --seconds 0.1", {"CAMPAIGNS": 2}),
    Run("campaign_stopping DATA CACHE --audits 2", {"FILES": [TABLE], "BUDGET": 60}),
    Run(
        "cluster",
        {"SLOW_STEPS": TINY, "ORDINARY": TINY, "TINY_TRIALS": 4, "sleep": lambda _: None}
        | {"HUGE": paced(0.05, repeats=100)},
    ),
    Run(f"confidence DATA CACHE --files {TABLE} --repeats 1", {"LABELS": (10, 20)}),
    Run("curiosity", {"PEER_CANDIDATES": 1, "load_digits": load_iris}),
    Run("encoding workers DATA", {"service.cluster": service.embedded, "WARM_UP_ROWS": 30}),
    Run("estimates DATA --runs 1", {"FILES": [TABLE], "PROBE_SECONDS": 0.01}),
    Run("finding compare DATA/reviews DATA/asreview.json --vectors CACHE"),
    Run("finding stopping DATA/reviews --vectors CACHE --runs 1"),
    Run("finding step DATA/reviews --vectors CACHE", {"LARGE_ROWS": 80, "LABELS": [10]}),
    Run("finding_peer DATA/reviews CACHE/asreview.json --starts 1", peer="asreview"),
    Run("first_run --quick", {"fresh_install": this_install}),
    Run(
        "forecast DATA --cache CACHE",
        {"TUNING": ("digits",), "HELD_OUT": ("digits",), "learners_for": lambda _: ["parzen"]}
        | {"forecast_curves.SPEC": {"strategies": ["random"], "repeats": 2, "budget": 400}},
    ),
    Run("ingest", {"ROWS": [100], "write_gzip": lambda path: path.with_suffix("")}),
    Run(
        f"labels DATA CACHE --files {NEWS} {TABLE} --repeats 1 --rows 100",
        {"ROUNDS": 1},
    ),
    Run(
        f"look_ahead --newsgroups DATA/{NEWS}",
        {"MOST_PEER_CANDIDATES": 2, "load_digits": load_iris, "load_breast_cancer": load_iris},
        "skactiveml",
    ),
    Run("many_arms", {"DASHBOARDS": [(3, 2, True, 1)], "SIMULATIONS": 4, "REPEATS": 2}),
    Run("numerics", {"CALLS": 2, "CLUSTER_COUNTS": [3]}),
    Run(
        "predict DATA",
        {"LABELS": 20, "REQUESTS": 3, "tables": lambda data: [("", pd.read_csv(data / TABLE))]},
    ),
    Run("published DATA --seeds 2", {"PUBLISHED": {"heart": [0.8] * 4}}),
    Run("real_data DATA", {"PUBLISHED": {TABLE: (240, 2)}}),
    Run(f"recommended DATA CACHE --files {TABLE} --repeats 1", {"ROUNDS": 2}),
    Run("results", {"ROUNDS": 3, "TRIALS": 20, "EXPERIMENTS": 3}),
    Run(
        f"review DATA CACHE python --files {TABLE} --repeats 1 --labels 40",
        {"peer_doubts": lambda _, rows, *__: {"logistic, self_confidence": np.zeros(len(rows))}},
    ),
    Run("review_peer DATA/noisy.npz CACHE/doubts.npz", peer="cleanlab"),
    Run("row_lock", {"TRIALS": 2}),
    Run("scale DATA margin", {"in_own_process": lambda function, *given: function(*given)}),
    Run("stopping DATA --repeats 1 --budget 20", {"PUBLISHED": [TABLE]}),
    Run(
        "sweep peers random+ridge margin+naive_bayes eer+parzen --rows 60 --seconds 0",
        peer="skactiveml",
    ),
    Run("sweep methods recommended+auto+dense margin+ridge --rows 60 --seconds 0"),
    Run(
        "sweep routes --rows 100",
        {"sweep.journey.KINDS": ["table"], "sweep.journey.SPEC": TINY | {"budget": 4}},
    ),
    Run(
        "sweep limits",
        {"sweep.limits.MILLION": 400, "sweep.limits.first_demo_seconds": lambda _: 1},
    ),
    Run(
        f"text DATA/{NEWS}",
        {"POOL": 40, "TESTED": 20, "BUDGET": 8, "ProcessPoolExecutor": in_a_thread},
    ),
    Run(
        "whole_experiment",
        {
            "CASES": Changed(
                lambda real: {
                    name: case._replace(repeats=2, budget=3) for name, case in real.items()
                }
            ),
            "RUNS": 1,
        },
        "skactiveml",
    ),
]


def module_of(script):
    is_package = (FOLDER / script).is_dir()
    return import_module(f"benchmarks.{script}{'.__main__' * is_package}")


def test_no_script_is_left_out():
    def is_script(module):
        return module.ispkg or "__main__" in (FOLDER / f"{module.name}.py").read_text()

    scripts = {module.name for module in iter_modules([str(FOLDER)]) if is_script(module)}
    assert scripts == {run.command.split()[0] for run in RUNS}


@pytest.mark.parametrize("run", RUNS, ids=lambda run: re.match(r"\w+( [a-z]+\b)?", run.command)[0])
def test_a_script_prints_its_figures(run, data, stand_ins, tmp_path, monkeypatch, capsys):
    if run.peer:
        pytest.importorskip(run.peer)
    folders = {"DATA": str(data), "CACHE": str(tmp_path)}
    words = [re.sub("^(DATA|CACHE)", lambda at: folders[at[0]], one) for one in run.command.split()]
    script = module_of(words[0])
    for name, value in run.smaller.items():
        value = value.change(getattr(script, name)) if isinstance(value, Changed) else value
        monkeypatch.setattr(f"{'benchmarks' if '.' in name else script.__name__}.{name}", value)
    monkeypatch.setattr(sys, "argv", words + ["--processes", "1"] * (words[0] == "sweep"))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setenv("PYTHONPATH", os.environ.get("PYTHONPATH", ""))
    try:
        script.main()
    except MissingProgram as missing:
        pytest.skip(str(missing))
    assert re.search(r"\d", "".join(capsys.readouterr()))
