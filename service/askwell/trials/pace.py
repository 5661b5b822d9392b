"""How fast this machine is, beside the one whose seconds the cost models count."""

from functools import cache
from timeit import repeat

import numpy as np

_REFERENCE_SECONDS = 7.5e-4
"""Set so that the median estimate of `benchmarks.sweep` is right."""


@cache
def machine_pace() -> float:
    """Seconds here for one of a cost model. For reports only: results may not depend on it."""
    # The quickest of many short runs is one that no other process interrupted.
    return min(repeat(_typical_work, number=1, repeat=25)) / _REFERENCE_SECONDS


def _typical_work() -> None:
    """Many small array calls, as in a round. The products are too small to be given threads."""
    rows = np.linspace(-1, 1, 200 * 24).reshape(200, 24)
    for first in range(20):
        scores = np.exp(rows @ rows[first : first + 4].T)
        np.sort(scores / scores.sum(axis=1, keepdims=True), axis=1).argmin(axis=0)
        sorted(str(row) for row in range(100))
