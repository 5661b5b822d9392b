"""Encoding as a part of experiments and campaigns."""

import numpy as np
import pytest
from sqlalchemy import func, select

import askwell
from askwell.encoders import inputs, models
from askwell.encoders.text import TextEncoder
from askwell.execution.worker import Worker
from askwell.store import encodings as store
from askwell.store import tasks
from askwell.store.encoding_tables import encoding_chunks
from askwell.usecases import encodings
from askwell_cli import campaign_display
from tests.support.campaigns import Annotator
from tests.support.images import write_class_folders
from tests.support.models import TEXT_MODEL

SPEC = {
    "datasets": ["topics.csv"],
    "strategies": ["margin"],
    "learner": "logistic",
    "encoder": "auto",
    "budget": 6,
    "repeats": 3,
}


@pytest.fixture
def encoded_texts(monkeypatch):
    """Every text that is given to a model, with rows cut into many chunks."""
    seen, encode = [], TextEncoder.encode
    monkeypatch.setattr(inputs, "_TOKENS_A_CHUNK", 60)
    monkeypatch.setattr(
        TextEncoder, "encode", lambda self, texts: seen.extend(texts) or encode(self, texts)
    )
    return seen


def uploaded(api, topics):
    return api.upload("topics.csv", topics).raise_for_status().json()["id"]


def final_accuracy(trials, label):
    return np.mean([one["curve"]["accuracy"][-1] for one in trials if one["strategy"] == label])


def waiting_tasks(api):
    with api.service.database.read() as connection:
        return tasks.waiting(connection, 100)


def as_seen(api, experiment_id, dataset_id):
    spec, dataset = api.service.cache.spec(experiment_id), api.service.cache.dataset(dataset_id)
    arm = spec.strategies[0]
    return encodings.encoded(api.service, experiment_id, spec, arm, dataset_id, dataset)


def test_words_or_vectors_is_one_paired_experiment(any_api, topics, text_model):
    dataset_id = uploaded(any_api, topics)
    arms = [{"name": "margin", "encoder": encoder} for encoder in ("auto", "none")]
    experiment = any_api.experiment(any_api.finish(**SPEC | {"strategies": arms}))
    assert [arm["encoder"] for arm in experiment["spec"]["strategies"]] == [TEXT_MODEL, "none"]
    used = {"dataset": dataset_id, "model": TEXT_MODEL, "note": None, **text_model._asdict()}
    assert experiment["provenance"]["encoders"] == [used]
    assert [(one["status"], one["done"]) for one in experiment["encoding"]] == [("ready", 28)]
    trials = any_api.trials(experiment["id"])
    assert trials[0]["test_rows"] == trials[1]["test_rows"]
    assert final_accuracy(trials, "margin (encoder=auto)") > 0.85
    assert final_accuracy(trials, "margin (encoder=none)") < 0.65


def test_by_default_class_names_alone_give_a_model(auto_by_default, api, topics, text_model):
    spec = {"strategies": ["recommended"], "split": {"initial": 0}, "budget": 2, "repeats": 2}
    experiment_id = api.finish(datasets=[uploaded(api, topics)], **spec)
    assert api.experiment(experiment_id)["spec"]["encoder"] == TEXT_MODEL
    assert np.mean([one["curve"]["accuracy"][0] for one in api.trials(experiment_id)]) > 0.8


def test_rows_are_encoded_once_by_workers_and_reused(any_api, topics, text_encoder, encoded_texts):
    dataset_id = uploaded(any_api, topics)
    assert "encoding 28 rows" in any_api.post("/estimates", json=SPEC).json()["notes"][-1]
    first = any_api.submit(**SPEC)
    second = any_api.submit(**SPEC, descriptions={"food": "a meal"})
    assert not encoded_texts
    assert {task.kind for task in waiting_tasks(any_api)} == {"encode_rows"}
    assert any_api.wait(first)["status"] == any_api.wait(second)["status"] == "succeeded"
    texts = [line.split(",")[0] for line in topics.splitlines()[1:]]
    assert sorted(encoded_texts) == sorted([*texts, "animal", "food", "a meal"])

    assert "encoding" not in any_api.post("/estimates", json=SPEC).json()["notes"][-1]

    encoding = as_seen(any_api, second, dataset_id).encoding
    for name, view in text_encoder.encode(texts).items():
        np.testing.assert_array_equal(encoding.views[name], view)
    phrases = text_encoder.encode(["animal", "a meal"])["mean"]
    np.testing.assert_array_equal(encoding.class_vectors[0], phrases)

    for experiment_id in (first, second):
        any_api.delete(f"/experiments/{experiment_id}").raise_for_status()
    any_api.delete(f"/datasets/{dataset_id}").raise_for_status()
    with any_api.service.database.read() as connection:
        assert not connection.scalar(select(func.count()).select_from(encoding_chunks))


def test_a_stored_encoding_needs_no_model(api, topics, text_model, request):
    uploaded(api, topics)
    first = api.finish(**SPEC)
    request.getfixturevalue("no_hub")
    assert api.results(api.finish(**SPEC)) == api.results(first)


def test_a_chunk_is_free_again_once_its_task_has_ended(any_api, topics, text_model, encoded_texts):
    uploaded(any_api, topics)
    experiment_id = any_api.submit(**SPEC)
    any_api.work(should_stop=lambda: len(encoded_texts) > 2)
    (progress,) = any_api.experiment(experiment_id)["encoding"]
    assert (progress["status"], progress["total"]) == ("encoding", 28)
    assert 0 < progress["done"] < 28

    (task,) = waiting_tasks(any_api)
    with any_api.service.database.write() as connection:
        (request,) = store.requests_of(connection, experiment_id)
        held, following = (
            store.claim_chunk(connection, request.encoding_id, task.id) for _ in "ab"
        )
    assert held.stop == following.start
    any_api.post(f"/experiments/{experiment_id}/cancel").raise_for_status()
    any_api.work()
    assert any_api.experiment(experiment_id)["encoding"] == [progress]
    any_api.post(f"/experiments/{experiment_id}/retry").raise_for_status()
    assert any_api.wait(experiment_id)["status"] == "succeeded"
    assert len(encoded_texts) == 28 + 2


def test_every_worker_gets_a_task_once_the_model_is_pinned(api, topics, text_model, encoded_texts):
    uploaded(api, topics)
    workers = [Worker(api.service, lambda: len(encoded_texts) > 2) for _ in range(3)]
    try:
        api.submit(**SPEC)
        (first,) = waiting_tasks(api)
        workers[0].run(first.id)
        assert [task.kind for task in waiting_tasks(api)] == ["encode_rows"] * 3
    finally:
        for worker in workers:
            worker.close()


def test_encoding_goes_to_its_own_queue(make_api, topics):
    api = make_api(encoding_queue="gpu")
    uploaded(api, topics)
    worker = Worker(api.service, queues=["askwell"])
    try:
        experiment = api.experiment(api.submit(**SPEC))
    finally:
        worker.close()
    assert [(task.kind, task.queue) for task in waiting_tasks(api)] == [("encode_rows", "gpu")]
    assert "'gpu'" in experiment["stalled"]


def test_without_the_hub_the_default_falls_back_to_words(any_api, topics, no_hub):
    uploaded(any_api, topics)
    experiment_id = any_api.finish(**SPEC)
    assert any_api.experiment(experiment_id)["spec"]["encoder"] == "none"
    (dataset,) = any_api.fetch(f"/experiments/{experiment_id}/dashboard")["datasets"]
    assert "cannot be fetched" in dataset["notes"][0]
    assert "ran on words alone" in dataset["notes"][0]
    on_words = any_api.finish(**SPEC | {"encoder": "none"})
    assert any_api.results(experiment_id) == any_api.results(on_words)


def test_a_named_model_that_cannot_be_had_fails_until_it_can(api, topics, text_model, no_hub):
    uploaded(api, topics)
    experiment = api.wait(api.submit(**SPEC | {"encoder": TEXT_MODEL}))
    assert (experiment["status"], experiment["spec"]["encoder"]) == ("failed", TEXT_MODEL)
    assert f"{TEXT_MODEL} could not be used" in api.summaries(experiment["id"])[0]["error"]
    no_hub.undo()
    api.post(f"/experiments/{experiment['id']}/retry").raise_for_status()
    assert (
        api.wait(experiment["id"])["provenance"]["encoders"][0]["revision"] == text_model.revision
    )


def test_a_default_that_is_not_allowed_is_not_fetched(make_api, topics, encoded_texts):
    api = make_api(encoders="none")
    uploaded(api, topics)
    (progress,) = api.experiment(api.finish(**SPEC))["encoding"]
    assert (progress["status"], encoded_texts) == ("fell_back", [])
    assert "ASKWELL_ENCODERS" in progress["note"]


@pytest.mark.parametrize(
    ("changes", "field", "message"),
    [
        ({"encoder": "someone/model"}, "encoder", "not among those allowed"),
        ({"encoder": "/models"}, "encoder", "not among those allowed"),
        ({"encoder": "minilm"}, "encoder", "is no encoder"),
        ({"encoder": "/models/../x"}, "encoder", "is no encoder"),
        ({"strategies": [{"name": "random", "encoder": "a/b"}]}, "strategies.0.encoder", "allowed"),
        ({"learner": {"name": "setfit", "model": "a/b"}}, "strategies.0", "allowed"),
        ({"encoder": TEXT_MODEL, "datasets": ["iris"]}, "encoder", "no column of text or images"),
        ({"learner": "naive_bayes"}, "strategies.0.encoder", "learns from word counts"),
        ({"descriptions": {"fod": "a meal"}}, "descriptions", "did you mean 'food'"),
    ],
)
def test_refusals(api, topics, changes, field, message):
    uploaded(api, topics)
    (error,) = api.post("/experiments", json=SPEC | changes).json()["errors"]
    assert error["field"] == field
    assert message in error["message"]


def test_the_default_depends_on_the_learner_and_the_data(api, topics):
    uploaded(api, topics)

    def filled(**keys):
        spec = {"datasets": ["topics.csv"], "strategies": ["random"], **keys}
        return api.post("/estimates", json=spec).raise_for_status().json()["spec"]["encoder"]

    assert filled(learner="logistic") == "none"
    assert filled(learner="auto") == filled(learner="logistic", encoder="auto") == TEXT_MODEL
    assert filled(learner="auto", datasets=["iris"]) == "none"


def test_a_campaign_learns_from_vectors_and_encodes_new_classes(
    any_api, topics, text_model, encoded_texts
):
    keys = {"dataset": uploaded(any_api, topics), "learner": "logistic", "encoder": "auto"}
    path = f"/campaigns/{any_api.post('/campaigns', json=keys).json()['id']}"
    any_api.work()
    campaign = any_api.fetch(path)
    assert (campaign["spec"]["encoder"], campaign["preparing"]) == (TEXT_MODEL, False)
    any_api.post(f"{path}/classes", json={"classes": ["house_plant"]}).raise_for_status()
    any_api.work()
    assert encoded_texts[28 + 2 :] == ["house plant"]
    assert (any_api.fetch(path)["preparing"], any_api.fetch(path)["error"]) == (False, None)
    predicted = any_api.fetch(f"{path}/export", table="predictions", format="json")
    assert [row["prediction"] for row in predicted[-4:]] == ["food", "animal", "food", "animal"]


def test_a_campaign_predicts_with_its_final_learner(api, topics):
    keys = {"dataset": uploaded(api, topics), "strategy": "margin", "learner": "logistic"}

    def predictions(**changes):
        path = f"/campaigns/{api.post('/campaigns', json=keys | changes).json()['id']}"
        return api.fetch(f"{path}/export", table="predictions", format="json")

    final = predictions(final_learner="naive_bayes")
    assert final == predictions(learner="naive_bayes") != predictions()
    refused = api.post("/campaigns", json=keys | {"final_learner": "ridge"})
    assert refused.json()["errors"][0]["field"] == "final_learner"


def test_a_campaign_falls_back_too(api, topics, no_hub, capsys):
    keys = {"dataset": uploaded(api, topics), "encoder": "auto"}
    path = f"/campaigns/{api.post('/campaigns', json=keys).json()['id']}"
    api.work()
    campaign = api.fetch(path)
    assert (campaign["status"], campaign["preparing"]) == ("active", False)
    assert (campaign["spec"]["encoder"], campaign["encoding"][0]["status"]) == ("none", "fell_back")
    capsys.readouterr()
    campaign_display.campaign(campaign, path)
    assert "This ran on words alone" in capsys.readouterr().out


@pytest.mark.parametrize("action", ["ask", "batches"])
def test_asking_a_campaign_again_retries_its_named_model(api, topics, text_model, no_hub, action):
    keys = {"dataset": uploaded(api, topics), "encoder": TEXT_MODEL}
    annotator = Annotator(api, api.post("/campaigns", json=keys).json()["id"])
    assert f"{TEXT_MODEL} could not be used" in annotator.campaign()["error"]
    no_hub.undo()
    annotator.post(action, count=1, wait=0).raise_for_status()
    campaign = annotator.campaign()
    assert (campaign["error"], campaign["encoding"][0]["status"]) == (None, "ready")
    assert not campaign["preparing"]


def test_auto_starts_from_the_classes_names(api, topics, text_model):
    uploaded(api, topics)
    spec = {"datasets": ["topics.csv"], "strategies": ["random"], "split": {"initial": 2}}
    trials = api.trials(api.finish(**spec, learner="auto", budget=1, repeats=3))
    assert final_accuracy(trials, "random") > 0.85


def test_run_encodes_once_with_no_service(tmp_path, topics, text_model, encoded_texts, monkeypatch):
    monkeypatch.setenv("ASKWELL_HOME", str(tmp_path))
    (path := tmp_path / "topics.csv").write_text(topics)
    result = askwell.run(SPEC, path, workers=1, progress=False)
    assert result.experiment["provenance"]["encoders"][0]["revision"] == text_model.revision
    assert askwell.run(SPEC, path, workers=1, progress=False).headline == result.headline
    assert encoded_texts.count("I saw some horse today") == 1


def test_a_folder_of_images_runs_on_thumbnails_without_torch(tmp_path, monkeypatch):
    monkeypatch.setattr(models, "has_torch_extra", lambda: False)
    spec = {"datasets": [str(write_class_folders(tmp_path / "colours"))], "strategies": ["random"]}
    result = askwell.run(spec | {"budget": 4, "repeats": 2}, workers=1, progress=False)
    assert "`torch` extra" in result.notes[0]
    assert "thumbnails" in result.notes[0]
    assert result.dashboard.datasets[0].arms[0].final.mean == 1
