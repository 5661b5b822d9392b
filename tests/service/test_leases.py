"""Leases, checkpoints and recovery, with the order of events under the test's control."""

import threading

import pytest
from sqlalchemy import select, update

from askwell.jobs import advance, recovery
from askwell.jobs.service import Job, JobKind
from askwell.jobs.work import work_until_idle
from askwell.jobs.worker import Worker
from askwell.store import tables
from askwell.store.database import now
from askwell.strategies.uncertainty import Margin

SPEC = {"datasets": ["wine"], "strategies": ["margin"], "repeats": 1, "budget": 5}


@pytest.fixture
def on_round(monkeypatch):
    """Checkpoint after every round, and call the test's hook before margin scores one."""
    hooks, sound_score = [], Margin.score

    def score(self, state, candidates):
        for hook in hooks:
            hook(state.round)
        return sound_score(self, state, candidates)

    monkeypatch.setattr(advance, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(advance, "_LONGEST_CHECKPOINT_GAP", 0)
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


def test_another_engine_s_trial_starts_again(any_api, on_round):
    expected = any_api.results(any_api.finish(**SPEC))
    experiment_id, asked = stop_after_two_rounds(any_api, on_round)
    execute(any_api, update(tables.trials).values(engine="0.0.1+older"))
    any_api.wait(experiment_id)
    assert asked == [1, 2, 1, 2, 3, 4, 5]
    assert any_api.results(experiment_id) == expected


def test_a_zombie_s_writes_are_refused_and_it_lives_on(any_api, on_round):
    expected = any_api.results(any_api.finish(**SPEC))
    zombie = Worker(any_api.service)

    def take_over(round_number):
        if round_number == 3:
            on_round.clear()
            recovery.reap(any_api.service, zombie.lease, "frozen")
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
    job = Job(JobKind.RUN_TRIALS, any_api.submit(**spec))
    workers = [Worker(any_api.service) for _ in range(2)]
    threads = [threading.Thread(target=work_until_idle, args=(one, job)) for one in workers]
    for thread in threads:
        thread.start()
    for thread, worker in zip(threads, workers, strict=True):
        thread.join()
        worker.close()
    assert any_api.results(job.subject) == expected
    assert any_api.experiment(job.subject)["progress"]["done"] == 30


def test_lost_leases_count_only_while_no_new_round_is_stored(any_api, on_round):
    def lose_the_lease(round_number):
        if round_number > progress[-1]:
            progress.append(round_number)
            lease = execute(any_api, select(tables.trials.c.lease))
            recovery.reap(any_api.service, lease, "killed")

    progress = [1]
    on_round.append(lose_the_lease)
    (trial,) = any_api.summaries(any_api.finish(**SPEC))
    assert trial["attempts"] == 5


def test_nothing_is_reaped_for_one_lease_after_an_outage(any_api):
    experiment_id = any_api.submit(**SPEC)
    execute(any_api, update(tables.trials).values(status="running", lease="of nobody"))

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
