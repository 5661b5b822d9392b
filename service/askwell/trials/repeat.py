"""What the paired trials of one repeat have in common."""

from typing import NamedTuple

import numpy as np

from askwell.core.arrays import Indices
from askwell.core.dataset import Dataset
from askwell.core.learner import View
from askwell.core.oracle import Truth
from askwell.core.points import Points
from askwell.core.problem import Memo, Problem
from askwell.core.randomness import Randomness
from askwell.datasets.features import Features, prepare
from askwell.evaluation.evaluator import Evaluator
from askwell.spec import ExperimentSpec


class Sides(NamedTuple):
    """One view of a split, divided among those who may see each part."""

    problem: Problem
    truth: Truth
    evaluator: Evaluator


class Repeat:
    """One split of one data set. Arms that run in the same process share its features."""

    def __init__(self, spec: ExperimentSpec, dataset: Dataset, number: int) -> None:
        self.spec = spec
        self.dataset = dataset
        self.randomness = Randomness(spec.seed, number)
        self.split = spec.split_for(number).draw(dataset, self.randomness)
        self._sides = Memo()

    def sides(self, view: View) -> Sides:
        return self._sides(view, lambda: self._divide(view))

    def _divide(self, view: View) -> Sides:
        dataset, split = self.dataset, self.split
        fit_rows = np.delete(np.arange(dataset.rows), split.test_rows)
        features = prepare(dataset, fit_rows, self.spec.preprocess, view)
        problem = problem_for(dataset, features, split.train_rows, self.randomness)
        labels = np.column_stack([target.values[split.train_rows] for target in dataset.targets])
        tested = points_for(dataset, features, split.test_rows)
        evaluator = Evaluator(tested, split.test_rows, dataset.targets)
        return Sides(problem, Truth(problem, dataset, labels), evaluator)


def points_for(dataset: Dataset, features: Features, rows: Indices) -> Points:
    return Points(features.matrix[rows], None if dataset.groups is None else dataset.groups[rows])


def problem_for(
    dataset: Dataset, features: Features, rows: Indices, randomness: Randomness
) -> Problem:
    class_counts = tuple(len(target.classes) for target in dataset.targets)
    points = points_for(dataset, features, rows)
    return Problem(points, rows, class_counts, randomness, features.names)
