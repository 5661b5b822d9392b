"""Locating a linear decision boundary by bisection with synthesized points."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES
from askwell.core.learner import Learner
from askwell.core.queries import Kind, Label, Query
from askwell.core.state import State
from askwell.core.strategy import Strategy
from askwell.core.validation_context import ValidationContext
from askwell.numerics.arrays import Floats
from askwell.scenarios.synthesis import SYNTHESIS, point_query, random_point
from askwell.strategies.stream.version_space import SEPARATING_LEARNER

T = TypeVar("T")
Probing: TypeAlias = Generator[Query, Label, T]
"""Yields each query, is sent its answer, and returns what it has found."""

_MAX_DOUBLINGS = 20


class BoundarySynthesis(Strategy):
    """Bisect between two classes, then find the boundary along each axis (Baum and Lang, 1992).

    One pass takes about 13 probes a column and gives a hyperplane. That goes into the note of the
    next query, as `normal` and `bias`, and another pass starts from another pair of points. The
    learner, by default `logistic` with `C=1e6`, is fitted on all the probes. People can seldom
    label such points. The procedure is ours.
    """

    name: Literal["boundary_synthesis"] = "boundary_synthesis"
    needs = frozenset({SYNTHESIS, CLASSES})
    uses_model = False
    kinds = frozenset({Kind.POINT})

    precision: float = Field(1e-3, ge=1e-12, le=1)
    """A bisection ends at this share of half the distance between the pair."""

    def ask(self, state: State, count: int) -> list[Query]:
        search = state.remember(self, lambda: _Search(self._passes(state)))
        return [search.after(state)]

    def _passes(self, state: State) -> Probing[None]:
        problem = state.problem
        generator = problem.randomness.generator("boundary synthesis")
        unused = [
            _Example(problem.points.matrix[answer.query.row], answer.label)
            for answer in state.history.initial
            if answer.label is not None
        ]
        note = None
        while True:
            if pair := _take_pair(unused, generator):
                note = yield from _with_note(note, find_hyperplane(*pair, self.precision))
                continue
            point = random_point(problem, generator)
            label = yield replace(point_query(point, note), cold_start=True)
            note = None
            if label is not None:
                unused.append(_Example(point, label))

    def default_learner(self) -> Learner:
        return SEPARATING_LEARNER

    def incompatibility(self, context: ValidationContext) -> str | None:
        if context.plan.batch_size > 1:
            return "each probe depends on the last answer; set `batch_size` to 1"
        return None


class _Search:
    """Drives the probing generator with the log's answers, so a resumed run continues in place."""

    def __init__(self, probing: Probing[None]) -> None:
        self._probing, self._query, self._rounds = probing, next(probing), 0

    def after(self, state: State) -> Query:
        for (answer,) in state.log[self._rounds :]:
            self._query = self._probing.send(answer.label)
        self._rounds = len(state.log)
        return self._query


class _Example(NamedTuple):
    point: Floats
    label: Label


def _take_pair(
    unused: list[_Example], generator: np.random.Generator
) -> tuple[Floats, Floats, Label] | None:
    """Remove the latest example and a random one of another class; also give the former's class."""
    others = [
        position
        for position, other in enumerate(unused)
        if other.label != unused[-1].label and (other.point != unused[-1].point).any()
    ]
    if not others:
        return None
    latest = unused.pop()
    return latest.point, unused.pop(generator.choice(others)).point, latest.label


def _with_note(note: Any, probing: Probing[T]) -> Probing[T]:
    """The same probes, the first with `note`."""
    query = replace(next(probing), note=note)
    try:
        while True:
            query = probing.send((yield query))
    except StopIteration as end:
        found: T = end.value
        return found


def find_hyperplane(
    inside: Floats, outside: Floats, label: Label, precision: float
) -> Probing[dict[str, Any]]:
    """Probe for the boundary between `inside`, which has `label`, and `outside`, which has not.

    Returns a note with the hyperplane's `normal` and `bias`, or with why it `failed`.
    """
    radius = float(np.linalg.norm(inside - outside)) / 2
    along = (inside - outside) / (2 * radius)

    def bisect(origin: Floats, out: float, in_: float) -> Probing[float]:
        while abs(in_ - out) > precision * radius:
            middle = (out + in_) / 2
            answer = yield point_query(origin + middle * along)
            if answer is None:
                break
            out, in_ = (out, middle) if answer == label else (middle, in_)
        return (out + in_) / 2

    def cross(origin: Floats) -> Probing[float | None]:
        for doubling in range(_MAX_DOUBLINGS + 1):
            reach = radius * 2**doubling
            is_ahead = (yield point_query(origin + reach * along)) == label
            is_behind = (yield point_query(origin - reach * along)) == label
            if is_ahead != is_behind:
                return (
                    yield from bisect(origin, *((-reach, reach) if is_ahead else (reach, -reach)))
                )
        return None

    centre = outside + (yield from bisect(outside, 0, 2 * radius)) * along
    normal = along.copy()
    # The reflection that takes the first axis to `along` takes the others to a basis across it.
    mirror = along.copy()
    mirror[0] += np.copysign(1, along[0])
    for axis in range(1, len(along)):
        across = -2 * mirror[axis] / (mirror @ mirror) * mirror
        across[axis] += 1
        crossing = yield from cross(centre + radius * across)
        if crossing is None:
            return {"failed": f"no boundary within {_MAX_DOUBLINGS} doublings"}
        normal -= crossing / radius * across
    return {"normal": normal.tolist(), "bias": -float(normal @ centre)}
