"""Fitting the kernel to the labels: the weight of each view, and the directions that matter."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from askwell.learners.auto.embeddings import rms_length
from askwell.learners.auto.features import Features
from askwell.learners.auto.kernel import Kernel, distances
from askwell.numerics.arrays import Float32s, Floats

_STEPS = 7
_PRIOR_STRENGTH = 0.5
"""How many labels' worth of belief each kernel's prior weight has."""
_LEAST_NOISE = 0.004
_IMAGINED_SQUARE = 0.25
"""One imagined label gives the amplitude a value while all the real ones agree."""
_GUESS_DEVIATION = 0.5

_PROBES = 300
_METRIC_NOISE = 0.5
_OFF_DIAGONAL_SHARE = 0.4


class Weighted(NamedTuple):
    kernel: Kernel
    guess_weights: Floats
    amplitude: float
    """What the kernel is multiplied by to give the variance of one output."""


def _inverse(matrix: Floats) -> Floats:
    lower = lapack.dpotri(np.linalg.cholesky(matrix), lower=True)[0]
    inverse: Floats = lower + np.tril(lower, -1).T
    return inverse


def fit_weights(
    kernel: Kernel, rows: Features, outputs: Float32s, guesses: Float32s, expected: Floats
) -> Weighted:
    """Raise the marginal likelihood by MacKay's fixed-point updates, held back by a prior.

    `outputs` is (n_rows, n_outputs). `guesses` is (n_guesses, n_rows, n_outputs), and `expected`
    is the weight of each in the prior mean before any label.
    """
    count, freedom = len(rows), max(outputs.shape[1] - 1, 1)
    if not count:
        return Weighted(kernel, expected, _IMAGINED_SQUARE)
    terms = np.stack([term.ravel() for term in kernel.terms(rows)])
    prior = np.array(list(kernel.weights.values()))
    belief = _PRIOR_STRENGTH * len(prior) / prior.sum()
    weights, residuals = prior, outputs - np.tensordot(expected, guesses, 1)
    for step in range(_STEPS + 1):
        matrix = (weights.astype(np.float32) @ terms).reshape(count, count)
        inverse = _inverse(matrix.astype(np.float64))
        squares = np.vdot(residuals, inverse @ residuals) / freedom
        amplitude = float(squares + _IMAGINED_SQUARE / freedom) / (count + 1)

        solved, precision = inverse @ guesses / amplitude, _GUESS_DEVIATION**-2
        products = np.einsum("inc,jnc->ij", solved, guesses) + precision * np.eye(len(guesses))
        moments = np.einsum("inc,nc->i", solved, outputs) + precision * expected
        guess_weights = _nonnegative_solution(products, moments)
        residuals = outputs - np.tensordot(guess_weights, guesses, 1)
        if step == _STEPS:
            break

        duals = (inverse @ residuals).astype(np.float32)
        fits = weights * (terms @ (duals @ duals.T).ravel()) / amplitude
        costs = weights * (terms @ inverse.astype(np.float32).ravel()) * freedom
        weights = weights * (fits.clip(0) + belief * prior) / (costs.clip(0) + belief * weights)
        weights *= prior.sum() / weights.sum()
        weights[-1] = max(weights[-1], _LEAST_NOISE)
    named = dict(zip(kernel.weights, weights.tolist(), strict=True))
    return Weighted(replace(kernel, weights=named), guess_weights, amplitude)


def _nonnegative_solution(products: Floats, moments: Floats) -> Floats:
    """Least squares from its normal equations, leaving out whatever would count negatively."""
    solution, is_kept = np.zeros(len(moments)), np.ones(len(moments), bool)
    while is_kept.any():
        solution[is_kept] = np.linalg.solve(products[is_kept][:, is_kept], moments[is_kept])
        if solution.min() >= 0:
            break
        is_kept[solution.argmin()] = False
        solution[:] = 0
    return solution


def fit_transform(positions: Float32s, outputs: Float32s, sample: Float32s) -> Float32s:
    """A linear map that stretches the directions along which a first fit changes.

    It is the root of the average gradient outer product (Radhakrishnan and others, 2024), shrunk
    towards the identity while the labels are few for the number of columns.
    """
    count, width = positions.shape
    doubt = 20 + 3 * width / max(outputs.shape[1] - 1, 1)
    trust = count / (count + doubt)
    probes = sample[:: -(-len(sample) // _PROBES)]
    transform = np.eye(width, dtype=np.float32)
    for _ in range(2):
        gradients = _gradients(positions @ transform, outputs, probes @ transform) @ transform.T
        products = (gradients.T @ gradients).astype(np.float64)
        if (mean := np.trace(products) / width) < 1e-20:
            break
        products *= _OFF_DIAGONAL_SHARE + (1 - _OFF_DIAGONAL_SHARE) * np.eye(width)
        values, axes = np.linalg.eigh(trust * products / mean + (1 - trust) * np.eye(width))
        transform = (axes * np.sqrt(values.clip(0))).astype(np.float32)
        transform /= rms_length(sample @ transform)
    return transform


def _gradients(positions: Float32s, outputs: Float32s, probes: Float32s) -> Float32s:
    """Of a Matérn 3/2 regression, up to a factor: a row for each probe and output."""
    apart = 2 * distances(positions, positions)
    matrix = (1 + apart) * np.exp(-apart) + 0.1 + _METRIC_NOISE * np.eye(len(apart))
    duals = np.linalg.solve(matrix, outputs).astype(np.float32)
    slopes = np.exp(-2 * distances(probes, positions))
    pulls = slopes @ (duals[:, :, None] * positions[:, None]).reshape(len(duals), -1)
    pulls = pulls.reshape(len(probes), duals.shape[1], -1)
    gradients: Float32s = pulls - (slopes @ duals)[:, :, None] * probes[:, None]
    return gradients.reshape(-1, probes.shape[1])
