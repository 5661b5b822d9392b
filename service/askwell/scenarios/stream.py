"""Stream-based selective sampling: rows arrive one by one, and each is asked about or dropped."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any, Literal, SupportsIndex

import numpy as np
from pydantic import Field

from askwell.core.capabilities import Capability
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.scenario import Scenario
from askwell.core.state import State
from askwell.core.strategy import Strategy
from askwell.core.validation_context import ValidationContext
from askwell.numerics.arrays import Indices

STREAM = Capability("stream", "the stream scenario")

Rate = Annotated[float, Field(ge=1e-6, le=1)]

_FIRST_WINDOW = 32
_WINDOW_VALUES = 2**17


class Stream(Scenario):
    """The training rows arrive one by one, and each is asked about then or never.

    A batch is gathered with one model, and its answers come together. Discarded rows leave no
    record. The curve gains the axis `seen`: the rows that have arrived, the initial ones included.
    """

    name: Literal["stream"] = "stream"
    provides = frozenset({STREAM})

    order: Literal["shuffled", "file"] = "shuffled"
    """`shuffled` draws one order for each repeat, which all its arms share."""
    rate: Rate = 0.1
    """The share of rows that `random` asks about, and that uncertainty strategies keep within."""

    def draw(self, state: State, count: int) -> list[Query]:
        arrivals, generator = Arrivals(state), state.generator("random")
        queries = (
            arrivals.query(position)
            for rows in arrivals
            for position in np.flatnonzero(generator.random(len(rows)) < self.rate)
        )
        return arrivals.take(queries, count)

    def axes(self, state: State) -> dict[str, float]:
        return {"seen": len(state.history.initial) + Arrivals(state).passed}

    def likely_queries(self, context: ValidationContext) -> float:
        strategy, shape = context.plan.strategy, context.shape
        if isinstance(strategy, StreamStrategy):
            return strategy.likely_queries(shape, self.rate)
        return self.rate * shape.rows

    def rows_in_order(self, state: State) -> Indices:
        """The training rows in order of arrival, without the initial ones."""
        rows = np.arange(len(state.problem.points))
        if self.order == "shuffled":
            state.problem.randomness.generator("stream").shuffle(rows)
        is_initial = np.zeros(len(rows), bool)
        is_initial[np.array([answer.query.row for answer in state.history.initial], np.int64)] = (
            True
        )
        return rows[~is_initial[rows]]


def stream_of(state: State) -> Stream:
    """The run's scenario, which must be a stream."""
    scenario = state.plan.scenario
    assert isinstance(scenario, Stream)
    return scenario


class Arrivals:
    """Iterates over the rows after the last one asked about, in windows of growing size.

    A round therefore costs little more than the rows that it looks at. The stream's position, and
    any state that a strategy carries between rows, is stored in each query's `note`.
    """

    def __init__(self, state: State) -> None:
        self._state = state
        self._order = state.remember("stream", lambda: stream_of(state).rows_in_order(state))
        self._initial = len(state.history.initial)
        self.note: dict[str, Any] = state.log[-1][-1].query.note if state.log else {}
        """The note of the previous round's last query."""
        self.passed: int = self.note.get("seen", self._initial) - self._initial
        """How many rows arrived before this round."""

    def __iter__(self) -> Iterator[Indices]:
        """Yield windows of training rows, without any known to cost more than the budget left."""
        largest = max(_FIRST_WINDOW, int(_WINDOW_VALUES / (1 + self._state.shape.row_values)))
        self._start = len(self._order) if self.note.get("last") else self.passed
        size = _FIRST_WINDOW
        while self._start < len(self._order):
            self._window = self._order[self._start : self._start + size]
            self._offered = self._state.open_among(self._window)
            if len(self._offered):
                yield self._offered
            self._start += size
            size = min(4 * size, largest)

    def query(self, position: SupportsIndex, score: float | None = None, **note: Any) -> Query:
        """Ask about the row at `position` in the latest window."""
        row = int(self._offered[position])
        seen = self._initial + self._start + int((self._window == row).argmax()) + 1
        return Query(row, score, note={"seen": seen, **note})

    def take(self, queries: Iterator[Query], count: int) -> list[Query]:
        """Take the first `count` queries. With fewer, the last is marked as ending the stream."""
        taken = list(islice(queries, count))
        if 0 < len(taken) < count:
            taken[-1] = replace(taken[-1], note=taken[-1].note | {"last": True})
        return taken


class StreamStrategy(Strategy):
    """Base class of strategies that decide on each row as it arrives. Subclasses define
    `select`."""

    needs = frozenset({STREAM})

    @abstractmethod
    def select(self, state: State, arrivals: Arrivals) -> Iterator[Query]:
        """Yield `arrivals.query(position)` for each wanted row, until a batch is full."""

    def ask(self, state: State, count: int) -> list[Query]:
        arrivals = Arrivals(state)
        return arrivals.take(self.select(state, arrivals), count)

    def likely_queries(self, shape: ProblemSize, stream_rate: float) -> float:
        """How many rows of the whole stream it is expected to ask about."""
        return shape.rows
