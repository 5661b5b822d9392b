"""The base class of strategies that transform another strategy's scores."""

from abc import abstractmethod

from pydantic import field_validator

from askwell.core.learner import Learner
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Kind, Query
from askwell.core.state import State
from askwell.core.strategy import AnyStrategy, Strategy
from askwell.numerics.arrays import Floats
from askwell.strategies.uncertainty.sampling import Margin


class Wrapper(Strategy):
    """A strategy built on the scores of `base`. Subclasses define `rate`, not `score`.

    Unlike a `score`, a `rate` may depend on all the candidates, so it is never cut into blocks.
    """

    base: AnyStrategy = Margin()
    """A strategy that gives each row a score."""

    @field_validator("base")
    @classmethod
    def _scores_rows(cls, base: Strategy) -> Strategy:
        if base.kinds != {Kind.ROW} or not (base.scores_rows or isinstance(base, Wrapper)):
            raise ValueError(f"{base.name} does not rank rows by a score; use one such as margin")
        return base

    @abstractmethod
    def rate(self, state: State, candidates: Points) -> Floats:
        """A score for each candidate, shaped `(candidates,)`. Higher is better."""

    def base_scores(self, state: State, candidates: Points) -> Floats:
        """The scores that `base` gives the candidates."""
        if isinstance(self.base, Wrapper):
            return self.base.rate(state, candidates)
        return state.score(self.base, candidates)

    def ask(self, state: State, count: int) -> list[Query]:
        candidates = self.offer(state, count)
        return state.best(candidates, self.rate(state, candidates), count)

    def offer(self, state: State, count: int) -> Points:
        return self.base.offer(state, count)

    @property
    def uses_model(self) -> bool:  # type: ignore[override]
        return self.base.uses_model

    def default_learner(self) -> Learner | None:
        return self.base.default_learner()

    def adapt(self, learner: Learner) -> Learner:
        return self.base.adapt(learner)

    def memory_bytes(self, shape: ProblemSize) -> float:
        return self.base.memory_bytes(shape)
