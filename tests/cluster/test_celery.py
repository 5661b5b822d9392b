"""Celery's own routing, limits and monitoring, on one real cluster."""

import json
import os
import sys
from contextlib import ExitStack

import httpx
import pandas as pd
import psutil
import pytest

import askwell
from askwell.settings import Settings
from askwell_workers.broker import celery_app
from tests.cluster.conftest import PLUGIN
from tests.support.processes import Process, Redis, free_port, started_or_skipped, wait_until
from tests.support.services import cluster, paced
from tests.support.tables import customers


@pytest.fixture(scope="module")
def servers(tmp_path_factory, postgres):
    """One worker, of the standard queues."""
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("PYTHONPATH", str(PLUGIN), prepend=os.pathsep)
        patch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{free_port()}/0")  # Not ours.
        url = stack.enter_context(started_or_skipped(Redis)).url
        home = tmp_path_factory.mktemp("celery")
        deployment = stack.enter_context(cluster(home, postgres.new_database(), url, workers=1))
        deployment.celery = celery_app(Settings(broker_url=url))
        yield deployment


@pytest.fixture(autouse=True)
def no_experiment_is_left(servers):
    yield
    for experiment in servers.api.fetch("/experiments")["items"]:
        servers.api.post(f"/experiments/{experiment['id']}/cancel")


def active(servers):
    """As `celery inspect active` has it."""
    replies = wait_until(servers.celery.control.inspect(timeout=10, limit=1).active)
    return [(task["name"], *task["args"]) for tasks in replies.values() for task in tasks]


def jobs(api):
    return [slot["job"] for slot in api.fetch("/workers")["items"]]


def process_ids(api, experiment_id):
    names = [name for trial in api.summaries(experiment_id) for name in trial["workers"]]
    return {int(name.split(":")[1]) for name in names}


def test_inspect_and_flower_name_what_is_running(servers):
    api, port = servers.api, free_port()
    command = ["-m", "celery", "-A", "askwell_workers", "flower", "--address=127.0.0.1"]
    environment = servers.environment | {"FLOWER_UNAUTHENTICATED_API": "true"}
    flower = Process([sys.executable, *command, f"--port={port}"], environment)
    servers.processes.append(flower)
    flower.wait_for_port(port)

    def flower_shows(state):
        reply = httpx.get(f"http://127.0.0.1:{port}/api/tasks?state={state}", trust_env=False)
        return {(task["name"], task["args"]) for task in reply.json().values()}

    first = api.submit(**paced(0.05, repeats=1000))
    wait_until(lambda: active(servers) == [("askwell.run_trials", first)])
    wait_until(lambda: ("askwell.run_trials", repr((first,))) in flower_shows("SUCCESS"))

    second = api.submit(**paced(0.05, repeats=1000))
    api.post(f"/experiments/{first}/cancel")
    wait_until(lambda: active(servers) == [("askwell.run_trials", second)])
    wait_until(lambda: flower_shows("STARTED") == {("askwell.run_trials", repr((second,)))})

    api.post(f"/experiments/{second}/cancel")
    wait_until(lambda: not active(servers) and not flower_shows("STARTED"))
    assert not flower_shows("FAILURE")
    flower.kill()


def test_high_priority_overtakes_low(servers):
    api = servers.api
    low = api.submit(**paced(0.05, budget=10, repeats=1000, priority="low"))
    wait_until(lambda: api.experiment(low)["progress"]["done"])
    high = api.submit(**paced(0.05, budget=10, repeats=14, priority="high"))
    wait_until(lambda: api.experiment(high)["progress"]["done"])
    paused_at = api.experiment(low)["progress"]["done"]

    def high_is_ending():
        # Read in this order, `low` was seen while `high` still had trials.
        done, of_high = (api.experiment(one)["progress"]["done"] for one in (low, high))
        assert done == paused_at or of_high == 14
        return of_high == 14

    wait_until(high_is_ending)
    wait_until(lambda: api.experiment(low)["progress"]["done"] > paused_at)


@pytest.mark.parametrize(
    ("queue", "options"),
    [
        ("tasks", ["--soft-time-limit", 0.5, "--max-tasks-per-child", 2]),
        ("memory", ["--soft-time-limit", 1, "--max-memory-per-child", 1]),
    ],
)
def test_a_queue_s_own_worker_is_recycled_with_identical_results(servers, queue, options):
    api, size = servers.api, {"budget": 5}
    waiting = api.submit(**paced(0.6, **size, queue=queue))
    expected = api.results(api.finish(**paced(0, **size)))
    experiment = api.experiment(waiting)
    assert experiment["status"] == "queued" and f"'{queue}'" in experiment["stalled"]

    worker = servers.start("worker", "--concurrency", 1, "--queues", queue, *options)
    assert api.wait(waiting)["status"] == "succeeded"
    assert api.results(waiting) == expected
    assert api.summaries(waiting)[0]["attempts"] == 1
    standard = {child.pid for child in psutil.Process(servers.workers[0].pid).children()}
    assert len(process_ids(api, waiting)) >= 2 and not process_ids(api, waiting) & standard
    assert worker.terminate() == 0
    events = [json.loads(line) for line in worker.output.splitlines() if line.startswith("{")]
    assert not [event for event in events if event["level"] == "error"]


@pytest.mark.parametrize("action", ["cancel", "delete"])
def test_a_step_that_never_ends_is_killed_with_its_experiment(servers, action):
    api = servers.api
    path = f"/experiments/{api.submit(**paced(0) | {'strategies': ['stuck']})}"
    wait_until(lambda: api.fetch(path)["status"] == "running")
    api.post(f"{path}/cancel") if action == "cancel" else api.delete(path)
    wait_until(lambda: jobs(api) == [None], seconds=25)  # Sooner than its lease would expire.
    api.finish(**paced(0, budget=1))


def test_a_step_that_never_ends_does_not_hold_up_sigterm(servers):
    api = servers.api
    worker = servers.start("worker", "--concurrency", 1, "--queues", "stuck")
    experiment_id = api.submit(**paced(0, queue="stuck") | {"strategies": ["stuck"]})
    wait_until(lambda: api.experiment(experiment_id)["status"] == "running")
    (child,) = psutil.Process(worker.pid).children()
    wait_until(lambda: child.cpu_percent(interval=1) == 0)  # It has reached the step.
    assert worker.terminate() == 0 and not child.is_running()
    wait_until(lambda: api.summaries(experiment_id)[0]["status"] == "queued")
    assert api.summaries(experiment_id)[0]["attempts"] == 1


def test_a_pool_that_spawns_hands_its_work_back_on_sigterm(servers):
    api = servers.api
    program = (
        "from askwell_workers.celery import app; app.conf.worker_pool_start_method = 'spawn'; "
        "app.start(['worker', '--concurrency=1', '--queues=spawn', '--without-mingle'])"
    )
    worker = Process([sys.executable, "-c", program], servers.environment)
    servers.processes.append(worker)
    experiment_id = api.submit(**paced(600, queue="spawn"))
    wait_until(lambda: api.experiment(experiment_id)["status"] == "running")
    assert worker.terminate() == 0
    (trial,) = api.summaries(experiment_id)
    assert (trial["status"], trial["attempts"]) == ("queued", 1)


def test_a_campaign_goes_from_a_batch_to_a_model(servers):
    frame, client = customers(200), askwell.Client(servers.api.url, progress=False)
    rows, truth = frame.drop(columns=["kind", "price"]), frame["kind"]
    dataset = client.upload(rows[:150], label="none")
    spec = {"classes": sorted(set(truth)), "learner": "logistic", "audit": 20}
    campaign = client.start_campaign(dataset, annotator="lab", **spec)

    queries = campaign.batch(60, audit=True)["queries"]
    told = {query["row"]: truth[query["row"]] for query in queries}
    wrong = next(query for query in queries if not query["audit"] and told[query["row"]] == "ant")
    told[wrong["row"]] = "cow"
    campaign.import_answers(pd.DataFrame({"row": list(told), "label": list(told.values())}))
    assert wrong["row"] in [item["row"] for item in campaign.review_list(5)]
    campaign.review({wrong["id"]: "ant"})
    campaign.append(rows[150:])

    # As the first release's client does, with no fit asked for beforehand.
    export = {"table": "predictions", "format": "json"}
    exported = servers.api.fetch(f"/campaigns/{campaign.id}/export", **export)
    assert [one["prediction"] for one in exported] == campaign.model().predict(rows).tolist()
    assert campaign.predict(rows[199:])[0]["label"] == exported[199]["prediction"]
    assert exported[wrong["row"]]["label"] == "ant"
