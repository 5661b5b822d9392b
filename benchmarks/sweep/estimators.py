"""What a user of scikit-learn would fit in place of each of askwell's learners, at its quickest."""

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from askwell.core.learner import Model

SAME_FIT = ("gradient_boosting", "mlp", "random_forest")
"""askwell fits scikit-learn's own estimator for these."""
LEARNERS = ("logistic", "parzen", "naive_bayes", "gaussian_process", "knn", "svm", "ridge")
LEARNERS += SAME_FIT


class ParzenClassifier(ClassifierMixin, BaseEstimator):
    """The least that one must do. It is quicker than scikit-activeml's, but for a look-ahead."""

    def __init__(self, gamma):
        self.gamma = gamma

    def fit(self, X, y, sample_weight=None):
        self.features_, self.classes_ = X, np.unique(y)
        self.votes_ = (y[:, None] == self.classes_).astype(float)
        return self

    def predict_proba(self, X):
        masses = 0.001 + rbf_kernel(X, self.features_, self.gamma) @ self.votes_
        return masses / masses.sum(axis=1, keepdims=True)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class ProcessClassifier(ParzenClassifier):
    """A Gaussian process's means for the class indicators. scikit-learn's own is far slower."""

    def fit(self, X, y, sample_weight=None):
        super().fit(X, y)
        self.means_ = KernelRidge(0.05, kernel="rbf", gamma=self.gamma).fit(X, self.votes_)
        return self

    def predict_proba(self, X):
        return softmax(8 * self.means_.predict(X), axis=1)


class ProcessRegressor(KernelRidge):
    """A Gaussian process's mean, around that of the targets."""

    def fit(self, X, y, sample_weight=None):
        self.level_ = y.mean()
        return super().fit(X, y - self.level_)

    def predict(self, X):
        return super().predict(X) + self.level_


class NeighboursClassifier(KNeighborsClassifier):
    def fit(self, X, y, sample_weight=None):
        """scikit-activeml's look-ahead hands every estimator weights, even if they are None."""
        return super().fit(X, y)


class UsedColumns(TransformerMixin, BaseEstimator):
    """Drops the sparse columns that no labelled row uses, as askwell does for `SAME_FIT`."""

    def fit(self, X, y=None):
        self.columns_ = np.unique(X.indices)
        return self

    def transform(self, X):
        return X[:, self.columns_]


def estimator_like(model: Model) -> ClassifierMixin | RegressorMixin:
    """An unfitted estimator with the parameters of `model`, whose learner is in `LEARNERS`."""
    learner, has_classes = model.learner, model.evidence.class_count > 0
    match learner.name:
        case "logistic":
            # The quickest solver here: five times the default one's speed on word counts.
            return LogisticRegression(C=learner.C, solver="newton-cg", warm_start=True)
        case "naive_bayes":
            return MultinomialNB(alpha=learner.alpha)
        case "parzen":
            return ParzenClassifier(model.gamma)
        case "gaussian_process" if has_classes:
            return ProcessClassifier(model.shared_posterior.gamma)
        case "gaussian_process":
            return ProcessRegressor(0.1, kernel="rbf", gamma=model.shared_posterior.gamma)
        case "knn":
            voting = NeighboursClassifier if has_classes else KNeighborsRegressor
            return voting(learner.neighbours, weights=learner.weights, algorithm="brute")
        case "svm":
            return OneVsRestClassifier(SVC(C=learner.C, gamma="auto"))
        case "ridge":
            return Ridge(learner.alpha)
    estimator = learner.build(model.evidence)
    if model.evidence.problem.points.is_sparse:
        return make_pipeline(UsedColumns(), estimator)
    return estimator
