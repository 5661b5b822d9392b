"""A run's log, and the running totals derived from it."""

from collections.abc import Sequence

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.oracle import Aggregator
from askwell.core.problem import Problem
from askwell.core.queries import Answer, Kind, Round
from askwell.numerics.arrays import Indices, Labels, Mask


class History:
    """The rounds of answers so far, with the cost spent and the rows still unasked."""

    def __init__(self, problem: Problem, initial: Round, aggregator: Aggregator | None) -> None:
        self.initial = initial
        self.log: list[Round] = []
        self.spent = 0.0
        """The cost of the log; initial answers are outside the budget."""
        self.is_unasked: Mask = np.ones(len(problem.points), bool)
        """The rows that may still be asked about; those of a negative bag never need to be."""
        if bags := problem.bags:
            self.is_unasked = bags.is_positive[bags.of_row]
        self.is_deferred: Mask | None = None
        """Unasked rows that are left out of the pool for now: see `State.defer`."""
        self._problem = problem
        self._aggregator = aggregator
        self._row_answers: list[Answer] = []
        self._feature_answers: tuple[Answer, ...] = ()
        self._vectors: tuple[tuple[float, ...], ...] = ()
        self._rows: Indices = np.empty(0, np.int64)
        label_type = np.int64 if problem.class_counts[0] else np.float64
        self._row_labels: Labels = np.empty((0, len(problem.class_counts)), label_type)
        self._vector_labels = self._row_labels
        self._absorb(initial)

    def append(self, answers: Round) -> None:
        """Add one round of answers."""
        self.log.append(answers)
        self.spent += sum(answer.cost for answer in answers)
        self._absorb(answers)

    def evidence(self, problem: Problem, task: int) -> Evidence:
        """The labels so far for one label column, on `problem`'s features."""
        labels, vectors = self._row_labels[:, task], self._vectors
        if vectors:
            labels = np.concatenate([labels, self._vector_labels[:, task]])
            if problem is not self._problem:
                carried = self._problem.carried_to(problem, np.array(vectors))
                vectors = tuple(map(tuple, carried.tolist()))
        labels = np.ascontiguousarray(labels)
        return Evidence(problem, self._rows, labels, vectors, self._feature_answers, task)

    def _absorb(self, answers: Round) -> None:
        about_rows = []
        for answer in answers:
            query = answer.query
            if query.row is not None:
                self.is_unasked[query.row] = False
                if answer.label is not None:
                    about_rows.append(answer)
            elif query.kind is not Kind.POINT:
                self._feature_answers += (answer,)
            elif answer.label is not None:
                self._vectors += (query.point,)
                self._vector_labels = _with_labels(self._vector_labels, [answer])
        if not about_rows:
            return
        self._row_answers += about_rows
        new_rows = np.array([answer.query.row for answer in about_rows])
        self._rows = np.concatenate([self._rows, new_rows])
        if self._aggregator:
            self._row_labels = self._aggregator(self._row_answers, self._problem)
        else:
            self._row_labels = _with_labels(self._row_labels, about_rows)


def _with_labels(labels: Labels, answers: Sequence[Answer]) -> Labels:
    added = np.array([answer.label for answer in answers], labels.dtype)
    return np.concatenate([labels, added.reshape(len(answers), -1)])
