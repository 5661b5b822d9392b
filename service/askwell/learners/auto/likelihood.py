"""Fitting the weight of each kernel, and of each guess in the prior mean, to the labels."""

from dataclasses import replace
from math import isqrt
from typing import NamedTuple, cast

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from askwell.learners.auto.features import Features
from askwell.learners.auto.kernel import Kernel
from askwell.numerics.arrays import Float32s, Floats

_STEPS = 7
_PRIOR_STRENGTH = 0.5
"""How many labels' worth of belief each kernel's prior weight has."""
LEAST_NOISE = 0.004
_IMAGINED_SQUARE = 0.25
"""One imagined label gives the amplitude a value while all the real ones agree."""
_GUESS_DEVIATION = 0.5

_PLAIN_WEIGHTS = {"columns": 1.0, "constant": 0.1, "noise": 1.0}
_LEAST_GAIN = 0.075
"""The log likelihood for each label that a table's fitted kernel must gain over the plain one."""
_HEAD_START = 5.0
"""Spares it that while the labels are too few to tell."""


class Weighted(NamedTuple):
    kernel: Kernel
    guess_weights: Floats
    amplitude: float
    """What the kernel is multiplied by to give the variance of one output."""


def inverse_of(matrix: Float32s) -> Floats:
    """Of a positive definite matrix."""
    lower = lapack.dpotri(_cholesky(matrix), lower=True, overwrite_c=True)[0]
    inverse: Floats = np.add(lower, lower.T, order="C")
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse


def _cholesky(matrix: Float32s) -> Floats:
    # The transpose is the same matrix, in the order that LAPACK takes without a copy.
    double = matrix.astype(np.float64).T
    lower, failure = lapack.dpotrf(double, lower=True, overwrite_a=True)
    if failure:
        raise np.linalg.LinAlgError("a kernel matrix is not positive definite")
    return cast(Floats, lower)


def freedom_of(outputs: Float32s) -> int:
    """How many of the outputs are independent: centred class indicators sum to zero."""
    return int(max(outputs.shape[1] - 1, 1))


def amplitude_of(outputs: Float32s, duals: Floats) -> float:
    """The likeliest factor for a kernel matrix, where `duals` is its inverse times `outputs`."""
    squares = float(np.vdot(outputs, duals)) + _IMAGINED_SQUARE
    return squares / freedom_of(outputs) / (len(outputs) + 1)


def updated(weights: Floats, fits: Floats, costs: Floats, prior: Floats, belief: float) -> Floats:
    """One of MacKay's fixed-point steps, under a gamma prior whose mean is `prior`.

    The log marginal likelihood's slope in the log of a weight is half of `fits - costs`.
    """
    raised: Floats = weights * (fits.clip(0) + belief * prior)
    raised /= costs.clip(0) + belief * weights
    return raised


def fit_weights(
    kernel: Kernel, rows: Features, outputs: Float32s, guesses: Float32s, expected: Floats
) -> Weighted:
    """Raise the marginal likelihood by MacKay's fixed-point updates, held back by a prior.

    `outputs` is (n_rows, n_outputs). `guesses` is (n_guesses, n_rows, n_outputs), and `expected`
    is the weight of each in the prior mean before any label.
    """
    count, freedom = len(rows), freedom_of(outputs)
    if not count:
        return Weighted(kernel, expected, _IMAGINED_SQUARE)
    terms = np.stack([term.ravel() for term in kernel.terms(rows)])
    prior = np.array(list(kernel.weights.values()))
    belief = _PRIOR_STRENGTH * len(prior) / prior.sum()
    weights, guess_weights = prior, expected
    residuals = outputs - np.tensordot(expected, guesses, 1)
    for step in range(_STEPS + 1):
        if step == _STEPS and kernel.is_tabular:
            weights = _hedged(weights, list(kernel.weights), terms, residuals)
        inverse = inverse_of(_summed(weights, terms))
        amplitude = amplitude_of(residuals, inverse @ residuals)

        if len(guesses):
            guess_weights = _guess_weights(
                inverse @ guesses / amplitude, guesses, outputs, expected
            )
            residuals = outputs - np.tensordot(guess_weights, guesses, 1)
        if step == _STEPS:
            break

        duals = (inverse @ residuals).astype(np.float32)
        fits = weights * (terms @ (duals @ duals.T).ravel()) / amplitude
        costs = weights * (terms @ inverse.astype(np.float32).ravel()) * freedom
        weights = updated(weights, fits, costs, prior, belief)
        weights *= prior.sum() / weights.sum()
        weights[-1] = max(weights[-1], LEAST_NOISE)
    named = dict(zip(kernel.weights, weights.tolist(), strict=True))
    return Weighted(replace(kernel, weights=named), guess_weights, amplitude)


def _guess_weights(
    solved: Floats, guesses: Float32s, outputs: Float32s, expected: Floats
) -> Floats:
    """The likeliest ones, where `solved` is the labels' inverse covariance times `guesses`."""
    precision = _GUESS_DEVIATION**-2
    products = np.einsum("inc,jnc->ij", solved, guesses) + precision * np.eye(len(guesses))
    moments = np.einsum("inc,nc->i", solved, outputs) + precision * expected
    return _nonnegative_solution(products, moments)


def _summed(weights: Floats, terms: Float32s) -> Float32s:
    """`terms` has a flattened kernel matrix for each of `weights`."""
    return (weights.astype(np.float32) @ terms).reshape(isqrt(terms.shape[1]), -1)


def _hedged(weights: Floats, names: list[str], terms: Float32s, outputs: Float32s) -> Floats:
    """Move `weights` towards plain ridge regression, unless they explain the labels far better.

    They and the distances were fitted to these labels, so they look a little better even on noise.
    """
    plain = np.array([_PLAIN_WEIGHTS.get(name, 0) for name in names])
    plain *= weights.sum() / plain.sum()
    ours, theirs = (_log_likelihood(_summed(one, terms), outputs) for one in (weights, plain))
    lead = ours - theirs + _HEAD_START - _LEAST_GAIN * len(outputs)
    hedged: Floats = plain + expit(lead / 2) * (weights - plain)
    return hedged


def _log_likelihood(matrix: Float32s, outputs: Float32s) -> float:
    """The marginal one, at the likeliest amplitude and up to a constant."""
    lower = _cholesky(matrix)
    amplitude = amplitude_of(outputs, lapack.dpotrs(lower, outputs, lower=True)[0])
    each = np.log(lower.diagonal()).sum() + (len(outputs) + 1) / 2 * np.log(amplitude)
    return float(-freedom_of(outputs) * each)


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
