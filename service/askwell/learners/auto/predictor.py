"""A fitted `auto` model reduced to the arrays that predicting takes."""

from dataclasses import dataclass

import numpy as np

from askwell.learners.auto.cholesky import Cholesky
from askwell.learners.auto.features import Features
from askwell.learners.auto.kernel import Kernel
from askwell.learners.auto.priors import Linear, PriorMean
from askwell.numerics.arrays import Float32s, blocks

_PAIRS_AT_ONCE = 2**18


@dataclass(frozen=True, eq=False)
class Predictor:
    """The posterior mean at any row. Linear kernels are folded into weights."""

    kernel: Kernel
    prior: PriorMean
    linear: Linear
    word_weights: Float32s
    """(n_words, n_outputs)."""
    positions: Float32s
    """Of the labelled rows, for the kernels that fall with distance."""
    duals: Float32s
    """(n_labelled, n_outputs)."""

    @classmethod
    def fit(cls, factor: Cholesky, prior: PriorMean, outputs: Float32s) -> "Predictor":
        residuals = outputs - prior(factor.labelled)
        return cls.of_duals(factor, prior, factor.backward(factor.forward(residuals)))

    @classmethod
    def of_duals(cls, factor: Cholesky, prior: PriorMean, duals: Float32s) -> "Predictor":
        """`duals` weigh the kernel values with the rows of `factor`."""
        kernel, labelled = factor.kernel, factor.labelled
        weights = kernel.dense_weights[:, None] * (labelled.dense.T @ duals)
        linear = Linear(weights, kernel.weights["constant"] * duals.sum(axis=0))
        word_weights = kernel.weights.get("words", 0) * (labelled.words.matrix.T @ duals)
        return cls(kernel, prior, linear, word_weights.astype(np.float32), labelled.position, duals)

    def __call__(self, features: Features) -> Float32s:
        """Shaped (n_rows, n_outputs), for features that have been through `kernel.project`."""
        means = self.prior(features) + self.linear(features)
        if len(self.word_weights):
            means += features.words.matrix @ self.word_weights
        if not self.kernel.is_linear:
            for part in blocks(len(features), max(16, _PAIRS_AT_ONCE // (len(self.duals) + 1))):
                values = self.kernel.radial(features.position[part], self.positions)
                means[part] += values @ self.duals
        return means
