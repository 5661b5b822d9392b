"""Many refits of logistic regression, each with one more example, solved eight at a time.

The refits differ by one row, so they share a preconditioner: each class's block `H` of the current
fit's Hessian, with a rank-one term for the new row. They are solved in the dual. With `X` the
examples, the penalty's gradient is `Xᵀ·duals` and the whole gradient is `Xᵀ·residuals`, where
`residuals = duals + probabilities - labels`. One product with `X·H⁻¹·Xᵀ` then gives how a
preconditioned step moves the logits, and the duals follow from that. Nonlinear conjugate gradients
take about 13 such steps, and each refit has one lane of every `Vector`.
"""

import numpy as np

from askwell.numerics.arrays import Floats, Indices, Mask
from askwell.numerics.compiled import compiled_helper, compiled_kernel
from askwell.numerics.fast_math import softmax_at
from askwell.numerics.simd import LANES, Vector, aligned_zeros, lane_max, packed, splat
from askwell.numerics.small_products import multiply_tiled

_MAX_STEPS = 100
_MAX_MOVE = 3.0
"""Curvature says little about logits that move further than this in one step."""
_MAX_LENGTH = 1e3
"""Keeps a direction that is only rounding error from being followed far."""
_TINY = 1e-300
_LOGITS, _DUALS, _LOGIT_MOVES, _DUAL_MOVES, _CHANCES, _RESPONSES, _SCALED, _RESIDUALS = range(8)
"""The working arrays. There are two of residuals, for this step and the last."""


class BatchRefitter:
    """Refits from one model, given its `design` matrix and the `logits` and `probabilities` there.

    `design` is shaped `(examples, width)`, and its last column is the intercept's. The other two
    are `(classes, examples)`. With two classes, only the second has weights.
    """

    def __init__(self, design: Floats, logits: Floats, probabilities: Floats, C: float) -> None:
        (count, width), classes = design.shape, len(logits)
        self._logits, self._probabilities, self._C = logits, probabilities, C
        self._fixed = int(classes == 2)
        self._curvatures: Floats = (probabilities * (1 - probabilities))[self._fixed :]
        penalty = np.diag(np.append(np.full(width - 1, 1 / C), _TINY))
        self._inverses = np.array(
            [np.linalg.inv(design.T * one @ design + penalty) for one in self._curvatures]
        )
        self._influences: Floats = self._inverses @ design.T
        # With few examples, one square product costs less than two.
        self._is_square = bool(count <= 2 * width)
        self._factor: Floats = design @ self._influences if self._is_square else design[None]
        # A logit's squared error is about this times `gradient · H⁻¹ · gradient`, at most.
        self._sensitivity = C * np.mean(design[:, :-1] ** 2) * (width - 1)
        self._sensitivity += 1 / max(self._curvatures.sum(axis=1).min(), _TINY)
        self._work = aligned_zeros(_RESIDUALS + 2, classes, count + 1, LANES)
        self._room = aligned_zeros(width + 1, LANES)

    def changes(
        self,
        points: Floats,
        remainders: Floats,
        logits: Floats,
        positions: Indices,
        labels: Indices,
        tolerance: float,
    ) -> tuple[Floats, Mask]:
        """Refit with each of `labels` for the point at the position beside it.

        `points` are like rows of the design, `remainders` their lengths outside its span, and
        `logits`, shaped `(classes, points)`, the model's there. Returns each refit's change of
        weights, shaped `(refits, functions, width + 1)` with the remainder's last, and whether its
        logits have come within about `tolerance`.
        """
        own = points @ self._inverses
        leverages = np.einsum("kpj,pj->kp", own, points) + self._C * remainders**2
        responses = np.dstack([points @ self._influences, leverages])
        own = np.dstack([own, np.broadcast_to(self._C * remainders, leverages.shape)])
        changes = np.empty((len(labels), len(own), own.shape[2]))
        is_done = np.empty(len(labels), bool)
        # Unlikely labels take more steps, and a batch takes as many as its slowest refit.
        order = np.argsort(logits[labels, positions] - logits.max(axis=0)[positions])
        goal = tolerance**2 / self._sensitivity
        _refit_all(
            self._influences,
            self._factor,
            self._is_square,
            self._curvatures,
            self._logits,
            self._probabilities,
            own,
            responses,
            logits,
            positions,
            labels,
            order,
            goal,
            self._work,
            self._room,
            changes,
            is_done,
        )
        return changes, is_done & np.isfinite(changes.sum(axis=(1, 2)))


@compiled_kernel
def _refit_all(
    influences: Floats,
    factor: Floats,
    is_square: bool,
    curvatures: Floats,
    logits: Floats,
    probabilities: Floats,
    own_influences: Floats,
    responses: Floats,
    point_logits: Floats,
    positions: Indices,
    labels: Indices,
    order: Indices,
    goal: float,
    work: Floats,
    room: Floats,
    changes: Floats,
    is_done: Mask,
) -> None:
    """Fill in the `changes` of weights, and whether each refit has met the `goal`.

    In `work`, the new example comes after the others, and the duals have the labels taken off.
    """
    (classes, count), fixed = logits.shape, len(logits) - len(curvatures)
    vectors = packed(work.reshape(len(work), classes, (count + 1) * LANES))
    for first in range(0, len(labels), LANES):
        for label in range(classes):
            for example in range(count):
                vectors[_LOGITS, label, example] = splat(logits[label, example])
                vectors[_DUALS, label, example] = splat(-probabilities[label, example])
            for example in range(count + 1):
                vectors[_LOGIT_MOVES, label, example] = splat(0.0)
                vectors[_DUAL_MOVES, label, example] = splat(0.0)
            for lane in range(LANES):
                refit = order[min(first + lane, len(labels) - 1)]
                position = positions[refit]
                work[_LOGITS, label, count, lane] = point_logits[label, position]
                work[_DUALS, label, count, lane] = -1.0 if label == labels[refit] else 0.0
                if label >= fixed:
                    given, lanes = responses[label - fixed, position], work[_RESPONSES, label]
                    for example in range(count + 1):
                        lanes[example, lane] = given[example]

        packed(room)[0, 0] = _descend(influences, factor, is_square, curvatures, goal, work, room)

        batch = order[first : first + LANES]
        for lane in range(len(batch)):
            is_done[batch[lane]] = room[0, lane] == 0
        for label in range(fixed, classes):
            # The change of weights is `H⁻¹·Xᵀ·pulls`.
            function, pulls = label - fixed, vectors[_SCALED, label]
            for example in range(count):
                moved = vectors[_LOGITS, label, example] - logits[label, example]
                dual = vectors[_DUALS, label, example] + probabilities[label, example]
                pulls[example] = dual + curvatures[function, example] * moved
            multiply_tiled(influences[function], work[_SCALED, label, :count], room[:-1])
            for lane in range(len(batch)):
                refit = batch[lane]
                pull = work[_DUALS, label, count, lane] + (label == labels[refit])
                change, own = changes[refit, function], own_influences[function, positions[refit]]
                for column in range(len(change)):
                    change[column] = room[column, lane] + pull * own[column]


@compiled_helper
def _descend(
    influences: Floats,
    factor: Floats,
    is_square: bool,
    curvatures: Floats,
    goal: float,
    work: Floats,
    room: Floats,
) -> Vector:
    """Step until `gradient · H⁻¹ · gradient` is within `goal`. Returns 0 where a lane got there."""
    classes, fixed, count = work.shape[1], work.shape[1] - len(curvatures), curvatures.shape[1]
    vectors = packed(work.reshape(len(work), classes, (count + 1) * LANES))
    logits, duals, chances = vectors[_LOGITS], vectors[_DUALS], vectors[_CHANCES]
    logit_moves, dual_moves = vectors[_LOGIT_MOVES], vectors[_DUAL_MOVES]
    responses, scaled = vectors[_RESPONSES], vectors[_SCALED]
    share = 0.0 if fixed else 1 / classes
    length, last_size, is_open = splat(0.0), splat(0.0), splat(1.0)
    for step in range(_MAX_STEPS):
        residuals, earlier = vectors[_RESIDUALS + step % 2], vectors[_RESIDUALS + 1 - step % 2]
        for example in range(count + 1):
            for label in range(fixed, classes):
                logits[label, example] += length * logit_moves[label, example]
                duals[label, example] += length * dual_moves[label, example]
            softmax_at(logits, chances, example)
            for label in range(fixed, classes):
                residuals[label, example] = duals[label, example] + chances[label, example]
        if not lane_max(is_open) > 0:
            break

        size, overlap = splat(0.0), splat(0.0)
        for label in range(fixed, classes):
            given = work[_RESIDUALS + step % 2, label, :count]
            result = work[_SCALED, label, :count]
            if is_square:
                multiply_tiled(factor[label - fixed], given, result)
            else:
                multiply_tiled(influences[label - fixed], given, room[:-1])
                multiply_tiled(factor[0], room[:-1], result)
            own, leverage = splat(0.0), responses[label, count]
            for example in range(count):
                own += responses[label, example] * residuals[label, example]
            curvature = chances[label, count] * (1 - chances[label, count])
            pull = (residuals[label, count] - curvature * own) / (1 + curvature * leverage)
            scaled[label, count] = own
            for example in range(count + 1):
                scaled[label, example] += pull * responses[label, example]
                size += scaled[label, example] * residuals[label, example]
                overlap += scaled[label, example] * earlier[label, example]
        was_open = is_open
        is_open = min(is_open, max(0.0, (abs(size) - goal) * (1 / _TINY)))

        # Polak and Ribière's direction, keeping no more of the last than Fletcher and Reeves's. Its
        # mean over the classes changes no probability, and is taken off.
        kept = max(min(size - overlap, size) / last_size, 0.0) if step else splat(0.0)
        slope, bend, furthest = splat(0.0), splat(_TINY), splat(_TINY)
        for example in range(count + 1):
            mean_logit, mean_dual = splat(0.0), splat(0.0)
            for label in range(fixed, classes):
                if example < count:
                    curvature = splat(curvatures[label - fixed, example])
                else:
                    curvature = chances[label, count] * (1 - chances[label, count])
                dual = residuals[label, example] - curvature * scaled[label, example]
                dual_moves[label, example] = kept * dual_moves[label, example] - dual
                mean_logit += share * scaled[label, example]
                mean_dual += share * dual
            mean = splat(0.0)
            for label in range(fixed, classes):
                move = kept * logit_moves[label, example] + mean_logit - scaled[label, example]
                logit_moves[label, example] = move
                dual_moves[label, example] += mean_dual
                slope += move * residuals[label, example]
                bend += move * (dual_moves[label, example] + chances[label, example] * move)
                mean += chances[label, example] * move
                furthest = max(furthest, abs(move))
            bend -= mean * mean
        # A lane that has met the goal takes the step at hand, and then stands still. So no refit
        # depends on its neighbours.
        longest = min(_MAX_MOVE / furthest, _MAX_LENGTH)
        length = was_open * max(min((0 - slope) / bend, longest), 0 - longest)
        last_size = max(size, _TINY)
    return is_open
