"""Word counts under soft labels, and class balancing that keeps EM from collapsing to one class."""

from math import ceil

import numpy as np

from askwell.numerics.arrays import Floats, Indices, Matrix, blocks, is_sparse
from askwell.numerics.compiled import compiled

_SINKHORN_STEPS = 10
_MIN_PROBABILITY = 1e-9
_NEGLIGIBLE_COUNT = 1e-17
"""A count this small is lost in rounding beside the 1 that smoothing adds."""


def soft_counts(documents: Matrix, soft_labels: Floats) -> Floats:
    """`documents.T @ soft_labels`, shaped `(words, classes)`. It skips negligible probabilities."""
    if (
        is_sparse(documents)
        and 2 * np.count_nonzero(soft_labels > _NEGLIGIBLE_COUNT) < soft_labels.size
    ):
        counts = np.zeros((soft_labels.shape[1], documents.shape[1]))
        _add_counts(documents.indptr, documents.indices, documents.data, soft_labels, counts)
        return counts.T
    product: Floats = documents.T @ soft_labels
    return product


@compiled
def _add_counts(
    starts: Indices, words: Indices, values: Floats, soft_labels: Floats, counts: Floats
) -> None:
    for row in range(len(soft_labels)):
        row_words, times = (
            words[starts[row] : starts[row + 1]],
            values[starts[row] : starts[row + 1]],
        )
        for label in range(len(counts)):
            probability, line = soft_labels[row, label], counts[label]
            if probability > _NEGLIGIBLE_COUNT:
                for at in range(len(row_words)):
                    line[np.uint64(row_words[at])] += probability * times[at]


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
            output = sums[row, part]
            output[0], output[1], output[2], output[3] = first, second, third, fourth


def match_class_totals(soft_labels: Floats, weights: Floats) -> None:
    """Rescale `soft_labels`, shaped `(rows, classes)`, in place by Sinkhorn iterations.

    Rows still sum to 1, and the classes' totals become about proportional to `weights`.
    """
    soft_labels += _MIN_PROBABILITY
    factors = np.ones(len(weights))
    for _ in range(_SINKHORN_STEPS):
        factors = weights / (1 / (soft_labels @ factors) @ soft_labels)
    soft_labels *= factors
    soft_labels /= soft_labels.sum(axis=1, keepdims=True)


def equalize_class_totals(counts: Floats, background: Floats) -> Floats:
    """Add words in the proportions of `background` until every class has the same total count.

    `counts` is `(words, classes)`. Smoothing lowers each common word's probability more in a class
    with fewer counts; this removes that bias.
    """
    totals = np.ones(len(counts)) @ counts
    added: Floats = np.outer(background / (background.sum() or 1), totals.max() - totals)
    return counts + added
