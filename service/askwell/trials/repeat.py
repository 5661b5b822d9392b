"""One train/test split and its features, which the trials of a repeat share."""

from collections.abc import Mapping

import numpy as np

from askwell.core.bags import Bags
from askwell.core.dataset import Dataset
from askwell.core.extras import Extras
from askwell.core.learner import View
from askwell.core.oracle import Truth
from askwell.core.points import Points
from askwell.core.problem import Memo, Problem
from askwell.core.randomness import Randomness
from askwell.encoders.phrases import class_phrases
from askwell.evaluation.evaluator import Evaluator
from askwell.features.matrix import Preprocess, keeps_words, prepare
from askwell.features.splits import Split
from askwell.numerics.arrays import Indices
from askwell.spec import ExperimentSpec


class PreparedSplit:
    """Training and held-out rows, with their features prepared once for each `View`."""

    def __init__(
        self,
        dataset: Dataset,
        train_rows: Indices,
        held_out_rows: Indices,
        preprocess: Preprocess,
        randomness: Randomness,
        descriptions: Mapping[str, str],
        find: str | None = None,
    ) -> None:
        self.wanted = dataset.code_of(find)
        self.dataset = dataset
        self.randomness = randomness
        self._train_rows = train_rows
        self._held_out_rows = held_out_rows
        self._preprocess = preprocess
        self._descriptions = descriptions
        self._built = Memo()

    def problem(self, view: View) -> Problem:
        """The training rows."""
        return self._built(view, lambda: self._divide(view))[0]

    def held_out(self, view: View) -> Points:
        """The other rows, scaled by statistics of the training rows alone."""
        return self._built(view, lambda: self._divide(view))[1]

    def _divide(self, view: View) -> tuple[Problem, Points]:
        dataset = self.dataset
        fit_rows = np.delete(np.arange(dataset.rows), self._held_out_rows)
        matrix, names, spans = prepare(dataset, fit_rows, self._preprocess, view)
        train, held_out = (
            Points(matrix[rows], None if dataset.groups is None else dataset.groups[rows], rows)
            for rows in (self._train_rows, self._held_out_rows)
        )
        class_counts = tuple(len(target.classes) for target in dataset.targets)
        known = (train, self._train_rows, class_counts, self.randomness, names)
        bags = self._bags(self._train_rows)
        extras = Extras(
            spans,
            dataset.encoding if keeps_words(dataset, view) else None,
            dataset.suggestions,
            tuple(target.classes for target in dataset.targets),
            tuple(map(tuple, class_phrases(dataset.targets, self._descriptions))),
        )
        problem = Problem(*known, Memo(), self.problem, bags, dataset.texts, extras, self.wanted)
        return problem, held_out

    def _bags(self, rows: Indices) -> Bags | None:
        return None


class Repeat(PreparedSplit):
    """One split of one data set. Arms that run in the same process share its features."""

    def __init__(
        self, spec: ExperimentSpec, dataset: Dataset, number: int, split: Split | None = None
    ) -> None:
        randomness = Randomness(spec.seed, number)
        self.spec = spec
        self.split = split = split or spec.draw_split(dataset, number)
        super().__init__(
            dataset,
            split.train_rows,
            split.test_rows,
            spec.preprocess,
            randomness,
            spec.descriptions,
            spec.find,
        )

    def truth(self, view: View) -> Truth:
        """The training rows' hidden labels, for the oracle."""

        def build() -> Truth:
            labels = [target.values[self.split.train_rows] for target in self.dataset.targets]
            return Truth(self.problem(view), self.dataset, np.column_stack(labels))

        return self._built(("truth", view), build)

    def evaluator(self, view: View) -> Evaluator:
        """What scores models of this view on the test rows."""
        rows, targets = self.split.test_rows, self.dataset.targets
        return Evaluator(self.held_out(view), rows, targets, self._bags(rows), self.spec.metric)

    def _bags(self, rows: Indices) -> Bags | None:
        return self.spec.scenario.bags(self.dataset, rows)
