"""Learners that scikit-learn fits. Each serves both classification and regression."""

from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from askwell.core.capabilities import PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.learner import Model, View
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.learners.ensemble import DRAWS
from askwell.learners.estimators import EstimatorLearner, EstimatorModel
from askwell.learners.exported import LinearForm, NetworkForm, TreesForm, by_class
from askwell.numerics.arrays import Floats, Mask


class RandomForest(EstimatorLearner):
    """Average many decision trees, each grown on its own resample (Breiman, 2001).

    scikit-learn refits it every round, in about a millisecond a tree.
    """

    name: Literal["random_forest"] = "random_forest"
    provides = frozenset({PROBABILITIES, DRAWS})
    view = View.RAW
    drops_empty_columns = True

    trees: int = Field(100, ge=1, le=5000)
    """How many trees are grown."""
    depth: int | None = Field(None, ge=1, le=1000)
    """The most splits from a root to a leaf. By default there is no limit."""

    def build(self, evidence: Evidence) -> Any:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        forest = RandomForestClassifier if evidence.class_count else RandomForestRegressor
        return forest(self.trees, max_depth=self.depth)

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        return ForestModel(self, evidence)

    def memory_bytes(self, shape: ProblemSize) -> float:
        nodes = 2 * self.trees * shape.labelled
        return super().memory_bytes(shape) + nodes * (64 + 8 * shape.outputs)


class ForestModel(EstimatorModel):
    """A fitted random forest, whose trees also serve as posterior draws."""

    def predict_proba(self, points: Points) -> Floats:
        # The forest's own method spends most of its time dispatching each tree as a job.
        return np.asarray(self.draw_proba(points, 1)[0])

    def export(self) -> TreesForm:
        trees, count = [one.tree_ for one in self.estimator.estimators_], self.evidence.class_count
        leaves = [tree.value[:, 0] * (tree.children_left < 0)[:, None] for tree in trees]
        if count:
            leaves = [by_class(one, self.evidence.seen_classes, count) for one in leaves]
        values = sparse.vstack(list(map(sparse.csr_array, leaves)), "csr") / len(trees)
        link = "normalize" if count else "identity"
        return TreesForm.of(trees, values, self.columns, np.zeros(count or 1), link)

    def draw_proba(self, points: Points, count: int) -> Floats:
        """The probabilities of up to `count` disjoint sub-forests, as `(draws, points,
        classes)`."""
        trees, matrix = self.estimator.estimators_, self.as_input(points.matrix)
        matrix = matrix.astype(np.float32)
        draws = np.zeros((min(count, len(trees)), len(points), self.evidence.class_count))
        is_seen: Mask = self.evidence.label_counts > 0
        for position, draw in enumerate(draws):
            subforest = trees[position :: len(draws)]
            total = sum(tree.predict_proba(matrix, check_input=False) for tree in subforest)
            draw[:, is_seen] = total / len(subforest)
        return draws


class GradientBoosting(EstimatorLearner):
    """Add small trees one at a time, each fitted to the errors so far (Friedman, 2001).

    scikit-learn refits it every round. With more than two classes, each stage grows a tree for
    every class.
    """

    name: Literal["gradient_boosting"] = "gradient_boosting"
    view = View.RAW
    drops_empty_columns = True

    stages: int = Field(100, ge=1, le=5000)
    """How many times trees are added."""
    depth: int = Field(3, ge=1, le=32)
    """The most splits from a root to a leaf."""
    learning_rate: float = Field(0.1, gt=0, le=1)
    """The share of each stage's correction that is kept."""

    def build(self, evidence: Evidence) -> Any:
        from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

        boosting = GradientBoostingClassifier if evidence.class_count else GradientBoostingRegressor
        return boosting(
            n_estimators=self.stages, max_depth=self.depth, learning_rate=self.learning_rate
        )

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        return BoostingModel(self, evidence)

    def _trees(self, shape: ProblemSize) -> int:
        return self.stages * (shape.classes if shape.classes > 2 else 1)

    def memory_bytes(self, shape: ProblemSize) -> float:
        nodes = 2 * self._trees(shape) * min(2**self.depth, shape.labelled)
        return super().memory_bytes(shape) + 72 * int(nodes)


class BoostingModel(EstimatorModel):
    def export(self) -> TreesForm:
        boosting, evidence = self.estimator, self.evidence
        stages, count = boosting.estimators_, evidence.class_count
        trees = [one.tree_ for one in stages.ravel()]
        # Of two classes, only the second has trees.
        outputs = evidence.seen_classes[-stages.shape[1] :] if count else np.zeros(1, int)
        columns = np.tile(outputs, len(stages)).repeat([tree.node_count for tree in trees])
        steps = boosting.learning_rate * np.concatenate([tree.value.ravel() for tree in trees])
        shape = len(steps), count or 1
        values = sparse.csr_array((steps, (np.arange(len(steps)), columns)), shape=shape)
        if not count:
            start = evidence.labels.mean(keepdims=True)
            return TreesForm.of(trees, values, self.columns, start, "identity")
        seen = evidence.seen_classes
        start = by_class(np.log(evidence.label_counts[seen]), seen, count, -np.inf)
        return TreesForm.of(trees, values, self.columns, start, "softmax")


class MultilayerPerceptron(EstimatorLearner):
    """A neural network with one hidden layer (Rumelhart, Hinton and Williams, 1986).

    scikit-learn refits it every round by L-BFGS, which suits few labels; a step costs
    labels × columns × units. Real targets are standardized for the fit.
    """

    name: Literal["mlp"] = "mlp"
    drops_empty_columns = True

    units: int = Field(100, ge=1, le=4096)
    """The width of the hidden layer."""
    alpha: float = Field(0.1, ge=0, le=1e6)
    """The penalty on the squared weights."""
    steps: int = Field(100, ge=1, le=10_000)
    """The most steps that a fit may take."""

    def build(self, evidence: Evidence) -> Any:
        from sklearn.compose import TransformedTargetRegressor
        from sklearn.neural_network import MLPClassifier, MLPRegressor
        from sklearn.preprocessing import StandardScaler

        kind = MLPClassifier if evidence.class_count else MLPRegressor
        network = kind(
            hidden_layer_sizes=(self.units,), solver="lbfgs", alpha=self.alpha, max_iter=self.steps
        )
        if evidence.class_count:
            return network
        return TransformedTargetRegressor(network, transformer=StandardScaler())

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        return NetworkModel(self, evidence)

    def _weights(self, shape: ProblemSize) -> float:
        return self.units * (self.columns_seen(shape) + shape.outputs)

    def memory_bytes(self, shape: ProblemSize) -> float:
        # L-BFGS keeps about 40 vectors as long as the weights.
        return super().memory_bytes(shape) + 8 * (
            40 * self._weights(shape) + shape.rows * self.units
        )


class NetworkModel(EstimatorModel):
    def export(self) -> NetworkForm:
        count = self.evidence.class_count
        network = self.estimator if count else self.estimator.regressor_
        weights, intercepts = network.coefs_[1], network.intercepts_[1]
        if count:
            if (
                len(seen := self.evidence.seen_classes) == 2
            ):  # One output, the log odds of the second class.
                weights, intercepts = weights * [0, 1], intercepts * [0, 1]
            intercepts = by_class(intercepts, seen, count, -np.inf)
            output = LinearForm(by_class(weights, seen, count), intercepts, "softmax")
        else:
            scale, centre = self.estimator.transformer_.scale_, self.estimator.transformer_.mean_
            output = LinearForm(weights * scale, intercepts * scale + centre, "identity")
        return NetworkForm(self.columns, network.coefs_[0], network.intercepts_[0], output)
