"""Stream strategies that ask where the hypotheses that fit every label disagree."""

from collections.abc import Iterator
from math import log
from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import DENSE, TWO_CLASSES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.validation_context import ValidationContext
from askwell.geometry.version_space import (
    VersionSpaceSampler,
    is_implied,
    relaxed_separator,
    separator,
    unit_vectors,
)
from askwell.learners.linear.logistic import Logistic
from askwell.learners.linear.perceptron import view_for
from askwell.learners.views import evidence_as
from askwell.numerics.arrays import Floats, Mask
from askwell.scenarios.stream import STREAM, Arrivals, StreamStrategy

SEPARATING_LEARNER = Logistic(C=1e6)
"""Nearly unregularized, since these strategies ask close to the boundary, where a regularized model
would learn little."""


def constraints_of(evidence: Evidence, intercept: bool) -> Floats:
    """The labelled rows at unit length, negated for the first class, without any of zeros."""
    constraints = unit_vectors(evidence.examples.matrix, intercept) * (
        2 * evidence.labels[:, None] - 1
    )
    return np.asarray(constraints[constraints.any(axis=1)])


class VersionSpace(StreamStrategy):
    """Base class of the stream strategies that keep the hypotheses consistent with every label."""

    needs = frozenset({STREAM, TWO_CLASSES, DENSE})
    uses_model = False

    def default_learner(self) -> Learner:
        return SEPARATING_LEARNER

    def memory_bytes(self, shape: ProblemSize) -> float:
        return 64.0 * shape.labelled * shape.dimensions


class Cal(VersionSpace):
    """Ask exactly when hypotheses that fit every label disagree (Cohn, Atlas and Ladner, 1994).

    A row on which they agree is discarded, as its label follows from the others. Once none fits,
    every row is asked about, and its note says `separable: false`. With hyperplanes, each arriving
    row costs a nonnegative least-squares fit of labels × columns. Its default learner is
    `logistic` with `C=1e6`, which fits every label that it can.
    """

    name: Literal["cal"] = "cal"

    hypotheses: Literal["linear", "thresholds", "stumps"] = "linear"
    """Hyperplanes, thresholds on the only column, or thresholds on any one column."""

    def select(self, state: State, arrivals: Arrivals) -> Iterator[Query]:
        evidence = evidence_as(view_for(intercept=True), state)
        space = _Hyperplanes(evidence) if self.hypotheses == "linear" else _Stumps(evidence)
        for rows in arrivals:
            if space.is_empty:
                yield from (arrivals.query(at, separable=False) for at in range(len(rows)))
            else:
                yield from map(arrivals.query, space.disputed(evidence.problem.points.matrix[rows]))

    def incompatibility(self, context: ValidationContext) -> str | None:
        if self.hypotheses == "thresholds" and (columns := context.shape.dimensions) > 1:
            return f"thresholds need one feature column, not {columns}; set `hypotheses` to stumps"
        return None


class _Hyperplanes:
    def __init__(self, evidence: Evidence) -> None:
        self._constraints = constraints_of(evidence, intercept=True)
        self._normal = separator(self._constraints)
        self.is_empty = self._normal is None

    def disputed(self, matrix: Floats) -> Iterator[int]:
        """Positions of the rows on which consistent hyperplanes disagree.

        Only the label that one consistent hyperplane gives could be implied, so that one is tested.
        """
        assert self._normal is not None
        for position, direction in enumerate(unit_vectors(matrix, intercept=True)):
            if not is_implied(
                self._constraints, direction * np.copysign(1, direction @ self._normal)
            ):
                yield position


class _Stumps:
    """For each column and direction, the range of the thresholds that fit."""

    def __init__(self, evidence: Evidence) -> None:
        signed_columns, is_positive = (
            _with_negatives(evidence.examples.matrix),
            evidence.labels == 1,
        )
        low = signed_columns[~is_positive].max(axis=0, initial=-np.inf)
        high = signed_columns[is_positive].min(axis=0, initial=np.inf)
        self._fits: Mask = low < high
        self._low, self._high = low[self._fits], high[self._fits]
        self.is_empty = not self._fits.any()

    def disputed(self, matrix: Floats) -> Iterator[int]:
        values = _with_negatives(matrix)[:, self._fits]
        is_disputed = (values > self._low).any(axis=1) & (values < self._high).any(axis=1)
        return iter(np.flatnonzero(is_disputed).tolist())


def _with_negatives(matrix: Floats) -> Floats:
    return np.hstack([matrix, -matrix])


class GibbsCommittee(VersionSpace):
    """Ask when two random hyperplanes that fit every label disagree (Freund and others, 1997).

    They are drawn by a random walk, at `2 × steps × labels × columns` for each arriving row. It
    assumes noiseless labels; where no hyperplane fits them all, the walk leaves some out. A trial
    ends after `patience` rows in a row are discarded. Its default learner is `logistic` with
    `C=1e6`, which fits every label that it can.
    """

    name: Literal["gibbs_committee"] = "gibbs_committee"

    intercept: bool = True
    """Without one, hyperplanes pass through the origin."""
    walk: Literal["hit_and_run", "billiard"] = "hit_and_run"
    """A `billiard` step goes further, and costs about one `hit_and_run` step a column."""
    steps: int = Field(100, ge=1, le=1000)
    """Steps between draws."""
    patience: int = Field(1000, ge=1, le=100_000)
    """The error left at the end is a few times 1 over this."""

    def select(self, state: State, arrivals: Arrivals) -> Iterator[Query]:
        evidence = evidence_as(view_for(self.intercept), state)
        constraints, start = self._chain_start(state, constraints_of(evidence, self.intercept))
        sampler = VersionSpaceSampler(
            constraints, start, self.walk == "billiard", state.generator("walk")
        )
        discarded = 0
        for rows in arrivals:
            arrived = unit_vectors(evidence.problem.points.matrix[rows], self.intercept)
            for position, direction in enumerate(arrived):
                draws = sampler.draw(self.steps), sampler.draw(self.steps)
                if (draws[0] @ direction) * (draws[1] @ direction) < 0:
                    discarded = 0
                    yield arrivals.query(position, draws=[draw.tolist() for draw in draws])
                elif (discarded := discarded + 1) == self.patience:
                    return

    def _chain_start(self, state: State, constraints: Floats) -> tuple[Floats, Floats]:
        """The constraints to sample within and a point that meets them, if possible an earlier
        draw."""
        answers = state.log[-1] if state.log else ()
        newest = constraints[
            len(constraints) - sum(answer.label is not None for answer in answers) :
        ]
        for draw in (np.array(draw) for answer in answers for draw in answer.query.note["draws"]):
            if (newest @ draw > 0).all():
                return constraints[constraints @ draw > 0], draw
        start = relaxed_separator(constraints) / 2
        return constraints[constraints @ start > 0], start

    def likely_queries(self, shape: ProblemSize, stream_rate: float) -> float:
        return 1.2 * shape.dimensions * log(2 + min(shape.rows, 5 * self.patience))
