"""Appending rows to a campaign."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from askwell.campaigns.growing_audit import merged_audit
from askwell.client.folders import write_zip
from askwell.datasets import archive
from askwell.encoders.text import TextEncoder
from askwell.errors import InvalidInput
from askwell.store import campaign_queries
from askwell.usecases.campaigns import appending
from tests.support.images import picture, write_class_folders
from tests.support.labelling import answer, audit_of, started
from tests.support.models import TEXT_MODEL, pinned_or_skipped
from tests.support.tables import customers, messages


def test_an_earlier_upload_brings_its_labels_whatever_their_column_is_called(api, connect):
    frame = customers(100).drop(columns="price")
    pilot = frame[60:].rename(columns={"kind": "animal"})
    pilot_id = api.upload("pilot.csv", pilot.to_csv(index=False), label="animal").json()["id"]
    campaign = started(api, connect(api), frame[:60], learner="logistic")
    reply = campaign.append_upload("pilot.csv")
    assert (reply["added"], reply["labelled"], reply["unlabelled"]) == (40, 12 + 40, 48)
    known = pd.concat([frame["kind"][:12], pilot["animal"]])
    assert reply["class_counts"] == known.value_counts().to_dict()
    assert campaign.append_upload(pilot_id)["added"] == 0
    with pytest.raises(InvalidInput, match="built-in data set has no file"):
        campaign.append_upload("iris")
    with pytest.raises(InvalidInput, match="did you mean 'animal'"):
        campaign.append(pilot[1:], label="animals")


def test_a_pilot_drawn_from_the_campaigns_rows_is_neither_audited_nor_asked_again(any_api, connect):
    api, frame = any_api, customers(80).drop(columns="price")
    campaign = started(api, connect(api), frame, learner="logistic", audit=20)
    answer(api, campaign, frame["kind"], 10)
    with api.service.database.read() as connection:
        before = campaign_queries.row_labels(connection, campaign.id)
    api.upload("pilot.csv", frame[40:].to_csv(index=False), label="kind")
    reply = campaign.append_upload("pilot.csv")
    assert "40 of the labelled rows were in the campaign already" in reply["warnings"][-1]
    assert audit_of(api, campaign)
    assert max(audit_of(api, campaign)) < 40
    assert reply["unlabelled"] == len(set(range(12, 40)) - before.keys())
    api.work()
    answer(api, campaign, frame["kind"], 60)
    with api.service.database.read() as connection:
        after = campaign_queries.row_labels(connection, campaign.id)
    assert after.keys() == set(range(12, 40)) | before.keys()
    assert campaign.status()["status"] == "finished"


def test_what_a_pilot_calls_missing_does_not_become_a_label(api, connect):
    frame = customers(60).drop(columns="kind")
    frame.loc[55:, "price"] = -999
    campaign = started(api, connect(api), frame[:40], label="price", learner="ridge")
    api.upload("pilot.csv", frame[40:].to_csv(index=False), label="price", missing="-999")
    reply = campaign.append_upload("pilot.csv")
    assert (reply["labelled"], reply["unlabelled"]) == (12 + 15, 28 + 5)


def test_answers_and_history_are_kept_and_new_rows_are_asked_about(any_api, connect):
    api, frame = any_api, customers(200)
    frame.loc[150:, "region"] = "west"
    campaign = started(api, connect(api), frame[:100], learner="logistic", audit=22)
    answer(api, campaign, frame["kind"], 30)
    before, labels = campaign.status(), campaign.labels()

    reply = campaign.append(frame[100:][["region", "age", "size"]])
    assert (reply["added"], reply["unlabelled"]) == (100, before["unlabelled"] + 100)
    assert campaign.append(frame[100:][["region", "age", "size"]])["added"] == 0
    pd.testing.assert_frame_equal(campaign.labels(), labels)
    assert sum(row >= 100 for row in audit_of(api, campaign)) == 25  # A quarter, as before.
    api.work()
    shown = campaign.status()["accuracy"]
    assert shown is None or shown["rows"] <= 1  # The earlier rows alone are no random sample.

    answer(api, campaign, frame["kind"], 60)
    later = campaign.labels().query("row >= 100")
    assert later["audit"].any() and not later["audit"].all()
    assert later["size"].tolist() == frame["size"][later["row"]].tolist()
    assert campaign.status()["accuracy"]["rows"] > len(later.query("audit"))
    expected = campaign.predictions()["confidence"]
    np.testing.assert_allclose(campaign.model().predict_proba(frame).max(axis=1), expected)
    names = api.service.cache.dataset(reply["dataset"]).blocks[-1].names
    assert "region=west" in names


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame], ids=["matrix", "columns"])
def test_embeddings_stay_embeddings(api, client, form):
    vectors = np.random.default_rng(0).normal(size=(60, 32))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    dataset = client.upload(form(vectors[:40]), label="none")
    campaign = client.start_campaign(
        dataset, annotator="ana", classes=["a", "b"], learner="logistic", audit=0
    )
    api.work()
    answer(api, campaign, np.where(vectors[:, 0] > 0, "a", "b"), 12)
    grown = campaign.append(form(vectors[40:]))["dataset"]
    api.work()
    assert {column["type"] for column in client.dataset(grown)["columns"]} == {"vector"}
    expected = campaign.predictions()["confidence"]
    np.testing.assert_allclose(campaign.model().predict_proba(form(vectors)).max(axis=1), expected)


@pytest.mark.parametrize("earlier, new, size", [(1000, 250, 100), (2000, 6000, 200), (50, 5, 5)])
def test_every_row_is_as_likely_to_be_audited(earlier, new, size):
    generator, counts, runs = np.random.default_rng(0), np.zeros(2), 400
    for _ in range(runs):
        order = merged_audit(range(size), earlier, earlier + np.arange(new), generator)
        assert [row for row in order if row < earlier] == list(range(sum(np.less(order, earlier))))
        assert len(set(order)) == len(order) <= 202
        counts += np.bincount(np.greater_equal(order[:20], earlier), minlength=2)
    assert counts[1] / counts.sum() == pytest.approx(new / (earlier + new), abs=0.015)


def test_rows_that_leave_the_audit_are_learned_from(api, client):
    frame = customers(1500)
    campaign = started(api, client, frame[:300], learner="logistic", strategy="random", audit=200)
    answer(api, campaign, frame["kind"], 150)
    before = campaign.status()
    campaign.append(pd.concat([frame[300:]] * 3).drop(columns="kind"))
    api.work()
    after = campaign.status()
    assert after["audited"] < before["audited"] and after["error"] is None
    assert after["audited"] + after["labelled"] == before["audited"] + before["labelled"]
    assert campaign.fit()["labels"] == after["labelled"]
    set_aside = after["audited"] - (after["accuracy"] or {"rows": 0})["rows"]
    assert f"answers, {set_aside} will count" in after["advice"]["text"]


def test_labels_in_the_file_count_and_a_bad_file_changes_nothing(api, client):
    frame = customers()
    campaign = started(api, client, frame[:60], learner="logistic")
    before = campaign.status()
    with pytest.raises(InvalidInput, match="has 'cat' in row 0; add that class"):
        campaign.append(frame[60:].assign(kind="cat"))
    with pytest.raises(InvalidInput, match="the column 'age' is missing"):
        campaign.append(frame[60:].drop(columns="age"))
    assert campaign.status() == before
    reply = campaign.append(frame[60:].assign(kind=frame["kind"].str.upper()))
    assert reply["class_counts"] == dict.fromkeys(["ant", "bee", "cow"], 14)
    assert "'price'" in reply["warnings"][0]


def test_predictions_cover_appended_rows_even_where_the_last_fit_would_do(api, client):
    frame = customers()
    campaign = started(api, client, frame[:60], learner="logistic")
    campaign.fit()
    campaign.append(frame[60:].drop(columns="kind"))
    path, query = f"/campaigns/{campaign.id}/export", {"table": "predictions", "refit": False}

    def exported():
        return pd.read_csv(BytesIO(b"".join(client.download(path, **query))))

    assert exported()["prediction"].tolist() == campaign.model().predict(frame).tolist()
    answer(api, campaign, frame["kind"], 2)
    assert len(exported()) == 90 and campaign.model_status()["status"] == "outdated"


def test_a_worker_appends_a_large_file_and_outgrown_data_is_removed(any_api, connect, monkeypatch):
    api, frame, client = any_api, customers(), connect(any_api)
    campaign = started(api, client, frame[:60], learner="logistic")
    monkeypatch.setattr(appending, "_GROWN_AT_ONCE_BYTES", 0)
    contents = [frame[start : start + 10].to_csv(index=False) for start in (60, 70, 80)]
    files = [{"file": ("more.csv", content)} for content in (*contents, "size\n1\n2\n")]
    replies = [api.post(f"/campaigns/{campaign.id}/rows", files=one) for one in files]
    assert {reply.status_code for reply in replies} == {202}
    api.work()
    assert "'age', 'region' are missing" in client.dataset(replies[-1].json()["appending"])["error"]
    assert campaign.predictions()["size"].astype(float).tolist() == frame["size"].tolist()
    uploads = [one for one in client.datasets() if not one["built_in"] and not one["error"]]
    assert sorted(one["rows"] for one in uploads) == [60, 80, 90]


def test_only_the_new_rows_are_encoded(api, client, monkeypatch):
    pinned_or_skipped(TEXT_MODEL)
    frame, encoded, encode = messages(40), [], TextEncoder.encode
    campaign = started(api, client, frame[:30], encoder=None)
    monkeypatch.setattr(
        TextEncoder, "encode", lambda *given: encoded.extend(given[1]) or encode(*given)
    )
    campaign.append(frame[30:][["text"]])
    expected = campaign.predictions()["confidence"]
    assert encoded == frame["text"][30:].tolist()
    found = campaign.model().predict_proba(frame["text"].tolist()).max(axis=1)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_answers_about_words_follow_their_words(api, client):
    frame = messages(60)
    dataset = client.upload(frame.assign(kind=frame["kind"].where(frame.index < 9)), label="kind")
    campaign = client.start_campaign(dataset, annotator="one", strategy="dualist")
    api.work()
    words = [query for query in campaign.ask(6) if query["kind"] == "feature"]
    campaign.tell({words[0]["id"]: "cow"})
    text = [words[0]["words"][0]]
    before = campaign.model().predict_proba(text)
    campaign.append(pd.DataFrame({"text": [f"aardvark {number}" for number in range(9)]}))
    np.testing.assert_allclose(campaign.model().predict_proba(text), before, atol=0.1)


def test_images_are_appended_and_predicted_but_no_path_is_opened(api, client, tmp_path):
    first = write_class_folders(tmp_path / "first", each=3, unlabelled=2)
    dataset = api.upload("first.zip", write_zip(first, tmp_path).read_bytes()).json()
    api.work()
    campaign = client.start_campaign(dataset, annotator="one", encoder="none")
    (more := tmp_path / "more").mkdir()
    (more / "new.png").write_bytes(picture((0, 0, 250)))
    files = {"file": ("more.zip", write_zip(more, tmp_path).read_bytes())}
    assert api.post(f"/campaigns/{campaign.id}/rows", files=files).status_code == 202
    api.work()
    assert campaign.predictions().iloc[-1][["image", "prediction"]].tolist() == ["new.png", "blue"]
    assert campaign.model().predict([more / "new.png"]).tolist() == ["blue"]
    assert campaign.predict([{"image": more / "new.png"}])[0]["label"] == "blue"
    with pytest.raises(InvalidInput, match="is not an image file in base64"):
        campaign.predict([{"image": str(more / "new.png")}])


def test_a_data_set_without_a_stored_schema_gives_a_model_and_grows(api, client, monkeypatch):
    frame = customers()
    with monkeypatch.context() as as_released:
        save = archive.save
        as_released.setattr(
            archive, "save", lambda data, *rest: save(replace(data, schema=None), *rest)
        )
        campaign = started(api, client, frame[:60], learner="logistic")
    for rows in (60, 90):
        assert (api.service.cache.dataset(campaign.status()["dataset"]).schema is None) == (
            rows == 60
        )
        found = campaign.model().predict_proba(frame[:rows]).max(axis=1)
        np.testing.assert_allclose(found, campaign.predictions()["confidence"])
        campaign.append(frame[60:].drop(columns="kind"))
