"""The features of the `screening` learner. No label is used.

Each kind of input has rows of about unit length, times the root of its weight, so an inner product
is a weighted sum of similarities.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log2, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from askwell.core.points import PerPoints, Points
from askwell.core.problem import Problem
from askwell.learners.auto.embeddings import PrincipalAxes, unit_rows
from askwell.learners.auto.inputs import Inputs, Layout
from askwell.learners.auto.kernel import distances
from askwell.learners.auto.views import ColumnViews
from askwell.learners.screening.terms import count_terms
from askwell.numerics.arrays import Float32s, Indices, Matrix, blocks
from askwell.numerics.arrays import dense as as_dense
from askwell.numerics.compiled import compiled

WEIGHTS = {"words": 0.7, "pairs": 0.9, "title": 0.15, "mean": 0.1, "max": 0.1, "constant": 0.5}
COLUMN_WEIGHTS = {"linear": 1.0, "radial": 1.0}
"""Of a table's columns. Beside a text they count for `_BESIDE_TEXT` of this."""
LANDMARKS = 512
VECTOR_AXES = 64

_BESIDE_TEXT = 0.03
_SAMPLE_ROWS = 3000
_ROWS_AT_ONCE = 4096
_MOST_HASH_BITS = 24


class Features(NamedTuple):
    """Some rows, in single precision."""

    terms: Matrix
    """Sparse, (n_rows, n_terms)."""
    dense: Float32s
    """(n_rows, n_dense). Its last column is constant, and gives the intercept."""


@dataclass(frozen=True, eq=False)
class _TermWeights:
    """TF-IDF for one kind of term. A term of one row alone adds to its length, and is dropped."""

    kept: Indices
    factors: Float32s
    """That of the dropped terms, and then those of the `kept`."""
    length: float

    @classmethod
    def fit(cls, counts: Matrix, idf_power: float, weight: float) -> "_TermWeights":
        uses = np.zeros(counts.shape[1], np.int32)
        _add_uses(counts.indices, uses)
        kept = np.flatnonzero(uses > 1)
        idf = 1 + np.log((1 + counts.shape[0]) / (1 + np.append(1, uses[kept])))
        return cls(kept, (idf**idf_power).astype(np.float32), sqrt(weight))

    def columns(self, terms: int) -> NDArray[np.int32]:
        """For each of so many terms, its place in `factors`."""
        columns = np.zeros(terms, np.int32)
        columns[self.kept] = np.arange(1, len(self.factors))
        return columns

    def __call__(self, counts: Matrix) -> Matrix:
        values, places = np.empty(counts.nnz, np.float32), np.empty(counts.nnz, np.int32)
        given = counts.data.astype(np.float32, copy=False), counts.indices, counts.indptr
        bounds, columns = np.zeros(counts.shape[0] + 1, np.int32), self.columns(counts.shape[1])
        _weigh(*given, columns, self.factors, self.length, values, places, bounds)
        return sparse.csr_array((values, places, bounds), shape=(len(bounds) - 1, len(self.kept)))


class _VectorAxes(NamedTuple):
    """The main axes of one view of an encoder."""

    centre: Float32s
    principal: PrincipalAxes

    @classmethod
    def fit(cls, sample: NDArray[np.float16]) -> "_VectorAxes":
        vectors = sample.astype(np.float32)
        centre = vectors.mean(axis=0)
        return cls(centre, PrincipalAxes.fit(unit_rows(vectors - centre), VECTOR_AXES))

    def __call__(self, vectors: NDArray[np.float16]) -> Float32s:
        return self.principal(unit_rows(vectors.astype(np.float32) - self.centre))


class _ColumnKernel(NamedTuple):
    """A linear and a Laplace kernel on a table's columns, the latter by Nyström's method."""

    views: ColumnViews
    landmarks: Float32s
    whitening: Float32s
    scale: float

    @classmethod
    def fit(cls, sample: Inputs, layout: Layout) -> "_ColumnKernel":
        views = ColumnViews.fit(sample, layout)
        landmarks = views(sample).position[:LANDMARKS]
        identity = np.eye(len(landmarks))
        factor = linalg.cholesky(np.exp(-distances(landmarks, landmarks)) + 0.02 * identity)
        whitening = linalg.solve_triangular(factor, identity).astype(np.float32)
        return cls(views, landmarks, whitening, _BESIDE_TEXT if len(layout.words) else 1.0)

    def __call__(self, inputs: Inputs) -> list[Float32s]:
        position = self.views(inputs).position
        radial = np.exp(-distances(position, self.landmarks)) @ self.whitening
        parts = {"linear": position, "radial": radial}
        return [sqrt(self.scale * COLUMN_WEIGHTS[name]) * part for name, part in parts.items()]


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """Turns any rows into `Features`, each by itself. It holds only arrays."""

    terms: dict[str, _TermWeights]
    hash_bits: int
    vectors: dict[str, _VectorAxes]
    columns: _ColumnKernel | None

    def __post_init__(self) -> None:
        if not 0 < self.hash_bits <= _MOST_HASH_BITS:  # As in a damaged model file.
            raise ValueError("its hashes have no such length")

    def weighted_terms(self, counts: dict[str, Matrix]) -> Matrix:
        if not self.terms:
            return sparse.csr_array((counts["words"].shape[0], 0), dtype=np.float32)
        return sparse.hstack([weigh(counts[kind]) for kind, weigh in self.terms.items()], "csr")

    def dense(self, inputs: Inputs) -> Float32s:
        parts = [
            sqrt(WEIGHTS[name]) * axes(inputs.vectors[name]) for name, axes in self.vectors.items()
        ]
        parts += self.columns(inputs) if self.columns else []
        constant = np.full((len(inputs.columns), 1), sqrt(WEIGHTS["constant"]))
        return np.hstack([*parts, constant], dtype=np.float32)


def term_counts(words: Matrix, texts: Sequence[str] | None, hash_bits: int) -> dict[str, Matrix]:
    """Each kind of term, damped by the logarithm. `words` have been weighted already."""
    hashed = count_terms(texts, hash_bits)._asdict() if texts is not None else {}
    for counts in hashed.values():
        counts.data = 1 + np.log(counts.data)
    return {"words": words, **hashed}


class ProblemFeatures:
    """The features of a problem's rows. Every arm and round of a repeat shares them."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.layout = problem, Layout.of(problem)
        points, layout = problem.points, self.layout
        words = self._words(points)
        bits = min(ceil(log2(4 * words.nnz + 1024)), _MOST_HASH_BITS)
        counts = term_counts(words, self._texts(points), bits)
        # The words come as TF-IDF; taking back half of the IDF keeps rare ones from dominating.
        terms = {
            kind: _TermWeights.fit(one, -0.5 if kind == "words" else 1, WEIGHTS[kind])
            for kind, one in counts.items()
            if one.nnz
        }
        order = problem.randomness.generator("screening sample").permutation(len(points))
        sample = self._dense_inputs(points[order[:_SAMPLE_ROWS]])
        vectors = {name: _VectorAxes.fit(view) for name, view in sample.vectors.items()}
        columns = _ColumnKernel.fit(sample, layout) if len(layout.columns) else None
        self.map = FeatureMap(terms, bits, vectors, columns)
        pool = self._features(points, counts)
        described = self._described(pool.dense.shape[1])
        self.has_phrase = bool(described.terms.nnz or described.dense[:, :-1].any())
        self.training = Features(
            sparse.vstack([pool.terms, described.terms], "csr"),
            np.vstack([pool.dense, described.dense]),
        )
        """The problem's rows and then, as one more, the phrase that describes the wanted class."""
        self.of_others = PerPoints(self._of_others)
        """The features of rows that are not the problem's."""

    def _of_others(self, points: Points) -> Features:
        counts = term_counts(self._words(points), self._texts(points), self.map.hash_bits)
        return self._features(points, counts)

    def _features(self, points: Points, counts: dict[str, Matrix]) -> Features:
        parts = (points[part] for part in blocks(len(points), _ROWS_AT_ONCE))
        dense = np.vstack([self.map.dense(self._dense_inputs(part)) for part in parts])
        return Features(self.map.weighted_terms(counts), dense)

    def _words(self, points: Points) -> Matrix:
        is_all = len(self.layout.words) == points.dimensions
        return sparse.csr_array(points.matrix if is_all else points.matrix[:, self.layout.words])

    def _texts(self, points: Points) -> list[str] | None:
        texts = self._problem.texts
        if texts is None or points.file_rows is None:
            return None
        return [texts.rows[row] for row in points.file_rows[points.rows].tolist()]

    def _dense_inputs(self, points: Points) -> Inputs:
        """Without the words, and the views that are not used, which are dear to copy."""
        columns, encoding, vectors = self.layout.columns, self._problem.extras.encoding, {}
        if encoding and points.file_rows is not None:
            rows, views = points.file_rows[points.rows], encoding.views
            vectors = {name: views[name][rows] for name in ("mean", "max") if name in views}
        values = points.matrix[:, columns] if len(columns) else np.empty((len(points), 0))
        return Inputs(as_dense(values), None, vectors, None)

    def _described(self, width: int) -> Features:
        problem, wanted = self._problem, self._problem.wanted
        phrases, encoding = problem.extras.phrases, problem.extras.encoding
        phrase = (phrases[0][wanted] if phrases and wanted is not None else None) or ""
        counts = term_counts(self._words_of(phrase), [phrase], self.map.hash_bits)
        dense = np.zeros((1, width), np.float32)
        dense[0, -1] = sqrt(WEIGHTS["constant"])
        if phrase and encoding and encoding.class_vectors:
            embedding = encoding.class_vectors[0][wanted]
            vector = self.map.vectors["mean"](embedding[None].astype(np.float16))
            # It has no other view, and few words, so its embedding stands in for them.
            dense[:, : vector.shape[1]] = vector * embedding.any()
        return Features(self.map.weighted_terms(counts), dense)

    def _words_of(self, phrase: str) -> Matrix:
        import pyarrow as pa  # Every process imports the learners, and few need Arrow.

        from askwell.ingest.columns.words import count_words

        names, words = self._problem.feature_names, self.layout.words
        row = np.zeros((1, len(words)), np.float32)
        if len(names) and "words" in self.map.terms:
            used = set(count_words(pa.array([phrase], pa.large_string()))[1])
            weights = self.map.terms["words"]
            row[0] = [names[column] in used for column in words.tolist()]
            # The rows' words come with their IDF.
            row /= weights.factors[weights.columns(len(words))] ** 2
        return sparse.csr_array(row)


def features_of(problem: Problem) -> ProblemFeatures:
    return problem.shared("screening features", lambda: ProblemFeatures(problem))


@compiled
def _add_uses(terms: Indices, uses: NDArray[np.int32]) -> None:
    for term in terms:
        uses[term] += 1


@compiled
def _weigh(
    counts: Float32s,
    terms: Indices,
    starts: Indices,
    columns: NDArray[np.int32],
    factors: Float32s,
    length: float,
    values: Float32s,
    places: NDArray[np.int32],
    bounds: NDArray[np.int32],
) -> None:
    kept = 0
    for row in range(len(starts) - 1):
        squares = 0.0
        for at in range(starts[row], starts[row + 1]):
            column = columns[terms[at]]
            value = counts[at] * factors[column]
            squares += value * value
            if column:
                values[kept], places[kept] = value, column - 1
                kept += 1
        scale = length / max(np.sqrt(squares), 1e-12)
        for at in range(bounds[row], kept):
            values[at] *= scale
        bounds[row + 1] = kept
