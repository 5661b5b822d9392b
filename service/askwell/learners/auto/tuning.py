"""All that `auto` fits besides the posterior. It is renewed each time the labels grow by a fifth.

Between those times a label is one exact rank-one update, which keeps rounds and look-ahead quick.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from math import ceil

import numpy as np
from scipy.special import softmax

from askwell.core.evidence import Evidence
from askwell.core.points import PerPoints, Points
from askwell.learners.auto import calibration
from askwell.learners.auto.cholesky import Cholesky
from askwell.learners.auto.features import Features, features_of
from askwell.learners.auto.kernel import Kernel
from askwell.learners.auto.likelihood import fit_weights
from askwell.learners.auto.metric import fit_transform
from askwell.learners.auto.predictor import Predictor
from askwell.learners.auto.priors import (
    PSEUDO_LABELS,
    PriorMean,
    centred_indicators,
    guesses_of,
    smoother_of,
)
from askwell.numerics.arrays import Float32s, Floats, Indices, Labels

_GROWTH, _LATE_GROWTH, _LATE = 1.2, 1.5, 1000
_MOST_LABELS = 500
"""Weights are fitted to at most this many labels, since their cost is cubic."""
_TYPICAL_ROWS = 200
_GUESS_WEIGHT = 0.2
_SELF_TRAINING_STEPS = 2
_PSEUDO_LABEL_SHARPNESS = 15.0
_PSEUDO_LABEL_WEIGHT = 0.7


def tuned_count(evidence: Evidence) -> int:
    """How many of the first labels decide the tuning. One that is only supposed never does."""
    known = len(evidence) - evidence.supposed
    if known == len(evidence.problem.points):
        return known  # No more will come, so the last ones would never be heard.
    count = _last_renewal(known)
    if evidence.class_count and known:
        # A new class cannot wait, as pseudo-labels that lack it count against it.
        firsts = np.unique(evidence.labels[: min(known, _LATE)], return_index=True)[1]
        count = max(count, int(firsts.max()) + 1)
    return count


@lru_cache(maxsize=1024)
def _last_renewal(known: int) -> int:
    count = 0
    while True:
        later = max(count + 1, ceil(count * (_GROWTH if count < _LATE else _LATE_GROWTH)))
        if later > known:
            return count
        count = later


class Tuning:
    """The kernel, prior mean and calibration that follow from the first `count` labels."""

    def __init__(self, evidence: Evidence, count: int) -> None:
        problem = evidence.problem
        self.count, self._classes, self._problem = count, evidence.class_count, problem
        self._rows, self._labels = evidence.rows[:count], evidence.labels[:count]
        self._features = features = features_of(problem)
        self.centre, self.scale = 0.0, 1.0
        """Of a real target, which is regressed in standard units."""
        if count and not self._classes:
            self.centre, self.scale = float(self._labels.mean()), float(self._labels.std()) or 1.0

        chosen = distinct_sample(self._rows, _MOST_LABELS)
        rows, outputs = features.of(problem.points[self._rows[chosen]]), self.outputs(self._labels)
        kernel = Kernel.prior(features.map, self._classes)
        if features.map.columns and rows.position.shape[1]:
            sample = features.sample.position
            transform = fit_transform(kernel, rows.position, outputs[chosen], sample)
            kernel = replace(kernel, transform=transform)
        guesses = guesses_of(problem, evidence.task)
        guessed = np.empty((len(guesses), *outputs[chosen].shape), np.float32)
        for values, guess in zip(guessed, guesses.values(), strict=True):
            values[:] = guess(rows)
        expected = np.full(len(guesses), _GUESS_WEIGHT)
        self.kernel, weights, self.amplitude = fit_weights(
            kernel, kernel.project(rows), outputs[chosen], guessed, expected
        )
        self.guess_weights = dict(zip(guesses, weights.tolist(), strict=True))
        terms = {
            name: (weight, guesses[name]) for name, weight in self.guess_weights.items() if weight
        }
        self.prior = PriorMean(outputs.shape[1], terms)

        self._projected = PerPoints(lambda whole: kernel.project(features.of(whole)))
        self.factor = Cholesky(self.kernel, self.features(problem.points[self._rows]), count)
        self.sharpness = 1.0
        """What class means are multiplied by to give logits."""
        if self._classes:
            self.sharpness = self._calibrated(outputs)
            if not features.map.has_table and len(np.unique(self._labels)) > 1:
                priors = self.prior, self._self_trained(outputs)
                means = (Predictor.fit(self.factor, one, outputs)(self.typical) for one in priors)
                self.sharpness = calibration.self_trained_sharpness(self.sharpness, *means)
                self.prior = priors[1]

        self.prior_means = _per_whole(self.prior, self._projected)
        self.prior_variances = _per_whole(self.kernel.diagonal, self._projected)

    @cached_property
    def typical(self) -> Features:
        """A few rows that stand for the pool."""
        sample = self._features.sample
        return self.kernel.project(sample[:: ceil(len(sample) / _TYPICAL_ROWS)])

    @cached_property
    def class_shares(self) -> Floats:
        """Each class's expected share of the pool."""
        predictor = Predictor.fit(self.factor, self.prior, self.outputs(self._labels))
        means = predictor(self.kernel.project(self._features.sample))
        shares: Floats = softmax(self.sharpness * means.astype(np.float64), axis=1).mean(axis=0)
        return shares.clip(1e-4)

    def fits(self, evidence: Evidence, count: int) -> bool:
        """Whether it is what `Tuning(evidence, count)` would give, for the same task."""
        return (
            evidence.problem is self._problem
            and evidence.rows[:count].tobytes() == self._rows.tobytes()
            and evidence.labels[:count].tobytes() == self._labels.tobytes()
        )

    def outputs(self, labels: Labels) -> Float32s:
        """What is regressed, (n_labels, n_outputs)."""
        if self._classes:
            return centred_indicators(labels, self._classes)
        return ((labels[:, None] - self.centre) / self.scale).astype(np.float32)

    def features(self, points: Points) -> Features:
        """As the kernel takes them. For `points.whole` it is always the same object."""
        whole = self._projected(points.whole)
        return whole if points is points.whole else whole[points.rows]

    def _self_trained(self, outputs: Float32s) -> PriorMean:
        """Add a regression of the pool's predicted classes, which moves boundaries into gaps."""
        sample, smoother = self.kernel.project(self._features.sample), smoother_of(self._problem)
        # Rows that have a label add nothing by being predicted, and would count twice.
        share = _PSEUDO_LABEL_WEIGHT * (1 - len(np.unique(self._rows)) / len(self._problem.points))
        kept = {
            name: ((1 - share) * weight, guess)
            for name, (weight, guess) in self.prior.terms.items()
        }
        prior = self.prior
        for _ in range(_SELF_TRAINING_STEPS):
            means = Predictor.fit(self.factor, prior, outputs)(sample)
            pseudo_labels = softmax(_PSEUDO_LABEL_SHARPNESS * means, axis=1) - 1 / self._classes
            learned = (share, smoother(pseudo_labels))
            prior = PriorMean(self._classes, kept | {PSEUDO_LABELS: learned})
        return prior

    def _calibrated(self, outputs: Float32s) -> float:
        typical = self.typical
        variance = np.median(self.kernel.diagonal(typical) - self.factor.explained(typical))
        deviation = np.sqrt(self.amplitude * (max(float(variance), 0) + self.kernel.noise))
        heard = distinct_sample(self._rows, calibration.MOST_LABELS)
        errors = self.factor.left_out_errors(outputs - self.prior(self.factor.labelled), heard)
        return calibration.fit_sharpness(deviation, outputs[heard] - errors, self._labels[heard])


def _per_whole(
    function: Callable[[Features], Float32s], features: PerPoints[Features]
) -> PerPoints[Float32s]:
    return PerPoints(lambda whole: function(features(whole)))


def distinct_sample(rows: Indices, most: int) -> Indices:
    """Positions spread evenly over `rows`, with no row twice: copies would seem free of noise."""
    firsts = np.sort(np.unique(rows, return_index=True)[1])
    spread: Indices = np.linspace(0, len(firsts) - 1, min(len(firsts), most)).astype(np.int64)
    return firsts[spread]
