"""The adapter that makes a learner of a scikit-learn estimator."""

import warnings
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from pydantic import field_serializer
from scipy import sparse

from askwell.core.capabilities import (
    CLASSES,
    COUNTS,
    DENSE,
    PROBABILITIES,
    REAL_TARGETS,
    TEXTS,
    Capability,
)
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.errors import InvalidInput
from askwell.numerics.arrays import Floats, Indices, Labels, Matrix, is_sparse


class EstimatorLearner(Learner):
    """A learner that fits a fresh scikit-learn estimator each round. Subclasses define `build`.

    The estimator is given the feature matrix or, if the learner needs `TEXTS`, a list of strings.
    """

    needs = frozenset()
    provides = frozenset({PROBABILITIES})
    drops_empty_columns: ClassVar[bool] = False
    """Whether to hide the sparse columns that no labelled row uses, which teach it nothing."""

    @abstractmethod
    def build(self, evidence: Evidence) -> Any:
        """An unfitted estimator. Any `random_state` left at None is seeded for it."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        return EstimatorModel(self, evidence)

    def columns_seen(self, shape: ProblemSize) -> float:
        """About how many columns an estimator is given, where empty ones are dropped."""
        return min(shape.dimensions, shape.labelled * shape.row_values)


class EstimatorModel(Model):
    """A scikit-learn estimator, fitted on construction, behind the `Model` interface."""

    def __init__(self, learner: EstimatorLearner, evidence: Evidence) -> None:
        from sklearn import config_context
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.utils.validation import has_fit_parameter

        super().__init__(learner, evidence)
        examples = evidence.examples.matrix
        self._reads_texts = TEXTS in learner.requirements()
        self.columns: Indices | None = None
        if learner.drops_empty_columns and is_sparse(examples):
            self.columns = np.union1d(examples.indices, [0])
        self.estimator = _seeded(learner.build(evidence), evidence.generator())
        # An ensemble would repeat both checks for each tree. Only a user's estimator needs them.
        is_ours = not isinstance(learner, _GivenEstimator)
        is_finite = is_ours and abs(examples).max() <= np.finfo(np.float32).max
        unchecked = config_context(assume_finite=bool(is_finite), skip_parameter_validation=is_ours)
        with unchecked, warnings.catch_warnings():
            # Both are routine with few labels, and would be repeated every round.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            weighs = evidence.wanted_weight > 1 and has_fit_parameter(
                self.estimator, "sample_weight"
            )
            weights = {"sample_weight": evidence.weights} if weighs else {}
            self.estimator.fit(self._input(evidence.examples), evidence.labels, **weights)

    def _input(self, points: Points) -> Any:
        if not self._reads_texts:
            return self.as_input(points.matrix)
        texts = self.evidence.problem.texts
        assert texts is not None and points.file_rows is not None
        return [texts.rows[row] for row in points.file_rows[points.rows].tolist()]

    def as_input(self, matrix: Matrix) -> Matrix:
        if not is_sparse(matrix):
            return matrix
        matrix = matrix if self.columns is None else matrix[:, self.columns]
        # scikit-learn's trees refuse 64-bit indices.
        indices, row_starts = sparse.safely_cast_index_arrays(matrix)
        return sparse.csr_array((matrix.data, indices, row_starts), shape=matrix.shape)

    def predict(self, points: Points) -> Labels:
        if self.evidence.class_count and PROBABILITIES in self.learner.provides:
            return super().predict(points)
        predicted = self.estimator.predict(self._input(points)) if len(points) else []
        return np.ravel(predicted).astype(self.evidence.labels.dtype)

    def predict_proba(self, points: Points) -> Floats:
        probabilities = np.zeros((len(points), self.evidence.class_count))
        if len(points):
            seen = self.estimator.predict_proba(self._input(points))
            # A neural network has an output for every class, seen or not.
            has_all = seen.shape[1] == self.evidence.class_count
            probabilities[:, slice(None) if has_all else self.evidence.seen_classes] = seen
            if seen.dtype != np.float64:
                probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities


def _seeded(estimator: Any, generator: np.random.Generator) -> Any:
    seeds = {
        key: int(generator.integers(2**31))
        for key, value in estimator.get_params().items()
        if key.rpartition("__")[2] == "random_state" and value is None
    }
    return estimator.set_params(**seeds)


class _GivenEstimator(EstimatorLearner):
    """A user's own estimator. With no default name, it stays out of the catalogue."""

    provides = frozenset()

    estimator: Any

    @field_serializer("estimator")
    def _describe(self, estimator: Any) -> str:
        return " ".join(repr(estimator).split())

    def build(self, evidence: Evidence) -> Any:
        from sklearn.base import clone

        return clone(self.estimator)

    def requirements(self) -> frozenset[Capability]:
        from sklearn.utils import get_tags

        tags, reads_texts = get_tags(self.estimator), _starts_with_vectorizer(self.estimator)
        needed = {
            CLASSES: tags.estimator_type == "classifier",
            REAL_TARGETS: tags.estimator_type == "regressor",
            TEXTS: reads_texts,
            DENSE: not (reads_texts or tags.input_tags.sparse),
            COUNTS: not reads_texts and tags.input_tags.positive_only,
        }
        return frozenset(capability for capability, holds in needed.items() if holds)


def _starts_with_vectorizer(estimator: Any) -> bool:
    """Whether its first step takes a list of strings, within any pipelines, unions and searches."""
    from sklearn.pipeline import FeatureUnion, Pipeline
    from sklearn.utils import get_tags

    if isinstance(estimator, Pipeline | FeatureUnion):
        steps = estimator.steps if isinstance(estimator, Pipeline) else estimator.transformer_list
        return _starts_with_vectorizer(steps[0][1])
    if (wrapped := getattr(estimator, "estimator", None)) is not None:
        return _starts_with_vectorizer(wrapped)
    if not hasattr(estimator, "__sklearn_tags__"):
        return False
    accepted = get_tags(estimator).input_tags
    return bool(accepted.string and not accepted.two_d_array)


class _GivenProbabilisticEstimator(_GivenEstimator):
    provides = frozenset({PROBABILITIES})


def from_estimator(estimator: Any) -> Learner:
    """A learner that fits clones of a scikit-learn classifier, regressor or pipeline.

    It serves runs in this process only: no specification sent to a service can name it.
    """
    from sklearn.base import clone, is_classifier, is_regressor

    is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not (is_estimator and (is_classifier(estimator) or is_regressor(estimator))):
        message = "give a learner's name, or an instance of a scikit-learn classifier or regressor"
        raise InvalidInput.at("learner", message)
    kind = _GivenProbabilisticEstimator if hasattr(estimator, "predict_proba") else _GivenEstimator
    return kind(name=type(estimator).__name__, estimator=clone(estimator))
