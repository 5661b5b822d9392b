"""From a row's inputs to the features that the kernels compare. No label is used."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from askwell.core.points import PerPoints, Points
from askwell.core.problem import Problem
from askwell.learners.auto.embeddings import GraphEmbedding, unit_sparse_rows
from askwell.learners.auto.inputs import Inputs, Layout
from askwell.learners.auto.views import ColumnViews, VectorViews, WordViews
from askwell.numerics.arrays import Float32s, Indices, blocks

SAMPLE_ROWS = 3000
"""How many rows stand for the pool wherever unlabelled rows are learned from."""

_NEIGHBOURS, _EMBEDDING_NEIGHBOURS = 8, 16
_VALUES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Features:
    """Some rows, as the kernels see them."""

    dense: Float32s
    """The dense views side by side, (n_rows, n_features)."""
    words: Points
    """Sparse, at unit length. It may have no columns."""
    position: Float32s
    """For the kernels that fall with distance: of a table's columns, or else of a text's
    embedding. It may have no columns."""
    suggestions: NDArray[np.str_] | None

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Indices | slice) -> "Features":
        suggestions = None if self.suggestions is None else self.suggestions[rows]
        return Features(self.dense[rows], self.words[rows], self.position[rows], suggestions)


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """Turns `Inputs` into `Features`, each row by itself."""

    columns: ColumnViews | None
    words: WordViews | None
    vectors: VectorViews | None
    graph: GraphEmbedding
    shared_words: Indices
    """Those that at least two rows of the pool have. The others can teach nothing."""
    spans: dict[str, slice]
    """Where each view lies in `Features.dense`."""

    @classmethod
    def fit(cls, sample: Inputs, layout: Layout, shared_words: Indices) -> "FeatureMap":
        columns = ColumnViews.fit(sample, layout) if len(layout.columns) else None
        words = WordViews.fit(sample)
        vectors = VectorViews.fit(sample) if sample.vectors else None
        views, positions = _described(sample, (columns, words, vectors))
        neighbours = _EMBEDDING_NEIGHBOURS if columns and columns.is_embedding else _NEIGHBOURS
        graph = GraphEmbedding.fit(np.hstack(positions), neighbours)
        widths = {name: view.shape[1] for name, view in views.items()}
        widths["graph"] = graph.coordinates.shape[1]
        ends = dict(zip(widths, accumulate(widths.values()), strict=True))
        spans = {name: slice(end - widths[name], end) for name, end in ends.items()}
        return cls(columns, words, vectors, graph, shared_words, spans)

    @property
    def has_table(self) -> bool:
        """Whether it reads columns besides texts and embeddings."""
        return bool(self.columns and not self.columns.is_embedding)

    def __call__(self, inputs: Inputs) -> Features:
        views, positions = _described(inputs, (self.columns, self.words, self.vectors))
        dense = np.hstack([*views.values(), self.graph(np.hstack(positions))])
        words = Points(unit_sparse_rows(inputs.words[:, self.shared_words]))
        position = dense[:, :0]
        if self.columns or self.vectors:
            position = positions[0] if self.columns else positions[bool(self.words)]
        return Features(dense, words, position, inputs.suggestions)


def _described(
    inputs: Inputs, kinds: Sequence[ColumnViews | WordViews | VectorViews | None]
) -> tuple[dict[str, Float32s], list[Float32s]]:
    described = [describe(inputs) for describe in kinds if describe]
    views = {name: view for one in described for name, view in one.views.items()}
    # The zeros keep a neighbour search possible where rows have nothing in common.
    nowhere = np.zeros((len(inputs.columns), 1), np.float32)
    return views, [*(one.position for one in described), nowhere]


class ProblemFeatures:
    """The features of a problem's rows. Every task, arm and round of a repeat shares them."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.layout = problem, Layout.of(problem)
        points = problem.points
        generator = problem.randomness.generator("auto sample")
        self.sample_rows = np.sort(generator.permutation(len(points))[:SAMPLE_ROWS])
        uses = np.zeros(points.dimensions, np.int64)
        if len(self.layout.words):
            uses = np.bincount(sparse.csr_array(points.matrix).indices, minlength=len(uses))
        sample = self.layout.inputs(problem, points[self.sample_rows])
        self.map = FeatureMap.fit(sample, self.layout, np.flatnonzero(uses[self.layout.words] > 1))
        self._of_whole = PerPoints(self._compute)
        self.sample = self.of(points[self.sample_rows])

    def of(self, points: Points) -> Features:
        """The features of training or held-out rows."""
        whole = self._of_whole(points.whole)
        return whole if points is points.whole else whole[points.rows]

    def _compute(self, whole: Points) -> Features:
        width = self.map.spans["graph"].stop
        dense = np.empty((len(whole), width), np.float32)
        words, positions, suggestions = [], [], []
        for part in blocks(len(whole), max(16, _VALUES_AT_ONCE // width)):
            features = self.map(self.layout.inputs(self._problem, whole[part]))
            dense[part] = features.dense
            words.append(features.words.matrix)
            positions.append(features.position.copy())
            if features.suggestions is not None:
                suggestions.append(features.suggestions)
        return Features(
            dense,
            Points(sparse.vstack(words, "csr")),
            np.vstack(positions),
            np.concatenate(suggestions) if suggestions else None,
        )


def features_of(problem: Problem) -> ProblemFeatures:
    return problem.shared("auto features", lambda: ProblemFeatures(problem))
