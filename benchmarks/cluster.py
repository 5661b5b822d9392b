"""Scaling and responsiveness on real Postgres, Redis and Celery: `python -m benchmarks.cluster`."""

import os
from datetime import datetime
from functools import partial
from pathlib import Path
from time import perf_counter, sleep

import psutil

from benchmarks.service import cluster
from benchmarks.timing import duration
from tests.support.processes import wait_until

EXACT_EER = {"name": "eer", "candidates": "all", "targets": "all"}
MOONS = {"name": "two_moons", "rows": 29_000}  # About a second a step.
SLOW_STEPS = {"datasets": [MOONS], "learner": "parzen", "strategies": [EXACT_EER], "repeats": 1}
ORDINARY = {"datasets": ["digits"], "strategies": ["random", "margin"], "repeats": 100}
ORDINARY |= {"learner": "logistic"}
TINY = {"datasets": ["iris"], "learner": "parzen", "strategies": ["random", "margin"], "budget": 5}
TINY_TRIALS = 10_000
HUGE = SLOW_STEPS | {"repeats": 100}


def seconds_for(action):
    started = perf_counter()
    result = action()
    return perf_counter() - started, result


def run(api, spec):
    """Seconds from acceptance to the end, and the id. Frequent polls would take a worker's core."""
    experiment_id = api.submit(**spec)
    wait_until(lambda: api.experiment(experiment_id)["finished_at"], 600, every=1)
    ended = api.experiment(experiment_id)
    assert ended["status"] == "succeeded"
    start, end = (datetime.fromisoformat(ended[at]) for at in ("created_at", "finished_at"))
    return (end - start).total_seconds(), experiment_id


def show(what, figure, target=""):
    print(f"| {what} | {figure} | {target} |", flush=True)


def warm_up(api):
    """Every worker loads its compiled code and the data."""
    api.finish(**SLOW_STEPS | {"repeats": 2}, budget=2)
    api.finish(**ORDINARY | {"repeats": 6})


def scaling(servers):
    """Leaves two workers running."""
    api = servers.api
    work = {
        "One EER trial of 10 steps": SLOW_STEPS | {"budget": 10},
        "200 ordinary trials": ORDINARY,
    }

    def run_all():
        warm_up(api)
        return [run(api, spec) for spec in work.values()]

    alone = run_all()
    servers.workers.append(servers.start("worker", "--concurrency", 1))
    servers.wait_for_slots(2)
    for name, (slow, first), (fast, second) in zip(work, alone, run_all(), strict=True):
        assert api.results(first) == api.results(second)
        names = {worker for trial in api.summaries(second) for worker in trial["workers"]}
        figure = (
            f"{duration(slow)} to {duration(fast)}, {slow / fast:.2f}x, by {len(names)} workers"
        )
        show(f"{name}, from one worker to two, with identical results", figure, "1.85x")


def cpu_seconds(process_id):
    process = psutil.Process(process_id)
    family = [process, *process.children()]
    return sum(sum(member.cpu_times()[:4]) for member in family)


def throughput(
    servers,
):
    count = TINY_TRIALS
    api = servers.api
    api.finish(**TINY, repeats=50)
    before = cpu_seconds(servers.postgres.pid)
    workers_before = sum(cpu_seconds(worker.pid) for worker in servers.workers)
    accepted, experiment_id = seconds_for(partial(api.submit, **TINY, repeats=count // 2))
    ran, _ = seconds_for(
        lambda: wait_until(lambda: api.experiment(experiment_id)["finished_at"], 600, 0.2)
    )
    worker_seconds = sum(cpu_seconds(worker.pid) for worker in servers.workers) - workers_before
    database_seconds = cpu_seconds(servers.postgres.pid) - before
    show(f"Accepting {count:,} trials", duration(accepted), "1 s")
    show("Tiny trials a second, two workers", f"{count / (accepted + ran):,.0f}", "600")
    show("Worker CPU for a tiny trial", duration(worker_seconds / count))
    show("Postgres CPU for a tiny trial", duration(database_seconds / count))


def responsiveness(servers):
    api = servers.api

    def busy_slots():
        return sum(slot["job"] is not None for slot in api.fetch("/workers")["items"])

    def start_huge():
        experiment_id = api.submit(**HUGE)
        wait_until(lambda: busy_slots() == 2)
        sleep(1.3)
        return experiment_id

    huge = start_huge()
    before = cpu_seconds(servers.postgres.pid)
    sleep(4)  # Unobserved, as polling would count too.
    rate = (cpu_seconds(servers.postgres.pid) - before) / 4 / 2
    show("Postgres CPU for a second of a worker in shared steps", duration(rate))
    seconds, _ = seconds_for(partial(api.finish, **TINY, repeats=1))
    show("A small experiment behind a huge one, to its end", duration(seconds), "5 s")
    api.post(f"/experiments/{huge}/cancel")
    seconds, _ = seconds_for(lambda: wait_until(lambda: not busy_slots()))
    show("Cancelling within a scoring step, until workers are idle", duration(seconds), "5 s")

    stuck = api.submit(**TINY | {"strategies": ["stuck"]})
    wait_until(lambda: busy_slots() == 2)
    sleep(1)
    api.post(f"/experiments/{stuck}/cancel")
    seconds, _ = seconds_for(partial(api.finish, **TINY, repeats=1))
    show(
        "Cancelling a plug-in that never returns, until the next job has run",
        duration(seconds),
        "5 s",
    )

    wait_until(lambda: not busy_slots())
    start_huge()
    show(
        "SIGTERM, until the worker has gone", duration(seconds_for(servers.workers[0].terminate)[0])
    )
    servers.postgres.crash()
    seconds, reply = seconds_for(partial(api.get, "/experiments"))
    show(f"A {reply.status_code} while Postgres is down", duration(seconds))


def main():
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1] / "tests/support/plugin")
    print("| What | Measured | Target |\n|---|---|---|")
    with cluster(workers=1) as deployment:
        for part in (scaling, throughput, responsiveness):
            part(deployment)


if __name__ == "__main__":
    main()
