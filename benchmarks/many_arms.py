"""Dashboards of many arms on many data sets, and the error rate of the test across them.

The stored curves are generated: 20 repeats of 100 rounds. Requests go to the app in this process,
on SQLite, and include writing the JSON.
"""

import sys
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np

from askwell.evaluation.rank_tests import rank_tests
from askwell.settings import Settings
from askwell.store.database import Database
from askwell.store.schema import migrate
from askwell.usecases.service import Service
from benchmarks.timing import duration
from tests.support import made_up
from tests.support.services import InProcessApi

REPEATS, ROUNDS, SIMULATIONS = 20, 100, 4000
DASHBOARDS = [(10, 13, True, 0.5), (100, 20, False, 3.0)]


def staged(api, arms, datasets, has_ties):
    spec = {
        "datasets": [{"name": "two_moons", "rows": 200, "seed": seed} for seed in range(datasets)],
        "strategies": [{"name": "random", "label": f"arm {at}"} for at in range(arms)],
    }
    experiment = api.submit(**spec, learner="logistic", budget=ROUNDS, repeats=REPEATS)
    curves = np.random.default_rng(0).normal(0, 0.01, (REPEATS, datasets, arms, ROUNDS + 1))
    curves += 0.9 - 0.4 * np.exp(-np.arange(ROUNDS + 1) / 30)
    if has_ties:
        curves[:, ::2] = curves[:, ::2, :1]
    trials = ({"accuracy": one, "constant": 0.5} for one in curves.reshape(-1, ROUNDS + 1))
    made_up.finish(api.service, experiment, dict(enumerate(trials)), ROUNDS)
    return f"/experiments/{experiment}/dashboard"


def timed(api, path):
    wall, cpu = perf_counter(), process_time()
    api.get(path).raise_for_status()
    return perf_counter() - wall, process_time() - cpu


def error_rates():
    print("\n| Data sets | Arms | Any false verdict | Finds an arm that is always last |")
    print("|--:|--:|--:|--:|")
    for datasets, arms in [(8, 7), (13, 10), (20, 3), (10, 2)]:
        noise = np.random.default_rng(1).normal(size=(SIMULATIONS, datasets, arms))
        wrong = np.mean([rank_tests(one).is_decided.any() for one in noise])
        noise[:, :, -1] -= 100
        against_last = np.triu_indices(arms, 1)[1] == arms - 1
        found = np.mean(
            [rank_tests(one).is_decided[against_last].any() for one in noise[: SIMULATIONS // 4]]
        )
        print(f"| {datasets} | {arms} | {wrong:.1%} | {found:.1%} |", flush=True)


def main():
    status, lines = 0, ["| Dashboard | Time | CPU time | Target |", "|---|--:|--:|--:|"]
    with TemporaryDirectory() as home:
        settings = Settings(home=home, log_level="ERROR")
        api = InProcessApi(Service(settings, Database(settings)))
        migrate(api.service.database)
        for arms, datasets, has_ties, target in DASHBOARDS:
            path = staged(api, arms, datasets, has_ties)
            wall, cpu = map(median, zip(*(timed(api, path) for _ in range(3)), strict=True))
            name = f"{arms} arms on {datasets} data sets" + ", half of them tied" * has_ties
            cells = (
                name,
                duration(wall),
                duration(cpu),
                duration(target) + " MISSED" * (wall > target),
            )
            lines.append(f"| {' | '.join(cells)} |")
            status |= wall > target
    print("\n".join(lines))
    error_rates()
    return status


if __name__ == "__main__":
    sys.exit(main())
