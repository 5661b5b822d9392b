"""Real servers and processes die; the results must not show it."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress

import httpx
import psutil
import pytest

from tests.cluster.conftest import LEASE
from tests.support.campaigns import Annotator, blobs, csv_of, start
from tests.support.processes import PgBouncer, Postgres, started_or_skipped, wait_until
from tests.support.services import cluster, embedded, paced


def rounds_stored(api, experiment_id):
    return sum(trial["rounds"] for trial in api.summaries(experiment_id))


def wait_for_progress(api, experiment_id):
    before = rounds_stored(api, experiment_id)
    wait_until(lambda: rounds_stored(api, experiment_id) > before, every=0.25)


def losses(api, experiment_id):
    return sum(trial["attempts"] - 1 for trial in api.summaries(experiment_id))


def wait_for_losses(api, experiment_id, count):
    wait_until(lambda: losses(api, experiment_id) >= count, every=0.25)


@contextmanager
def labelling(api):
    """Two annotators answer every row twice, asking again after any outage."""
    points, labels = blobs(40)
    campaign_id = start(api, csv_of(points, labels, range(6)), learner="parzen", repeats=2)

    def annotate(name):
        annotator, told = Annotator(api, campaign_id, name), set()
        deadline = time.monotonic() + 200
        while len(told) < 34 and time.monotonic() < deadline:
            time.sleep(0.7)
            with suppress(httpx.HTTPStatusError):
                for query in annotator.ask(wait=1):
                    told.add(query["row"])
                    tell = {"answers": [{"query": query["id"], "label": labels[query["row"]]}]}
                    while (status := annotator.post("tell", **tell).status_code) == 503:
                        time.sleep(0.3)
                    assert status == 200
        return told

    with ThreadPoolExecutor(2) as threads:
        told = threads.map(annotate, ["one", "two"])
        yield
        assert list(told) == [set(range(6, 40))] * 2
    wait_until(lambda: not api.fetch(f"/campaigns/{campaign_id}")["preparing"])
    campaign = api.fetch(f"/campaigns/{campaign_id}")
    assert (campaign["answered"], campaign["unlabelled"], campaign["error"]) == (68, 0, None)


@pytest.mark.parametrize("is_pooled", [False, True], ids=["direct", "pgbouncer"])
def test_one_experiment_survives_every_fault(tmp_path, redis, steering, is_pooled):
    spec = steering.spec(repeats=100, budget=60)  # While slow, it outlasts the faults.
    with (
        started_or_skipped(Postgres) as postgres,
        started_or_skipped(lambda: PgBouncer(postgres)) if is_pooled else nullcontext() as pooler,
        cluster(
            tmp_path, (pooler or postgres).new_database(), redis.url, lease_seconds=LEASE
        ) as servers,
        labelling(servers.api),
    ):
        api, (first, second) = servers.api, servers.workers
        expected = api.results(api.finish(**spec))
        steering.slow_down()
        disturbed = api.submit(**spec)

        os.kill(steering.hold(first), signal.SIGKILL)
        wait_for_losses(api, disturbed, 1)

        third = servers.start("worker", "--concurrency", 1)
        steering.hold(second)
        second.kill()
        wait_for_losses(api, disturbed, 2)

        frozen = steering.hold(third)
        third.signal_group(signal.SIGSTOP)
        wait_for_losses(api, disturbed, 3)
        wait_for_progress(api, disturbed)
        steering.release(third)
        third.signal_group(signal.SIGCONT)
        assert steering.hold(third) == frozen, "it wakes, drops the lost trial and takes another"
        steering.release(third)

        redis.close()
        redis.start()
        wait_for_progress(api, disturbed)

        assert api.post(f"/experiments/{disturbed}/cancel").json()["status"] == "cancelled"
        assert api.post(f"/experiments/{disturbed}/retry").status_code < 300
        wait_for_progress(api, disturbed)

        postgres.crash()
        assert api.get("/experiments").status_code == 503
        assert api.get(f"{api.url}/readyz").status_code == 503
        assert api.get(f"{api.url}/healthz").status_code == 200
        time.sleep(LEASE + 1)
        postgres.start()
        wait_until(lambda: api.get(f"{api.url}/readyz").status_code == 200)
        wait_for_progress(api, disturbed)

        steering.speed_up()
        assert api.wait(disturbed)["progress"] == {"done": 100, "failed": 0, "total": 100}
        assert api.results(disturbed) == expected
        assert losses(api, disturbed) == 3, "neither an outage nor a cancel may count"

        # With every worker idle, a job sent while Redis is down has no message to start it.
        redis.close()
        patient = api.submit(**paced(0, budget=2))
        redis.start()
        assert api.wait(patient)["status"] == "succeeded"

        events = [json.loads(line) for line in first.output.splitlines() if line.startswith("{")]
        assert any(at.get("experiment") == disturbed and "trial" in at for at in events)


def assert_hands_back(api, worker, spec):
    experiment_id = api.submit(**spec)
    wait_until(lambda: api.running_trials(experiment_id))
    assert worker.terminate() == 0
    (trial,) = api.summaries(experiment_id)
    assert (trial["status"], trial["attempts"]) == ("queued", 1)
    api.post(f"/experiments/{experiment_id}/cancel")


def test_sigterm_hands_work_back_and_a_slow_step_keeps_its_lease(tmp_path, postgres, redis):
    urls = postgres.new_database(), redis.url
    with cluster(tmp_path, *urls, workers=1, lease_seconds=LEASE) as servers:
        api = servers.api
        slow = api.finish(**paced(2 * LEASE, budget=1))
        assert losses(api, slow) == 0

        # One can stop between rounds; the other is inside a call that would last ten minutes.
        assert_hands_back(api, servers.workers[0], paced(0.05))
        assert_hands_back(api, servers.start("worker", "--concurrency", 1), paced(600))
        assert api.fetch("/workers")["items"] == []


def test_killing_and_restarting_serve_changes_nothing(tmp_path, steering):
    spec = steering.spec(repeats=20, budget=60)
    with embedded(tmp_path, workers=2, lease_seconds=LEASE) as laptop:
        api = laptop.api
        expected = api.results(api.finish(**spec))
        steering.slow_down()
        disturbed = api.submit(**spec)

        wait_for_progress(api, disturbed)
        children = psutil.Process(laptop.server.pid).children()
        laptop.server.popen.kill()
        wait_until(lambda: not any(map(is_alive, children)))

        server = laptop.serve("--workers", 2)
        wait_for_progress(api, disturbed)
        assert losses(api, disturbed) == 0, "orphaned workers hand their trials back"
        server.kill()

        steering.speed_up()
        laptop.serve("--workers", 2)
        assert api.wait(disturbed)["status"] == "succeeded"
        assert api.results(disturbed) == expected


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_trial_that_keeps_killing_its_worker_fails_alone(tmp_path):
    with embedded(tmp_path, workers=1) as laptop:
        spec = paced(0, budget=3) | {"strategies": ["random", "deadly", "margin"]}
        ended = laptop.api.wait(laptop.api.submit(**spec))
        assert ended["progress"] == {"done": 2, "failed": 1, "total": 3}
        deadly = laptop.api.summaries(ended["id"])[1]
        assert "3 lost leases" in deadly["error"]
        assert "worker died" in deadly["error"]
