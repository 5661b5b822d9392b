"""The model file: what it refuses, and plug-ins' models in it."""

import json
import zipfile
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Literal

import numpy as np
import pytest

import askwell
from askwell.catalog import load_components
from askwell.core import component
from askwell.errors import AskwellError, Conflict
from askwell.models import archive
from askwell.models.pipeline import Pipeline
from tests.support.labelling import started
from tests.support.tables import customers, messages


@pytest.fixture
def content(api, client):
    campaign = started(api, client, messages(30), learner="logistic")
    return api.get(f"/campaigns/{campaign.id}/model").content


def changed(content, old="", new="", **members):
    with (
        zipfile.ZipFile(BytesIO(content)) as source,
        zipfile.ZipFile(file := BytesIO(), "w") as copy,
    ):
        for name in source.namelist():
            own = members.get(name, source.read(name))
            copy.writestr(name, own.replace(old.encode(), new.encode()) if ".json" in name else own)
    return file.getvalue()


def test_it_holds_only_json_and_arrays_and_lists_no_word(content):
    with zipfile.ZipFile(BytesIO(content)) as file:
        assert json.loads(file.read("model.json"))["version"] == 1
        assert all(name.endswith(".npy") for name in file.namelist()[1:])
        assert not any(b"hive" in file.read(name) for name in file.namelist())


def test_a_damaged_or_foreign_file_is_refused_with_the_cause(content, monkeypatch):
    np.save(objects := BytesIO(), np.array([{}], object), allow_pickle=True)
    encoder = {"source": "somebody/model", "revision": "0" * 40, "runtime": "onnx"}
    pinned = json.dumps({"class": "PinnedModel", "fields": encoder})
    for file, message in [
        (b"text,label\n", "no askwell model"),
        (content[:-99], "damaged"),
        (changed(content, '"version": 1', '"version": 2'), "format 2.*upgrade askwell"),
        (changed(content, '"LinearForm"', '"Settings"'), "'Settings'; is its plug-in installed"),
        (changed(content, **{"0.npy": objects.getvalue()}), "Object arrays cannot be loaded"),
        (changed(content, '"encoder": null', f'"encoder": {pinned}'), "ASKWELL_ENCODERS"),
    ]:
        with pytest.raises(AskwellError, match=message):
            askwell.load_model(file)
    monkeypatch.setenv("ASKWELL_MAX_UNPACKED_BYTES", "1000")
    with pytest.raises(AskwellError, match="ASKWELL_MAX_UNPACKED_BYTES"):
        askwell.load_model(content)


@dataclass
class NearestCentre(askwell.ExportedModel):
    centres: np.ndarray

    def __call__(self, inputs):
        distances = ((inputs.matrix[:, None] - self.centres) ** 2).sum(axis=2)
        return askwell.ModelOutputs(distances.argmin(axis=1))


_RANDOM = np.random.default_rng(0)


class CentresModel(askwell.Model):
    def __init__(self, learner, evidence):
        super().__init__(learner, evidence)
        classes, rows = range(evidence.class_count), evidence.examples.matrix
        centres = np.array([rows[evidence.labels == code].mean(axis=0) for code in classes])
        if learner.is_unseeded:
            centres = rows.mean(axis=0) + np.outer([1, -1], _RANDOM.normal(size=rows.shape[1]))
        self.form = NearestCentre(centres)

    def predict(self, points):
        return self.form(askwell.ModelInputs(points.matrix)).predicted

    def export(self):
        return self.form if self.learner.exports else None


@pytest.fixture
def plug_in(monkeypatch):
    monkeypatch.setitem(component._registry, "learner", dict(component._registry["learner"]))

    class Centres(askwell.Learner):
        """Predict the class of the nearest mean."""

        name: Literal["centres"] = "centres"
        exports: bool = False
        is_unseeded: bool = False

        def fit(self, evidence, previous=None):
            return CentresModel(self, evidence)


@pytest.mark.parametrize("exports, form", [(True, "NearestCentre"), (False, "Refitted")])
def test_a_plug_in_gives_a_model(api, client, plug_in, exports, form):
    frame, learner = customers(), {"name": "centres", "exports": exports}
    campaign = started(api, client, frame, learner=learner, strategy="random")
    model, expected = campaign.model(), campaign.predictions()["prediction"].tolist()
    assert type(model.pipeline.model).__name__ == form and not hasattr(model, "predict_proba")
    assert model.predict(frame).tolist() == expected
    assert [one["label"] for one in campaign.predict(frame)] == expected
    assert exports or model.pipeline.model.matrix.shape[0] == 12  # Only the labelled rows.


def test_a_plug_in_that_cannot_be_repeated_still_exports_predictions(api, client, plug_in):
    learner = {"name": "centres", "is_unseeded": True}
    campaign = started(api, client, customers(), learner=learner, strategy="random")
    assert campaign.predictions()["prediction"].notna().all()
    with pytest.raises(Conflict, match="another model each time"):
        campaign.model()


def stored_classes(annotation, found):
    for name, kind in archive._classes(annotation).items():
        if kind.__module__.startswith("askwell.") and kind not in found:
            found[kind] = f"{name}: {' '.join(archive._fields(kind))}"
            for field in archive._fields(kind).values():
                stored_classes(field, found)
    return sorted(found.values())


def test_the_stored_classes_are_those_of_the_format_version():
    """Once a version is released, a change here needs a new one, and a reader for the old."""
    load_components()
    listed = Path(__file__).with_name(f"format_{archive.VERSION}.txt").read_text()
    assert stored_classes(Pipeline, {}) == listed.splitlines()
