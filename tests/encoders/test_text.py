"""The text encoder, on the real default model."""

import shutil

import numpy as np
import pytest

from askwell.core.dataset import Modality, Target
from askwell.encoders import models
from askwell.encoders.names import refusal
from askwell.encoders.phrases import class_phrases
from askwell.encoders.text import window_bounds

SENTENCES = [
    "The new movie is awesome",
    "The new movie is so great",
    "The cat sits outside",
    "The dog plays in the garden",
]


def cosines(views):
    vectors = views["mean"].astype(float)
    return vectors @ vectors.T


def test_similarities_are_those_of_sentence_transformers(text_encoder):
    views = text_encoder.encode(SENTENCES)
    assert {name: view.shape[1] for name, view in views.items()} == {
        "mean": 384,
        "first": 384,
        "max": 384,
    }
    # From sentence-transformers 6.3 with the unquantized model.
    expected = [0.894, -0.025, 0.054, -0.003, 0.081, 0.284]
    np.testing.assert_allclose(cosines(views)[np.triu_indices(4, 1)], expected, atol=0.03)
    np.testing.assert_allclose(cosines(views).diagonal(), 1, atol=1e-3)


def test_a_row_does_not_depend_on_its_neighbours(text_encoder):
    texts = [*SENTENCES, "", "word " * 300, "\0 \U0001f600 \u4f60\u597d"]
    together = text_encoder.encode(texts)
    for at, text in enumerate(texts):
        for name, view in text_encoder.encode([text]).items():
            assert np.isfinite(view).all()
            np.testing.assert_array_equal(view[0], together[name][at])


def test_the_end_of_a_long_text_counts(text_encoder):
    opening = "Thank you for your letter, which reached us last week. " * 200
    endings = ["The striker scored a goal. " * 25, "The vaccine stops the virus. " * 25]
    similar = cosines(text_encoder.encode([*(opening + end for end in endings), *endings]))
    assert similar[0, 2] > similar[1, 2] + 0.1
    assert similar[1, 3] > similar[0, 3] + 0.1


@pytest.mark.parametrize(
    ("tokens", "bounds"),
    [
        (0, [(0, 0)]),
        (126, [(0, 126)]),
        (128, [(0, 64), (64, 128)]),
        (3126, [(0, 126), (1000, 1126), (2000, 2126), (3000, 3126)]),
    ],
)
def test_windows_cover_a_text_or_spread_over_it(tokens, bounds):
    assert window_bounds(tokens) == bounds


def test_phrases_come_from_names_unless_described():
    def target(name, *classes):
        return Target(name, np.zeros(1, int), classes)

    classes = target("y", "card_arrival", "LostCard", "sci.med", "x")
    expected = [["card arrival", "Lost Card", "sci med", "the rest"]]
    assert class_phrases([classes], {"x": "the rest"}) == expected
    tags = [target("is_urgent", "0", "1"), target("b", "no", "yes")]
    assert class_phrases(tags, {"b": "billing"}) == [[None, "is urgent"], [None, "billing"]]


@pytest.mark.parametrize(
    ("name", "is_allowed"),
    [
        ("intfloat/e5-small-v2", True),
        ("intfloats/e5", False),
        ("/models/ours/v2", True),
        ("/models-of-others/x", False),
    ],
)
def test_the_allow_list_has_patterns_and_folders(name, is_allowed):
    assert (refusal(name, ["intfloat/*", "/models"]) is None) == is_allowed
    assert (refusal(name, ["*"]) is None) == (not name.startswith("/"))


def test_a_folder_is_pinned_by_its_content(text_model, text_encoder, tmp_path):
    folder = shutil.copytree(
        models.folder_of(text_model, Modality.TEXT),
        tmp_path / "model",
        ignore=shutil.ignore_patterns("model.onnx"),
    )
    pinned = models.pin(str(folder), Modality.TEXT)
    own = models.load(pinned, Modality.TEXT).encode(SENTENCES)
    np.testing.assert_array_equal(own["mean"], text_encoder.encode(SENTENCES)["mean"])
    (folder / "config.json").write_text("{}")
    with pytest.raises(models.ModelUnavailable, match="has changed"):
        models.folder_of(pinned, Modality.TEXT)


def test_pickles_are_never_loaded(tmp_path):
    for name in ("config.json", "tokenizer.json", "pytorch_model.bin"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(models.ModelUnavailable, match="pickles are never loaded"):
        models.pin(str(tmp_path), Modality.TEXT)
