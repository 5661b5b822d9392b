"""Carrying made-up points from one scaling of the features to another."""

import numpy as np

from askwell.numerics.arrays import Floats


class Rescaling:
    """The map between two dense matrices whose columns differ by a factor and a shift each."""

    def __init__(self, source: Floats, target: Floats) -> None:
        columns = np.arange(source.shape[1])
        low, high = (source.argmin(axis=0), columns), (source.argmax(axis=0), columns)
        spans = source[high] - source[low]
        self._factors = np.divide(
            target[high] - target[low], spans, out=np.ones(len(spans)), where=spans > 0
        )
        self._shifts = target[low] - self._factors * source[low]

    def __call__(self, points: Floats) -> Floats:
        rescaled: Floats = points * self._factors + self._shifts
        return rescaled
