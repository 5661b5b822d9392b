"""Expected gradient length."""

from typing import Literal

import numpy as np

from askwell.core.capabilities import CLASSES, LINEAR, POOL, PROBABILITIES
from askwell.core.points import Points
from askwell.core.state import State
from askwell.core.strategy import Strategy, vectorized
from askwell.numerics.arrays import Floats
from askwell.numerics.compiled import compiled


class GradientLength(Strategy):
    """Prefer the row expected to give the longest gradient (Settles, Craven and Ray, 2008).

    The gradient is that of softmax regression's loss. It grows with the length of a row, so
    features should be standardized. A round costs one pass over the pool.
    """

    name: Literal["gradient_length"] = "gradient_length"
    needs = frozenset({POOL, CLASSES, PROBABILITIES, LINEAR})

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        residuals = _expected_residual_lengths(state.model.predict_proba(candidates))
        return np.asarray(np.sqrt(candidates.squared_norms + 1) * residuals)


@compiled
def _expected_residual_lengths(probabilities: Floats) -> Floats:
    """`Σ_y p_y·||p - e_y||` for each row."""
    lengths = np.zeros(len(probabilities))
    for row in range(len(probabilities)):
        squares = 0.0
        for probability in probabilities[row]:
            squares += probability * probability
        for probability in probabilities[row]:
            lengths[row] += probability * np.sqrt(max(squares + 1 - 2 * probability, 0.0))
    return lengths
