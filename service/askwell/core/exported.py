"""A fitted model as plain data, which a model file can hold."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from askwell.numerics.arrays import Floats, Labels, Matrix


class ModelInputs(NamedTuple):
    """Rows to predict for."""

    matrix: Matrix
    """Their features, in the learner's view."""
    texts: Sequence[str] = ()
    vectors: Mapping[str, NDArray[np.float16]] = {}
    """The views of their encoding, where the campaign has an encoder."""
    suggestions: NDArray[np.str_] | None = None


class ModelOutputs(NamedTuple):
    predicted: Labels
    """Class codes or real values, (n_rows,)."""
    probabilities: Floats | None = None
    """(n_rows, n_classes)."""


class ExportedModel(ABC):
    """What `Model.export` gives.

    A subclass is a dataclass. Its fields hold arrays, sparse matrices, numbers, strings, and
    tuples, dicts or dataclasses of those; their annotations name every class that they may hold.
    """

    needs_worker: ClassVar[bool] = False
    """Whether loading it is too heavy for the API, as when it fits or needs PyTorch."""

    @abstractmethod
    def __call__(self, inputs: ModelInputs) -> ModelOutputs:
        """Predict for each row, whatever the others are."""
