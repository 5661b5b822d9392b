"""A second opinion on the unlabelled rows, which owes nothing to the learner."""

import numpy as np

from askwell.core.evidence import Evidence
from askwell.geometry.kernels import Float32s
from askwell.numerics.arrays import Indices
from askwell.strategies.recommended.processes import Processes, Standing

_SHARPNESS = 0.95
"""Multiplies a class's mean, in deviations, before the softmax."""
_TEMPERING = 0.5
"""No kernel is the true one, so their likelihoods count for less than they claim."""
_LEAST_SHARE = 0.2
"""A kernel with less than this share of the best one's weight is not worth computing."""


class Adviser:
    """Regresses class indicators or targets with each kernel, weighted by marginal likelihood."""

    def __init__(self, processes: Processes, evidence: Evidence) -> None:
        self._anchors = processes.at_anchors
        classes, labels = evidence.class_count, evidence.labels
        if classes:
            outputs = (labels[:, None] == np.arange(classes)) - 1 / classes
        else:
            centred = labels[:, None] - labels.sum() / max(len(labels), 1)
            outputs = centred / (np.abs(centred).max(initial=0) or 1)
        factors = processes.inverse_factors
        self._whitened = factors @ outputs.astype(np.float32)
        # One imagined label gives the amplitude a value while all the real ones agree.
        squares = ((self._whitened**2).sum(axis=(1, 2)) + 0.25) / (len(labels) + 1)
        self._amplitudes = squares / max(classes - 1, 1)
        fits = np.log(factors.diagonal(0, 1, 2)).sum(axis=1) - len(labels) / 2 * np.log(squares)
        weights = np.exp(_TEMPERING * (fits - fits.max()))
        weights[weights < _LEAST_SHARE] = 0
        self.weights: Float32s = weights / weights.sum()

    def chances(self, standing: Standing) -> Float32s:
        """Class probabilities, shaped `(rows, classes)`. A class with no label yet has some."""
        logits = np.zeros((self._whitened.shape[2], standing.basis.shape[2]), np.float32)
        for kernel in np.flatnonzero(self.weights):
            deviations = np.sqrt(self._amplitudes[kernel] * standing.variances[kernel])
            means = self._whitened[kernel].T @ standing.basis[kernel]
            logits += means * (_SHARPNESS * self.weights[kernel] / deviations)
        odds = np.exp(logits - logits.max(axis=0))
        return np.ascontiguousarray((odds / odds.sum(axis=0)).T)

    def variances(self, standing: Standing) -> Float32s:
        """Of a real target, in no particular unit."""
        mean: Float32s = self.weights @ standing.variances
        return mean

    def correlations(self, standing: Standing, positions: Indices) -> Float32s:
        """How far the labels at `positions` would go with each anchor's."""
        mean = np.zeros((len(positions), standing.kernels.shape[2]), np.float32)
        for kernel in np.flatnonzero(self.weights):
            left = standing.kernels[kernel].take(positions, axis=0)
            left -= standing.basis[kernel].take(positions, axis=1).T @ self._anchors.basis[kernel]
            left *= self.weights[kernel] * standing.variances[kernel, positions, None] ** -0.5
            left *= self._anchors.variances[kernel] ** -0.5
            mean += left
        return mean
