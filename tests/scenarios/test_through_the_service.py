"""Every scenario and oracle is an ordinary specification."""

import io
from itertools import count

import numpy as np
import pandas as pd
import pytest

from askwell.trials.simulation import Simulation


@pytest.fixture
def upload(api):
    """Uploads one table, read in different ways."""
    generator, row = np.random.default_rng(0), np.arange(240)
    table = pd.DataFrame(generator.normal(size=(240, 3)), columns=["u", "v", "w"])
    table["first"] = np.where(table.u > 0.8, "yes", "no")
    table["second"] = np.where(table.v > 0, "up", "down")
    table["minutes"], table["bag"] = 0.5 + row % 4 / 2, row // 4

    def read(**hints):
        ignored = {"first", "second", "minutes", "bag"} - set(",".join(hints.values()).split(","))
        content = table.to_csv(index=False).encode()
        reply = api.upload("table.csv", content, ignore=",".join(sorted(ignored)), **hints)
        api.work()
        return reply.raise_for_status().json()["id"]

    return read


CROWD = {
    "name": "crowd",
    "combine": "dawid_skene",
    "annotators": [{"abstain": 0.3, "price": 0.3}, {"flip": 0.3, "price": 0.2}, {"price": 0.5}],
}
NOISY = {"name": "noisy", "abstain": 0.2, "by_difficulty": True}
STREAM = ["random", "variable_uncertainty", "cal", "gibbs_committee", "dkm_perceptron"]
COSTED = {"label": "first", "cost": "minutes"}
EXPERIMENTS = {
    "stream": (COSTED, {"scenario": "stream", "strategies": STREAM, "oracle": CROWD}),
    "synthesis": (
        {"label": "first"},
        {"scenario": "synthesis", "strategies": ["random", "boundary_synthesis"], "oracle": NOISY},
    ),
    "costs": (COSTED, {"strategies": [{"name": "per_cost", "costs": "learned"}], "oracle": NOISY}),
    "tasks": (
        {"label": "first,second"},
        {"strategies": ["alternating", "rank_combination"], "oracle": CROWD, "batch_size": 2},
    ),
    "bags": ({"label": "first", "group": "bag"}, {"strategies": ["random", "mi_uncertainty"]}),
}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_trial_that_is_stopped_again_and_again_ends_the_same(api, upload, monkeypatch, name):
    hints, spec = EXPERIMENTS[name]
    spec = {
        "datasets": [upload(**hints)],
        "repeats": 1,
        "budget": 14,
        "split": {"initial": 4},
    } | spec
    expected = api.results(api.finish(**spec))
    assert all(trial["queries"] for trial in expected)

    replayed, replay = [], Simulation.replay
    monkeypatch.setattr(Simulation, "replay", lambda *given: replayed.append(replay(*given)))
    experiment_id = api.submit(**spec)
    while api.experiment(experiment_id)["status"] in ("queued", "running"):
        api.work(should_stop=lambda looks=count(): next(looks) >= 4)  # noqa: B008
    assert len(replayed) >= len(expected)
    assert api.results(experiment_id) == expected

    exported = api.get(f"/experiments/{experiment_id}/export?table=queries&format=csv")
    queries = pd.read_csv(io.BytesIO(exported.raise_for_status().content))
    assert len(queries) == sum(len(trial["queries"]) for trial in expected)
    x = "seen" if name == "stream" else "cost"
    (dashboard,) = api.fetch(f"/experiments/{experiment_id}/dashboard", x=x)["datasets"]
    assert all(arm["curve"]["x"][-1] > arm["curve"]["x"][0] for arm in dashboard["arms"])


def test_a_costed_noisy_batched_experiment_with_a_stopping_rule(api, upload):
    experiment_id = api.finish(
        datasets=[upload(**COSTED)],
        strategies=["random", "per_cost"],
        oracle={"name": "noisy", "flip": 0.05},
        batch_size=4,
        budget=150,
        stop_when={"name": "stable_predictions", "every": 4, "threshold": 0.8, "trust": 0},
        repeats=2,
    )
    for trial in api.trials(experiment_id):
        costs = [query["cost"] for query in trial["queries"]]
        assert costs == [0.5 + query["row"] % 4 / 2 for query in trial["queries"]]
        assert trial["curve"]["cost"][-1] - trial["curve"]["cost"][0] == sum(costs) < 150
        assert set(np.diff(trial["curve"]["labels"])) == {4}
        assert trial["stop_reason"] == "stable_predictions"


ONE, TWO, BAGS = {"label": "first"}, {"label": "first,second"}, {"label": "first", "group": "bag"}
MI = {"learner": "multiple_instance"}
REFUSALS = [
    (ONE, {"strategies": ["cal"]}, "strategies.0", "set `scenario` to stream"),
    (ONE, {"strategies": ["margin"], "scenario": "stream"}, "strategies.0", "to pool"),
    (ONE, {"strategies": ["alternating"]}, "strategies.0", "several label columns"),
    (TWO, {"strategies": ["margin"]}, "strategies.0", "alternating or rank_combination"),
    (TWO, {"strategies": ["per_cost"]}, "strategies.0", "alternating or rank_combination"),
    (TWO, {"strategies": ["hierarchical"]}, "strategies.0", "alternating or rank_combination"),
    (ONE, {"strategies": [{"name": "per_cost", "base": "badge"}]}, "strategies.0.base", "score"),
    (ONE, {"strategies": ["per_cost"], "learner": "svm"}, "strategies.0", "probabilities"),
    (ONE, {"oracle": {"name": "perfect", "cost": "column"}}, "oracle", "`cost` hint"),
    (ONE, {"oracle": {"name": "perfect", "cost": "length"}}, "oracle", "text column"),
    (ONE, {"oracle": {"name": "perfect", "cost": "width"}}, "oracle.cost", "'length'"),
    (ONE, {"oracle": {"name": "perfect", "cost": 0}}, "oracle.cost", "at least"),
    (ONE, {"oracle": {"name": "perfect", "pool_model": "svm"}}, "oracle", "nothing here uses"),
    (ONE, {"oracle": NOISY | {"pool_model": "svm"}}, "oracle", "svm has none"),
    (ONE, {"oracle": NOISY | {"cost": {"by": "class", "prices": {"Yes": 2}}}}, "oracle", "'yes'"),
    (ONE, {"oracle": NOISY | {"confusion": np.eye(3).tolist()}}, "oracle", "no, yes"),
    (ONE, {"oracle": NOISY | {"confusion": [[1, 1], [0, 1]]}}, "oracle.confusion", "sum to 1"),
    (ONE, {"oracle": NOISY | {"confusion": [[1]], "flip": 0.1}}, "oracle.flip", "leave this out"),
    (ONE, {"oracle": CROWD | {"votes": 1}}, "oracle", "at least 2"),
    (ONE, {"oracle": CROWD, "scenario": "synthesis"}, "scenario", "majority"),
    (ONE, {"scenario": "synthesis", "budget": 10**7}, "scenario", "smaller budget"),
    (ONE, {"oracle": "noisy", "datasets": ["diabetes"]}, "oracle", "class labels"),
    (
        ONE,
        {"strategies": ["boundary_synthesis"], "scenario": "synthesis", "batch_size": 2},
        "strategies.0",
        "`batch_size` to 1",
    ),
    (ONE, MI, "learner", "each row's bag"),
    (BAGS, MI | {"scenario": "stream"}, "learner", "set `scenario` to bags"),
    (BAGS, MI | {"scenario": {"name": "bags", "positive": "no"}}, "scenario", "none is negative"),
    (BAGS, {"scenario": "bags", "learner": "logistic"}, "scenario", "multiple_instance"),
    (
        BAGS,
        MI | {"strategies": [{"name": "random", "judged_by": "logistic"}]},
        "strategies.0.judged_by",
        "whole bags",
    ),
]


def test_what_cannot_combine_is_refused_with_the_reason(api, upload):
    ids = {str(hints): upload(**hints) for hints in (ONE, TWO, BAGS)}
    for hints, spec, field, reason in REFUSALS:
        spec = {"datasets": [ids[str(hints)]], "strategies": ["random"]} | spec
        reply = api.post("/experiments", json=spec)
        assert reply.status_code == 422, spec
        messages = {error["field"]: error["message"] for error in reply.json()["errors"]}
        assert reason in messages.get(field, ""), (spec, messages)


def test_cheap_labels_raise_the_estimate(api):
    def seconds(cost):
        spec = {"datasets": ["digits"], "strategies": ["margin"], "budget": 20}
        return api.estimate(**spec | {"oracle": {"name": "perfect", "cost": cost}})["cpu_seconds"]

    assert seconds(0.02) > 5 * seconds(1)
