"""How fast a large store answers, over HTTP on Postgres. The stored curves are generated."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import numpy as np

from askwell.settings import Settings
from askwell.store.database import Database
from askwell.store.schema import migrate
from askwell.usecases.service import Service
from benchmarks.timing import duration
from tests.support import made_up
from tests.support.processes import Postgres
from tests.support.services import Deployment

ROUNDS, TRIALS, EXPERIMENTS = 500, 1000, 10_000
ARMS = ["random", "margin", "entropy", "least_confidence"]
METRICS = ["accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "log_loss"]
LISTS = [
    "/experiments",
    "/experiments?status=succeeded&strategy=margin&dataset=iris",
    "/experiments?name=nowhere",
    "/experiments?strategy=nowhere",
    "/experiments?until=2020-01-01",
    "/results",
    "/results?strategy=margin&dataset=iris",
]


def curves(positions, rounds, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.01, (len(positions), rounds + 1))
    rising = 0.9 - 0.4 * np.exp(-np.arange(rounds + 1) / 100)
    return {
        at: dict.fromkeys(METRICS, rising + 0.002 * (at % len(ARMS)) + row)
        for at, row in zip(positions, noise, strict=True)
    }


def seconds_to_get(api, path):
    started = perf_counter()
    api.get(path).raise_for_status()
    return perf_counter() - started


def dashboard_timings(api, service):
    spec = {"datasets": ["digits"], "strategies": ARMS, "budget": ROUNDS, "repeats": TRIALS // 4}
    finished = api.submit(**spec, learner="logistic")
    made_up.finish(service, finished, curves(range(TRIALS), ROUNDS), ROUNDS)
    times = [seconds_to_get(api, f"/experiments/{finished}/dashboard") for _ in range(10)]
    yield "Dashboard, the server's first", times[0], 0.3
    yield "Dashboard, median of 9 more", median(times[1:]), 0.3

    running = api.submit(**spec, learner="logistic")

    def arrive():
        for first in range(0, TRIALS, 10):
            made_up.finish(service, running, curves(range(first, first + 10), ROUNDS), ROUNDS)
            sleep(0.01)

    with ThreadPoolExecutor(1) as thread:
        arriving, times = thread.submit(arrive), []
        while not arriving.done():
            times.append(seconds_to_get(api, f"/experiments/{running}/dashboard"))
        arriving.result()
    yield f"Dashboard while trials arrive, slowest of {len(times)}", max(times), 2.0
    yield "All curves as CSV", seconds_to_get(api, f"/experiments/{finished}/export"), None


def list_timings(api, service):
    original = api.submit(
        datasets=["iris"], strategies=ARMS[:2], learner="logistic", budget=5, repeats=5
    )
    made_up.finish(service, original, curves(range(10), 5), 5)
    _copy(service, original)
    for path in LISTS:
        yield f"`{path}`", median(seconds_to_get(api, path) for _ in range(9)), 0.05


def _copy(service, original):
    """Fill the store with copies of one experiment and its trials."""
    copy = f"replace({{}}, '{original}', '{original}' || to_hex(65536 + number))"
    owners = {"experiments": "id", "experiment_datasets": "experiment_id", "arms": "experiment_id"}
    with service.database.write() as connection:
        for table, owner in (owners | {"trials": "experiment_id", "curves": "trial_id"}).items():
            names = connection.exec_driver_sql(f"SELECT * FROM {table} LIMIT 0").keys()
            columns = ", ".join(
                copy.format(at) if at in ("id", owner) else f'"{at}"' for at in names
            )
            connection.exec_driver_sql(
                f"INSERT INTO {table} SELECT {columns} "
                f"FROM {table}, generate_series(1, {EXPERIMENTS}) AS number "
                f"WHERE starts_with({owner}, '{original}')"
            )
        connection.exec_driver_sql("ANALYZE")


def main():
    print("| Request | Time | Target |\n|---|--:|--:|")
    status = 0
    with TemporaryDirectory() as home, closing(Postgres()) as postgres:
        url = postgres.new_database()
        settings = Settings(home=home, database_url=url)
        service = Service(settings, Database(settings))
        migrate(service.database)
        with closing(Deployment(home=home, database_url=url)) as deployment:
            deployment.serve("--workers", 0)
            for timings in (dashboard_timings, list_timings):
                for name, seconds, target in timings(deployment.api, service):
                    is_missed = target is not None and seconds > target
                    shown = duration(target) + " MISSED" * is_missed if target else ""
                    print(f"| {name} | {duration(seconds)} | {shown} |", flush=True)
                    status |= is_missed
    return status


if __name__ == "__main__":
    sys.exit(main())
