"""A Gaussian process for classes and for real targets."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import DEVIATION, KERNEL, PROBABILITIES, Capability
from askwell.core.evidence import Evidence
from askwell.core.growth import Growth
from askwell.core.learner import Learner, Model, View
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.validation_context import ValidationContext
from askwell.learners.ensemble import DRAWS
from askwell.learners.exported import KernelForm
from askwell.learners.kernel.indicator_regression import IndicatorRegression
from askwell.learners.kernel.posterior import (
    Marginals,
    Posterior,
    posterior_bytes,
    spread,
)
from askwell.learners.kernel.rbf import gaussian
from askwell.numerics.arrays import Floats, Indices, Labels, blocks
from askwell.numerics.softmax import softmax_by_class

Gamma = Annotated[float, Field(gt=0, le=1e12)]
Noise = Annotated[float, Field(ge=1e-6, le=1e6)]

_GAMMA_BY_SPREAD = 0.5
_CLASS_NOISE = 0.05
_TARGET_NOISE = 0.1
_PAIRS_AT_ONCE = 2**17

RBF_PROCESS = Capability("rbf_process", "a Gaussian process with `gamma` and `noise`")


class GaussianProcess(Learner):
    """Kernel regression that knows its own uncertainty (Rasmussen and Williams, 2006).

    It has an RBF kernel. For classes it regresses their indicators and takes a softmax of the
    means. Real targets are standardized by the labels so far.

    Each label extends a Cholesky factor and updates every row's mean and variance, which costs
    rows × (labels + columns) and keeps rows × labels numbers. Look-ahead is an exact rank-one
    update.
    """

    name: Literal["gaussian_process"] = "gaussian_process"
    growth = Growth(fit=3)
    needs = frozenset()
    provides = frozenset({PROBABILITIES, KERNEL, DEVIATION, DRAWS, RBF_PROCESS})
    view = View.KERNEL

    gamma: Gamma | None = None
    """The kernel is `exp(-gamma·distance²)`. By default it is 1 over the mean squared distance
    between training rows."""
    noise: Noise | None = None
    """A label's variance about the process, whose own is 1. By default 0.05 for classes and 0.1
    for real targets."""
    sharpness: float = Field(8.0, gt=0, le=100)
    """For classes: what the means are multiplied by before the softmax."""

    def posterior(self, evidence: Evidence) -> Posterior:
        """A new posterior given `evidence`, with the defaults for `gamma` and `noise` filled in."""
        gamma = self.gamma or _GAMMA_BY_SPREAD / spread(evidence.problem)
        noise = self.noise or (_CLASS_NOISE if evidence.class_count else _TARGET_NOISE)
        return Posterior(gamma, noise, evidence)

    def fit(self, evidence: Evidence, previous: Model | None = None) -> "GaussianProcessModel":
        if isinstance(previous, GaussianProcessModel) and previous.learner is self:
            return GaussianProcessModel(self, evidence, previous.shared_posterior)
        return GaussianProcessModel(self, evidence, self.posterior(evidence))

    def incompatibility(self, context: ValidationContext) -> str | None:
        if not context.shape.classes and self.sharpness != GaussianProcess().sharpness:
            return "`sharpness` shapes class probabilities and this target is real; leave it out"
        return None

    def memory_bytes(self, shape: ProblemSize) -> float:
        return posterior_bytes(shape)


class GaussianProcessModel(IndicatorRegression):
    """One round's view of a `Posterior` that all rounds of a run share."""

    learner: GaussianProcess
    predicts_whole = True

    def __init__(self, learner: GaussianProcess, evidence: Evidence, posterior: Posterior) -> None:
        super().__init__(learner, evidence)
        self.sharpness = learner.sharpness
        self.shared_posterior = posterior
        """Other rounds' models condition it on their own evidence, so call `given` first."""

    def _at(self, points: Points) -> tuple[Marginals, Indices]:
        return self.shared_posterior.given(self.evidence).at(points)

    def means(self, points: Points) -> Floats:
        return np.ascontiguousarray(self._means_by_output(points).T)

    def _means_by_output(self, points: Points) -> Floats:
        """Shaped `(outputs, points)`, and valid only until a later model is asked."""
        if self.evidence.member and 2 * len(points) > len(points.whole):
            # A committee member predicts once and needs no variances.
            means = self.shared_posterior.given(self.evidence).means_alone(points.whole)
            rows = points.rows
        else:
            marginals, rows = self._at(points)
            means = marginals.means
        return means if points is points.whole else means[:, rows]

    def predict_proba(self, points: Points) -> Floats:
        logits = np.multiply(self._means_by_output(points), self.sharpness, order="C")
        softmax_by_class(logits, self._class_offsets)
        return logits.T

    def kernel(self, left: Points, right: Points) -> Floats:
        return gaussian(left, right, self.shared_posterior.gamma)

    def predict(self, points: Points) -> Labels:
        if self.evidence.class_count:
            return super().predict(points)
        of_targets, of_ones = self._means_by_output(points)
        return np.asarray(of_targets + self.evidence.labels.mean() * (1 - of_ones))

    def export(self) -> KernelForm:
        posterior = self.shared_posterior.given(self.evidence)
        around, duals = (self.evidence.examples.matrix, posterior.gamma), posterior.duals()
        if self.evidence.class_count:
            return KernelForm(*around, self.sharpness * duals, self._class_offsets, "softmax")
        level = self.evidence.labels.mean(keepdims=True)
        return KernelForm(*around, duals[:, :1] - level * duals[:, 1:], level, "identity")

    def predict_deviation(self, points: Points) -> Floats:
        marginals, rows = self._at(points)
        labels = self.evidence.labels
        # While all targets are equal, nothing is known of their scale.
        is_scaled = not self.evidence.class_count and (labels != labels[:1]).any()
        return np.asarray(np.sqrt(marginals.variances[rows]) * (labels.std() if is_scaled else 1))

    def draw_proba(self, points: Points, count: int) -> Floats:
        shocks = self.evidence.generator().normal(size=(count, 1, self.evidence.class_count))
        logits = (self.sharpness * shocks.transpose(0, 2, 1)) * self.predict_deviation(points)
        logits += self.sharpness * self._means_by_output(points)
        for draw in (logits := np.ascontiguousarray(logits)):
            softmax_by_class(draw, self._class_offsets)
        return logits.transpose(0, 2, 1)

    def _gains(self, candidates: Points, targets: Points) -> Iterator[tuple[slice, Floats]]:
        (at_candidates, rows), (at_targets, target_rows) = self._at(candidates), self._at(targets)
        noise, target_basis = self.shared_posterior.noise, at_targets.basis(target_rows)
        for part in blocks(len(candidates), max(16, _PAIRS_AT_ONCE // len(targets))):
            gains = self.kernel(candidates[part], targets)
            gains -= at_candidates.basis(rows[part]) @ target_basis.T
            gains /= (at_candidates.variances[rows[part]] + noise)[:, None]
            yield part, gains
