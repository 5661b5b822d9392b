"""The posterior of `auto` after some labels."""

from collections.abc import Iterator
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.learner import Learner
from askwell.core.points import Points
from askwell.core.uncertainty import likeliest
from askwell.learners.auto.cholesky import Cholesky
from askwell.learners.auto.exported import AutoForm
from askwell.learners.auto.features import features_of
from askwell.learners.auto.predictor import Predictor
from askwell.learners.auto.reliance import shares
from askwell.learners.auto.tuning import Tuning, tuned_count
from askwell.learners.kernel.indicator_regression import IndicatorRegression
from askwell.numerics.arrays import Float32s, Floats, Labels, Mask, blocks

MOST_TRACKED_VALUES = 2**25
"""Up to this many rows × labels, a new label only updates what is kept for every row."""

_PAIRS_AT_ONCE = 2**19


class AutoModel(IndicatorRegression):
    """`rarity_power` is how far predictions favour rare classes: 1 weighs all classes alike."""

    def __init__(
        self,
        learner: Learner,
        evidence: Evidence,
        previous: "AutoModel | None",
        rarity_power: float,
    ) -> None:
        super().__init__(learner, evidence)
        self._condition(previous)
        self.sharpness = self.tuning.sharpness
        self._outputs = self.tuning.outputs(evidence.labels)
        self._means: WeakKeyDictionary[Points, Float32s] = WeakKeyDictionary()
        self.weighs_classes = bool(rarity_power and evidence.class_count)
        self._class_bonuses: Floats = np.zeros(self._outputs.shape[1])
        """Added to the means before the largest is predicted."""
        if self.weighs_classes:
            self._class_bonuses -= rarity_power * np.log(self.tuning.class_shares) / self.sharpness

    def _condition(self, previous: "AutoModel | None") -> None:
        """Set `tuning` and `factor`, from as much of `previous` as still holds."""
        evidence, count = self.evidence, tuned_count(self.evidence)
        if previous and previous.tuning.fits(evidence, count):
            self.tuning: Tuning = previous.tuning
            known = previous.evidence.rows
            is_extension = np.array_equal(evidence.rows[: len(known)], known)
            earlier = previous.factor if is_extension else self.tuning.factor
        else:
            self.tuning = Tuning(evidence, count)
            earlier = self.tuning.factor
        labelled = self.tuning.features(evidence.examples)
        self.factor: Cholesky = Cholesky(self.tuning.kernel, labelled, count, earlier)

    @cached_property
    def predictor(self) -> Predictor:
        """The arrays that score rows from outside the pool."""
        return Predictor.fit(self.factor, self.tuning.prior, self._outputs)

    def tracks(self, points: Points) -> bool:
        """Whether means and variances are kept for all of `points.whole`, and so cost little."""
        is_small = len(points.whole) * len(self.evidence) <= MOST_TRACKED_VALUES
        return is_small and not self.evidence.member

    @cached_property
    def _residuals(self) -> Float32s:
        return self._outputs - self.tuning.prior(self.factor.labelled)

    @cached_property
    def _whitened_residuals(self) -> Float32s:
        return self.factor.forward(self._residuals)

    def means(self, points: Points) -> Floats:
        """Of each class's centred indicator, or of a standardized target: (n_rows, n_outputs)."""
        whole = points.whole
        if whole not in self._means:
            if not self.tracks(points) and 2 * len(points) <= len(whole):
                return self.predictor(self.tuning.features(points)).astype(np.float64)
            self._means[whole] = self._means_of_whole(whole)
        return self._means[whole][points.rows].astype(np.float64)

    def _means_of_whole(self, whole: Points) -> Float32s:
        features = self.tuning.features(whole)
        if not self.tracks(whole):
            return self.predictor(features)
        means = self.tuning.prior_means(whole).copy()
        for span, rows in self.factor.whiten(features).blocks:
            means += rows.T @ self._whitened_residuals[span]
        return means

    def _whitened(self, points: Points) -> Float32s:
        """`L⁻¹ K(labelled, points)`, shaped (n_labelled, n_rows)."""
        if not self.tracks(points):
            labelled = self.factor.labelled
            return self.factor.forward(self.tuning.kernel(labelled, self.tuning.features(points)))
        whitened = np.empty((len(self.evidence), len(points)), np.float32)
        for span, rows in self.factor.whiten(self.tuning.features(points.whole)).blocks:
            rows.take(points.rows, axis=1, out=whitened[span], mode="clip")
        return whitened

    def variances(self, points: Points) -> Floats:
        """Of each row's label, with its noise, in units of `tuning.amplitude`."""
        if self.tracks(points):
            whole = self.tuning.features(points.whole)
            explained = self.factor.whiten(whole).explained[points.rows]
        else:
            explained = self.factor.explained(self.tuning.features(points))
        left = self.tuning.prior_variances(points.whole)[points.rows] - explained
        latent: Floats = np.maximum(left, 0, dtype=np.float64)
        return latent + self.tuning.kernel.noise

    def covariances(self, few: Points, many: Points) -> Float32s:
        """Between rows, without the noise, in the same units: shaped `(len(few), len(many))`."""
        return next(self._covariances(few, many, max(len(few), 1)))[1]

    def _covariances(
        self, few: Points, many: Points, at_once: int
    ) -> Iterator[tuple[slice, Float32s]]:
        features, whitened = self.tuning.features(many), self._whitened(many)
        for part in blocks(len(few), at_once):
            values = self.tuning.kernel(self.tuning.features(few[part]), features)
            values -= self._whitened(few[part]).T @ whitened
            yield part, values

    def _gains(self, candidates: Points, targets: Points) -> Iterator[tuple[slice, Floats]]:
        at_once = max(16, _PAIRS_AT_ONCE // len(targets))
        for part, values in self._covariances(candidates, targets, at_once):
            yield part, values / self.variances(candidates[part])[:, None]

    @property
    def _is_possible(self) -> Mask:
        return np.ones(self.evidence.class_count, bool)

    def _leading_means(self, points: Points) -> Floats:
        return self.means(points) + self._class_bonuses

    def predict(self, points: Points) -> Labels:
        if self.evidence.class_count:
            return likeliest(self._leading_means(points))
        return self.tuning.centre + self.tuning.scale * self.means(points)[:, 0]

    def predict_deviation(self, points: Points) -> Floats:
        variances = (self.variances(points) - self.tuning.kernel.noise).clip(0)
        deviations: Floats = self.tuning.scale * np.sqrt(self.tuning.amplitude * variances)
        return deviations

    def export(self) -> AutoForm:
        features, tuning = features_of(self.evidence.problem), self.tuning
        parts = features.layout, features.map, self.predictor
        if self.evidence.class_count:
            return AutoForm(*parts, self.sharpness, self._class_bonuses, 1.0)
        return AutoForm(*parts, None, np.array([tuning.centre]), tuning.scale)

    def reliance(self) -> dict[str, float]:
        return shares(self.predictor, self.tuning.typical)

    def left_out_means(self) -> Floats:
        """`means` of each labelled row, were its label left out and the tuning kept."""
        errors = self.factor.left_out_errors(self._residuals, np.arange(len(self.evidence)))
        return (self._outputs - errors).astype(np.float64)
