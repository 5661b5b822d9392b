"""Multiple-instance strategies, which ask about the rows of positive bags."""

from typing import Literal, cast

import numpy as np

from askwell.core.bags import BAG_OUTPUTS, BagModel
from askwell.core.capabilities import POOL, PROBABILITIES
from askwell.core.points import Points
from askwell.core.state import State
from askwell.core.strategy import Strategy, vectorized
from askwell.numerics.arrays import Floats


class BagStrategy(Strategy):
    """Base class of strategies for a learner that predicts bags as well as rows."""

    needs = frozenset({POOL, PROBABILITIES, BAG_OUTPUTS})


class MiUncertainty(BagStrategy):
    """Prefer uncertain rows that sway their bag's output (Settles, Craven and Ray, 2008).

    The score is `2o(1 - o)` for a row's output `o`, times the derivative of its bag's output by
    `o`. A round costs one pass over the rows.

    This is our reading; the original's details were not available.
    """

    name: Literal["mi_uncertainty"] = "mi_uncertainty"

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        influences = cast(BagModel, state.model).influences[candidates.rows]
        scores: Floats = 2 * influences * state.model.predict_proba(candidates).prod(axis=1)
        return scores


class MiGradientLength(BagStrategy):
    """Prefer the row whose label is expected to move the weights most (Settles and others, 2008).

    The score is `2o²(1 - o)²` for a row's output `o`, times the row's length. A round costs one
    pass over the rows.

    This is our reading; the original's details were not available.
    """

    name: Literal["mi_gradient_length"] = "mi_gradient_length"

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        variances = state.model.predict_proba(candidates).prod(axis=1)
        scores: Floats = 2 * variances**2 * np.sqrt(candidates.squared_norms + 1)
        return scores
