"""Fitting the distances between rows to the labels: which columns and directions matter."""

import numpy as np
from scipy import linalg
from scipy.special import softmax

from askwell.learners.auto.embeddings import rms_length
from askwell.learners.auto.kernel import PRIOR_WEIGHTS, Kernel, distances, split_kernel
from askwell.learners.auto.likelihood import (
    LEAST_NOISE,
    amplitude_of,
    freedom_of,
    inverse_of,
    updated,
)
from askwell.numerics.arrays import Float32s, Floats
from askwell.numerics.compiled import compiled

_RELEVANCE_STEPS = 4
_RELEVANCE_BELIEF = 1.0
"""How many labels' worth of belief there is that a column matters as much as any other."""

_PROBES = 300
_GRADIENT_NOISE = 0.5
_OFF_DIAGONAL_SHARE = 0.4
_LABELS_PER_COLUMN = 6

_DISCRIMINANT_STEPS = 2
_DISCRIMINANT_NOISE = 0.2
_DISCRIMINANT_SHARPNESS = 5.0
_DISCRIMINANT_WEIGHT = 0.4
"""How much squared length the directions found add, as a share of all the others'."""
_RIDGE = 0.002


def fit_transform(
    kernel: Kernel, positions: Float32s, outputs: Float32s, sample: Float32s
) -> Float32s:
    """`Kernel.transform`, from the labelled rows' `positions` and a `sample` of the pool's."""
    if "splits" not in kernel.weights:
        stretch = _along_gradients(positions, outputs, sample)
        return _along_predictions(stretch, positions, outputs, sample)
    relevances = fit_relevances(positions, outputs, sample, kernel.noise)
    scales = np.sqrt(relevances)
    scales /= rms_length(sample * scales)
    stretch = _along_gradients(positions * scales, outputs, sample * scales)
    return np.hstack([scales[:, None] * stretch, np.diag(relevances)])


def fit_relevances(
    positions: Float32s, outputs: Float32s, sample: Float32s, noise: float
) -> Float32s:
    """A factor for each column, by the marginal likelihood of `split_kernel` alone.

    This is automatic relevance determination. The mean distance in the pool stays 1. A column in
    which the labelled rows do not differ keeps its factor, so rows that do differ stay in doubt.
    """
    count, width = positions.shape
    shares = np.abs(sample - np.random.default_rng(0).permutation(sample)).mean(axis=0)
    if not shares.any():
        return np.ones(width, np.float32)
    unit, shares = 1 / shares.sum(), shares / shares.sum()
    weights = prior = np.append(np.ones(width), noise)
    for _ in range(_RELEVANCE_STEPS if count else 0):
        scaled = positions * (unit * weights[:-1]).astype(np.float32)
        values, noise = split_kernel(scaled, scaled), weights[-1]
        matrix = values + PRIOR_WEIGHTS["constant"]
        matrix.flat[:: count + 1] += noise
        inverse, columns = inverse_of(matrix), np.ascontiguousarray(scaled.T)
        duals = inverse @ outputs
        fits, costs = (
            np.append(-_summed_gaps(columns, values * pairs), noise * np.trace(pairs))
            for pairs in ((duals @ duals.T).astype(np.float32), inverse.astype(np.float32))
        )
        fits, costs = fits / amplitude_of(outputs, duals), costs * freedom_of(outputs)
        weights = prior * updated(weights / prior, fits, costs, np.ones(1), _RELEVANCE_BELIEF)
        weights[:-1] /= weights[:-1] @ shares
        weights[-1] = max(weights[-1], LEAST_NOISE)
    return np.asarray(unit * weights[:-1], np.float32)


@compiled
def _summed_gaps(columns: Float32s, weights: Float32s) -> Floats:
    """For each column, the sum over pairs of rows of their symmetric weight times their gap."""
    sums = np.zeros(len(columns))
    for row in range(len(weights)):
        own = weights[row]
        for at in range(len(columns)):
            values, total = columns[at], np.float32(0)
            for other in range(row):
                total += own[other] * abs(values[row] - values[other])
            sums[at] += 2 * total
    return sums


def _along_gradients(positions: Float32s, outputs: Float32s, sample: Float32s) -> Float32s:
    """A linear map that stretches the directions along which a first fit changes.

    It is the root of the average gradient outer product (Radhakrishnan and others, 2024), shrunk
    towards the identity while the labels are few for the number of columns.
    """
    count, width = positions.shape
    probes = sample[:: -(-len(sample) // _PROBES)]
    duals = _duals(positions, outputs, _GRADIENT_NOISE)
    slopes = np.exp(-2 * distances(probes, positions))
    pulls = slopes @ (duals[:, :, None] * positions[:, None]).reshape(count, duals.shape[1] * width)
    pulls = pulls.reshape(len(probes), -1, width)
    gradients = (pulls - (slopes @ duals)[:, :, None] * probes[:, None]).reshape(-1, width)
    products = (gradients.T @ gradients).astype(np.float64)
    if (mean := np.trace(products) / width) < 1e-20:
        return np.eye(width, dtype=np.float32)
    products *= _OFF_DIAGONAL_SHARE + (1 - _OFF_DIAGONAL_SHARE) * np.eye(width)
    trust = count / (count + 20 + _LABELS_PER_COLUMN * width / freedom_of(outputs))
    values, axes = np.linalg.eigh(trust * products / mean + (1 - trust) * np.eye(width))
    return _at_unit_length(axes * np.sqrt(values.clip(0)), sample)


def _along_predictions(
    transform: Float32s, positions: Float32s, outputs: Float32s, sample: Float32s
) -> Float32s:
    """A linear map that stretches the directions that best tell the pool's predictions apart.

    It is a discriminant analysis of pseudo-labels, which start from a fit under `transform`. An
    embedding has too many directions for the labels alone to rule out those that only add noise.
    """
    width, centred = len(transform), sample - sample.mean(axis=0)
    factor = linalg.cho_factor(centred.T @ centred + _RIDGE * len(sample) * np.eye(width))
    for _ in range(_DISCRIMINANT_STEPS):
        known = positions @ transform
        means = _matern(sample @ transform, known) @ _duals(known, outputs, _DISCRIMINANT_NOISE)
        if outputs.shape[1] > 1:
            means = softmax(_DISCRIMINANT_SHARPNESS * means, axis=1)
        slopes = linalg.cho_solve(factor, centred.T @ (means - means.mean(axis=0)))
        axes, strengths, _ = np.linalg.svd(slopes, full_matrices=False)
        shares = strengths**2 / (strengths @ strengths + 1e-8)
        gains = np.sqrt(1 + _DISCRIMINANT_WEIGHT * width * shares) - 1
        transform = _at_unit_length(np.eye(width) + (axes * gains) @ axes.T, sample)
    return transform


def _at_unit_length(transform: Floats, sample: Float32s) -> Float32s:
    single = transform.astype(np.float32)
    return single / np.float32(rms_length(sample @ single))


def _matern(left: Float32s, right: Float32s) -> Float32s:
    apart = 2 * distances(left, right)
    values: Float32s = (1 + apart) * np.exp(-apart) + PRIOR_WEIGHTS["constant"]
    return values


def _duals(positions: Float32s, outputs: Float32s, noise: float) -> Float32s:
    """Of a regression with the `_matern` kernel."""
    matrix = _matern(positions, positions) + noise * np.eye(len(positions))
    return np.linalg.solve(matrix, outputs).astype(np.float32)
