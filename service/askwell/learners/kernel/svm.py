"""One-against-the-rest support vector machines, warm-started from round to round."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from askwell.core.capabilities import HYPERPLANE, KERNEL
from askwell.core.evidence import Evidence
from askwell.core.growth import Growth
from askwell.core.learner import Learner, Model
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.learners.exported import KernelForm, LinearForm, by_class
from askwell.learners.kernel.kernel_expansion import (
    CachedKernel,
    KernelExpansion,
)
from askwell.learners.kernel.svm_solver import solve
from askwell.numerics.arrays import Floats, Labels
from askwell.validation import refuse


class SupportVectorMachine(Learner):
    """One support vector machine for each class against the rest (Cortes and Vapnik, 1995).

    Each is the machine that scikit-learn's `SVC` fits; it gives no probabilities. A round starts
    from the last one's solution and computes the kernel for the new labels only. Memory grows
    with the square of the labels, and a prediction costs labels × classes.
    """

    name: Literal["svm"] = "svm"
    growth = Growth(fit=2)
    provides = frozenset({HYPERPLANE, KERNEL})
    warm_starts = True

    kernel: Literal["rbf", "linear"] = "rbf"
    """`exp(-gamma·distance²)`, or the dot product, which suits text."""
    C: float = Field(default=1.0, ge=1e-6, le=1e6)
    """The price of a row on the wrong side of the margin."""
    gamma: float | None = Field(default=None, ge=1e-12, le=1e12)
    """The RBF kernel's sharpness. By default, 1 over the number of columns."""

    @model_validator(mode="after")
    def _gamma_is_used(self) -> Self:
        if self.kernel == "linear" and self.gamma is not None:
            refuse({"gamma": "the linear kernel has no gamma; leave it out, or use `kernel: rbf`"})
        return self

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        return SvmModel(self, evidence, previous if isinstance(previous, SvmModel) else None)

    def memory_bytes(self, shape: ProblemSize) -> float:
        return super().memory_bytes(shape) + CachedKernel.memory_bytes(shape)


class SvmModel(Model):
    """The fitted machines: one for two classes, otherwise one for each class seen."""

    def __init__(
        self, learner: SupportVectorMachine, evidence: Evidence, previous: "SvmModel | None"
    ) -> None:
        super().__init__(learner, evidence)
        seen, count = evidence.seen_classes, len(evidence)
        # With two classes, one machine is the other's mirror image.
        self._classes = seen[1:] if len(seen) == 2 else seen
        signs = np.where(evidence.labels == self._classes[:, None], 1.0, -1.0)
        duals, self._gaps = np.zeros_like(signs), signs.copy()
        if previous is None:
            gamma = learner.gamma or 1 / evidence.examples.dimensions
            kernel, added = CachedKernel(gamma if learner.kernel == "rbf" else None), None
        else:
            kernel, added = previous._outputs.kernel, count - len(previous.evidence)
        gram = kernel.gram(evidence, previous.evidence if previous else None)
        # With a smaller weight for the class to find, the earlier duals would be out of bounds.
        is_feasible = previous and previous.evidence.wanted_weight <= evidence.wanted_weight
        if previous is not None and is_feasible and evidence.extends(previous.evidence):
            known, kept = len(previous.evidence), self._classes.searchsorted(previous._classes)
            duals[kept, :known], self._gaps[kept, :known] = previous._outputs.duals, previous._gaps
            self._gaps[:, known:] -= duals @ gram[known:count, :count].T

        C = learner.C * evidence.weights
        self._intercepts = solve(gram, evidence.labels, self._classes, C, duals, self._gaps)
        self._outputs: KernelExpansion = KernelExpansion(kernel, evidence, duals, added)
        squared_lengths = np.einsum("ki,ki->k", duals, signs - self._gaps)
        # Identical rows with different labels leave no direction at all.
        self._lengths = np.sqrt(np.maximum(squared_lengths, 1e-30))

    def _decision_function(self, points: Points) -> Floats:
        values = self._outputs(points)
        values += self._intercepts[:, None]
        return values

    def predict(self, points: Points) -> Labels:
        values = self._decision_function(points)
        winners = values[0] >= 0 if len(values) == 1 else values.argmax(axis=0)
        labels: Labels = self.evidence.seen_classes.take(winners)
        return labels

    def export(self) -> LinearForm | KernelForm:
        known, duals = (self._classes, self.evidence.class_count), self._outputs.duals.T
        intercepts = by_class(self._intercepts, *known, -np.inf)
        if len(self._classes) == 1:
            intercepts[self.evidence.seen_classes[0]] = -np.finfo(float).tiny
        if (gamma := self._outputs.kernel.gamma) is None:
            return LinearForm(by_class(self._outputs.coefficients, *known), intercepts, "argmax")
        support = np.flatnonzero(duals.any(axis=1))
        examples = self.evidence.examples[support].matrix
        return KernelForm(examples, gamma, by_class(duals[support], *known), intercepts, "argmax")

    def decision_values(self, points: Points) -> Floats:
        values = self._decision_function(points)
        by_class = np.full((len(points), self.evidence.class_count), -np.inf)
        by_class[:, self._classes] = values.T
        if len(values) == 1:
            by_class[:, self.evidence.seen_classes[0]] = -values[0]
        return by_class

    def hyperplane_distances(self, points: Points) -> Floats:
        values = self._decision_function(points)
        values /= self._lengths[:, None]
        distances: Floats = np.abs(values, out=values).min(axis=0)
        return distances

    def kernel(self, left: Points, right: Points) -> Floats:
        return self._outputs.kernel(left, right)
