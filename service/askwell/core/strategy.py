"""Query strategies."""

from collections.abc import Callable
from math import ceil
from typing import Annotated, ClassVar, TypeVar

from askwell.core.capabilities import POOL
from askwell.core.component import ByName, Component
from askwell.core.learner import Learner
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Kind, Query
from askwell.core.sample_size import SampleSize as SampleSize
from askwell.core.sample_size import sample_size as sample_size
from askwell.core.state import State
from askwell.numerics.arrays import Floats

_Score = TypeVar("_Score", bound=Callable[..., Floats])

_FEWEST_BLOCKS, _MOST_BLOCKS, _BLOCK_ROWS = 8, 64, 2048
_VECTORIZED_BLOCK_VALUES = 2**28


def vectorized(score: _Score) -> _Score:
    """Mark a `score` method as one quick pass over the candidates, not worth cutting into blocks.

    The mark is the method's, so a subclass that overrides `score` does not inherit it.
    """
    score.is_vectorized = True  # type: ignore[attr-defined]
    return score


class Strategy(Component):
    """Decides what to ask next. Most subclasses define only `score`; batch methods override `ask`.

    A strategy keeps nothing on itself: `State` holds the history and the caches.
    """

    family: ClassVar[str] = "strategy"
    needs = frozenset({POOL})
    uses_model: ClassVar[bool] = True
    """If so, rows are drawn at random until the learner can be fitted."""
    kinds: ClassVar[frozenset[Kind]] = frozenset({Kind.ROW})
    """The kinds of query that it asks."""
    reads_budget: ClassVar[bool] = False
    """Whether what remains of the budget sways its choice, so that another starts it again."""

    def ask(self, state: State, count: int) -> list[Query]:
        """Return the next round's queries, normally `count` of them. An empty list ends the run."""
        candidates = self.offer(state, count)
        return state.best(candidates, state.score(self, candidates), count)

    def offer(self, state: State, count: int) -> Points:
        """The candidates to score: by default the pool, or else at least `count` of its rows."""
        return state.pool

    def score(self, state: State, candidates: Points) -> Floats:
        """Return a score for each candidate, shaped `(candidates,)`. Higher is better.

        It is called on blocks of the candidates, perhaps on different workers, so no score may
        depend on the other candidates.
        """
        raise NotImplementedError

    def block_count(self, state: State, candidates: int) -> int:
        """Into how many calls of `score` to cut so many candidates, for workers to share.

        It may depend on the problem's shape, but never on the clock.
        """
        if getattr(self.score, "is_vectorized", False):
            shape = state.problem.shape
            return ceil(candidates * shape.row_values * shape.outputs / _VECTORIZED_BLOCK_VALUES)
        return min(max(_FEWEST_BLOCKS, candidates // _BLOCK_ROWS), _MOST_BLOCKS)

    @property
    def scores_rows(self) -> bool:
        """Whether it defines `score`, so that another strategy can wrap it."""
        return type(self).score is not Strategy.score

    def default_learner(self) -> Learner | None:
        """The learner to run with if the user names none, for methods that bring their own."""
        return None

    def adapt(self, learner: Learner) -> Learner:
        """The learner to run with, for methods whose answers change how a model is trained."""
        return learner

    def cost_of_a_pick(self) -> float:
        """The expected cost of one query, as a multiple of a row's. For estimates."""
        return 1.0

    def memory_bytes(self, shape: ProblemSize) -> float:
        """Expected peak memory, beyond the features and the model."""
        return 0.0


AnyStrategy = Annotated[Strategy, ByName(Strategy)]
