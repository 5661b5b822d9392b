"""Class probabilities and exact look-ahead for kernel regression on class indicators."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from askwell.core.learner import Model, Reduction
from askwell.core.points import Points
from askwell.learners.distinct_rows import without_repeats
from askwell.learners.kernel.gaussian_look_ahead import leaders_after, mean_after
from askwell.numerics.arrays import Floats, Indices, Labels, Mask
from askwell.numerics.fast_math import softmax_in_place


class IndicatorRegression(Model):
    """A model whose logits are `sharpness` times the regressed means of the class indicators."""

    sharpness: float

    def means(self, points: Points) -> Floats:
        """Shaped `(points, classes)`."""
        raise NotImplementedError

    def _gains(self, candidates: Points, targets: Points) -> Iterator[tuple[slice, Floats]]:
        """By blocks of candidates: how far each target's mean follows a surprise at each."""
        raise NotImplementedError

    @property
    def _is_possible(self) -> Mask:
        """Which classes have any probability."""
        return self.evidence.label_counts > 0

    @cached_property
    def _class_offsets(self) -> Floats:
        return np.where(self._is_possible, 0, -np.inf)

    def _leading_means(self, points: Points) -> Floats:
        """The means whose largest gives a point's predicted class."""
        return self.means(points)

    def predict_proba(self, points: Points) -> Floats:
        return self._probabilities(self.means(points) + self._class_offsets)

    def _probabilities(self, means: Floats) -> Floats:
        logits = np.multiply(means, self.sharpness, order="C")
        softmax_in_place(logits.reshape(-1, self.evidence.class_count))
        return logits

    def look_ahead(self, candidates: Points, targets: Points, reduction: Reduction) -> Floats:
        seen, sharpness = np.flatnonzero(self._is_possible), self.sharpness
        logits = sharpness * self.means(targets).T.take(seen, axis=0)
        before = self.predict_proba(targets).T.take(seen, axis=0)
        means = self.means(candidates).take(seen, axis=1)
        kind = (reduction is Reduction.LOG, reduction is Reduction.CHANGE)
        foreseen = np.zeros((len(candidates), self.evidence.class_count))
        for part, gains in self._gains(candidates, targets):
            foreseen[part, seen] = mean_after(logits, before, sharpness * gains, means[part], *kind)
        return foreseen

    def predict_proba_after(self, candidates: Points, labels: Indices, targets: Points) -> Floats:
        is_label = labels[:, None] == np.arange(self.evidence.class_count)
        gains = np.concatenate([gains for _, gains in self._gains(candidates, targets)])
        means = gains[:, :, None] * (is_label - self.means(candidates))[:, None]
        means += self.means(targets)
        means += np.where(is_label, 0, self._class_offsets)[:, None]
        return self._probabilities(means)

    def predict_after(self, candidates: Points, labels: Indices, targets: Points) -> Labels:
        if not self.evidence.class_count:
            return super().predict_after(candidates, labels, targets)
        distinct, positions = without_repeats(candidates)
        gains = np.concatenate([gains for _, gains in self._gains(distinct, targets)])
        is_label = labels[:, None] == np.arange(self.evidence.class_count)
        means = np.ascontiguousarray(self._leading_means(targets).T)
        surprises = is_label - self.means(candidates)
        return leaders_after(means, gains, positions, surprises, is_label | self._is_possible)
