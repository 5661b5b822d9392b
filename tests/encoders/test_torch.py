"""What the `torch` extra adds. Skipped without it."""

import httpx
import numpy as np

from askwell import Client
from askwell.client.folders import write_zip
from askwell.core.dataset import Modality
from askwell.encoders import models
from askwell.encoders.names import DEFAULT_ENCODERS, MINILM
from tests.support.images import write_class_folders
from tests.support.models import needs_torch, pinned_or_skipped

pytestmark = needs_torch

SETFIT = {"name": "setfit", "max_steps": 3, "learning_rate": 1e-4}


def test_text_vectors_are_the_library_s_own(text_encoder):
    from sentence_transformers import SentenceTransformer

    texts = [
        "Where is my card?",
        "",
        "A longer question, about the fees for cash.",
        "Who is he, then?",
    ]
    pinned = pinned_or_skipped(MINILM)
    views = models.load(pinned, Modality.TEXT).encode(texts)
    assert pinned.runtime == "torch"
    np.testing.assert_allclose(views["mean"], SentenceTransformer(MINILM).encode(texts), atol=1e-3)
    for name, view in text_encoder.encode(texts).items():
        assert np.corrcoef(view.ravel(), views[name].ravel())[0, 1] > 0.95


def test_images_are_encoded_by_default(api, tmp_path):
    pinned = pinned_or_skipped(DEFAULT_ENCODERS[Modality.IMAGE], Modality.IMAGE)
    packed = write_zip(write_class_folders(tmp_path / "colours", each=9), tmp_path)
    api.upload("colours", packed.read_bytes()).raise_for_status()
    api.work()
    spec = {"datasets": ["colours"], "strategies": ["margin"], "budget": 4, "repeats": 3}
    experiment = api.experiment(api.finish(**spec))
    assert experiment["provenance"]["encoders"][0]["revision"] == pinned.revision
    assert np.mean([one["curve"]["accuracy"][-1] for one in api.trials(experiment["id"])]) > 0.7


def test_setfit_judges_an_arm_and_repeats_itself(api, topics):
    pinned = pinned_or_skipped(MINILM)
    api.upload("topics.csv", topics).raise_for_status()
    arm = {"name": "random", "learner": "logistic", "judged_by": SETFIT}
    spec = {
        "datasets": ["topics.csv"],
        "strategies": [arm],
        "budget": 8,
        "batch_size": 8,
        "repeats": 1,
    }
    first, second = api.finish(**spec), api.finish(**spec)
    assert api.results(first) == api.results(second)
    assert api.results(first)[0]["curve"]["accuracy"][-1] > 0.8
    assert api.experiment(first)["provenance"]["encoders"][0]["revision"] == pinned.revision


def test_setfit_is_a_campaign_s_final_model_and_tuning_changes_it(api, topics):
    pinned_or_skipped(MINILM)
    dataset = api.upload("topics.csv", topics).json()["id"]

    def predictions(learner):
        campaign = api.post(
            "/campaigns", json={"dataset": dataset, "final_learner": learner}
        ).json()
        api.work()
        return api.fetch(f"/campaigns/{campaign['id']}/export", table="predictions", format="json")

    tuned, frozen = predictions(SETFIT), predictions(SETFIT | {"learning_rate": 1e-12})
    assert [row["prediction"] for row in tuned[-4:]] == ["food", "animal", "food", "animal"]
    assert sum(row["confidence"] for row in tuned) > sum(row["confidence"] for row in frozen)


def test_a_setfit_model_is_saved_with_its_tuned_weights(api, topics):
    pinned_or_skipped(MINILM)
    client = Client(transport=httpx.WSGITransport(api.app), progress=False)
    dataset = api.upload("topics.csv", topics).json()
    campaign = client.start_campaign(dataset, annotator="one", final_learner=SETFIT)
    exported, model = campaign.predictions(), campaign.model()
    assert type(model.pipeline.model).__name__ == "FineTunedForm"
    found = model.predict_proba(exported[["text"]]).max(axis=1)
    np.testing.assert_allclose(found, exported["confidence"], atol=1e-3)
    assert campaign.predict(exported[["text"]][-1:])[0]["label"] == "animal"


def test_a_model_of_images_takes_their_files(api, tmp_path):
    pinned_or_skipped(DEFAULT_ENCODERS[Modality.IMAGE], Modality.IMAGE)
    client = Client(transport=httpx.WSGITransport(api.app), progress=False)
    folder = write_class_folders(tmp_path / "photos", each=3, unlabelled=2)
    content = write_zip(folder, tmp_path).read_bytes()
    dataset = api.upload("photos.zip", content).json()
    api.work()
    campaign = client.start_campaign(dataset, annotator="one", learner="auto")
    exported, model = campaign.predictions(), campaign.model()
    paths = [folder / name for name in exported["image"]]
    assert model.pipeline.encoder.runtime == "torch"
    found = model.predict_proba(paths).max(axis=1)
    np.testing.assert_allclose(found, exported["confidence"], atol=0.01)
    assert campaign.predict([{"image": paths[0]}])[0]["label"] == exported["prediction"][0]
