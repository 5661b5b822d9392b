"""Time the first use of a fresh install, and the start of `askwell run`.

    python -m benchmarks.first_run [--quick]

A fresh install is a copy of askwell's packages without bytecode or machine code.
"""

import argparse
import csv
import io
import json
import shutil
import sys
import time
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from askwell.datasets.sources.bundled import Iris
from benchmarks.timing import duration
from tests.support.processes import wait_until
from tests.support.services import Deployment

PACKAGES = ("askwell", "askwell_api", "askwell_cli", "askwell_workers")
FORM_ARMS = ["random", "margin", "recommended"]
IDLE_SECONDS = 30
MOST_FIRST_TO_SECOND = 1.5
MOST_RUN_SECONDS = 2


def iris_csv(seed):
    """Each seed gives another order of rows, so that nothing is reused."""
    dataset, file = Iris().load(), io.StringIO()
    (block,), (target,) = dataset.blocks, dataset.targets
    order = np.random.default_rng(seed).permutation(dataset.rows)
    rows = ([*block.matrix[row], target.classes[target.values[row]]] for row in order)
    csv.writer(file).writerows([[*block.names, "species"], *rows])
    return file.getvalue()


@contextmanager
def fresh_install(**settings):
    """Yields a folder for files, and a deployment that runs the copied packages."""
    with TemporaryDirectory() as name:
        folder, compiled = Path(name), shutil.ignore_patterns("__pycache__")
        for package in PACKAGES:
            source = Path(find_spec(package).origin).parent
            shutil.copytree(source, folder / "site" / package, ignore=compiled)
        with closing(Deployment(home=folder / "home", **settings)) as deployment:
            unset = dict.fromkeys(["NUMBA_CACHE_DIR", "PYTHONDONTWRITEBYTECODE"], "")
            deployment.environment |= unset | {"PYTHONPATH": str(folder / "site")}
            yield folder, deployment


def journey(api, seed, sizes):
    """The seconds of each step from a file to a verdict, with the form's defaults."""
    seconds = {}

    @contextmanager
    def step(name):
        started = time.perf_counter()
        yield
        seconds[name] = time.perf_counter() - started

    content = iris_csv(seed)
    with step("upload"):
        dataset = api.upload(f"iris{seed}.csv", content).raise_for_status().json()["id"]
    spec = {"datasets": [dataset], "strategies": FORM_ARMS, "seed": seed} | sizes
    with step("form and estimate"):
        api.fetch("/catalog")
        api.post("/pairings", json=spec).raise_for_status()
        wait_until(lambda: not api.post("/estimates", json=spec).json()["measuring"])
    with step("experiment and dashboard"):
        api.fetch(f"/experiments/{api.finish(**spec)}/dashboard")
    return seconds | {"in all": sum(seconds.values())}


def serve_rows(idle_seconds, sizes):
    with fresh_install(warm_up="true") as (_, deployment):
        started = time.perf_counter()
        deployment.serve()
        yield "`serve`, fresh: until it listens", duration(time.perf_counter() - started), None
        time.sleep(idle_seconds)
        first, second = (journey(deployment.api, seed, sizes) for seed in (1, 2))
    for name in first:
        ratio = first[name] / second[name]
        figure = f"{duration(first[name])} / {duration(second[name])} = {ratio:.2f}"
        is_judged = name in ("experiment and dashboard", "in all")
        target = (f"{MOST_FIRST_TO_SECOND}", ratio <= MOST_FIRST_TO_SECOND) if is_judged else None
        yield f"After {idle_seconds} s idle, first / second: {name}", figure, target


def at_once_rows(sizes):
    for warm_up in ("true", "false"):
        with fresh_install(warm_up=warm_up) as (_, deployment):
            deployment.serve()
            seconds = journey(deployment.api, 1, sizes)["in all"]
        yield f"With no idle time, in all (`ASKWELL_WARM_UP={warm_up}`)", duration(seconds), None


def run_rows(runs, sizes):
    with fresh_install() as (folder, deployment):
        (folder / "iris.csv").write_text(iris_csv(0))

        def seconds(dataset, arms, **changes):
            spec = {"datasets": [dataset], "strategies": arms} | sizes | changes
            (folder / "spec.json").write_text(json.dumps(spec))
            started = time.perf_counter()
            deployment.run("run", folder / "spec.json")
            return time.perf_counter() - started

        pair = ["random", "recommended"]
        yield "`run` on iris, the very first", duration(seconds("iris", pair)), None
        for dataset in ("iris", "iris.csv"):
            for name, arms, changes in (
                ("start-up (2 repeats of 5 labels)", pair, {"repeats": 2, "budget": 5}),
                ("recommended", ["recommended"], {}),
                ("random and recommended", pair, {}),
            ):
                typical = median(seconds(dataset, arms, **changes) for _ in range(runs))
                target = f"{MOST_RUN_SECONDS} s", typical < MOST_RUN_SECONDS
                yield f"`run` on {dataset}: {name}", duration(typical), target


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="Tiny sizes and no idle time.")
    is_quick = parser.parse_args().quick
    sizes = {"repeats": 2, "budget": 5} if is_quick else {}
    parts = [serve_rows(0 if is_quick else IDLE_SECONDS, sizes)]
    parts += [] if is_quick else [at_once_rows(sizes)]
    parts += [run_rows(1 if is_quick else 3, sizes)]
    print("| What | Time | Target |\n|---|--:|--:|")
    status = 0
    for rows in parts:
        for what, figure, target in rows:
            limit, is_met = target or ("", True)
            print(f"| {what} | {figure} | {limit}{' MISSED' * (not is_met)} |", flush=True)
            status |= not (is_met or is_quick)
    return status


if __name__ == "__main__":
    sys.exit(main())
