"""Leases, checkpoints and recovery, with the order of events under the test's control."""

import threading
import time
from functools import wraps

import pytest
from sqlalchemy import select, update

from askwell.execution import recovery, run_trials, task
from askwell.execution.worker import Worker
from askwell.store import tables, workers
from askwell.store.database import now
from askwell.strategies.uncertainty.sampling import Margin
from askwell.usecases.service import Service
from tests.support.processes import wait_until
from tests.support.services import work_until_idle

SPEC = {"datasets": ["wine"], "strategies": ["margin"], "repeats": 1, "budget": 5}


@pytest.fixture
def on_round(monkeypatch):
    """Checkpoint after every round, and call the test's hook before margin scores one."""
    hooks, sound_score = [], Margin.score

    @wraps(sound_score)
    def score(self, state, candidates):
        for hook in hooks:
            hook(state.round)
        return sound_score(self, state, candidates)

    monkeypatch.setattr(run_trials, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(run_trials, "_LONGEST_CHECKPOINT_GAP", 0)
    monkeypatch.setattr(Margin, "score", score)
    return hooks


def execute(api, statement):
    with api.service.database.write() as connection:
        result = connection.execute(statement)
        return result.scalar() if result.returns_rows else None


def stop_after_two_rounds(api, on_round):
    asked = []
    on_round.append(asked.append)
    experiment_id = api.submit(**SPEC)
    api.work(should_stop=lambda: len(asked) == 2)
    (trial,) = api.summaries(experiment_id)
    assert (trial["status"], trial["rounds"], trial["attempts"]) == ("queued", 2, 1)
    return experiment_id, asked


def test_a_resumed_trial_selects_no_round_again(any_api, on_round):
    expected = any_api.results(any_api.finish(**SPEC))
    experiment_id, asked = stop_after_two_rounds(any_api, on_round)
    any_api.wait(experiment_id)
    assert asked == [1, 2, 3, 4, 5]
    assert any_api.results(experiment_id) == expected


def test_a_trial_begun_on_other_inputs_starts_again(any_api, on_round):
    expected = any_api.results(any_api.finish(**SPEC))
    experiment_id, asked = stop_after_two_rounds(any_api, on_round)
    execute(any_api, update(tables.trials).values(key="another"))
    any_api.wait(experiment_id)
    assert asked == [1, 2, 1, 2, 3, 4, 5]
    assert any_api.results(experiment_id) == expected


def test_an_experiment_stays_with_its_code_while_a_worker_has_it(any_api, on_round):
    experiment_id, asked = stop_after_two_rounds(any_api, on_round)
    older = {"code": ["older"], "versions": {"askwell": "0.0.1+older"}}
    provenance = any_api.experiment(experiment_id)["provenance"] | older
    execute(any_api, update(tables.experiments).values(provenance=provenance))
    with any_api.service.database.write() as connection:
        workers.heartbeat(connection, "not yet upgraded", 60, engine="0.0.1+older")
    any_api.work()
    assert asked == [1, 2]
    execute(any_api, update(tables.workers).values(expires_at=0))
    assert any_api.wait(experiment_id)["status"] == "succeeded"
    assert asked == [1, 2, 1, 2, 3, 4, 5]


def test_a_newcomer_runs_when_the_slice_ends(api, on_round, monkeypatch):
    monkeypatch.setattr(task, "SLICE_SECONDS", 0.02)
    monkeypatch.setattr(task, "_LONGEST_EXTENSION_SECONDS", 0)
    monkeypatch.setattr(run_trials, "_BATCH_SECONDS", 0.01)
    newcomer = []

    def submit_once(_):
        time.sleep(0.02)
        if not newcomer:
            newcomer.append(api.submit(**SPEC | {"strategies": ["random"], "budget": 1}))

    on_round.append(submit_once)
    long = api.experiment(api.finish(**SPEC | {"budget": 20}))
    assert api.experiment(newcomer[0])["finished_at"] < long["finished_at"]


@pytest.fixture
def two_workers(api, tmp_path):
    """A worker whose cache cannot be written, and a sound one."""
    (tmp_path / "a file").touch()
    settings = api.service.settings.model_copy(update={"home": tmp_path / "a file"})
    pair = Worker(Service(settings, api.service.database)), Worker(api.service)
    wait_until(lambda: len(api.fetch("/workers")["items"]) == 2)
    yield pair
    for worker in pair:
        worker.close()


def test_a_worker_that_cannot_load_the_data_leaves_it_to_others(api, two_workers):
    experiment_id = api.submit(**SPEC | {"repeats": 3})
    sick, sound = two_workers
    work_until_idle(sick, most_tasks=1)
    work_until_idle(sound)
    assert api.experiment(experiment_id)["progress"] == {"done": 3, "failed": 0, "total": 3}


def test_trials_that_no_worker_can_load_fail_with_the_cause(api, two_workers):
    experiment_id, (sick, _) = api.submit(**SPEC | {"repeats": 3}), two_workers
    sick.service.settings = sick.service.settings.model_copy(update={"lease_seconds": 0.4})
    work_until_idle(sick)
    errors = [trial["error"] for trial in api.summaries(experiment_id)]
    assert len(errors) == 3 and all("cannot load it" in error for error in errors)


def test_a_database_that_has_become_read_only_is_an_outage(make_api, postgres):
    api = make_api(database_url=postgres.new_database())
    api.submit(**SPEC)
    with api.service.database.read() as connection:
        connection.exec_driver_sql("SET default_transaction_read_only = on")
    assert api.post("/experiments", json=SPEC).status_code == 503
    assert api.post("/experiments", json=SPEC).status_code == 202


def test_a_zombie_s_writes_are_refused_and_it_lives_on(any_api, on_round):
    expected = any_api.results(any_api.finish(**SPEC))
    zombie = Worker(any_api.service)

    def take_over(round_number):
        if round_number == 3:
            on_round.clear()
            recovery.reap_task(any_api.service, zombie.task.id)
            any_api.work()

    on_round.append(take_over)
    taken = any_api.submit(**SPEC)
    work_until_idle(zombie)
    assert any_api.results(taken) == expected
    assert any_api.summaries(taken)[0]["attempts"] == 2
    assert any_api.experiment(taken)["progress"]["done"] == 1

    later = any_api.submit(**SPEC)
    work_until_idle(zombie)
    zombie.close()
    assert any_api.summaries(later)[0]["workers"] == [zombie.name]


def test_a_doubled_message_stores_each_round_once(any_api):
    spec = SPEC | {"repeats": 30}
    expected = any_api.results(any_api.finish(**spec))
    experiment_id = any_api.submit(**spec)
    workers = [Worker(any_api.service) for _ in range(2)]
    threads = [threading.Thread(target=work_until_idle, args=(one,)) for one in workers]
    for thread in threads:
        thread.start()
    for thread, worker in zip(threads, workers, strict=True):
        thread.join()
        worker.close()
    assert any_api.results(experiment_id) == expected
    assert any_api.experiment(experiment_id)["progress"]["done"] == 30


def test_lost_leases_count_only_while_no_new_round_is_stored(any_api, on_round):
    def lose_the_lease(round_number):
        if round_number > progress[-1]:
            progress.append(round_number)
            lease = execute(any_api, select(tables.trials.c.lease))
            recovery.reap_task(any_api.service, lease)

    progress = [1]
    on_round.append(lose_the_lease)
    (trial,) = any_api.summaries(any_api.finish(**SPEC))
    assert trial["attempts"] == 5


def test_nothing_is_reaped_for_one_lease_after_an_outage(any_api):
    experiment_id = any_api.submit(**SPEC)
    lease = execute(
        any_api, update(tables.tasks).values(worker="dead").returning(tables.tasks.c.id)
    )
    execute(any_api, update(tables.trials).values(status="running", lease=lease))

    def status_after_recovery(**clock):
        execute(any_api, update(tables.recovery).values(**clock))
        recovery.recover(any_api.service)
        return any_api.summaries(experiment_id)[0]["status"]

    recovery.recover(any_api.service)
    assert status_after_recovery(steady_since=now() - 600, ran_at=now() - 60) == "running"
    assert status_after_recovery(steady_since=now() - 20) == "running"
    assert status_after_recovery(steady_since=now() - 31) == "queued"


@pytest.mark.parametrize("action", ["cancel", "delete"])
def test_a_running_trial_stops_when_its_experiment_does(any_api, on_round, action):
    path, asked = f"/experiments/{any_api.submit(**SPEC)}", []

    def end_it(round_number):
        asked.append(round_number)
        if round_number == 2:
            any_api.post(f"{path}/cancel") if action == "cancel" else any_api.delete(path)

    on_round.append(end_it)
    any_api.work()
    assert asked == [1, 2]
