"""`auto` through the service, as users meet it."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import askwell
from tests.support.campaigns import Annotator, start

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
    assert result["notes"][-2].startswith("With margin, the model relied on the suggestions (")
    assert result["notes"][-1].endswith("rows without one may score lower.")
    assert api.trials(experiment)[0]["curve"]["labels"][0] == 10


def test_a_campaign_starts_from_suggestions_and_counts_none_as_a_label(api):
    content = b"\n".join(line.rsplit(b",", 1)[0] for line in suggested_table().splitlines())
    dataset = api.upload("pets.csv", content, label="none", suggestion="guess").json()
    api.work()
    spec = {"dataset": dataset["id"], "classes": ["cat", "dog"], "audit": 0}
    address = f"/campaigns/{api.post('/campaigns', json=spec).raise_for_status().json()['id']}"
    api.work()
    campaign = api.fetch(address)
    assert (campaign["spec"]["learner"]["name"], campaign["labelled"]) == ("auto", 0)
    assert campaign["relied_on"] == "the suggestions (100%)"
    rows = api.fetch(f"{address}/export", table="predictions", format="json")
    assert [row["prediction"] for row in rows] == ["cat", "dog", "dog"] * 40


def test_a_campaign_s_accuracy_holds_for_new_rows_without_suggestions(api, tmp_path):
    """Only the suggestions tell the classes apart, so the model alone can but guess."""
    table = pd.read_csv(BytesIO(suggested_table()))
    content = table.drop(columns="kind").rename(columns={"guess": "suggestion"}).to_csv(index=False)
    campaign_id = start(api, content, label="none", classes=["cat", "dog"], audit=40)
    annotator = Annotator(api, campaign_id)
    batch = annotator.post("batches", count=120, audit=True, wait=0).json()
    api.work()
    sheet = api.get(f"{annotator.path}/batches/{batch['id']}").content
    queries = api.fetch(f"{annotator.path}/batches/{batch['id']}/queries")["queries"]
    assert list(pd.read_csv(BytesIO(sheet))) == ["row", "a", "b", "label"]
    assert list(queries[0]["content"]) == ["a", "b"]

    annotator.tell_all(queries, table["kind"])
    claimed = annotator.campaign()["accuracy"]
    api.post(f"{annotator.path}/model/fit", json={})
    api.work()
    (tmp_path / "pets.askwell").write_bytes(api.get(f"{annotator.path}/model").content)
    audited = table.loc[[query["row"] for query in queries if query["audit"]]]
    predicted = askwell.load_model(tmp_path / "pets.askwell").predict(audited[["a", "b"]])
    assert claimed["rows"] == 40
    assert claimed["mean"] == pytest.approx(np.mean(predicted == audited["kind"]))
    assert claimed["mean"] == api.fetch(f"{annotator.path}/model/status")["accuracy"]["mean"] < 0.8
