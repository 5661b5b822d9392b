"""Turning the means of class indicators into probabilities, by one temperature."""

import numpy as np

from askwell.numerics.arrays import Float32s, Indices
from askwell.numerics.fast_math import softmax_in_place

MOST_LABELS = 150
"""How many labels are heard."""

_LOG_FACTORS = np.linspace(-1.2, 1.6, 29)
_PRIOR_PRECISION = 40.0


def fit_sharpness(deviation: float, left_out_means: Float32s, labels: Indices) -> float:
    """What the means are multiplied by to give logits.

    It starts from the `deviation` of a typical pool row's label, and moves towards what predicts
    each label best without it. It moves slowly, since labels chosen in turn flatter each other.
    """
    expected = 1.8 * deviation**-0.5 * left_out_means.shape[1] ** 0.15
    candidates = expected * np.exp(_LOG_FACTORS)
    chances = np.multiply(candidates[:, None, None], left_out_means, order="C")
    softmax_in_place(chances.reshape(-1, left_out_means.shape[1]))
    fits = np.log(chances[:, np.arange(len(labels)), labels] + 1e-300).sum(axis=1)
    return float(candidates[np.argmax(fits - _PRIOR_PRECISION * _LOG_FACTORS**2)])
