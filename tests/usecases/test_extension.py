"""An experiment grown in steps equals one submitted whole, and runs only what is new."""

from collections import Counter
from typing import Literal

import pytest
from sqlalchemy import update

from askwell.store import tables
from askwell.strategies.uncertainty.sampling import Margin
from askwell.trials.simulation import Simulation

SMALL = {"datasets": ["iris"], "strategies": ["random"], "repeats": 2, "budget": 4}


@pytest.fixture
def rounds_run(monkeypatch):
    """How many rounds each strategy has really asked."""
    counts, tell = Counter(), Simulation._tell

    def counted(simulation, queries):
        counts[simulation.run.plan.strategy.name] += 1
        return tell(simulation, queries)

    monkeypatch.setattr(Simulation, "_tell", counted)
    return counts


def grow(api, experiment_id, **added):
    reply = api.post(f"/experiments/{experiment_id}/extend", json=added)
    assert reply.status_code == 202, reply.text
    ended = api.wait(experiment_id)
    assert ended["status"] == "succeeded", api.summaries(experiment_id)
    return ended


def findings(api, experiment_id):
    """All that an experiment found, without its id and its timings."""

    def untimed(value):
        if isinstance(value, dict):
            kept = (
                key
                for key in value
                if "seconds" not in key and key not in ("experiment", "ranking")
            )
            return {key: untimed(value[key]) for key in kept}
        return list(map(untimed, value)) if isinstance(value, list) else value

    board = api.fetch(f"/experiments/{experiment_id}/dashboard")
    return api.results(experiment_id), untimed(board), api.experiment(experiment_id)["spec"]


def test_grown_in_steps_equals_submitted_whole(any_api, rounds_run):
    grown = any_api.finish(**SMALL)
    first_ids = {(one["repeat"], one["id"]) for one in any_api.summaries(grown)}
    steps = [
        ({"strategies": ["margin"]}, {"margin": 2 * 4}),
        ({"datasets": ["wine"]}, {"random": 2 * 4, "margin": 2 * 4}),
        ({"budget": 7}, {"random": 4 * 3, "margin": 4 * 3}),
        ({"repeats": 3, "strategies": ["entropy"]}, {"random": 14, "margin": 14, "entropy": 42}),
    ]
    for added, expected in steps:
        rounds_run.clear()
        ended = grow(any_api, grown, **added)
        assert rounds_run == expected
    assert ended["progress"] == {"done": 18, "failed": 0, "total": 18}
    assert first_ids <= {(one["repeat"], one["id"]) for one in any_api.summaries(grown)}
    arms = ["random", "margin", "entropy"]
    whole = any_api.finish(datasets=["iris", "wine"], strategies=arms, repeats=3, budget=7)
    assert findings(any_api, grown) == findings(any_api, whole)


@pytest.mark.parametrize(
    ("setting", "kept"),
    [
        ({"batch_size": 3}, 2),  # The third round was cut short.
        ({"strategies": ["recommended"], "learner": "auto"}, 8),
        ({"strategies": [{"name": "per_cost", "base": "margin"}]}, 0),
        ({"scenario": "stream"}, None),
        ({"oracle": "crowd"}, None),
        ({"oracle": "noisy", "watch": "stable_predictions"}, 8),
    ],
)
def test_a_larger_budget_goes_on_only_from_rounds_that_stand(api, setting, kept):
    spec = SMALL | {"strategies": ["margin"], "repeats": 1, "budget": 8} | setting
    spec["strategies"] = ["random"] if "scenario" in setting else spec["strategies"]
    grown = api.finish(**spec)
    grow(api, grown, budget=17)
    assert findings(api, grown) == findings(api, api.finish(**spec | {"budget": 17}))
    assert kept in (None, api.summaries(grown)[0]["kept_rounds"])


def test_a_larger_budget_with_prices_by_row(api):
    lines = (f"{row % 7},{row * 13 % 11},{1 + row % 5},{'ab'[row % 7 > 3]}" for row in range(90))
    content = "\n".join(["x,y,price,label", *lines]).encode()
    dataset = api.upload("priced.csv", content, cost="price").json()["id"]
    spec = {"datasets": [dataset], "strategies": ["random", "margin"], "repeats": 3, "budget": 21}
    grown = api.finish(**spec)
    grow(api, grown, budget=40)
    whole = api.finish(**spec | {"budget": 40})
    assert findings(api, grown) == findings(api, whole)
    assert all(one["kept_rounds"] for one in api.summaries(grown))


def test_a_larger_budget_with_prices_that_are_learned(api):
    """Near the end of a budget, `recommended` avoids the rows that it expects to be too dear."""
    oracle = {"name": "perfect", "cost": {"by": "class", "prices": {"virginica": 5}}}
    spec = SMALL | {"find": "virginica", "strategies": ["recommended"], "oracle": oracle}
    grown = api.finish(**spec | {"budget": 29})
    grow(api, grown, budget=50)
    assert findings(api, grown) == findings(api, api.finish(**spec | {"budget": 50}))
    assert all(one["kept_rounds"] for one in api.summaries(grown))


def test_growing_a_grid_with_a_share_of_the_pool(api):
    spec = SMALL | {"learner": {"grid": ["logistic", "parzen"]}, "budget": "3%"}
    arm = {"name": "eer", "loss": {"grid": ["log", "zero_one"]}}
    grown = api.finish(**spec)
    grow(api, grown, strategies=[arm], budget="5%")
    whole = api.finish(**spec | {"strategies": ["random", arm], "budget": "5%"})
    assert findings(api, grown) == findings(api, whole)
    assert [one["kept_rounds"] for one in api.summaries(grown)][:6] == [3, 3, 0, 0, 0, 0]


@pytest.mark.parametrize("learner", ["logistic", {"grid": ["logistic", "parzen"]}])
def test_a_wider_grid_adds_only_its_new_values(api, learner):
    def arm(*members):
        return {"name": "bald", "members": {"grid": list(members)}}

    spec = SMALL | {"learner": learner, "repeats": 1, "budget": 1}
    grown = api.finish(**spec | {"strategies": ["random", arm(2, 3)]})
    grow(api, grown, strategies=[arm(2, 3, 4)])
    whole = api.finish(**spec | {"strategies": ["random", arm(2, 3, 4)]})
    assert findings(api, grown) == findings(api, whole)


def test_random_added_after_an_arms_learner_grid_brings_a_baseline_for_each_learner(api):
    arm = {"name": "margin", "learner": {"grid": ["logistic", "parzen"]}}
    spec = SMALL | {"learner": "logistic", "repeats": 1, "budget": 1}
    grown = api.finish(**spec | {"strategies": [arm]})
    arms = grow(api, grown, strategies=["random"])["spec"]["strategies"]
    assert [one["label"] for one in arms[2:]] == ["random", "random (learner=parzen)"]
    whole = api.finish(**spec | {"strategies": [arm, "random"]})
    assert (arms, api.results(grown)) == (
        api.experiment(whole)["spec"]["strategies"],
        api.results(whole),
    )

    arm["learner"]["grid"].append("naive_bayes")
    arms = grow(api, grown, strategies=[arm])["spec"]["strategies"]
    assert [one["label"] for one in arms[4:]] == [
        "margin (learner=naive_bayes)",
        "random (learner=naive_bayes)",
    ]


def test_a_search_goes_on_with_a_larger_budget(api):
    spec = SMALL | {"find": "virginica", "strategies": ["relevance"], "watch": "recall_target"}
    grown = api.finish(**spec)
    grow(api, grown, budget="100%")
    assert findings(api, grown) == findings(api, api.finish(**spec | {"budget": "100%"}))


def test_a_plug_in_that_reads_the_budget_starts_again(api, own_registry):
    class Hasty(Margin):
        name: Literal["hasty"] = "hasty"

        def score(self, state, candidates):
            return super().score(state, candidates) * (1 if state.remaining > 3 else -1)

    spec = SMALL | {"strategies": ["hasty"]}
    grown = api.finish(**spec)
    grow(api, grown, budget=8)
    assert findings(api, grown) == findings(api, api.finish(**spec | {"budget": 8}))


def test_an_added_data_set_gets_its_own_default_split(api):
    many_classes = {"name": "topics", "rows": 300, "dimensions": 50, "classes": 12}
    grown = api.finish(**SMALL)
    grow(api, grown, datasets=[many_classes])
    whole = api.finish(**SMALL | {"datasets": ["iris", many_classes]})
    assert findings(api, grown) == findings(api, whole)


def test_defaults_that_trials_ran_with_stay(api, rounds_run):
    lines = (f"{row},{'ab'[row % 10 == 0]}" for row in range(100))
    lopsided = api.upload("rare.csv", "\n".join(["x,label", *lines]).encode(), number="x").json()
    grown = api.finish(**SMALL)
    assert grow(api, grown, datasets=[lopsided["id"]])["spec"]["metric"] == "accuracy"
    assert rounds_run == {"random": 4 * 4}

    spec = SMALL | {"learner": {"grid": ["logistic", "parzen"]}, "repeats": 1}
    grown = api.finish(**spec)
    grow(api, grown, datasets=[lopsided["id"]])
    grow(api, grown, strategies=["margin"])
    added = {"datasets": ["iris", lopsided["id"]], "strategies": ["random", "margin"]}
    assert findings(api, grown) == findings(api, api.finish(**spec | added, metric="accuracy"))


def test_growing_while_it_runs(any_api, monkeypatch):
    experiment_id, evaluate, calls = any_api.submit(**SMALL), Simulation._evaluate, []

    def growing(simulation):
        calls.append(None)
        if len(calls) == 8:
            added = {"budget": 6, "strategies": ["margin"]}
            any_api.post(f"/experiments/{experiment_id}/extend", json=added).raise_for_status()
        evaluate(simulation)

    monkeypatch.setattr(Simulation, "_evaluate", growing)
    assert any_api.wait(experiment_id)["progress"] == {"done": 4, "failed": 0, "total": 4}
    whole = any_api.finish(**SMALL | {"budget": 6, "strategies": ["random", "margin"]})
    assert findings(any_api, experiment_id) == findings(any_api, whole)


def test_trials_from_before_fingerprints_stay_and_are_named(api):
    experiment_id = api.finish(**SMALL)
    before, provenance = api.results(experiment_id), api.experiment(experiment_id)["provenance"]
    released = {"datasets": provenance["datasets"], "versions": {"askwell": "0.1.0+old"}}
    with api.service.database.write() as connection:
        connection.execute(update(tables.experiments).values(provenance=released, submitted=None))
        connection.execute(update(tables.trials).values(key=None, budget=None))
    assert "0.1.0+old" in grow(api, experiment_id, repeats=3)["notes"][-1]
    assert api.results(experiment_id)[:2] == before


@pytest.mark.parametrize(
    ("added", "field", "words"),
    [
        ({}, "repeats", "give `repeats`"),
        ({"budget": 3}, "budget", "larger"),
        ({"budget": "1%"}, "budget", "on iris it is 4 already"),
        ({"budget": -1}, "budget", ""),
        ({"strategies": ["random"]}, "strategies", "labelled 'random'"),
        ({"strategies": ["margin", "marginn"]}, "strategies.1", "margin"),
        ({"datasets": ["iris"]}, "datasets.0", "twice"),
        ({"datasets": ["diabetes"]}, "datasets.0", "regression"),
    ],
)
def test_a_bad_extension_changes_nothing(api, added, field, words):
    experiment_id = api.submit(**SMALL)
    before = api.experiment(experiment_id)
    (error,) = api.post(f"/experiments/{experiment_id}/extend", json=added).json()["errors"]
    assert error["field"] == field and words in error["message"]
    assert api.experiment(experiment_id) == before
