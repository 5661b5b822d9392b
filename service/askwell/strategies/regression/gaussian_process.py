"""Acquisition functions on a Gaussian process: variance, UCB and expected improvement."""

from dataclasses import replace
from math import pi, sqrt
from typing import Literal, cast

import numpy as np
from pydantic import Field

from askwell.core.capabilities import DEVIATION
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.strategy import vectorized
from askwell.learners.kernel.gaussian_process import (
    RBF_PROCESS,
    Gamma,
    GaussianProcess,
    GaussianProcessModel,
    Noise,
)
from askwell.learners.kernel.posterior import posterior_bytes
from askwell.learners.views import evidence_as, rows_as
from askwell.numerics.arrays import Floats
from askwell.strategies.regression.target_units import InTargetUnits


class ProcessStrategy(InTargetUnits):
    """Base class of strategies that fit their own Gaussian process if the learner is not one."""

    gamma: Gamma | None = None
    """The kernel is `exp(-gamma·distance²)`. By default as in the arm's `gaussian_process`, or
    else that learner's default."""
    noise: Noise | None = None
    """A label's variance about the process, whose own is 1. Its default is found likewise."""

    def process(self, learner: Learner) -> GaussianProcess:
        """The process to fit, with any parameters left unset taken from `learner`."""
        base = cast(GaussianProcess, learner) if RBF_PROCESS in learner.provides else self
        return GaussianProcess(gamma=self.gamma or base.gamma, noise=self.noise or base.noise)

    def own_model(self, state: State, evidence: Evidence) -> GaussianProcessModel:
        """The strategy's process given `evidence`, updated from earlier rounds."""
        first = state.remember(self, lambda: self.process(state.learner).fit(evidence))
        return first.learner.fit(evidence, first)

    def memory_bytes(self, shape: ProblemSize) -> float:
        return posterior_bytes(shape)


class ProcessVariance(ProcessStrategy):
    """Ask where a Gaussian process is least certain of the target (MacKay, 1992).

    The variance, which starts at 1, depends on no target, so each pick of a batch allows for
    those before it. It works with any learner. Each label costs rows × (labels + columns), and
    rows × labels numbers are kept.
    """

    name: Literal["gp_variance"] = "gp_variance"
    uses_model = False

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        return self._variances(state, _without_targets(state), candidates)

    def ask(self, state: State, count: int) -> list[Query]:
        pool, evidence = state.pool, _without_targets(state)
        picked: list[int] = []
        queries: list[Query] = []
        for _ in range(min(count, len(pool))):
            variances = self._variances(state, evidence, pool)
            variances[picked] = -np.inf
            picked.append(int(state.top(variances)[0]))
            queries.append(Query(row := int(pool.rows[picked[-1]]), float(variances[picked[-1]])))
            evidence = evidence.plus(row, 0)
        return queries

    def _variances(self, state: State, evidence: Evidence, points: Points) -> Floats:
        model = self.own_model(state, evidence)
        return np.square(model.predict_deviation(rows_as(View.KERNEL, state, points)))


def _without_targets(state: State) -> Evidence:
    """The evidence with all targets 0. Variances ignore them, so a batch's updates are reused."""
    return replace(evidence_as(View.KERNEL, state), labels=np.zeros(len(state.evidence)))


class Acquisition(ProcessStrategy):
    """Base class of Bayesian optimization strategies, which seek the highest target."""

    def mean_and_deviation(self, state: State, candidates: Points) -> tuple[Floats, Floats]:
        """The mean and the deviation of each candidate's target."""
        if DEVIATION in state.learner.provides and not (self.gamma or self.noise):
            model: Model = state.model
        else:
            model = self.own_model(state, evidence_as(View.KERNEL, state))
        candidates = rows_as(model.learner.view, state, candidates)
        return model.predict(candidates), model.predict_deviation(candidates)


class UpperConfidence(Acquisition):
    """Seek the highest target by asking where it could plausibly be (Srinivas and others, 2010).

    The score is a Gaussian process's mean plus some deviations. It works with any learner; judge
    it by `best_target`. Each label costs rows × (labels + columns), and rows × labels numbers
    are kept.
    """

    name: Literal["upper_confidence"] = "upper_confidence"

    deviations: float = Field(2.0, ge=0, le=1e3)
    """How many deviations are added to the mean; more explores more."""

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        means, deviations = self.mean_and_deviation(state, candidates)
        return means + self.deviations * deviations


class ExpectedImprovement(Acquisition):
    """Prefer the row expected to exceed the best target by most (Jones and others, 1998).

    The expectation is a Gaussian process's. It works with any learner; judge it by
    `best_target`. Each label costs rows × (labels + columns), and rows × labels numbers are kept.
    """

    name: Literal["expected_improvement"] = "expected_improvement"

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        means, deviations = self.mean_and_deviation(state, candidates)
        return expected_excess(means - state.evidence.labels.max(), deviations)


def expected_excess(means: Floats, deviations: Floats) -> Floats:
    """`E[max(0, X)]` for normal variables `X`."""
    from scipy.special import ndtr

    standard = np.clip(means / np.maximum(deviations, 1e-150), -40, 40)
    density = np.exp(-0.5 * standard**2) / sqrt(2 * pi)
    return np.asarray(np.maximum(means * ndtr(standard) + deviations * density, 0))
