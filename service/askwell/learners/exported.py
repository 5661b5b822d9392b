"""The forms in which built-in learners are exported. They index only through NumPy, which checks
bounds, so a damaged file gives an error."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.special import softmax

from askwell.core.exported import ExportedModel, ModelInputs, ModelOutputs
from askwell.numerics.arrays import Floats, Indices, Labels, Matrix, blocks, dense, is_sparse

Link: TypeAlias = Literal["identity", "softmax", "normalize", "argmax"]
"""How scores become outputs: a real value, probabilities in two ways, or only a class."""

_VALUES_AT_ONCE = 2**20
_ROUNDING = 1e-14


def linked(scores: Floats, link: Link) -> ModelOutputs:
    """From scores of shape (n_rows, n_outputs)."""
    if link == "identity":
        return ModelOutputs(scores[:, 0])
    if link == "argmax":
        return ModelOutputs(scores.argmax(axis=1))
    shares = softmax(scores, axis=1) if link == "softmax" else scores / scores.sum(axis=1)[:, None]
    return ModelOutputs(shares.argmax(axis=1), shares)


def by_class(values: Floats, classes: Indices, count: int, others: float = 0.0) -> Floats:
    """Spread a last axis that has only `classes` over all `count` classes."""
    spread = np.full((*values.shape[:-1], count), others)
    spread[..., classes] = values
    return spread


@dataclass(frozen=True, eq=False)
class LinearForm(ExportedModel):
    """`link(x @ weights + intercepts)`."""

    weights: Floats
    """(n_features, n_outputs)."""
    intercepts: Floats
    link: Link
    presence: bool = False
    """Whether each positive feature counts as 1."""

    def __call__(self, inputs: ModelInputs) -> ModelOutputs:
        matrix = (inputs.matrix > 0).astype(np.float64) if self.presence else inputs.matrix
        return linked(matrix @ self.weights + self.intercepts, self.link)


@dataclass(frozen=True, eq=False)
class _Examples:
    examples: Matrix
    """The features of labelled rows."""

    @cached_property
    def _transposed(self) -> tuple[Matrix, Floats]:
        columns = self.examples.T.tocsr() if is_sparse(self.examples) else self.examples.T
        return columns, _squared_norms(self.examples)

    def _row_blocks(self, matrix: Matrix) -> list[Matrix]:
        size = max(1, _VALUES_AT_ONCE // max(self.examples.shape[0], 1))
        return [matrix[part] for part in blocks(matrix.shape[0], size)]

    def _squared_distances(self, matrix: Matrix) -> Floats:
        columns, norms = self._transposed
        lengths = _squared_norms(matrix)[:, None] + norms
        distances = lengths - 2 * dense(matrix @ columns)
        return np.where(distances > _ROUNDING * lengths, distances, 0)


def _squared_norms(matrix: Matrix) -> Floats:
    return np.asarray((matrix * matrix).sum(axis=1))


@dataclass(frozen=True, eq=False)
class KernelForm(_Examples, ExportedModel):
    """`link(exp(-gamma·distance²(x·scales, examples)) @ duals + intercepts)`."""

    gamma: float
    duals: Floats
    """(n_examples, n_outputs)."""
    intercepts: Floats
    link: Link
    scales: Floats | None = None

    def __call__(self, inputs: ModelInputs) -> ModelOutputs:
        matrix = inputs.matrix if self.scales is None else inputs.matrix * self.scales
        parts = self._row_blocks(matrix.tocsr() if is_sparse(matrix) else matrix)
        scores = [np.exp(-self.gamma * self._squared_distances(one)) @ self.duals for one in parts]
        return linked(np.vstack(scores) + self.intercepts, self.link)


@dataclass(frozen=True, eq=False)
class NeighboursForm(_Examples, ExportedModel):
    """A vote of the nearest examples. Of two that are equally far, the earlier is nearer."""

    labels: Labels
    class_count: int
    neighbours: int
    is_weighted: bool

    def __call__(self, inputs: ModelInputs) -> ModelOutputs:
        means = np.vstack([self._means(part) for part in self._row_blocks(inputs.matrix)])
        return linked(means, "normalize" if self.class_count else "identity")

    def _means(self, matrix: Matrix) -> Floats:
        distances = self._squared_distances(matrix)
        # In single precision, rounding in the products does not break ties.
        nearest = distances.astype(np.float32).argsort(axis=1, kind="stable")[:, : self.neighbours]
        apart = np.take_along_axis(distances, nearest, axis=1).clip(1e-200)
        weights = apart**-0.5 if self.is_weighted else np.ones_like(apart)
        labels = self.labels[nearest][..., None]
        votes = labels == np.arange(self.class_count) if self.class_count else labels
        return np.asarray((weights[..., None] * votes).sum(axis=1) / weights.sum(axis=1)[:, None])


@dataclass(frozen=True, eq=False)
class TreesForm(ExportedModel):
    """`link(intercepts + the sum of the leaves that a row reaches)`, over some decision trees."""

    columns: Indices
    """The features that the trees split on. `features` holds positions among these."""
    roots: Indices
    features: Indices
    thresholds: Floats
    children: Indices
    """(n_nodes, 2): where a row goes if it is at most the threshold, and if not; -1 at a leaf."""
    values: Matrix
    """Sparse, (n_nodes, n_outputs)."""
    intercepts: Floats
    link: Link

    @classmethod
    def of(
        cls, trees: Sequence[Any], values: Matrix, columns: Indices | None, *rest: Any
    ) -> "TreesForm":
        """From the `tree_` of scikit-learn estimators that were fitted on `columns`."""
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in trees])
        children = np.where(children < 0, -1, children + roots.repeat(sizes)[:, None])
        split_on = np.concatenate([tree.feature for tree in trees]).clip(0)
        used, features = np.unique(split_on, return_inverse=True)
        thresholds = np.concatenate([tree.threshold for tree in trees])
        used = used if columns is None else columns[used]
        return cls(used, roots, features, thresholds, children, values, *rest)

    def __post_init__(self) -> None:
        is_later = self.children > np.arange(len(self.children))[:, None]
        if not (is_later | (self.children[:, :1] < 0)).all():
            raise ValueError("a tree has a cycle")

    def __call__(self, inputs: ModelInputs) -> ModelOutputs:
        size = max(1, _VALUES_AT_ONCE // max(len(self.roots), len(self.columns)))
        parts = blocks(inputs.matrix.shape[0], size)
        sums = [self._sums(dense(inputs.matrix[part][:, self.columns])) for part in parts]
        return linked(np.vstack(sums) + self.intercepts, self.link)

    def _sums(self, matrix: Floats) -> Floats:
        cells = matrix.astype(np.float32)  # As scikit-learn compares them.
        rows = np.arange(len(cells)).repeat(len(self.roots))
        nodes, moving = np.tile(self.roots, len(cells)), np.arange(len(rows))
        while len(moving := moving[self.children[nodes[moving], 0] >= 0]):
            at = nodes[moving]
            is_above = cells[rows[moving], self.features[at]] > self.thresholds[at]
            nodes[moving] = self.children[at, is_above.astype(int)]
        reached, width = self.values[nodes].tocoo(), self.values.shape[1]
        sums = np.bincount(
            rows[reached.row] * width + reached.col, reached.data, len(cells) * width
        )
        return np.asarray(sums, np.float64).reshape(len(cells), width)


@dataclass(frozen=True, eq=False)
class NetworkForm(ExportedModel):
    """A layer of rectified units on some `columns`, and then a linear model."""

    columns: Indices | None
    weights: Floats
    intercepts: Floats
    output: LinearForm

    def __call__(self, inputs: ModelInputs) -> ModelOutputs:
        matrix = inputs.matrix if self.columns is None else inputs.matrix[:, self.columns]
        return self.output(ModelInputs(np.maximum(matrix @ self.weights + self.intercepts, 0)))
