import socket

import pytest
from huggingface_hub import constants, hf_api

from askwell.core.dataset import Modality
from askwell.encoders import models
from tests.support.models import TEXT_MODEL, pinned_or_skipped

WORDS = {
    "animal": "horse tiger rabbit sparrow badger wolf goat otter eagle frog zebra camel",
    "food": "bread soup pizza cheese noodles salad curry pancake yogurt pie stew taco",
}


@pytest.fixture(scope="session")
def text_model():
    return pinned_or_skipped(TEXT_MODEL)


@pytest.fixture
def text_encoder(text_model):
    return models.load(text_model, Modality.TEXT)


@pytest.fixture
def topics():
    """A CSV file in which no telling word recurs, so that only meaning can tell the classes."""
    rows = [f"I saw some {word} today,{name}" for name in WORDS for word in WORDS[name].split()]
    unlabelled = ["ripe mango", "wild boar", "fried rice", "young lion"]
    return "\n".join(["text,label", *rows, *(f"I saw some {text} today," for text in unlabelled)])


@pytest.fixture
def no_hub(monkeypatch, tmp_path):
    """An empty model cache, and a hub on a local port that refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(hf_api.api, "endpoint", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "no models"))
        models.load.cache_clear()
        yield monkeypatch
