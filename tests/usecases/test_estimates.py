"""Estimates are timed by workers. Here the CPU clock is replaced by one that `score` advances."""

from typing import Literal

import numba
import pytest

import askwell
from askwell.execution import run_trials
from askwell.execution.worker import Worker
from askwell.store import experiments
from askwell.trials import probe
from askwell.usecases import estimates

MOONS = {"name": "two_moons", "rows": 20_000}
SPEC = {"datasets": [MOONS], "strategies": ["metered"], "learner": "parzen", "budget": 10}


@pytest.fixture(autouse=True)
def spent(monkeypatch, own_registry):
    """Seconds on the clock. `metered` takes 0.1 ms a candidate, and declares nothing."""
    seconds = []
    monkeypatch.setattr(probe, "thread_time", lambda: 1e-9 + sum(seconds))

    class Metered(askwell.Strategy):
        name: Literal["metered"] = "metered"
        fails: bool = False

        def score(self, state, candidates):
            seconds.append(1e-4 * len(candidates) / (not self.fails))
            return candidates.squared_norms

    class Pairwise(Metered):
        name: Literal["pairwise"] = "pairwise"
        growth = askwell.Growth(round=2)

        def score(self, state, candidates):
            seconds.append(1e-7 * len(candidates) * len(state.pool))
            return candidates.squared_norms

    return seconds


@pytest.mark.parametrize(("name", "a_round"), [("metered", 1.4), ("pairwise", 19.6)])
def test_a_plug_in_s_time_is_scaled_up_from_samples(any_api, spent, name, a_round):
    reply = any_api.estimate(**SPEC | {"strategies": [name]}, repeats=3)
    assert reply["cpu_seconds"] == pytest.approx(3 * 10 * a_round, rel=0.1)
    assert not reply["measuring"] and sum(spent) < 1


def test_a_huge_generated_data_set_is_timed_on_samples(api):
    huge = {"name": "sphere", "rows": 2_000_000}
    reply = api.estimate(**SPEC | {"datasets": [huge]}, repeats=1)
    assert reply["cpu_seconds"] == pytest.approx(10 * 140, rel=0.1)


def test_the_request_scores_nothing_and_says_when_no_worker_can(api, spent, monkeypatch):
    monkeypatch.setattr(estimates, "_ANSWER_SECONDS", 0)
    reply = api.post("/estimates", json=SPEC).json()
    assert (reply["cpu_seconds"], reply["measuring"]) == (None, False)
    assert "no worker is alive" in reply["notes"][-1] and reply["memory_bytes"]
    worker = Worker(api.service)
    try:
        reply = api.post("/estimates", json=SPEC).json()
    finally:
        worker.close()
    assert (reply["cpu_seconds"], reply["measuring"], spent) == (None, True, [])


def test_a_failure_on_the_sample_is_reported(api):
    reply = api.estimate(**SPEC | {"strategies": [{"name": "metered", "fails": True}]})
    assert (reply["cpu_seconds"], reply["measuring"]) == (None, False)
    assert "ZeroDivisionError" in reply["notes"][-1]


def test_compiling_on_a_fresh_worker_is_not_taken_for_a_slow_trial(api, spent):
    doubled = numba.njit(lambda value: 2 * value)

    class Compiling(askwell.Strategy):
        name: Literal["compiling"] = "compiling"

        def ask(self, state, count):
            spent.append(0.01 if doubled.signatures else 60)
            doubled(1)
            return super().ask(state, count)

        def score(self, state, candidates):
            return candidates.squared_norms

    reply = api.estimate(**SPEC | {"strategies": ["compiling"]}, repeats=1)
    assert reply["cpu_seconds"] == pytest.approx(10 * 0.01, rel=0.1)


def expected_of_a_trial(api, experiment_id):
    with api.service.database.read() as connection:
        return experiments.get(connection, experiment_id).estimated_trial_seconds


def test_submission_uses_a_timing_that_exists_and_waits_for_none(api, spent):
    assert expected_of_a_trial(api, api.submit(**SPEC | {"seed": 1}, repeats=1)) == 0
    assert not spent
    seconds = api.estimate(**SPEC, repeats=1)["cpu_seconds"]
    assert expected_of_a_trial(api, api.submit(**SPEC, repeats=7)) == pytest.approx(seconds)


def test_a_running_trial_gives_the_first_estimate(api, spent, monkeypatch):
    monkeypatch.setattr(run_trials, "CHECKPOINT_SECONDS", 0)
    experiment_id = api.submit(**SPEC, repeats=1)
    api.work(should_stop=lambda: bool(spent))
    assert api.experiment(experiment_id)["progress"]["done"] == 0
    assert expected_of_a_trial(api, experiment_id) > 0
