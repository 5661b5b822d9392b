"""Everything that `auto` reads about a row, sorted by kind."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from askwell.core.dataset import BlockKind
from askwell.core.extras import Span
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.numerics.arrays import Floats, Indices, Mask, Matrix, dense

MOST_DENSE_COLUMNS = 2048
"""A sparse block that is wider than this is treated as words are."""


class Inputs(NamedTuple):
    """Some rows, whether of the pool or new."""

    columns: Floats
    """Numbers, categories and the user's own vectors, (n_rows, n_columns)."""
    words: Matrix
    """Sparse, (n_rows, n_words)."""
    vectors: Mapping[str, NDArray[np.float16]]
    """The views of a text's encoding, each (n_rows, d). Empty without an encoder."""
    suggestions: NDArray[np.str_] | None


class Layout(NamedTuple):
    """Which columns of a feature matrix are `Inputs.columns`, and which `Inputs.words`."""

    columns: Indices
    is_number: Mask
    """For each of `columns`, whether it is a measurement on a scale of its own."""
    is_indicator: Mask
    words: Indices

    @classmethod
    def of(cls, problem: Problem) -> "Layout":
        points = problem.points
        spans = problem.extras.spans or (Span(BlockKind.VECTORS, 0, points.dimensions),)
        widths = np.array([span.stop - span.start for span in spans])

        def is_of(kind: BlockKind) -> Mask:
            return np.repeat([span.kind is kind for span in spans], widths)

        is_wide = np.repeat(points.is_sparse & (widths > MOST_DENSE_COLUMNS), widths)
        is_word = is_of(BlockKind.WORDS) | is_wide
        kinds = (is_of(kind)[~is_word] for kind in (BlockKind.NUMBERS, BlockKind.INDICATORS))
        return cls(np.flatnonzero(~is_word), next(kinds), next(kinds), np.flatnonzero(is_word))

    def inputs(self, problem: Problem, points: Points) -> Inputs:
        """The inputs of some training or held-out rows of `problem`."""
        extras, matrix = problem.extras, points.matrix
        vectors, suggestions = {}, None
        if points.file_rows is not None:
            rows = points.file_rows[points.rows]
            if extras.encoding:
                vectors = {name: view[rows] for name, view in extras.encoding.views.items()}
            if extras.suggestions is not None:
                suggestions = extras.suggestions[rows]
        words = sparse.csr_array(matrix[:, self.words])
        return Inputs(dense(matrix[:, self.columns]), words, vectors, suggestions)
