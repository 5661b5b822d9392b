"""What the label of each row on offer would be worth to one task, by ever dearer measures."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from askwell.core.capabilities import PROBABILITIES
from askwell.core.points import Points
from askwell.core.state import State
from askwell.core.uncertainty import top_two_gap
from askwell.learners.auto.learner import POSTERIOR, Auto
from askwell.learners.auto.model import AutoModel
from askwell.numerics.arrays import Float32s, Floats, Indices
from askwell.numerics.fast_math import softmax_in_place
from askwell.strategies.recommended.improvement import expected_gains

ANSWERS = 2
"""How many of a row's likeliest labels are tried on a learner other than `auto`."""

_SOFTENING, _MOST_SHARPNESS = 0.7, 4.0
"""Beliefs are softer than the calibrated ones, as rows a little off the boundary teach too."""
_TAIL = 0.7
"""Doubt falls with the square of a class's distance from the lead, as a Gaussian's tail does. With
a softmax's longer tail, the many settled rows would outweigh the few still open, late in a run."""
_TARGETS = 400
_OWN_WEIGHT = 1.0
"""How many targets a row itself counts as. It decides where few rows have anything to gain."""
_COPY_CORRELATION = 0.999
_SWAY = 1.5
"""Turns a correlation between two rows into the shift in one's logits that the other's label
gives. It is about what a probit model has at even odds."""
_MOST_DISSENT = 1.0
"""The log odds past which it counts no more that the adviser thinks another learner wrong."""
_TRUST_PER_LABEL = 0.1
"""How fast that learner's own doubt gains a say, with the labels of each class."""


def adviser_of(task: State) -> AutoModel:
    """This round's `auto` model: the learner's own, or one that is fitted beside it."""
    if POSTERIOR in task.learner.provides and task.has_model:
        return cast(AutoModel, task.model)

    def fit() -> AutoModel:
        learner, latest = Auto(), task.remember("latest adviser", list[AutoModel])
        evidence = replace(task.evidence, problem=task.problem.seen_as(learner.view))
        latest[:] = [learner.fit(evidence, *latest)]
        return latest[0]

    return task.this_round("adviser", fit)


class Targets(NamedTuple):
    """A sample of the rows on offer, in which the doubtful ones are likelier to be."""

    positions: Indices
    weights: Float32s
    """How many rows each stands for."""


class Appraisal:
    """The adviser's beliefs about the rows on offer. Positions count through `rows`."""

    def __init__(self, task: State, rows: Indices) -> None:
        self._task, self._rows = task, rows
        self._adviser = adviser = adviser_of(task)
        self._points = points = adviser.evidence.problem.points[rows]
        self._variances = adviser.variances(points)
        self.advises_another = task.has_model and task.model is not adviser
        if not task.evidence.class_count:
            self.doubts = self._variances / self._variances.mean()
            """For classes, the odds that another class than the predicted one is right."""
            self._spreads = np.ones((len(rows), 1), np.float32)
            return
        logits = adviser.means(points)
        sharpness = min(_MOST_SHARPNESS, _SOFTENING * adviser.sharpness)
        logits *= sharpness * np.sqrt(np.median(self._variances) / self._variances)[:, None]
        if self.advises_another:
            # No shorter tail here: that learner can still be wrong where the adviser is sure.
            self.doubts = self._dissent(logits)
        else:
            logits -= logits.max(axis=1, keepdims=True)
            logits -= _TAIL * logits**2
            self.doubts = np.exp(-top_two_gap(logits))
        softmax_in_place(logits)
        self._chances = logits.astype(np.float32)
        self._spreads = self._chances * (1 - self._chances)

    def _dissent(self, logits: Floats) -> Floats:
        model, points = self._task.model, self._task.problem.points[self._rows]
        self._predicted = np.asarray(model.predict(points), np.int64)
        others, positions = logits.copy(), np.arange(len(logits))
        others[positions, self._predicted] = -np.inf
        leads = np.minimum(others.max(axis=1) - logits[positions, self._predicted], _MOST_DISSENT)
        odds: Floats = np.exp(leads)
        if PROBABILITIES in model.learner.provides:
            gaps = top_two_gap(np.log(model.predict_proba(points) + 1e-30))
            trust = _TRUST_PER_LABEL * len(model.evidence) / logits.shape[1]
            odds *= np.exp(np.maximum(-500, -trust * gaps / (np.median(gaps) + 1e-30)))
        return odds

    def targets(self, draws: Floats) -> Targets:
        """Sample the rows, given a uniform random number for each."""
        spreads = self._spreads.sum(axis=1) + 1e-20
        chances = np.minimum(_TARGETS * spreads / spreads.sum(), 1)
        positions = np.flatnonzero(draws < chances)
        return Targets(positions, 1 / chances[positions])

    def information(self, positions: Indices, targets: Targets) -> "Information":
        points = self._points[np.concatenate([positions, targets.positions])]
        covariances = self._adviser.covariances(points[: len(positions)], points)
        ours, theirs = self._spreads[positions], self._spreads[targets.positions]
        stakes = ours @ (theirs * targets.weights[:, None]).T
        # Targets stand for unseen rows, which gain nothing from one that is learned by heart.
        stakes[positions[:, None] == targets.positions] = 0
        own = np.diag(_OWN_WEIGHT * np.square(ours).sum(axis=1))
        return Information(covariances, np.hstack([own, stakes]), self._adviser.tuning.kernel.noise)

    def improvement(self, positions: Indices, targets: Targets) -> Floats:
        """How many more rows the learner would get right, as the adviser expects."""
        chances, points = self._chances[positions], self._task.problem.points
        labels = np.argsort(-chances, axis=1, kind="stable")[:, :ANSWERS]
        shares = np.take_along_axis(chances, labels, axis=1)
        shares /= shares.sum(axis=1, keepdims=True)
        asked = points[self._rows[positions].repeat(labels.shape[1])]
        judged: Points = points[self._rows[targets.positions]]
        after = self._task.model.predict_after(asked, labels.ravel(), judged)
        sways = self._adviser.covariances(self._points[positions], self._points[targets.positions])
        sways *= _SWAY * self._variances[positions, None] ** -0.5
        sways *= self._variances[targets.positions] ** -0.5
        sways[positions[:, None] == targets.positions] = 0
        return expected_gains(
            np.ascontiguousarray(after, np.int64).reshape(*labels.shape, -1),
            self._predicted[targets.positions],
            self._chances[targets.positions],
            np.ascontiguousarray(labels),
            shares,
            sways,
            targets.weights,
        )


class Information:
    """How far each candidate's label would move the doubtful rows, as candidates are chosen."""

    def __init__(self, covariances: Float32s, stakes: Float32s, noise: float) -> None:
        """Both arrays have a row for each candidate, and a column for each of them and then for
        each target. `stakes` says how far a pair are in doubt about the same classes."""
        self._covariances, self._stakes, self._noise = covariances, stakes, noise

    @property
    def _variances(self) -> Float32s:
        variances: Float32s = self._covariances.diagonal().clip(0) + self._noise
        return variances

    def worths(self) -> Floats:
        moved = np.einsum("ij,ij,ij->i", self._covariances, self._covariances, self._stakes)
        return np.asarray(moved / self._variances, np.float64)

    def choose(self, candidate: int) -> None:
        """Discount what this candidate's label will teach anyway."""
        # The model takes a copy's label for a second opinion, but it would be the same label.
        variances = self._covariances.diagonal() + self._covariances[candidate, candidate]
        self._stakes[2 * self._covariances[:, candidate] > _COPY_CORRELATION * variances] = 0
        row = self._covariances[candidate] / self._variances[candidate]
        self._covariances -= np.outer(self._covariances[:, candidate], row)
