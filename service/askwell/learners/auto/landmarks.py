"""`auto` past ten thousand labels, where the exact posterior would cost their cube."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from askwell.core.evidence import Evidence
from askwell.core.points import Points
from askwell.learners.auto.features import features_of
from askwell.learners.auto.model import AutoModel
from askwell.learners.auto.predictor import Predictor
from askwell.learners.auto.tuning import Tuning, distinct_sample, tuned_count
from askwell.numerics.arrays import Float32s, Floats, blocks

MOST_EXACT_LABELS = 10_000
LANDMARKS = 3072
_BLOCK = 512


def needs_landmarks(evidence: Evidence) -> bool:
    """Never with words: most are in none of the landmarks, so what they say would be lost."""
    is_large = len(evidence) - evidence.supposed > MOST_EXACT_LABELS
    return is_large and not len(features_of(evidence.problem).map.shared_words)


class _Sums(NamedTuple):
    """The normal equations of the first `labels` labels."""

    labels: int
    products: Floats
    moments: Floats


class LandmarkModel(AutoModel):
    """Learns from every label, but only functions that some labelled rows span.

    This is the subset of regressors, or Nyström, approximation: Bayesian linear regression on each
    row's whitened kernel values with the landmarks. `tuning` and `factor` are the landmarks' own.
    """

    def _condition(self, previous: AutoModel | None) -> None:
        evidence = self.evidence
        chosen = evidence.subset(distinct_sample(evidence.rows[: tuned_count(evidence)], LANDMARKS))
        is_tuned = previous and previous.tuning.fits(chosen, len(chosen))
        self.tuning = previous.tuning if previous and is_tuned else Tuning(chosen, len(chosen))
        self.factor = self.tuning.factor

        if is_tuned and isinstance(previous, LandmarkModel) and evidence.extends(previous.evidence):
            sums = previous._of_whole_blocks
        else:
            moments = np.zeros((len(chosen), evidence.class_count or 1))
            sums = _Sums(0, self.tuning.kernel.noise * np.eye(len(chosen)), moments)
        # Sums are kept by whole blocks, so that the bits do not depend on how the labels arrived.
        while sums.labels + _BLOCK <= len(evidence):
            sums = self._with_next_block(sums)
        self._of_whole_blocks: _Sums = sums
        if sums.labels < len(evidence):
            sums = self._with_next_block(sums)
        root = linalg.cholesky(sums.products, lower=True, check_finite=False)
        self._weights = linalg.cho_solve((root, True), sums.moments, check_finite=False)
        self._root = root.astype(np.float32)

    def _with_next_block(self, sums: _Sums) -> _Sums:
        part = slice(sums.labels, sums.labels + _BLOCK)
        rows, labels = self.evidence.examples[part], self.evidence.labels[part]
        residuals = self.tuning.outputs(labels) - self.tuning.prior(self.tuning.features(rows))
        values = self._whitened(rows)
        products, moments = sums.products + values @ values.T, sums.moments + values @ residuals
        return _Sums(sums.labels + len(labels), products, moments)

    @cached_property
    def predictor(self) -> Predictor:
        duals = self.factor.backward(self._weights.astype(np.float32))
        return Predictor.of_duals(self.factor, self.tuning.prior, duals)

    def tracks(self, points: Points) -> bool:
        return False

    def _spreads(self, points: Points) -> Float32s:
        """A column for each row. Their inner products, times the noise, are the covariances."""
        values = self._whitened(points)
        return linalg.solve_triangular(self._root, values, lower=True, check_finite=False)  # type: ignore[no-any-return]

    def _leverages(self, points: Points) -> Floats:
        leverages = np.empty(len(points))
        for part in blocks(len(points), _BLOCK):
            leverages[part] = np.square(self._spreads(points[part])).sum(axis=0)
        return leverages

    def variances(self, points: Points) -> Floats:
        return self.tuning.kernel.noise * (1 + self._leverages(points))

    def _covariances(
        self, few: Points, many: Points, at_once: int
    ) -> Iterator[tuple[slice, Float32s]]:
        spreads = self.tuning.kernel.noise * self._spreads(many)
        for part in blocks(len(few), at_once):
            yield part, self._spreads(few[part]).T @ spreads

    def left_out_means(self) -> Floats:
        examples = self.evidence.examples
        errors = (self._outputs - self.means(examples)) / (1 - self._leverages(examples))[:, None]
        means: Floats = self._outputs - errors
        return means
