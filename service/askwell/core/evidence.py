"""The training set that a learner is fitted on."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from askwell.core.lazy import lazy
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.queries import Answer
from askwell.numerics.arrays import Floats, Indices, Labels


@dataclass(eq=False)
class Evidence:
    """The labelled examples so far, for one label column.

    A learner reads `examples.matrix`, shaped `(labels, columns)`, and `labels`. Unlabelled rows are
    in `problem.points`. Models share it, so nothing may change it.
    """

    problem: Problem
    rows: Indices
    """The labelled rows, in the order told. A bootstrap repeats some."""
    labels: Labels
    """One for each of `rows`, then one for each of `vectors`."""
    vectors: tuple[tuple[float, ...], ...] = ()
    """Labelled points that are not rows."""
    feature_answers: tuple[Answer, ...] = ()
    """Answers to `feature` and `synthesized` queries, abstentions included."""
    task: int = 0
    member: int = 0
    """Tells the members of an ensemble apart, so that each draws its own random numbers."""
    supposed: int = 0
    """How many of the last labels a look-ahead has only supposed."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def class_count(self) -> int:
        """How many classes exist, seen or not; 0 for regression."""
        return self.problem.class_counts[self.task]

    @lazy
    def label_counts(self) -> Indices:
        """How many labels each class has, shaped `(classes,)`."""
        return np.bincount(self.labels, minlength=self.class_count)

    @lazy
    def seen_classes(self) -> Indices:
        """The codes of the classes that have a label, ascending."""
        return self.label_counts.nonzero()[0]

    @lazy
    def wanted_weight(self) -> float:
        """How many others an example of the class to `find` weighs as; 1 without such a class.

        It balances the two within a factor of two, and so seldom changes from round to round.
        """
        if (wanted := self.problem.wanted) is None or not (found := self.label_counts[wanted]):
            return 1.0
        return float(2 ** (max(int((len(self) - found) // found), 1).bit_length() - 1))

    @property
    def weights(self) -> Floats:
        """Each example's weight, shaped `(labels,)`, for learners that can weigh them."""
        return np.where(self.labels == self.problem.wanted, self.wanted_weight, 1.0)

    @lazy
    def examples(self) -> Points:
        """The labelled points, one for each of `labels`."""
        rows = self.problem.points[self.rows]
        if not self.vectors:
            return rows
        if rows.is_sparse:
            return Points(sparse.vstack([rows.matrix, sparse.csr_array(self.vectors)], "csr"))
        return Points(np.vstack([rows.matrix, self.vectors]))

    def examples_from(self, start: int) -> Points:
        """`examples[start:]`, for an incremental fit that already has the earlier ones."""
        return self.examples[start:] if self.vectors else self.problem.points[self.rows[start:]]

    def generator(self) -> np.random.Generator:
        """Random numbers for one fit."""
        return self.problem.randomness.generator("fit", len(self), self.task, self.member)

    def extends(self, earlier: "Evidence") -> bool:
        """Whether it starts with exactly `earlier`'s examples, so that a fit may add the rest."""
        count = len(earlier.labels)
        return (
            self.rows[:count].tobytes() == earlier.rows.tobytes()
            and self.vectors[: len(earlier.vectors)] == earlier.vectors
            and self.labels[:count].tobytes() == earlier.labels.tobytes()
        )

    def plus(self, row: int, label: float) -> "Evidence":
        """A copy with one more example, as if `row` had been given `label`."""
        labels = np.insert(self.labels, len(self.rows), label)
        rows = np.append(self.rows, row)
        return replace(self, rows=rows, labels=labels, supposed=self.supposed + 1)

    def subset(self, positions: Indices, member: int = 0) -> "Evidence":
        """The labelled rows at `positions`, as for a fold or a bootstrap."""
        rows, labels = self.rows[positions], self.labels[positions]
        return replace(self, rows=rows, labels=labels, vectors=(), member=member, supposed=0)

    def bootstrap(self, member: int) -> "Evidence":
        """A resample for member 1, 2, ... of an ensemble, drawn within classes so none is lost."""
        generator = self.problem.randomness.generator("bootstrap", len(self), self.task, member)
        count = len(self.rows)
        if not self.class_count:
            return self.subset(generator.integers(count, size=count), member)
        order = np.argsort(self.labels[:count], kind="stable")
        in_order = self.labels[order]
        first, end = in_order.searchsorted(in_order), in_order.searchsorted(in_order, "right")
        return self.subset(order[generator.integers(first, end)], member)
