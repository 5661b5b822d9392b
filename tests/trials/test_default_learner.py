"""`auto` through the service, as users meet it."""

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("auto_by_default")


def test_an_experiment_runs_with_auto_and_serves_its_metric(api):
    spec = {"strategies": ["recommended", "eer"], "repeats": 2, "budget": 4, "metric": "macro_f1"}
    stored = api.experiment(api.finish(datasets=["iris"], **spec))["spec"]
    assert stored["learner"] == {"name": "auto", "metric": "macro_f1"}


def test_one_arm_that_needs_logistic_gives_it_to_all(api):
    spec = {"datasets": ["iris"], "strategies": ["margin", "min_hyperplane"], "budget": 2}
    assert api.experiment(api.submit(**spec))["spec"]["learner"]["name"] == "logistic"


def test_the_operator_may_choose_a_linear_default(make_api):
    api = make_api(default_learner="linear")
    spec = {"datasets": ["iris"], "strategies": ["margin"]}
    assert api.experiment(api.submit(**spec))["spec"]["learner"]["name"] == "logistic"


def suggested_table():
    """The label follows the suggestion, and the columns are noise."""
    noise = np.random.default_rng(0).normal(size=(120, 2)).round(3)
    kinds = ["cat", "dog", "dog"] * 40
    lines = (f"{a},{b},{kind},{kind}" for (a, b), kind in zip(noise, kinds, strict=True))
    return "\n".join(["a,b,guess,kind", *lines]).encode()


def test_a_result_says_what_it_relied_on(api):
    dataset = api.upload("pets.csv", suggested_table(), label="kind", suggestion="guess").json()
    api.work()
    experiment = api.finish(datasets=[dataset["id"]], strategies=["margin"], repeats=2, budget=10)
    (result,) = api.fetch(f"/experiments/{experiment}/dashboard")["datasets"]
    assert result["arms"][0]["reliance"]["the suggestions"] > 0.9
    assert result["notes"][-1].startswith("With margin, the model relied on the suggestions (")
    assert api.trials(experiment)[0]["curve"]["labels"][0] == 10


def test_a_campaign_starts_from_suggestions_and_counts_none_as_a_label(api):
    content = b"\n".join(line.rsplit(b",", 1)[0] for line in suggested_table().splitlines())
    dataset = api.upload("pets.csv", content, label="none", suggestion="guess").json()
    api.work()
    spec = {"dataset": dataset["id"], "classes": ["cat", "dog"]}
    address = f"/campaigns/{api.post('/campaigns', json=spec).raise_for_status().json()['id']}"
    api.work()
    campaign = api.fetch(address)
    assert (campaign["spec"]["learner"]["name"], campaign["labelled"]) == ("auto", 0)
    assert campaign["relied_on"] == "the suggestions (100%)"
    rows = api.fetch(f"{address}/export", table="predictions", format="json")
    assert [row["prediction"] for row in rows] == ["cat", "dog", "dog"] * 40
