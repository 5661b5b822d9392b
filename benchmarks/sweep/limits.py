"""The promises that are made in seconds: starting up, the first demo, and a million rows."""

import subprocess
from argparse import Namespace
from contextlib import closing
from os import environ
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from benchmarks import service
from benchmarks.ingest import watched
from benchmarks.sweep.inputs import table
from benchmarks.sweep.report import print_head, print_row
from benchmarks.timing import duration, timed
from tests.support.processes import askwell_command, wait_until
from tests.support.services import Deployment

MILLION = 1_000_000


def help_seconds() -> float:
    command = askwell_command("--help")
    return timed(lambda: subprocess.run(command, capture_output=True, check=True), runs=5).seconds


def serve_seconds(home: Path) -> float:
    """On a new database, until `/readyz` answers."""
    with closing(Deployment(home=home)) as deployment:
        started = perf_counter()
        deployment.serve()
        deployment.api.get(f"{deployment.api.url}/readyz").raise_for_status()
        return perf_counter() - started


def first_demo_seconds(folder: Path) -> float:
    """With nothing compiled yet, as after an install."""
    command = askwell_command("demo", "--picture", folder / "demo.png")
    cold = environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}
    started = perf_counter()
    subprocess.run(command, env=cold, capture_output=True, check=True)
    return perf_counter() - started


def million_rows(folder: Path, seed: int) -> tuple[float, float]:
    """Seconds from the POST to the results, and the bytes that the whole service then holds."""
    features, labels = table(MILLION, seed, columns=20)
    np.savez(path := folder / "million.npz", X=features, y=labels)
    spec = {"strategies": ["margin"], "learner": "logistic", "repeats": 1, "budget": 200}
    with service.embedded() as deployment, path.open("rb") as file:
        api = deployment.api
        api.finish(datasets=["wine"], **spec)
        dataset = api.upload(path.name, file).json()["id"]
        wait_until(lambda: api.fetch(f"/datasets/{dataset}")["status"] != "processing")
        with watched(deployment) as worst:
            started = perf_counter()
            api.fetch(f"/experiments/{api.finish(datasets=[dataset], **spec)}/dashboard")
            return perf_counter() - started, worst["bytes"]


def stream_seconds() -> float:
    """From the POST to the stored result, with the rows generated on the way."""
    spec = {"strategies": ["dkm_perceptron"], "scenario": "stream", "repeats": 1, "budget": 10**4}
    rows = -(-MILLION * 10 // 7) + 11  # The default split holds out 30%, and 10 are initial.
    with service.embedded(workers=1) as deployment:
        deployment.api.finish(datasets=["sphere"], **spec)
        started = perf_counter()
        experiment = deployment.api.finish(datasets=[{"name": "sphere", "rows": rows}], **spec)
        seconds = perf_counter() - started
        assert deployment.api.trials(experiment)[0]["stop_reason"] == "pool_exhausted"
        return seconds


def time_limits(options: Namespace) -> int:
    """Returns 1 if one is passed."""
    misses = []

    def show(work: str, value: float, limit: float, spelled=duration) -> None:
        misses.append(value > limit)
        print_row(work, spelled(value), spelled(limit) + " MISSED" * misses[-1])

    print_head("Limits", "Work", "Takes", "Limit")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        show("`askwell --help`", help_seconds(), 0.3)
        show("`askwell serve`, until it is ready", serve_seconds(folder / "home"), 3)
        show("`askwell demo`, with nothing compiled yet", first_demo_seconds(folder), 30)
        seconds, memory = million_rows(folder, options.seed)
        show(f"200 margin queries on {MILLION:,} rows of 20 columns", seconds, 30)
        show(
            "The whole service's memory meanwhile", memory, 2e9, lambda size: f"{size / 1e9:.2g} GB"
        )
        show(f"`dkm_perceptron` on a stream of {MILLION:,} rows", stream_seconds(), 5)
    return int(any(misses))
