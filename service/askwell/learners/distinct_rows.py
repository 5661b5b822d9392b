"""Dropping repeated rows, so that a look-ahead works on each once."""

import numpy as np

from askwell.core.points import Points
from askwell.numerics.arrays import Indices


def without_repeats(points: Points) -> tuple[Points, Indices]:
    """The distinct rows of `points`, and for each point its position among them."""
    _, firsts, positions = np.unique(points.rows, return_index=True, return_inverse=True)
    return points[firsts], positions
