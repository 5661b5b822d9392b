"""What a user of scikit-learn would fit in place of each of askwell's learners."""

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Perceptron, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC

from askwell.core.learner import Model
from askwell.learners.estimators import EstimatorLearner


class ParzenClassifier(ClassifierMixin, BaseEstimator):
    """scikit-learn has no Parzen classifier, so this is the least that one must do."""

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


def estimator_like(model: Model) -> ClassifierMixin | RegressorMixin | None:
    """An unfitted estimator with the parameters of `model`, if scikit-learn has its kind."""
    learner, has_classes = model.learner, model.evidence.class_count > 0
    if isinstance(learner, EstimatorLearner):
        return learner.build(model.evidence)
    match learner.name:
        case "logistic":
            return LogisticRegression(C=learner.C)
        case "naive_bayes":
            return MultinomialNB(alpha=learner.alpha)
        case "parzen":
            return ParzenClassifier(model.gamma)
        case "gaussian_process":
            gamma = model.shared_posterior.gamma
            return (
                ProcessClassifier(gamma) if has_classes else KernelRidge(kernel="rbf", gamma=gamma)
            )
        case "knn":
            voting = KNeighborsClassifier if has_classes else KNeighborsRegressor
            return voting(learner.neighbours, weights=learner.weights, algorithm="brute")
        case "svm":
            return OneVsRestClassifier(SVC(C=learner.C, gamma="auto"))
        case "perceptron":
            return Perceptron()
        case "ridge":
            return Ridge(learner.alpha)
    return None
