"""What the simulated oracles share: costs, and the kinds of query that they can answer."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from askwell.core.capabilities import PROBABILITIES
from askwell.core.dataset import Dataset
from askwell.core.learner import AnyLearner, Learner
from askwell.core.oracle import Oracle, Truth
from askwell.core.problem import Prices
from askwell.core.queries import Answer, Kind, Query
from askwell.core.validation_context import ValidationContext
from askwell.numerics.arrays import Floats
from askwell.oracles.costs import AnyCost, ColumnCost, Cost, LabelCost
from askwell.oracles.subject import Subject, pool_learner, true_function
from askwell.oracles.words import WORD_ANSWERS, WordOracle
from askwell.scenarios.synthesis import ANY_POINT, SYNTHESIS

_UNIT_COST = LabelCost()
_COLUMN_COST = ColumnCost()


class Simulated(Oracle):
    """Base class of oracles that answer from a data set's hidden labels.

    It handles costs, word queries and synthesized points. A subclass defines `respond`.
    """

    provides = frozenset({ANY_POINT, WORD_ANSWERS})

    cost: AnyCost | None = None
    """What a label costs: a number, `column`, `length`, or an object with `by`. By default the
    data set's cost column if it has one, and otherwise 1."""
    pool_model: AnyLearner | None = None
    """Fitted on all training labels, to label made-up points and to tell hard rows from easy ones.
    By default `logistic` or `ridge`; points of generated data get their true label."""
    words: WordOracle = WordOracle()
    """The prices of answers about words and synthesized documents, and the mistakes in them."""

    @abstractmethod
    def respond(self, subject: Subject, cost: float) -> Answer:
        """The answer about a row or point for which one label has this `cost`."""

    @property
    def fees(self) -> tuple[float, float]:
        """The minimum and the typical charge for an answer, as multiples of one label's cost."""
        return 1.0, 1.0

    @property
    def uses_difficulty(self) -> bool:
        """Whether its noise depends on a row's difficulty, which needs `pool_model`."""
        return False

    def answer(self, query: Query, truth: Truth) -> Answer:
        subject, row_costs = Subject(query, truth, self.pool_model), self._row_costs(truth)
        if query.features:
            return self.words.answer(query, truth, self._mean_row_cost(truth))
        if query.row is not None:
            return self.respond(subject, float(row_costs[query.row]))
        dataset = truth.dataset
        return self.respond(
            subject, self._cost(dataset).of_point(row_costs, dataset, subject.label())
        )

    def prices(self, truth: Truth) -> Prices:
        cost, row_costs = self._cost(truth.dataset), self._row_costs(truth)
        by_kind = self._least_costs(truth.dataset, row_costs)
        rows_differ = cost.is_known and np.ptp(row_costs) > 0
        return Prices(by_kind, self.fees[1] * row_costs if rows_differ else None)

    def least_cost(self, dataset: Dataset, kind: Kind) -> float:
        row_costs = self._cost(dataset).of_rows(dataset, dataset.labelled_rows)
        return self._least_costs(dataset, row_costs)[kind]

    def _least_costs(self, dataset: Dataset, row_costs: Floats) -> dict[Kind, float]:
        cost = self._cost(dataset)
        by_kind = dict.fromkeys(Kind, self.fees[0] * cost.least(row_costs, dataset))
        return by_kind | self.words.prices(cost.mean(row_costs))

    def _cost(self, dataset: Dataset) -> Cost:
        return self.cost or (_UNIT_COST if dataset.costs is None else _COLUMN_COST)

    def _row_costs(self, truth: Truth) -> Floats:
        dataset, rows = truth.dataset, truth.problem.file_rows
        return truth.shared("costs", lambda: self._cost(dataset).of_rows(dataset, rows))

    def _mean_row_cost(self, truth: Truth) -> float:
        row_costs = self._row_costs(truth)
        return truth.shared("mean cost", lambda: self._cost(truth.dataset).mean(row_costs))

    def incompatibility(self, context: ValidationContext) -> str | None:
        learner = self._pool_learner(context)
        if self.pool_model and not learner:
            return "nothing here uses `pool_model`: it serves synthesis and `by_difficulty`"
        if learner and self.uses_difficulty and PROBABILITIES not in learner.provides:
            return f"difficulty needs probabilities, and {learner.name} has none; use logistic"
        return self._cost(context.dataset).incompatibility(context.dataset)

    def _pool_learner(self, context: ValidationContext) -> Learner | None:
        """The learner of the whole pool, if one will be fitted."""
        dataset = context.dataset
        labels_points = SYNTHESIS in context.available and (
            self.pool_model or not true_function(dataset)
        )
        is_fitted = labels_points or self.uses_difficulty
        return pool_learner(self.pool_model, dataset) if is_fitted else None

    def mean_cost(self, dataset: Dataset) -> float:
        cost = self._cost(dataset)
        # Validation reports an incompatible cost, and a live campaign may start with no labels.
        if cost.incompatibility(dataset) or not len(dataset.labelled_rows):
            return 1.0
        return self.fees[1] * float(cost.of_rows(dataset, dataset.labelled_rows).mean())

    def memory_bytes(self, context: ValidationContext) -> float:
        learner, shape = self._pool_learner(context), context.shape
        return learner.memory_bytes(replace(shape, labelled=shape.rows)) if learner else 0.0
