"""The pretrained models of the tests."""

import pytest

from askwell.core.dataset import Modality
from askwell.encoders import models
from askwell.encoders.names import DEFAULT_ENCODERS

TEXT_MODEL = DEFAULT_ENCODERS[Modality.TEXT]

needs_torch = pytest.mark.skipif(not models.has_torch_extra(), reason="needs the torch extra")


def pinned_or_skipped(name, modality=Modality.TEXT):
    try:
        return models.pin(name, modality)
    except models.ModelUnavailable as error:
        pytest.skip(f"{name}: {error}")
