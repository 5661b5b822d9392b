"""A linear SVM with the squared hinge loss, by dual coordinate descent (Hsieh and others, 2008).

It minimizes `|w|² + Σ max(0, 1 - sign·w·x)² / ridge`, where `w = Σ dual·x`. A fit goes on from the
last one, so a new label costs few passes. There are two ways to keep track of the same solution:
every row's score, which needs rows of the Gram matrix, or else `w`.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from askwell.learners.screening.features import Features
from askwell.numerics.arrays import Float32s, Floats, Indices, Mask, Matrix
from askwell.numerics.compiled import compiled

MOST_GRAM_ROWS = 5000
TOLERANCE = 0.02
"""How far from optimal an example's score may stay. The margins are at -1 and 1."""

_MOST_PASSES = 100
_VISITS_FOR_EACH_NEW = 10_000

_Csr: TypeAlias = tuple[NDArray[np.uint64], NDArray[np.uint32], Float32s]


class Examples(NamedTuple):
    """Parallel arrays. A fit changes `duals`."""

    rows: Indices
    signs: Floats
    ridges: Floats
    duals: Floats


def _arrays(matrix: Matrix) -> _Csr:
    # Unsigned indices need no check for sign.
    places = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return matrix.indptr.astype(np.uint64), places, matrix.data


class GramSolver:
    """For small pools. Its solution is each row's score; a changed dual costs one pass of those."""

    def __init__(self, features: Features) -> None:
        self.size = rows = len(features.dense)
        by_columns = _arrays(features.terms.tocsc())
        self._features = _arrays(features.terms), by_columns, features.dense
        self._gram, self._is_known = np.zeros((rows, rows), np.float32), np.zeros(rows, bool)

    def fit(self, examples: Examples, solution: Float32s, new: int) -> None:
        """Update the duals and `solution`, which are those of all but the `new` last examples."""
        rows, signs, ridges, duals = examples
        gram, is_known = self._gram, self._is_known
        _descend_on_scores(*self._features, gram, is_known, rows, signs, ridges, duals, solution)

    def scores(self, solution: Float32s) -> Float32s:
        return solution


class WeightSolver:
    """For large pools. Its solution is `w`, and scoring costs one pass over the features."""

    def __init__(self, features: Features) -> None:
        self._terms, self._dense = _arrays(features.terms), features.dense
        self._term_count = features.terms.shape[1]
        self.size = self._term_count + features.dense.shape[1]

    def fit(self, examples: Examples, solution: Float32s, new: int) -> None:
        """As `GramSolver.fit`, but the little that a few passes leave waits for the next fit."""
        passes = min(max(_VISITS_FOR_EACH_NEW * new // max(len(examples.rows), 1), 2), _MOST_PASSES)
        weights = np.split(solution, [self._term_count])
        _descend_on_weights(self._terms, self._dense, *examples, weights[0], weights[1], passes)

    def scores(self, solution: Float32s) -> Float32s:
        scores: Float32s = self._dense @ solution[self._term_count :]
        _add_term_scores(self._terms, solution, scores)
        return scores


def solver_for(features: Features) -> GramSolver | WeightSolver:
    return (GramSolver if len(features.dense) <= MOST_GRAM_ROWS else WeightSolver)(features)


@compiled
def _violation(sign: float, ridge: float, dual: float, score: float) -> float:
    """The dual's gradient, or 0 where that is within the tolerance or would change its sign."""
    gradient = sign - score - ridge * dual
    return 0.0 if abs(gradient) < TOLERANCE or (dual == 0 and sign * gradient < 0) else gradient


@compiled
def _shuffle_after_first(order: Indices, sweep: int) -> None:
    """The newest examples go first. After that a fixed order would converge far more slowly."""
    state = np.uint64(sweep)
    for at in range(len(order) - 1 if sweep else 0, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = np.int64((state >> np.uint64(32)) * np.uint64(at + 1) >> np.uint64(32))
        order[at], order[other] = order[other], order[at]


@compiled
def _step(sign: float, dual: float, unbounded: float) -> float:
    return unbounded if sign * (dual + unbounded) > 0 else -dual


@compiled
def _descend_on_scores(
    by_rows: _Csr,
    by_columns: _Csr,
    dense: Float32s,
    gram: Float32s,
    is_known: Mask,
    rows: Indices,
    signs: Floats,
    ridges: Floats,
    duals: Floats,
    scores: Float32s,
) -> None:
    order = np.arange(len(rows) - 1, -1, -1)
    for sweep in range(_MOST_PASSES):
        is_settled = True
        _shuffle_after_first(order, sweep)
        for at in order:
            row = rows[at]
            gradient = _violation(signs[at], ridges[at], duals[at], scores[row])
            if not gradient:
                continue
            products, is_settled = gram[row], False
            if not is_known[row]:
                _fill_gram_row(by_rows, by_columns, dense, row, products)
                is_known[row] = True
            step = _step(signs[at], duals[at], gradient / (products[row] + ridges[at]))
            duals[at] += step
            factor = np.float32(step)
            for other in range(len(scores)):
                scores[other] += factor * products[other]
        if is_settled:
            break


@compiled
def _fill_gram_row(
    by_rows: _Csr, by_columns: _Csr, dense: Float32s, row: int, products: Float32s
) -> None:
    own = dense[row]
    for other in range(len(dense)):
        products[other] = _dot(own, dense[other])
    (starts, terms, values), (column_starts, others, column_values) = by_rows, by_columns
    for entry in range(starts[row], starts[row + 1]):
        term, value = np.int64(terms[entry]), values[entry]
        for at in range(column_starts[term], column_starts[term + 1]):
            products[others[at]] += value * column_values[at]


@compiled
def _descend_on_weights(
    by_rows: _Csr,
    dense: Float32s,
    rows: Indices,
    signs: Floats,
    ridges: Floats,
    duals: Floats,
    term_weights: Float32s,
    dense_weights: Float32s,
    passes: int,
) -> None:
    starts, terms, values = by_rows
    # Examples well beyond the margin are looked at in the first pass alone.
    is_far = np.zeros(len(rows), np.bool_)
    order = np.arange(len(rows) - 1, -1, -1)
    for sweep in range(passes):
        is_settled = True
        _shuffle_after_first(order, sweep)
        for at in order:
            if is_far[at]:
                continue
            row, own = rows[at], dense[rows[at]]
            score = _dot(own, dense_weights) + _term_score(by_rows, row, term_weights)
            gradient = _violation(signs[at], ridges[at], duals[at], float(score))
            if not gradient:
                is_far[at] = duals[at] == 0 and signs[at] * score > 1.5
                continue
            is_settled, own_values = False, values[starts[row] : starts[row + 1]]
            curvature = _dot(own, own) + _dot(own_values, own_values) + ridges[at]
            step = _step(signs[at], duals[at], gradient / curvature)
            duals[at] += step
            factor = np.float32(step)
            for column in range(len(own)):
                dense_weights[column] += factor * own[column]
            for entry in range(starts[row], starts[row + 1]):
                term_weights[terms[entry]] += factor * values[entry]
        if is_settled:
            break


@compiled
def _dot(left: Float32s, right: Float32s) -> np.float32:
    total = np.float32(0)
    for at in range(len(left)):
        total += left[at] * right[at]
    return total


@compiled
def _term_score(by_rows: _Csr, row: int, weights: Float32s) -> np.float32:
    starts, terms, values = by_rows
    total = np.float32(0)
    for entry in range(starts[row], starts[row + 1]):
        total += values[entry] * weights[terms[entry]]
    return total


@compiled
def _add_term_scores(by_rows: _Csr, weights: Float32s, scores: Float32s) -> None:
    for row in range(len(scores)):
        scores[row] += _term_score(by_rows, row, weights)
