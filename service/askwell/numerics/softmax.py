"""Softmax for logits that are stored by class, so that loops over the points vectorise."""

import numpy as np

from askwell.numerics.arrays import Floats
from askwell.numerics.compiled import compiled
from askwell.numerics.fast_math import exp

_BLOCK = 256


@compiled
def softmax_by_class(logits: Floats, offsets: Floats) -> None:
    """Overwrite `logits`, shaped `(classes, points)`, with the softmax of `logits + offsets`."""
    largest, totals = np.empty(_BLOCK), np.empty(_BLOCK)
    for first in range(0, logits.shape[1], _BLOCK):
        count = min(_BLOCK, logits.shape[1] - first)
        largest.fill(-np.inf)
        totals.fill(0.0)
        for label in range(len(logits)):
            line, offset = logits[label][first:], offsets[label]
            for at in range(count):
                line[at] = value = line[at] + offset
                largest[at] = value if value > largest[at] else largest[at]
        for label in range(len(logits)):
            line = logits[label][first:]
            for at in range(count):
                line[at] = odds = exp(line[at] - largest[at])
                totals[at] += odds
        for at in range(count):
            totals[at] = 1 / totals[at]
        for label in range(len(logits)):
            line = logits[label][first:]
            for at in range(count):
                line[at] *= totals[at]
