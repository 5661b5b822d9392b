"""Counting words under soft labels, and keeping those from giving the pool to one class."""

from math import ceil

import numpy as np

from askwell.numerics.arrays import Floats, Indices, Matrix, blocks, is_sparse
from askwell.numerics.compiled import compiled

_BENDING_STEPS = 10
_LEAST_BELIEF = 1e-9
_UNFELT = 1e-17
"""A count this small is lost in rounding beside the 1 that smoothing adds."""


def soft_counts(documents: Matrix, beliefs: Floats) -> Floats:
    """`documents.T @ beliefs`; quick where, as under naive Bayes, most rows are all but certain."""
    if is_sparse(documents) and 2 * np.count_nonzero(beliefs > _UNFELT) < beliefs.size:
        counts = np.zeros((beliefs.shape[1], documents.shape[1]))
        _add_counts(documents.indptr, documents.indices, documents.data, beliefs, counts)
        return counts.T
    product: Floats = documents.T @ beliefs
    return product


@compiled
def _add_counts(
    starts: Indices, words: Indices, values: Floats, beliefs: Floats, counts: Floats
) -> None:
    for row in range(len(beliefs)):
        ours, times = words[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]
        for label in range(len(counts)):
            belief, line = beliefs[row, label], counts[label]
            if belief > _UNFELT:
                for at in range(len(ours)):
                    line[np.uint64(ours[at])] += belief * times[at]


def word_sums(documents: Matrix, weights: Floats) -> Floats:
    """`documents @ weights`, in C order. It keeps running sums in registers, as SciPy does not."""
    if not is_sparse(documents):
        return np.ascontiguousarray(documents @ weights)
    words, classes = weights.shape
    parts = np.zeros((ceil(classes / 4), words, 4))
    for part, columns in zip(parts, blocks(classes, 4), strict=True):
        part[:, : columns.stop - columns.start] = weights[:, columns]
    sums = np.empty((documents.shape[0], len(parts), 4))
    _sum_by_fours(documents.indptr, documents.indices, documents.data, parts, sums)
    return np.ascontiguousarray(sums.reshape(-1, 4 * len(parts))[:, :classes])


@compiled
def _sum_by_fours(
    starts: Indices, words: Indices, values: Floats, parts: Floats, sums: Floats
) -> None:
    for part in range(len(parts)):
        weights = parts[part]
        for row in range(len(sums)):
            first = second = third = fourth = 0.0
            for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                word, value = np.uint64(words[at]), values[at]
                first += value * weights[word, 0]
                second += value * weights[word, 1]
                third += value * weights[word, 2]
                fourth += value * weights[word, 3]
            ours = sums[row, part]
            ours[0], ours[1], ours[2], ours[3] = first, second, third, fourth


def bend(beliefs: Floats, weights: Floats) -> None:
    """Scale each class's probabilities until their sums are about proportional to `weights`."""
    beliefs += _LEAST_BELIEF
    factors = np.ones(len(weights))
    for _ in range(_BENDING_STEPS):
        factors = weights / (1 / (beliefs @ factors) @ beliefs)
    beliefs *= factors
    beliefs /= beliefs.sum(axis=1, keepdims=True)


def topped_up(counts: Floats, background: Floats) -> Floats:
    """Add words in the proportions of `background` until every class has as many.

    Smoothing handicaps a class with fewer counts on each common word; this evens that out.
    """
    totals = np.ones(len(counts)) @ counts
    added: Floats = np.outer(background / (background.sum() or 1), totals.max() - totals)
    return counts + added
