"""Maximum Curiosity: ask for the label that could most improve a cross-validated score."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, POOL
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.sharing import count_blocks
from askwell.core.state import State
from askwell.core.strategy import SampleSize, Strategy
from askwell.numerics.arrays import Floats, Indices, Labels, blocks
from askwell.strategies.look_ahead.expected_error import at_least

_BLOCK_VALUES = 2**20
"""Bounds hypothetical answers × held-out rows × classes at any one time."""


class Curiosity(Strategy):
    """Prefer the row whose label could most improve cross-validation (Danziger and others, 2007).

    The labelled rows are split into stratified folds once a round. A candidate with a hypothetical
    label joins every training set and forms one more fold; its gain is the change in `measure` over
    the pooled held-out predictions. The labels tried are those seen so far. This is our reading;
    the original's details were not available.

    A round fits one model a fold and samples `candidates`. Naive Bayes and Parzen windows then cost
    `labels × classes` a candidate; any other learner is refitted `folds × classes` times.
    """

    name: Literal["curiosity"] = "curiosity"
    needs = frozenset({POOL, CLASSES})

    variant: Literal["maximum", "minimum", "additive"] = "maximum"
    """Ask where the best label's gain is largest, where it is smallest (a control), or where the
    sum of all labels' gains is largest."""
    measure: Literal["matthews", "accuracy"] = "matthews"
    """How held-out predictions are judged: by Matthews correlation, or by accuracy."""
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    """Folds of the labelled rows; fewer while there are fewer rows."""
    candidates: SampleSize = 100
    """Pool rows that are scored each round."""

    def offer(self, state: State, count: int) -> Points:
        return state.sample_pool(at_least(self.candidates, count), "candidates")

    def block_count(self, state: State, candidates: int) -> int:
        values = state.model.look_ahead_values(len(state.evidence))
        return count_blocks(candidates, state.evidence.class_count * values)

    def score(self, state: State, candidates: Points) -> Floats:
        gains = self.gains(state, candidates)
        scores: Floats = gains.sum(axis=1) if self.variant == "additive" else gains.max(axis=1)
        return -scores if self.variant == "minimum" else scores

    def gains(self, state: State, candidates: Points) -> Floats:
        """How much each possible answer raises the measure, shaped `(candidates, seen classes)`."""
        evidence, seen = state.evidence, state.evidence.seen_classes
        folds = state.this_round(("folds", self.folds), lambda: _Folds(state, self.folds))
        positions = np.repeat(np.arange(len(candidates)), len(seen))
        labels = np.tile(seen, len(candidates))
        predicted_now = state.model.predict(candidates)[positions]
        after = np.empty(len(labels))
        size = max(1, _BLOCK_VALUES // (folds.largest * evidence.class_count))
        for block in blocks(len(labels), size):
            hypothetical = labels[block]
            predicted = folds.predict_after(candidates[positions[block]], hypothetical)
            truth = np.column_stack([np.tile(folds.truth, (len(hypothetical), 1)), hypothetical])
            after[block] = self._measure(np.column_stack([predicted, predicted_now[block]]), truth)
        gains: Floats = after - self._measure(folds.predicted[None], folds.truth[None])
        return gains.reshape(len(candidates), len(seen))

    def _measure(self, predicted: Labels, truth: Labels) -> Floats:
        """The measure for each row of predictions."""
        count = predicted.shape[1]
        correct = (predicted == truth).sum(axis=1)
        if self.measure == "accuracy":
            accuracy: Floats = correct / count
            return accuracy
        classes = max(predicted.max(), truth.max()) + 1
        predicted_counts, true_counts = (
            _class_counts(predicted, classes),
            _class_counts(truth, classes),
        )
        covariance = correct * count - (predicted_counts * true_counts).sum(axis=1)
        spread = np.sqrt(
            (count**2 - (predicted_counts**2).sum(axis=1))
            * (count**2 - (true_counts**2).sum(axis=1))
        )
        correlation: Floats = covariance / np.where(spread > 0, spread, np.inf)
        return correlation

    def memory_bytes(self, shape: ProblemSize) -> float:
        each_fold = 32 * shape.labelled * shape.row_values + 24 * shape.dimensions
        return self.folds * each_fold + 64.0 * _BLOCK_VALUES


def stratified_folds(state: State, count: int) -> Indices:
    """This round's fold for each labelled row, with every class spread evenly over the folds."""
    labels = state.evidence.labels
    shuffled = state.generator("folds").permutation(len(labels))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    return np.argsort(order) % count


class _Folds:
    """A model for each fold, fitted without it. Held-out rows are listed fold by fold."""

    def __init__(self, state: State, count: int) -> None:
        evidence, fold_of = state.evidence, stratified_folds(state, count)
        held_out = [np.flatnonzero(fold_of == fold) for fold in range(fold_of.max() + 1)]
        self._parts = [
            (
                state.learner.fit_or_guess(evidence.subset(np.flatnonzero(fold_of != fold))),
                evidence.examples[positions],
            )
            for fold, positions in enumerate(held_out)
        ]
        self.largest = len(held_out[0])
        self.truth = evidence.labels[np.concatenate(held_out)]
        self.predicted = np.concatenate([model.predict(rows) for model, rows in self._parts])

    def predict_after(self, candidates: Points, labels: Indices) -> Labels:
        parts = [model.predict_after(candidates, labels, rows) for model, rows in self._parts]
        return np.hstack(parts)


def _class_counts(labels: Labels, classes: int) -> Floats:
    """How often each class occurs in each row."""
    cells = labels + classes * np.arange(len(labels))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(labels) * classes)
    return counts.reshape(-1, classes).astype(np.float64)
