"""Which method `recommended` uses in which situation."""

from typing import Literal

from askwell.core.bags import BAG_OUTPUTS
from askwell.core.capabilities import HYPERPLANE, POOL, PROBABILITIES
from askwell.core.learner import Learner
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.strategy import Strategy
from askwell.core.validation_context import ValidationContext
from askwell.learners.auto.learner import POSTERIOR, Auto
from askwell.scenarios.stream import STREAM
from askwell.strategies.random import Random
from askwell.strategies.recommended.advised import advised_bytes, ask_advised
from askwell.strategies.relevance import ask_likeliest
from askwell.strategies.stream.selective import VariableUncertainty
from askwell.strategies.uncertainty.hyperplane import MinHyperplane
from askwell.strategies.uncertainty.multiple_instance import MiUncertainty
from askwell.strategies.uncertainty.sampling import Margin
from askwell.strategies.wrappers.per_cost import PerCost

MOST_ADVISED_LABELS = 600
"""Beyond this, a learner other than `auto` is guided well enough by its own doubt."""
_SETTLED_LABELS = 12
"""For each class."""


class Recommended(Strategy):
    """A good choice for any learner, task and batch size, with or without labels to start from.

    It asks about the row whose answer would move most doubtful rows, for its cost, as the `auto`
    learner judges them. Beside another learner, `auto` is an adviser that says where that one is
    probably wrong. With `find` it asks about the row likeliest to be of that class, for its cost.
    [More](choosing.md#the-default-strategy).
    """

    name: Literal["recommended"] = "recommended"
    needs = frozenset()
    uses_model = False

    def ask(self, state: State, count: int) -> list[Query]:
        shape, learner = state.shape, state.learner
        if STREAM in state.plan.scenario.provides:
            is_able = shape.classes and PROBABILITIES in learner.provides and state.has_model
            return (VariableUncertainty() if is_able else Random()).ask(state, count)
        if not len(state.pool):
            return []
        if state.problem.wanted is not None:
            return ask_likeliest(state, count)
        plain = _plain(shape, learner)
        if _is_advised(state, count, plain is not None):
            return ask_advised(state, count)
        ready = [task for task in state.tasks if task.has_model]
        if not (plain and ready):
            return Random().ask(state, count)
        return PerCost(base=plain).ask(ready[len(state.log) // 2 % len(ready)], count)

    def incompatibility(self, context: ValidationContext) -> str | None:
        if context.plan.scenario.provides.isdisjoint({POOL, STREAM}):
            return "it asks about rows of a pool or stream; to make points, use boundary_synthesis"
        return None

    def memory_bytes(self, shape: ProblemSize) -> float:
        if shape.is_search:
            return 0.0
        most = MOST_ADVISED_LABELS
        advised = shape.at(min(shape.labelled, most), min(shape.batch_size, most))
        return Auto().memory_bytes(advised) + advised_bytes(shape)


def _is_advised(state: State, count: int, has_plain: bool) -> bool:
    """Another learner needs rows on its own boundary too, once it has a fair idea of that."""
    provides, shape = state.learner.provides, state.shape
    if POSTERIOR in provides:
        return True
    # The adviser knows nothing of the labels of bags.
    if BAG_OUTPUTS in provides or shape.labelled + count > MOST_ADVISED_LABELS:
        return False
    is_settled = shape.labelled > _SETTLED_LABELS * shape.classes and state.has_model
    return not (has_plain and is_settled and state.round % 2 == 0)


def _plain(shape: ProblemSize, learner: Learner) -> Strategy | None:
    """The quick way to score every row by this learner's own doubt, if there is one."""
    if BAG_OUTPUTS in learner.provides:
        return MiUncertainty()
    if shape.classes and PROBABILITIES in learner.provides:
        return Margin()
    return MinHyperplane() if shape.classes and HYPERPLANE in learner.provides else None
