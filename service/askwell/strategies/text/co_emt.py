"""Co-EMT: co-testing on the two views of the `co_em` learner."""

from typing import Literal, cast

from askwell.core.capabilities import CLASSES, COUNTS, POOL
from askwell.core.points import Points
from askwell.core.state import State
from askwell.core.strategy import vectorized
from askwell.core.uncertainty import least_confidence
from askwell.learners.text.co_em import TWO_VIEWS, CoEm, CoEmModel
from askwell.numerics.arrays import Floats
from askwell.strategies.own_learner import WithOwnLearner


class CoEmt(WithOwnLearner):
    """Prefer the least certain of the rows on which two views disagree (Muslea and others, 2002).

    The score is `1 - p1`, plus 1 where the views of `co_em` predict different classes. A round
    costs two predictions for each row. This is our reading; the original's details were not
    available.
    """

    name: Literal["co_emt"] = "co_emt"
    needs = frozenset({POOL, CLASSES, COUNTS})
    own_learner = CoEm
    learner_needs = TWO_VIEWS

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        model = cast(CoEmModel, state.model)
        is_contended = state.this_round("contention", model.contention)[candidates.rows]
        return least_confidence(model.predict_proba(candidates)) + is_contended
