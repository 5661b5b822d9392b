"""Cost-sensitive selection: a base strategy's score divided by the label's cost."""

from typing import Literal

import numpy as np
from scipy import sparse

from askwell.core.evidence import Evidence
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.problem_size import ProblemSize
from askwell.core.state import State
from askwell.learners.linear.ridge import Ridge
from askwell.numerics.arrays import Floats
from askwell.strategies.wrappers.base import Wrapper

_MIN_COSTS_TO_FIT = 5
_COST_LEARNER = Ridge()


class PerCost(Wrapper):
    """Prefer the row with the best score for its cost (Settles, Craven and Friedland, 2008).

    If a round has negative scores, the lowest is subtracted first. Rows expected to cost more than
    what remains come last. Costs that are not known beforehand are predicted by ridge regression
    on the logarithms of those paid so far, at one fit a round.
    """

    name: Literal["per_cost"] = "per_cost"
    reads_budget = True

    costs: Literal["known", "learned"] = "known"
    """`known` uses the oracle's prices where it gives them. `learned` predicts them even so."""

    def rate(self, state: State, candidates: Points) -> Floats:
        utilities = self.base_scores(state, candidates)
        utilities = utilities - utilities[np.isfinite(utilities)].min(initial=0)
        costs = self.expected_costs(state, candidates)
        # Of those that seem out of reach, the cheapest is the likeliest to fit after all.
        is_affordable = costs <= state.remaining
        return np.where(is_affordable, utilities / costs, -costs)

    def expected_costs(self, state: State, candidates: Points) -> Floats:
        """Each candidate's known price, or one predicted from the costs paid so far."""
        if self.costs == "known" and state.prices.by_row is not None:
            return state.prices.by_row[candidates.rows]
        paid = [answer for answers in (state.history.initial, *state.log) for answer in answers]
        costs = np.array([answer.cost for answer in paid] or [1.0])
        if len(costs) < _MIN_COSTS_TO_FIT or costs.min() == costs.max():
            return np.full(len(candidates), costs.mean())
        seen = state.problem.seen_as(_COST_LEARNER.view)
        problem = seen.shared("cost problem", lambda: _cost_problem(seen))
        rows = np.array([answer.query.row for answer in paid])
        model = _COST_LEARNER.fit(Evidence(problem, rows, np.log(costs)))
        # An outlying row must not seem free, or dearer than any budget.
        bounds = np.log([costs.min(), costs.max()])
        predicted: Floats = np.exp(model.predict(problem.points[candidates.rows]).clip(*bounds))
        return predicted

    def memory_bytes(self, shape: ProblemSize) -> float:
        return super().memory_bytes(shape) + _COST_LEARNER.memory_bytes(shape)


def _cost_problem(problem: Problem) -> Problem:
    """The features for predicting costs. Sparse rows gain their length, which scaling hid."""
    points = problem.points
    if points.is_sparse:
        sizes = np.log1p(np.diff(points.matrix.indptr))[:, None]
        # Long rows would let the words explain the few costs, in place of the size.
        shortened = points.matrix / (float(np.sqrt(points.squared_norms.mean())) or 1)
        points = Points(sparse.hstack([shortened, sparse.csr_array(sizes)], "csr"))
    return Problem(points, problem.file_rows, (0,), problem.randomness)
