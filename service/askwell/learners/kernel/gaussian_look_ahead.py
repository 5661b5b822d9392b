"""What a Gaussian process would predict after one more label, without fitting it.

Labelling `x` as `y` moves a target's logits by `gain·(e_y - mean(x))`. The second term is the same
for every `y`, so one softmax serves all labels, each of which then scales its own class's weight.
"""

import numpy as np

from askwell.numerics.arrays import Floats, Indices, Mask
from askwell.numerics.compiled import compiled
from askwell.numerics.fast_math import exp, log

_TILE = 256
"""Targets handled together, so that their scratch arrays stay in the nearest cache."""
_LARGEST_GAIN = 600.0
"""Keeps weights finite. Only a process with almost no noise comes near it."""


@compiled
def mean_after(
    logits: Floats, before: Floats, gains: Floats, means: Floats, is_log: bool, is_change: bool
) -> Floats:
    """The mean `Reduction` over the targets after each label, shaped `(candidates, classes)`.

    `logits` and their softmax `before` are `(classes, targets)`, `gains` is
    `(candidates, targets)`, and `means` is `(candidates, classes)`.
    """
    class_count, target_count = logits.shape
    losses = np.zeros(means.shape)
    shifted, weights = np.empty((class_count, _TILE)), np.empty((class_count, _TILE))
    leaders, others, seconds = np.empty(_TILE, np.int64), np.empty(_TILE), np.empty(_TILE)
    tops, moments, boosts = np.empty(_TILE), np.empty(_TILE), np.empty(_TILE)
    scales = np.empty(_TILE)
    for candidate in range(len(gains)):
        for start in range(0, target_count, _TILE):
            gain = gains[candidate, start : start + _TILE]
            size = len(gain)
            for at in range(size):
                tops[at] = -np.inf
                others[at] = seconds[at] = moments[at] = 0.0
                boosts[at] = exp(min(max(gain[at], -_LARGEST_GAIN), _LARGEST_GAIN))
            for label in range(class_count):
                logit, mean = logits[label, start:], means[candidate, label]
                for at in range(size):
                    value = logit[at] - gain[at] * mean
                    shifted[label, at] = value
                    leaders[at] = label if value > tops[at] else leaders[at]
                    tops[at] = max(tops[at], value)
            # The leader, of weight 1, is kept out of the sums: taking it out later loses digits.
            for label in range(class_count):
                value_of, weight_of = shifted[label], weights[label]
                for at in range(size):
                    value_of[at] -= tops[at]
                    weight_of[at] = exp(value_of[at])
                for at in range(size):
                    trailing = 0.0 if leaders[at] == label else weight_of[at]
                    others[at] += trailing
                    seconds[at] = max(seconds[at], trailing)
                    moments[at] += trailing * value_of[at]
            for label in range(class_count):
                value_of, weight_of = shifted[label], weights[label]
                earlier, total = before[label, start:], 0.0
                for at in range(size):
                    own, leads = weight_of[at] * boosts[at], leaders[at] == label
                    whole = own + (others[at] if leads else others[at] + 1 - weight_of[at])
                    scales[at] = 1 / whole
                    if is_log:
                        moment = moments[at] - weight_of[at] * value_of[at]
                        total += (
                            log(whole) - (moment + own * (value_of[at] + gain[at])) * scales[at]
                        )
                    elif is_change:
                        total += abs(own * scales[at] - earlier[at])
                    else:
                        total += 1 - max(own, seconds[at] if leads else 1.0) * scales[at]
                for other in range(class_count if is_change else 0):
                    weight_of, earlier = weights[other], before[other, start:]
                    for at in range(size if other != label else 0):
                        total += abs(weight_of[at] * scales[at] - earlier[at])
                losses[candidate, label] += total / target_count
    return losses


@compiled
def leaders_after(
    means: Floats, gains: Floats, positions: Indices, surprises: Floats, is_possible: Mask
) -> Indices:
    """Each target's class of largest mean after each answer, shaped `(answers, targets)`.

    `means` is `(classes, targets)`, and `positions` gives each answer's row of `gains`.
    """
    leaders, tops = np.zeros((len(positions), means.shape[1]), np.int64), np.empty(means.shape[1])
    for answer in range(len(positions)):
        gain, leader = gains[positions[answer]], leaders[answer]
        tops[:] = -np.inf
        for label in range(len(means)):
            mean, surprise = means[label], surprises[answer, label]
            for at in range(len(tops) if is_possible[answer, label] else 0):
                value = mean[at] + gain[at] * surprise
                leader[at] = label if value > tops[at] else leader[at]
                tops[at] = max(tops[at], value)
    return leaders
