"""A weighted sum of kernels, one or two for each view."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from askwell.learners.auto.features import FeatureMap, Features
from askwell.numerics.arrays import Float32s
from askwell.numerics.distances import manhattan_distances, to_squared_distances

PRIOR_WEIGHTS = {
    "columns": 0.2,
    "ranks": 0.2,
    "smooth": 0.5,
    "rough": 0.2,
    "splits": 0.7,
    "words": 0.2,
    "topics": 0.12,
    "wording": 0.05,
    "mean": 0.2,
    "first": 0.06,
    "max": 0.02,
    "graph": 0.15,
    "constant": 0.1,
    "noise": 0.3,
}
"""Each kernel's weight before any label. `smooth`, `rough` and `splits` fall with distance,
`noise` is a label's own variance, and the others are the inner products of a view."""

_ON_TEXT_EMBEDDINGS = {"smooth": 0.2, "rough": 0.1}
"""They share a text with many views. Without them, dozens of classes would mask each other."""

_ROUNDED_TIP = 1e-4
"""Added to squared distances, so that rounding cannot make copies of a row differ."""


@dataclass(frozen=True, eq=False)
class Kernel:
    """The covariance of two rows' labels. It takes features that have been through `project`."""

    weights: dict[str, float]
    spans: dict[str, slice]
    transform: Float32s | None = None
    """A linear map of `Features.position`, which stretches the directions that matter. With
    `splits` it gives twice the coordinates: the second half are the columns by their relevance."""

    @classmethod
    def prior(cls, feature_map: FeatureMap, classes: int) -> "Kernel":
        names = [*feature_map.spans, *["words"] * bool(len(feature_map.shared_words))]
        names += ["smooth", "rough"] * bool(feature_map.columns or feature_map.vectors)
        names += [*["splits"] * feature_map.has_table, "constant", "noise"]
        weights = {name: PRIOR_WEIGHTS[name] for name in names}
        if feature_map.vectors and not feature_map.columns:
            weights |= _ON_TEXT_EMBEDDINGS
        # Data with few classes is far more often noisy than data with many.
        weights["noise"] /= max(classes - 1, 1) ** 0.5
        return cls(weights, feature_map.spans)

    @property
    def noise(self) -> float:
        return self.weights["noise"]

    @property
    def is_linear(self) -> bool:
        return "smooth" not in self.weights

    @property
    def is_tabular(self) -> bool:
        """Whether it sees a table's columns, and no text."""
        return "splits" in self.weights and self.weights.keys().isdisjoint({"words", "mean"})

    @cached_property
    def dense_weights(self) -> Float32s:
        """The weight of each column of `Features.dense`."""
        widths = [span.stop - span.start for span in self.spans.values()]
        return np.repeat([self.weights[name] for name in self.spans], widths).astype(np.float32)

    def project(self, features: Features) -> Features:
        if self.transform is None:
            return features
        return replace(features, position=features.position @ self.transform)

    def __call__(self, few: Features, many: Features) -> Float32s:
        """Shaped `(len(few), len(many))`, without the noise."""
        values: Float32s = (few.dense * self.dense_weights) @ many.dense.T
        values += self.weights["constant"]
        if "words" in self.weights:
            values += self.weights["words"] * few.words.dot(many.words)
        if not self.is_linear:
            values += self.radial(few.position, many.position)
        return values

    def radial(self, left: Float32s, right: Float32s) -> Float32s:
        """The part that falls with the distance between positions."""
        if "splits" not in self.weights:
            return self._of_distances(distances(left, right))
        (left, left_columns), (right, right_columns) = _halves(left), _halves(right)
        values = split_kernel(left_columns, right_columns)
        values *= self.weights["splits"]
        values += self._of_distances(distances(left, right))
        return values

    def _of_distances(self, apart: Float32s) -> Float32s:
        falling = np.exp(-apart)
        apart += 1
        apart *= self.weights["smooth"]
        apart += self.weights["rough"] * falling
        apart *= falling
        return apart

    def diagonal(self, features: Features) -> Float32s:
        """Each row's variance before any label, without the noise."""
        dense = features.dense
        values: Float32s = np.einsum("ij,ij,j->i", dense, dense, self.dense_weights)
        values += self.weights["constant"]
        if "words" in self.weights:
            values += self.weights["words"] * features.words.squared_norms
        if not self.is_linear:
            values += self._of_distances(np.full(1, _ROUNDED_TIP**0.5, np.float32))
            values += self.weights.get("splits", 0)
        return values

    def terms(self, features: Features) -> Iterator[Float32s]:
        """Each kernel among some rows, unweighted, in the order of `weights`."""
        count = len(features)
        for span in self.spans.values():
            view = np.ascontiguousarray(features.dense[:, span])
            yield view @ view.T
        if "words" in self.weights:
            yield features.words.dot(features.words).astype(np.float32)
        if not self.is_linear:
            position, *columns = np.hsplit(features.position, 1 + ("splits" in self.weights))
            apart = distances(position, position)
            yield (1 + apart) * np.exp(-apart)  # Matérn 3/2.
            yield np.exp(-2 * apart)  # Laplace.
            yield from (split_kernel(one, one) for one in columns)
        yield np.ones((count, count), np.float32)
        yield np.eye(count, dtype=np.float32)


def _halves(position: Float32s) -> tuple[Float32s, Float32s]:
    half = position.shape[1] // 2
    return position[:, :half], position[:, half:]


def split_kernel(left: Float32s, right: Float32s) -> Float32s:
    """The chance that two rows share a leaf of a tree that cuts each column at random.

    That is a Mondrian forest's kernel (Balog and others, 2016), `exp(-Manhattan distance)`.
    """
    values = manhattan_distances(np.ascontiguousarray(left), np.ascontiguousarray(right))
    return np.exp(np.negative(values, out=values), out=values)


def distances(left: Float32s, right: Float32s) -> Float32s:
    """Euclidean, shaped `(len(left), len(right))`."""
    norms = (np.einsum("ij,ij->i", side, side) for side in (left, right))
    squares: Float32s = to_squared_distances(left @ right.T, *norms)
    squares += _ROUNDED_TIP
    return np.sqrt(squares, out=squares)
