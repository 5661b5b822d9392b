"""The `screening` learner and its model."""

from functools import cached_property
from math import sqrt
from typing import Literal

import numpy as np

from askwell.core.capabilities import FIND, POOL, PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.encoders.phrases import in_words
from askwell.learners.screening.exported import ScreeningForm
from askwell.learners.screening.features import LANDMARKS, VECTOR_AXES, features_of
from askwell.learners.screening.probabilities import Link
from askwell.learners.screening.solver import MOST_GRAM_ROWS, Examples, solver_for
from askwell.numerics.arrays import Float32s, Floats, Indices, Mask
from askwell.numerics.compiled import compiled

POSITIVE_COST, NEGATIVE_COST = 1.0, 0.08
"""What an example of each kind weighs against the penalty, when there are as many of both."""

_BEFORE_A_FIND = 10.0


class Screening(Learner):
    """Rank rows by how likely they are to be of the class to `find`. `auto` stands for it then.

    It is a linear support vector machine in which the wanted class weighs more. It sees a text's
    words, word pairs, title and encoded vectors, and a table's columns and their distances. A
    description of the class counts as one more example. Its probabilities rank well, but are only
    roughly calibrated. [More](finding.md).
    """

    name: Literal["screening"] = "screening"
    needs = frozenset({FIND, POOL})
    provides = frozenset({PROBABILITIES})
    view = View.ALL
    warm_starts = True
    uses_texts = True

    def fit(self, evidence: Evidence, previous: Model | None = None) -> "ScreeningModel":
        earlier = previous if isinstance(previous, ScreeningModel) else None
        return ScreeningModel(self, evidence, earlier)

    def can_fit(self, evidence: Evidence) -> bool:
        is_found = bool(evidence.label_counts[evidence.problem.wanted])
        return is_found or features_of(evidence.problem).has_phrase

    def memory_bytes(self, shape: ProblemSize) -> float:
        is_text = shape.sparse and shape.dimensions > 4 * LANDMARKS
        width = 2 * VECTOR_AXES if is_text else LANDMARKS + min(shape.dimensions, 256)
        terms = 120 * shape.rows * shape.row_values * shape.sparse
        gram = 4 * shape.rows * shape.labelled * (shape.rows <= MOST_GRAM_ROWS)
        return super().memory_bytes(shape) + 8 * shape.rows * width + terms + gram + 2**25


class ScreeningModel(Model):
    """Its first example is the phrase that describes the wanted class, if that is used."""

    def __init__(
        self, learner: Learner, evidence: Evidence, previous: "ScreeningModel | None"
    ) -> None:
        super().__init__(learner, evidence)
        problem = evidence.problem
        assert problem.wanted is not None
        self._wanted, self._features = problem.wanted, features_of(problem)
        self._solver = problem.shared("screening", lambda: solver_for(self._features.training))
        self._found = int(evidence.label_counts[self._wanted])
        # A mere name, such as "relevant", serves only until there is a real example.
        uses_phrase = self._features.has_phrase and (not self._found or self._is_described)
        self._uses_phrase: bool = uses_phrase
        positives, negatives = self._found + uses_phrase, len(evidence) - self._found
        balance = (positives + negatives) / 2
        negative_ridge = sqrt(negatives / max(balance, 1)) / NEGATIVE_COST
        if not self._found:
            # Near misses resemble each other more than a short phrase resembles any row, so at
            # their usual weight they would drive the search off its subject.
            negative_ridge *= 1 + _BEFORE_A_FIND * negatives
        self.examples: Examples = Examples(
            *_examples(
                evidence.rows,
                evidence.labels == self._wanted,
                len(problem.points) if uses_phrase else -1,
                sqrt(positives / max(balance, 1)) / POSITIVE_COST,
                negative_ridge,
            )
        )
        self._solution: Float32s = np.zeros(self._solver.size, np.float32)
        known = 0
        if (
            previous
            and previous._uses_phrase == uses_phrase
            and evidence.extends(previous.evidence)
        ):
            known = len(previous.examples.duals)
            self.examples.duals[:known] = previous.examples.duals
            self._solution[:] = previous._solution
        self._solver.fit(self.examples, self._solution, len(self.examples.rows) - known)

    @property
    def _is_described(self) -> bool:
        extras = self.evidence.problem.extras
        return extras.phrases[0][self._wanted] != in_words(extras.classes[0][self._wanted])

    @cached_property
    def _pool_scores(self) -> Float32s:
        return self._solver.scores(self._solution)[:-1]

    @cached_property
    def weights(self) -> tuple[Float32s, Float32s]:
        """Of `Features.terms` and of `Features.dense`."""
        rows, duals = self.examples.rows, self.examples.duals.astype(np.float32)
        terms, dense = self._features.training
        return terms[rows].T @ duals, duals @ dense[rows]

    def scores(self, points: Points) -> Float32s:
        """The machine's output, shaped `(points,)`: -1 and 1 on its margins."""
        if points.whole is self.evidence.problem.points:
            return self._pool_scores[points.rows]
        terms, dense = self._features.of_others(points.whole)
        scores: Float32s = terms @ self.weights[0] + dense @ self.weights[1]
        return scores[points.rows]

    @cached_property
    def _link(self) -> Link:
        return Link.fit(self._pool_scores, self._found, self._wanted, self.evidence.class_count)

    def predict_proba(self, points: Points) -> Floats:
        return self._link(self.scores(points))

    def export(self) -> ScreeningForm:
        return ScreeningForm(self._features.layout, self._features.map, *self.weights, self._link)


@compiled
def _examples(
    rows: Indices, is_wanted: Mask, phrase_row: int, positive: float, negative: float
) -> tuple[Indices, Floats, Floats, Floats]:
    """The arrays of `Examples`, given each kind's ridge. `phrase_row` is -1 for none."""
    first = int(phrase_row >= 0)
    count = first + len(rows)
    all_rows, signs, ridges = np.full(count, phrase_row), np.ones(count), np.full(count, positive)
    for at in range(len(rows)):
        all_rows[first + at] = rows[at]
        if not is_wanted[at]:
            signs[first + at], ridges[first + at] = -1.0, negative
    return all_rows, signs, ridges, np.zeros(count)
