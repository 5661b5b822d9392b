"""A run's log, and the running totals derived from it."""

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.oracle import Aggregator
from askwell.core.problem import Problem
from askwell.core.queries import Answer, Kind, Label, Round
from askwell.numerics.arrays import Indices, Labels, Mask

_FIRST_CAPACITY = 256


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
        # Only ever added to, so each round's evidence is a view of their first entries.
        self._rows: Indices = np.empty(_FIRST_CAPACITY, np.int64)
        label_type = np.int64 if problem.class_counts[0] else np.float64
        self._row_labels: Labels = np.empty(
            (len(problem.class_counts), _FIRST_CAPACITY), label_type
        )
        self._revised_labels: Labels | None = None
        self._vector_labels: list[Label] = []
        self._absorb(initial)

    def append(self, answers: Round) -> None:
        """Add one round of answers."""
        self.log.append(answers)
        self.spent += sum([answer.cost for answer in answers])
        self._absorb(answers)

    def evidence(self, problem: Problem, task: int) -> Evidence:
        """The labels so far for one label column, on `problem`'s features."""
        count, vectors = len(self._row_answers), self._vectors
        if self._revised_labels is None:
            labels = self._row_labels[task, :count]
        else:
            labels = np.ascontiguousarray(self._revised_labels[:, task])
        if vectors:
            added = np.array(self._vector_labels, labels.dtype).reshape(len(vectors), -1)
            labels = np.concatenate([labels, added[:, task]])
            if problem is not self._problem:
                carried = self._problem.carried_to(problem, np.array(vectors))
                vectors = tuple(map(tuple, carried.tolist()))
        return Evidence(problem, self._rows[:count], labels, vectors, self._feature_answers, task)

    def _absorb(self, answers: Round) -> None:
        known = len(self._row_answers)
        for answer in answers:
            query = answer.query
            if query.row is not None:
                self.is_unasked[query.row] = False
                if answer.label is not None:
                    self._add_row(query.row, answer)
            elif query.kind is not Kind.POINT:
                self._feature_answers += (answer,)
            elif answer.label is not None:
                self._vectors += (query.point,)
                self._vector_labels.append(answer.label)
        if self._aggregator and len(self._row_answers) > known:
            self._revised_labels = self._aggregator(self._row_answers, self._problem)

    def _add_row(self, row: int, answer: Answer) -> None:
        count = len(self._row_answers)
        if count == len(self._rows):
            self._rows, self._row_labels = np.tile(self._rows, 2), np.tile(self._row_labels, 2)
        self._rows[count], self._row_labels[:, count] = row, answer.label
        self._row_answers.append(answer)
