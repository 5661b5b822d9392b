"""What is known about a data set besides its feature matrix. Only some learners read it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from askwell.core.dataset import BlockKind, Encoding


class Span(NamedTuple):
    """The columns `start:stop` of a feature matrix, which came from one block."""

    kind: BlockKind
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Extras:
    """Arrays have an entry for each row of the data set: index them by `Points.file_rows`."""

    spans: tuple[Span, ...] = ()
    encoding: Encoding | None = None
    """Of the texts, unless its vectors are in the matrix."""
    suggestions: NDArray[np.str_] | None = None
    classes: tuple[tuple[str, ...], ...] = ()
    """For each task, its classes' names."""
    phrases: tuple[tuple[str | None, ...], ...] = ()
    """For each task, each class's description or its name in words."""
