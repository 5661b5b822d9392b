"""What is believed about each row's class before any label: from names and suggestions."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.special import softmax

from askwell.core.problem import Problem
from askwell.learners.auto.embeddings import unit_rows
from askwell.learners.auto.features import Features, ProblemFeatures, features_of
from askwell.numerics.arrays import Float32s, Indices

PSEUDO_LABELS = "pseudo-labels"

_RIDGE = 3e-4
_WIDEST_SMOOTHED_VIEW = 1024
_NAME_SHARPNESS = 1.0
_CLUSTER_SHARPNESS = 1.5
_NAME_SHARE = 0.3
"""How much a name itself still counts beside the rows that it has attracted."""


@dataclass(frozen=True, eq=False)
class Linear:
    """An affine function of the dense views, with a column for each class."""

    weights: Float32s
    intercepts: Float32s

    def __call__(self, features: Features) -> Float32s:
        return features.dense @ self.weights + self.intercepts

    def mixed(self, other: "Linear", share: float) -> "Linear":
        """This function, moved `share` of the way to `other`."""
        return Linear(
            self.weights + share * (other.weights - self.weights),
            self.intercepts + share * (other.intercepts - self.intercepts),
        )


@dataclass(frozen=True, eq=False)
class NameGuess:
    """Class probabilities, less their mean, from how near a row is to each class's name."""

    logits: Linear

    def __call__(self, features: Features) -> Float32s:
        probabilities: Float32s = softmax(self.logits(features), axis=1)
        probabilities -= 1 / probabilities.shape[1]
        return probabilities


@dataclass(frozen=True, eq=False)
class SuggestionGuess:
    """The suggested class's centred indicator. A row without one gets what like rows were given."""

    classes: tuple[str, ...]
    smoothed: Linear

    def __call__(self, features: Features) -> Float32s:
        values, codes = self.smoothed(features), _suggested_codes(features, self.classes)
        values[codes >= 0] = centred_indicators(codes[codes >= 0], len(self.classes))
        return values


Guess = NameGuess | SuggestionGuess | Linear


def centred_indicators(labels: Indices, classes: int) -> Float32s:
    """What is regressed for class labels, (n_labels, classes)."""
    return np.asarray((labels[:, None] == np.arange(classes)) - 1 / classes, np.float32)


class Smoother:
    """Ridge regression on the dense views, fitted to values given for a fixed set of rows."""

    def __init__(self, rows: Features, spans: dict[str, slice]) -> None:
        is_used = np.zeros(rows.dense.shape[1], bool)
        for span in spans.values():
            is_used[span] = span.stop - span.start <= _WIDEST_SMOOTHED_VIEW
        self._is_used, self._centre = is_used, rows.dense.mean(axis=0)
        self._matrix = (rows.dense - self._centre)[:, is_used]

    @cached_property
    def _factor(self) -> tuple[Float32s, bool]:
        products = (self._matrix.T @ self._matrix).astype(np.float64)
        products.flat[:: len(products) + 1] += _RIDGE * max(len(self._matrix), 3000)
        return linalg.cho_factor(products)  # type: ignore[no-any-return]

    def __call__(self, values: Float32s) -> Linear:
        weights = np.zeros((len(self._is_used), values.shape[1]), np.float32)
        moments = self._matrix.T @ values
        weights[self._is_used] = linalg.cho_solve(self._factor, moments, check_finite=False)
        return Linear(weights, values.mean(axis=0) - self._centre @ weights)


def smoother_of(problem: Problem) -> Smoother:
    """The smoother over the problem's sample of rows."""
    features = features_of(problem)
    return problem.shared("auto smoother", lambda: Smoother(features.sample, features.map.spans))


def guesses_of(problem: Problem, task: int) -> dict[str, Guess]:
    """Each guess that the problem allows, by its source. Labels decide what each is worth."""

    def build() -> dict[str, Guess]:
        if not problem.class_counts[task] or not problem.extras.classes:
            return {}
        features = features_of(problem)
        return _from_names(problem, features, task) | _from_suggestions(problem, features, task)

    return problem.shared(("auto guesses", task), build)


def _from_names(problem: Problem, features: ProblemFeatures, task: int) -> dict[str, Guess]:
    sample, spans = features.sample, features.map.spans
    directions = np.zeros((sample.dense.shape[1], problem.class_counts[task]), np.float32)
    encoding = problem.extras.encoding
    if encoding and encoding.class_vectors:
        directions[spans["mean"]] = encoding.class_vectors[task].T
    elif features.map.words:
        directions[spans["topics"]] = _names_as_topics(problem, features, task).T
    if not directions.any():
        return {}
    by_name = _standardized(directions, sample, each_class=True)

    # The rows that a name attracts describe its class better than the name does.
    is_used = np.zeros((len(directions), 1), bool)
    for view in spans.keys() & {"mean", "topics"}:
        is_used[spans[view]] = True
    refined = by_name
    for _ in range(2):
        members = softmax(_CLUSTER_SHARPNESS * refined(sample), axis=1)
        centroids = unit_rows((is_used * (sample.dense.T @ members)).T).T
        refined = _standardized(centroids, sample, each_class=False).mixed(by_name, _NAME_SHARE)
    return {
        "names": NameGuess(_scaled(by_name, _NAME_SHARPNESS)),
        "named clusters": NameGuess(_scaled(refined, _CLUSTER_SHARPNESS)),
    }


def _names_as_topics(problem: Problem, features: ProblemFeatures, task: int) -> Float32s:
    """Each class's phrase as a text of the words that the pool also has, (n_classes, n_topics)."""
    views, phrases = features.map.words, problem.extras.phrases[task]
    assert views
    names = problem.feature_names
    common = features.layout.words[views.common].tolist() if len(names) else []
    places = {names[column]: place for place, column in enumerate(common)}
    texts = sparse.lil_array((len(phrases), len(views.common)), dtype=np.float32)
    for label, phrase in enumerate(phrases):
        for word in re.findall(r"[^\W\d_]{2,}", (phrase or "").lower()):
            if word in places:
                texts[label, places[word]] = 1
    return views.topics.principal(texts.tocsr())


def _standardized(directions: Float32s, sample: Features, *, each_class: bool) -> Linear:
    scores = sample.dense @ directions
    variances = scores.var(axis=0)
    scales = 1 / np.sqrt((variances if each_class else variances.mean()) + 1e-12)
    return Linear(directions * scales, -scores.mean(axis=0) * scales)


def _scaled(function: Linear, factor: float) -> Linear:
    return Linear(factor * function.weights, factor * function.intercepts)


def _from_suggestions(problem: Problem, features: ProblemFeatures, task: int) -> dict[str, Guess]:
    classes = problem.extras.classes[task]
    codes = _suggested_codes(features.sample, classes)
    if not len(suggested := np.flatnonzero(codes >= 0)):
        return {}
    smoother = Smoother(features.sample[suggested], features.map.spans)
    smoothed = smoother(centred_indicators(codes[suggested], len(classes)))
    return {"suggestions": SuggestionGuess(classes, smoothed), "smoothed suggestions": smoothed}


def _suggested_codes(features: Features, classes: tuple[str, ...]) -> Indices:
    """-1 where no class is suggested."""
    if features.suggestions is None:
        return np.full(len(features), -1)
    names, positions = np.unique(features.suggestions, return_inverse=True)
    code_of = {name: code for code, name in enumerate(classes)}
    return np.array([code_of.get(name, -1) for name in names.tolist()], np.int64)[positions]


@dataclass(frozen=True, eq=False)
class PriorMean:
    """A weighted sum of guesses. The Gaussian process explains what it leaves of the labels."""

    outputs: int
    terms: dict[str, tuple[float, Guess]]
    """Each guess and its weight, by its source."""

    def __call__(self, features: Features) -> Float32s:
        values = np.zeros((len(features), self.outputs), np.float32)
        for weight, guess in self.terms.values():
            values += weight * guess(features)
        return values
