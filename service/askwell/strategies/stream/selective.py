"""Stream strategies: budgeted uncertainty, a randomized committee and the active perceptron."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from math import log
from typing import Literal, cast

import numpy as np
from pydantic import Field
from scipy import sparse

from askwell.core.capabilities import CLASSES, COUNTS, PROBABILITIES, TWO_CLASSES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, View
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.learners.linear.perceptron import MISTAKE_UPDATES, Perceptron, PerceptronModel
from askwell.learners.views import evidence_as
from askwell.numerics.arrays import Floats, Indices, dense
from askwell.scenarios.stream import STREAM, Arrivals, Rate, StreamStrategy, stream_of
from askwell.strategies.uncertainty.committee import Size, vote_entropy

_LONG_STREAM = 20_000


class BudgetedUncertainty(StreamStrategy):
    """Base class of strategies that ask below a confidence threshold, within a query rate."""

    needs = frozenset({STREAM, CLASSES, PROBABILITIES})

    rate: Rate | None = None
    """The share of recent rows that may be asked about. By default the stream's `rate`."""
    window: int = Field(100, ge=1, le=10**9)
    """Roughly how many rows count as recent."""

    @abstractmethod
    def thresholds(self, state: State, rate: float) -> tuple[float, float]:
        """The first threshold, and the share by which each decision moves it."""

    def select(self, state: State, arrivals: Arrivals) -> Iterator[Query]:
        rate = self.rate or stream_of(state).rate
        first, step = self.thresholds(state, rate)
        recent, threshold = arrivals.note.get("recent", 0.0), arrivals.note.get("threshold", first)
        window, decay = self.window, (self.window - 1) / self.window
        for rows in arrivals:
            confidences = state.model.predict_proba(_window_points(state.problem.points, rows)).max(
                axis=1
            )
            for position, confidence in enumerate(confidences.tolist()):
                is_allowed = recent / window < rate
                is_wanted = is_allowed and confidence < threshold
                recent = recent * decay + is_wanted
                if is_allowed:
                    threshold *= 1 - step if is_wanted else 1 + step
                if is_wanted:
                    yield arrivals.query(
                        position, 1 - confidence, recent=recent, threshold=threshold
                    )

    def likely_queries(self, shape: ProblemSize, stream_rate: float) -> float:
        return (self.rate or stream_rate) * shape.rows


def _window_points(points: Points, rows: Indices) -> Points:
    """`points[rows]`, detached on a long stream so that no model computes values for all of it."""
    if len(points) < _LONG_STREAM or points.file_rows is None:
        return points[rows]
    return Points(points.matrix[rows], file_rows=points.file_rows[rows])


class FixedUncertainty(BudgetedUncertainty):
    """Ask about a row whose likeliest class is below a fixed threshold (Žliobaitė et al., 2014).

    The threshold is `1/K + rate·(1 - 1/K)` for the K classes seen so far. Each arriving row
    costs one prediction.
    """

    name: Literal["fixed_uncertainty"] = "fixed_uncertainty"

    def thresholds(self, state: State, rate: float) -> tuple[float, float]:
        chance = 1 / len(state.evidence.seen_classes)
        return chance + rate * (1 - chance), 0.0

    def likely_queries(self, shape: ProblemSize, stream_rate: float) -> float:
        """A tenth of the rate: few models are unsure of enough rows to use it all."""
        return 0.1 * super().likely_queries(shape, stream_rate)


class VariableUncertainty(BudgetedUncertainty):
    """Ask about uncertain rows, with a threshold that follows the model (Žliobaitė et al., 2014).

    The threshold on the likeliest class starts at 1. It falls after each query, and rises after
    each row that could have been asked about and was not. Each arriving row costs one prediction.
    """

    name: Literal["variable_uncertainty"] = "variable_uncertainty"

    step: float = Field(0.01, gt=0, lt=1)
    """The share by which the threshold moves."""

    def thresholds(self, state: State, rate: float) -> tuple[float, float]:
        return 1.0, self.step


class RandomizedCommittee(StreamStrategy):
    """Ask with a chance that grows as drawn models disagree (Dagan and Engelson, 1995).

    The members are naive Bayes models, drawn from the Dirichlet posterior of the labelled counts
    for each window of arriving rows. It works with any learner. A window costs one draw for each
    member, class and distinct word in it.

    This is our reading; the original's details were not available.
    """

    name: Literal["randomized_committee"] = "randomized_committee"
    needs = frozenset({STREAM, CLASSES, COUNTS})

    members: Size = 5
    """How many models vote."""
    temperature: float = Field(1.0, ge=1e-6, le=1e6)
    """Divides the counts; a larger one spreads the members further."""
    gain: float = Field(1.0, gt=0, le=1e6)
    """The chance of asking is this times the vote entropy, as a share of its largest value."""

    def select(self, state: State, arrivals: Arrivals) -> Iterator[Query]:
        evidence, generator = evidence_as(View.COUNTS, state), state.generator("committee")
        largest = log(min(self.members, evidence.class_count))
        is_of_class = sparse.csr_array(evidence.labels == evidence.seen_classes[:, None])
        counts = is_of_class @ evidence.examples.matrix
        for rows in arrivals:
            votes = self.votes(evidence, counts, rows, generator)
            disagreements = vote_entropy(votes, evidence.class_count) / largest
            for position in np.flatnonzero(generator.random(len(rows)) < self.gain * disagreements):
                yield arrivals.query(position, float(disagreements[position]))

    def votes(
        self, evidence: Evidence, counts: Floats, rows: Indices, generator: np.random.Generator
    ) -> Indices:
        """Each member's vote, as a position among the seen classes, shaped `(members, rows)`."""
        documents = sparse.csr_array(evidence.problem.points.matrix[rows])
        words, columns = np.unique(documents.indices, return_inverse=True)
        documents = sparse.csr_array(
            (documents.data, columns, documents.indptr), shape=(len(rows), len(words))
        )
        # The words that no row here has can be drawn as one, which leaves the others' distribution
        # alone.
        present = 1 + dense(counts[:, words])
        absent = counts.sum(axis=1) + counts.shape[1] - present.sum(axis=1)
        pseudocounts = np.column_stack([present, np.maximum(absent, 1e-9)])
        class_counts = 1 + evidence.label_counts[evidence.seen_classes].astype(np.float64)
        joints = (
            documents @ self._draw(pseudocounts, generator)[:, :-1].T
            + self._draw(class_counts, generator)
            for _ in range(self.members)
        )
        return np.array([joint.argmax(axis=1) for joint in joints])

    def _draw(self, pseudocounts: Floats, generator: np.random.Generator) -> Floats:
        """The logarithms of a Dirichlet draw, which itself would underflow when spread wide."""
        shapes = pseudocounts / self.temperature
        logs = np.log(generator.standard_gamma(shapes + 1))
        logs -= generator.standard_exponential(shapes.shape) / shapes
        logs -= logs.max(axis=-1, keepdims=True)
        return np.asarray(logs - np.log(np.exp(logs).sum(axis=-1, keepdims=True)))


class DkmPerceptron(StreamStrategy):
    """Ask about rows within a shrinking band around a perceptron (Dasgupta and others, 2005).

    The band starts at `1/√d`, and halves whenever `streak` answers in a row agree with the
    perceptron. That is its default learner; beside another, one is kept just for choosing. Each
    arriving row costs one inner product. It assumes that a hyperplane separates the classes.
    """

    name: Literal["dkm_perceptron"] = "dkm_perceptron"
    needs = frozenset({STREAM, TWO_CLASSES})
    uses_model = False

    streak: int = Field(10, ge=1, le=10**6)
    """Too short a streak narrows the band before the perceptron is ready, and learning stalls."""

    def select(self, state: State, arrivals: Arrivals) -> Iterator[Query]:
        model = self._perceptron(state)
        points, band = model.evidence.problem.points, self.band(state, model)
        for rows in arrivals:
            margins = model.margins(points[rows])
            for position in np.flatnonzero(margins <= band):
                yield arrivals.query(position, -float(margins[position]), band=band)

    def default_learner(self) -> Learner:
        return Perceptron()

    def band(self, state: State, model: PerceptronModel) -> float:
        """The current half-width of the band, derived from the streaks of correct predictions."""
        initial = sum(answer.label is not None for answer in state.history.initial)
        resets = [position for position in model.mistakes if position >= initial]
        streaks = np.diff([initial - 1, *resets, len(state.evidence)]) - 1
        dimensions = state.problem.points.dimensions + model.learner.intercept
        return float(0.5 ** (streaks // self.streak).sum() / np.sqrt(dimensions))

    def _perceptron(self, state: State) -> PerceptronModel:
        is_perceptron = MISTAKE_UPDATES in state.learner.provides
        learner = cast(Perceptron, state.learner) if is_perceptron else Perceptron()
        evidence = replace(state.evidence, problem=state.problem.seen_as(learner.view))
        latest: dict[str, PerceptronModel] = state.remember("perceptron", dict)
        latest["model"] = learner.fit(evidence, latest.get("model"))
        return latest["model"]

    def likely_queries(self, shape: ProblemSize, stream_rate: float) -> float:
        """On separable data; where mistakes go on, the band stays wide."""
        return (3.5 * self.streak + 1.5 * shape.dimensions) * log(2 + shape.rows / shape.dimensions)
