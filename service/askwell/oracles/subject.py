"""The ground truth for the row or point of a query, which only an oracle may see."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np

from askwell.core.component import ByName
from askwell.core.dataset import Dataset
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model
from askwell.core.oracle import Truth
from askwell.core.points import Points
from askwell.core.queries import Label, Query
from askwell.core.rescaling import Rescaling
from askwell.core.source import DataSource
from askwell.core.uncertainty import margin
from askwell.datasets.sources.separable import Separable
from askwell.learners.linear.logistic import Logistic
from askwell.learners.linear.ridge import Ridge
from askwell.numerics.arrays import Floats


def true_function(dataset: Dataset) -> Separable | None:
    """The generator that can label any point, if the data set came from one."""
    source = ByName(DataSource).parse(dict(dataset.origin)) if dataset.origin else None
    return source if isinstance(source, Separable) else None


def pool_learner(chosen: Learner | None, dataset: Dataset) -> Learner:
    """The oracle's `pool_model`, or by default logistic or ridge regression."""
    return chosen or (Ridge() if dataset.is_regression else Logistic())


def pool_models(chosen: Learner | None, truth: Truth) -> list[Model]:
    """For each task, a model of all training labels. It is the same whatever an arm's learner."""

    def fit() -> list[Model]:
        learner = pool_learner(chosen, truth.dataset)
        problem, rows = truth.problem.seen_as(learner.view), np.arange(len(truth.labels))
        return [
            learner.fit_or_guess(Evidence(problem, rows, labels.copy(), task=task))
            for task, labels in enumerate(truth.labels.T)
        ]

    return truth.shared("pool models", fit)


@dataclass(slots=True)
class Subject:
    """The row or synthesized point that a query asks about, with its true label and difficulty."""

    query: Query
    truth: Truth
    pool_model: Learner | None

    def label(self) -> Label:
        """The true label: the data set's, the generating function's or the pool model's."""
        query, truth = self.query, self.truth
        if query.row is not None:
            return truth.label(query.row)
        function = truth.shared("true function", lambda: true_function(truth.dataset))
        if function and self.pool_model is None:
            as_generated = truth.shared("as generated", self._undo_preprocessing)
            return int(function.true_labels(as_generated(np.array([query.point])))[0])
        models = pool_models(self.pool_model, truth)
        labels = [model.predict(self._seen_by(model))[0].item() for model in models]
        label: Label = labels[0] if len(labels) == 1 else tuple(labels)
        return label

    def difficulties(self) -> Floats:
        """For each task, `1 - (p1 - p2)` under the model of the whole pool."""
        models = pool_models(self.pool_model, self.truth)
        return np.array([margin(model.predict_proba(self._seen_by(model)))[0] for model in models])

    def generator(self, purpose: str, *keys: int) -> np.random.Generator:
        """A generator seeded by the row or point, so every arm and round gets the same noise."""
        query, problem = self.query, self.truth.problem
        if query.row is None:
            key = crc32(np.array(query.point).tobytes())
        else:
            key = int(problem.file_rows[query.row])
        return problem.randomness.generator(purpose, key, *keys)

    def _undo_preprocessing(self) -> Rescaling:
        problem = self.truth.problem
        generated = self.truth.dataset.blocks[0].matrix[problem.file_rows]
        return Rescaling(problem.points.matrix, generated)

    def _seen_by(self, model: Model) -> Points:
        query, problem = self.query, model.evidence.problem
        if query.row is not None:
            return problem.points[query.row : query.row + 1]
        return Points(self.truth.problem.carried_to(problem, np.array([query.point])))
