"""Turning the means of class indicators into probabilities, by one temperature."""

import numpy as np

from askwell.numerics.arrays import Float32s, Floats, Indices
from askwell.numerics.fast_math import softmax_in_place

MOST_LABELS = 150
"""How many labels are heard."""

_LOG_FACTORS = np.linspace(-1.2, 1.6, 29)
_PRIOR_PRECISION = 40.0
_SELF_TRAINING_GAIN = 1.15
"""It does make a model a little more accurate."""


def fit_sharpness(deviation: float, left_out_means: Float32s, labels: Indices) -> float:
    """What the means are multiplied by to give logits.

    It starts from the `deviation` of a typical pool row's label, and moves towards what predicts
    each label best without it. It moves slowly, since labels chosen in turn flatter each other.
    """
    expected = 1.8 * deviation**-0.5 * left_out_means.shape[1] ** 0.15
    candidates = expected * np.exp(_LOG_FACTORS)
    chances = _probabilities(candidates, left_out_means)[:, np.arange(len(labels)), labels]
    fits = np.log(chances + 1e-300).sum(axis=1)
    return float(candidates[np.argmax(fits - _PRIOR_PRECISION * _LOG_FACTORS**2)])


def self_trained_sharpness(sharpness: float, before: Float32s, after: Float32s) -> float:
    """The one that leaves some rows about as sure as they were `before` self-training.

    That pushes means apart whether or not they are right. Leaving a label out cannot show by how
    much, as the pseudo-labels have learned from it.
    """
    candidates = sharpness * np.exp(_LOG_FACTORS)
    (wanted,) = _probabilities(np.array([sharpness]), before).max(axis=2).mean(axis=1)
    confidences = _probabilities(candidates, after).max(axis=2).mean(axis=1)
    return _SELF_TRAINING_GAIN * float(np.interp(wanted, confidences, candidates))


def _probabilities(sharpnesses: Floats, means: Float32s) -> Floats:
    """Shaped (n_sharpnesses, n_rows, n_classes)."""
    logits: Floats = np.multiply(sharpnesses[:, None, None], means, order="C")
    softmax_in_place(logits.reshape(-1, means.shape[1]))
    return logits
