"""Label propagation on a graph, with an exact look-ahead."""

from typing import Literal

import numpy as np

from askwell.core.capabilities import CLASSES, POOL, PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.growth import Growth
from askwell.core.learner import Learner, Model, Reduction, View
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.geometry.graph import GRAPH, OnGraph
from askwell.geometry.harmonic_field import HarmonicField
from askwell.numerics.arrays import Floats, Indices, Labels, blocks
from askwell.numerics.compiled import compiled
from askwell.numerics.fast_math import log

MAX_DENSE_ROWS = 3000
_BLOCK_VALUES = 2**17


class Harmonic(OnGraph, Learner):
    """Labels spread along a graph of the training rows (Zhu, Ghahramani and Lafferty, 2003).

    Test rows are not in the graph. Each takes the weighted mean of the training rows that your
    `edges` join it to, or else of its nearest. The look-ahead is an exact rank-one update. Up to
    3,000 rows the graph's Laplacian is inverted once a repeat; above that, each label and each
    look-ahead candidate costs one sparse solve. Finding neighbours measures every pair of rows.
    """

    name: Literal["harmonic"] = "harmonic"
    growth = Growth(setup=2)
    needs = frozenset({POOL, CLASSES})
    provides = frozenset({PROBABILITIES, GRAPH})
    view = View.KERNEL
    warm_starts = True

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        is_small = len(evidence.problem.points) <= MAX_DENSE_ROWS
        if isinstance(previous, HarmonicModel) and evidence.extends(previous.evidence):
            # On a large graph, a fresh start costs one solve a class and an update one a label.
            added = len(evidence) - len(previous.evidence)
            if is_small or added <= evidence.class_count:
                return HarmonicModel(self, previous.field.updated(evidence))
        start = HarmonicField.dense if is_small else HarmonicField.iterative
        return HarmonicModel(self, start(self.graph(evidence.problem), evidence))

    def memory_bytes(self, shape: ProblemSize) -> float:
        stored = 24.0 * shape.rows**2 if shape.rows <= MAX_DENSE_ROWS else 0.0
        return stored + 80 * self.edge_count(shape) + 56 * shape.rows * shape.classes


class HarmonicModel(Model):
    """Class probabilities from a `HarmonicField`, interpolated for rows outside the graph."""

    def __init__(self, learner: Learner, field: HarmonicField) -> None:
        super().__init__(learner, field.evidence)
        self.field = field

    def predict_proba(self, points: Points) -> Floats:
        return np.ascontiguousarray(
            np.clip(self.field.graph.interpolate(self.field.values, points), 0, 1).T
        )

    def look_ahead(self, candidates: Points, targets: Points, reduction: Reduction) -> Floats:
        probabilities = self.predict_proba(candidates)
        before = self.field.graph.interpolate(self.field.values, targets)
        losses = np.empty_like(probabilities)
        size = max(1, _BLOCK_VALUES // len(self.evidence.problem.points))
        for block in blocks(len(candidates), size):
            influences = self._influences(candidates[block], targets)
            if reduction is Reduction.CHANGE:
                losses[block] = (
                    2 * (1 - probabilities[block]) * influences.sum(axis=1, keepdims=True)
                )
            elif reduction is Reduction.LOG:
                losses[block] = _entropies_after(before, probabilities[block], influences)
            else:
                losses[block] = _errors_after(before, probabilities[block], influences)
        return losses / len(targets)

    def predict_after(self, candidates: Points, labels: Indices, targets: Points) -> Labels:
        size = max(1, _BLOCK_VALUES // (len(targets) * self.evidence.class_count))
        return np.concatenate(
            [
                self.predict_proba_after(candidates[block], labels[block], targets).argmax(axis=2)
                for block in blocks(len(candidates), size)
            ]
        )

    def predict_proba_after(self, candidates: Points, labels: Indices, targets: Points) -> Floats:
        rows, places = np.unique(candidates.rows, return_inverse=True)
        influences = self._influences(candidates.whole[rows], targets)[places]
        changes = np.eye(self.evidence.class_count)[labels] - self.predict_proba(candidates)
        after = self.predict_proba(targets) + influences[:, :, None] * changes[:, None, :]
        return np.clip(after, 0, 1)

    def _influences(self, candidates: Points, targets: Points) -> Floats:
        return self.field.graph.interpolate(self.field.influences(candidates.rows), targets)


# A label takes `influence × probability` from every class of a target, and gives its own class all
# of
# `influence`. So one pass over the classes serves every label.


@compiled
def _errors_after(before: Floats, probabilities: Floats, influences: Floats) -> Floats:
    errors, best = np.empty(probabilities.shape), np.empty(before.shape[1])
    for candidate in range(len(probabilities)):
        influence = influences[candidate]
        best.fill(0.0)
        for label in range(len(before)):
            line, share = before[label], probabilities[candidate, label]
            for target in range(len(best)):
                kept = line[target] - influence[target] * share
                best[target] = kept if kept > best[target] else best[target]
        for label in range(len(before)):
            line, rest, total = before[label], 1 - probabilities[candidate, label], 0.0
            for target in range(len(best)):
                raised = line[target] + influence[target] * rest
                total += 1 - (raised if raised > best[target] else best[target])
            errors[candidate, label] = total
    return errors


@compiled
def _entropies_after(before: Floats, probabilities: Floats, influences: Floats) -> Floats:
    entropies = np.empty(probabilities.shape)
    for candidate in range(len(probabilities)):
        influence, common = influences[candidate], 0.0
        for label in range(len(before)):
            line, share, without, own = before[label], probabilities[candidate, label], 0.0, 0.0
            for target in range(len(line)):
                kept = abs(line[target] - influence[target] * share)
                raised = abs(kept + influence[target])
                without -= kept * log(kept)
                own -= raised * log(raised)
            common += without
            entropies[candidate, label] = own - without
        for label in range(len(before)):
            entropies[candidate, label] += common
    return entropies
