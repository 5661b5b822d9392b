"""From a campaign to its model: the file, `/predict` and the exported predictions."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import check_is_fitted

import askwell
from askwell.campaigns import fitting
from askwell.errors import Conflict, InvalidInput
from askwell.usecases.service import Broker
from tests.support.labelling import answer, started
from tests.support.models import TEXT_MODEL, pinned_or_skipped
from tests.support.tables import customers, messages

IN_A_FRESH_PROCESS = """
import sys, askwell, pandas
for stem in sys.argv[1:]:
    rows = pandas.read_parquet(f"{stem}.rows")
    askwell.load_model(f"{stem}.askwell").predict_table(rows).to_parquet(f"{stem}.found")
assert "sqlalchemy" not in sys.modules
"""


def test_a_fresh_process_gives_the_exported_predictions(api, client, tmp_path):
    pinned_or_skipped(TEXT_MODEL)
    cases = {
        tmp_path / "text": (messages(), "kind", {"encoder": None}),
        tmp_path / "table": (customers(), "kind", {}),
        tmp_path / "real": (customers(), "price", {}),
    }
    exported = {}
    for stem, (frame, label, spec) in cases.items():
        campaign = started(api, client, frame, label, **spec)
        answer(api, campaign, frame[label], 20)
        campaign.save_model(f"{stem}.askwell")
        frame.iloc[:, ::-1].drop(columns=label).to_parquet(f"{stem}.rows")
        exported[stem] = campaign.predictions()
    assert askwell.load_model(tmp_path / "text.askwell").pipeline.encoder.source == TEXT_MODEL

    subprocess.run([sys.executable, "-c", IN_A_FRESH_PROCESS, *cases], check=True)
    for stem, expected in exported.items():
        found = pd.read_parquet(f"{stem}.found")
        pd.testing.assert_frame_equal(found, expected[found.columns], rtol=1e-5)
    assert (found["low"] < found["prediction"]).all()


@pytest.mark.parametrize("learner", ["auto", "logistic"])
def test_it_is_the_model_whose_accuracy_is_shown(any_api, learner, connect):
    frame = customers(200)
    campaign = started(any_api, connect(any_api), frame, learner=learner, audit=30)
    answer(any_api, campaign, frame["kind"], 60)
    audit = campaign.labels().query("audit")["row"]
    model, shown = campaign.model(), campaign.status()

    assert model.score(frame.iloc[audit], frame["kind"][audit]) == shown["accuracy"]["mean"]
    status = campaign.model_status()
    assert (status["accuracy"], status["labels"]) == (shown["accuracy"], shown["labelled"])
    final = campaign.fit(include_audit=True)
    assert (final["accuracy"], final["labels"]) == (None, shown["labelled"] + len(audit))
    assert is_classifier(model) and clone(model) is model
    check_is_fitted(model)


@pytest.mark.parametrize("is_quick", [True, False])
def test_the_score_shown_has_the_answers_of_an_incomplete_round(api, client, monkeypatch, is_quick):
    monkeypatch.setattr("askwell.campaigns.labelling.Labelling.is_quick", is_quick)
    frame = customers(200)
    campaign = started(api, client, frame, "price", audit=30, batch_size=25)
    answer(api, campaign, frame["price"], 43)
    before = campaign.status()["rmse"]["mean"]
    audit = campaign.labels().query("audit")["row"]
    errors = campaign.model().predict(frame.iloc[audit]) - frame["price"][audit]
    true_score = pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-4)

    assert campaign.status()["rmse"]["mean"] == true_score
    assert (before == true_score) == is_quick


def test_the_memory_limit_holds_for_the_fit(api, client):
    campaign = started(api, client, customers())
    api.service.settings = api.service.settings.model_copy(update={"max_trial_bytes": 1000})
    with pytest.raises(Conflict, match="ASKWELL_MAX_TRIAL_BYTES"):
        campaign.model()


def test_workers_fit_once_for_each_state_of_the_labels(api, client, monkeypatch):
    fits, fit = [], fitting.fit
    monkeypatch.setattr(fitting, "fit", lambda *given: fits.append(1) or fit(*given))
    frame = customers()
    campaign = started(api, client, frame, learner="logistic")
    answer(api, campaign, frame["kind"], 4)
    campaign.predictions(), campaign.model(), campaign.predict(frame[:1])
    assert len(fits) == 1

    answer(api, campaign, frame["kind"], 1)  # The fifth is an audit row, which teaches nothing.
    assert campaign.model_status()["status"] == "outdated"
    assert campaign.fit()["accuracy"]["rows"] == 1 and len(fits) == 1
    answer(api, campaign, frame["kind"], 1)
    campaign.predict(frame[:1], refit=False)
    assert len(fits) == 1
    campaign.predict(frame[:1])
    assert len(fits) == 2


def test_without_a_worker_nothing_is_fitted(api, client, monkeypatch):
    campaign = started(api, client, customers(), learner="logistic")
    api.service.broker = Broker()
    monkeypatch.setattr("askwell.usecases.campaigns.models._WORKER_START_SECONDS", 0)
    reply = api.get(f"/campaigns/{campaign.id}/export", params={"table": "predictions"})
    assert reply.status_code == 503 and "Waiting for a worker" in reply.text
    api.work()
    assert campaign.model_status()["status"] == "ready"


@pytest.mark.parametrize("learner", ["auto", "harmonic"])  # A worker predicts for the second.
def test_predict_takes_odd_rows_and_names_a_missing_column(api, client, learner):
    frame = customers()
    campaign = started(api, client, frame, learner=learner)
    exported = campaign.predictions()
    for row in (0, 50):
        (alone,) = campaign.predict(frame[row : row + 1])
        assert alone["label"] == exported["prediction"][row]
        assert alone["confidence"] == pytest.approx(exported["confidence"][row], abs=1e-5)
        assert sum(alone["probabilities"].values()) == pytest.approx(1)
    odd = {"Region": "atlantis", "other": [1, {"a": 2}], "age": None, "size": "12.5"}
    assert campaign.predict([odd])[0]["label"] == "cow"
    with pytest.raises(InvalidInput, match="the column 'size' is missing"):
        campaign.predict([{"region": "east", "age": 30}])
    with pytest.raises(InvalidInput, match="column 'size' does not hold finite numbers"):
        campaign.predict([odd | {"size": "large"}])


def test_the_final_learner_makes_the_model(api, client):
    final = {"name": "random_forest", "trees": 5}
    campaign = started(api, client, customers(), learner="logistic", final_learner=final)
    assert campaign.model().pipeline.about["learner"] == "random_forest"


def test_there_is_no_model_before_there_are_labels(api, client):
    campaign = started(
        api, client, customers(), known=1, learner="logistic", classes=["ant", "bee"]
    )
    assert campaign.predictions()["prediction"].isna().all()
    with pytest.raises(Conflict, match="no model yet"):
        campaign.model()


@pytest.mark.parametrize("audit", [0, 60])
def test_intervals_hold_most_new_targets(api, client, audit):
    frame, later = customers(300), customers(2000, seed=1)
    campaign = started(
        api, client, frame, "price", 100, learner="ridge", strategy="random", audit=audit
    )
    answer(api, campaign, frame["price"], 200 if audit else 0)
    low, high = campaign.model().predict_interval(later).T
    assert 0.88 < ((low <= later["price"]) & (later["price"] <= high)).mean() < 0.995


def test_built_in_data_gives_a_model_of_arrays(api, client):
    from sklearn.datasets import load_wine

    wine = load_wine(as_frame=True)
    campaign = client.start_campaign("wine", annotator="one", learner="logistic")
    api.work()
    answer(api, campaign, wine.target_names[wine.target], 20)
    model, expected = campaign.model(), campaign.predictions()["prediction"].tolist()
    assert model.predict(wine.data).tolist() == expected
    assert model.predict(wine.data.to_numpy()).tolist() == expected
    assert campaign.predict(wine.data[-1:])[0]["label"] == expected[-1]


def test_a_column_that_was_taken_for_the_label_is_a_feature(api, client):
    frame = customers()
    rows = frame[["size", "age", "price"]]
    dataset = client.upload(rows)
    spec = {"classes": ["ant", "bee", "cow"], "learner": "logistic"}
    campaign = client.start_campaign(dataset, annotator="one", **spec)
    api.work()
    answer(api, campaign, frame["kind"], 20)
    campaign.append(rows[:5] + 1)
    model, expected = campaign.model(), campaign.predictions()["confidence"]
    found = model.predict_proba(pd.concat([rows, rows[:5] + 1])).max(axis=1)
    np.testing.assert_allclose(found, expected)
    with pytest.raises(InvalidInput, match="'price' is missing"):
        model.predict(rows[["size", "age"]])


def test_the_command_predicts_for_a_file(api, client, tmp_path):
    from typer.testing import CliRunner

    from askwell_cli.main import app

    frame = customers()
    campaign = started(api, client, frame, learner="logistic")
    campaign.save_model(tmp_path / "model")
    frame.to_csv(tmp_path / "rows.csv", sep=";", decimal=",", index=False)
    arguments = ["predict", str(tmp_path / "model"), str(tmp_path / "rows.csv"), "--format", "json"]
    lines = pd.DataFrame(json.loads(CliRunner().invoke(app, arguments).stdout))
    assert list(lines)[:4] == ["row", "prediction", "confidence", "size"]
    np.testing.assert_allclose(lines["confidence"], campaign.predictions()["confidence"])
