"""QUIRE: querying informative and representative examples."""

from typing import Literal

import numpy as np

from askwell.core.capabilities import CLASSES, POOL
from askwell.core.learner import View
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.state import State
from askwell.core.strategy import Strategy, vectorized
from askwell.learners.kernel.gaussian_process import Gamma, Noise
from askwell.learners.kernel.posterior import Posterior, posterior_bytes, spread
from askwell.learners.views import evidence_as, rows_as
from askwell.numerics.arrays import Floats


class Quire(Strategy):
    """Prefer rows that are both informative and representative (Huang, Jin and Zhou, 2010).

    The score is minus the worst regularized loss that a row's label could leave, the other
    unlabelled rows being free to take any value. That follows from a Gaussian process on the
    labels alone, so no matrix over the pool is inverted: each label costs
    rows × (labels + columns), and rows × labels numbers are kept. It uses no learner.

    With more than two classes, and rows that are all about equally far apart, as texts are, it can
    ask about one class alone.
    """

    name: Literal["quire"] = "quire"
    needs = frozenset({POOL, CLASSES})
    uses_model = False

    gamma: Gamma | None = None
    """The kernel is `exp(-gamma·distance²)`. By default it is 1 over the features' summed
    variance, which is `1/d` once they are standardized."""
    penalty: Noise = 1.0
    """The paper's λ, which is added to the kernel's diagonal."""

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        evidence = evidence_as(View.KERNEL, state)
        gamma = self.gamma or 1 / spread(evidence.problem)
        posterior = state.remember(self, lambda: Posterior(gamma, self.penalty, evidence))
        marginals, rows = posterior.given(evidence).at(rows_as(View.KERNEL, state, candidates))
        # The process regresses indicators; this maps them to the paper's +1 and -1.
        to_signs = 2 * np.eye(state.evidence.class_count) - 1
        losses = 1 - to_signs @ marginals.means[:, rows]
        losses *= losses
        losses /= marginals.variances[rows] + self.penalty
        losses += np.square(posterior.whitened @ to_signs).sum(axis=0)[:, None]
        return np.asarray(-losses.max(axis=0))

    def memory_bytes(self, shape: ProblemSize) -> float:
        return posterior_bytes(shape)
