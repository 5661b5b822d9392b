"""How a method's CPU time grows, so that a timing on a sample can be scaled up."""

from typing import NamedTuple


class Growth(NamedTuple):
    """Exponents of the problem's size: 1 is linear, 2 quadratic and 3 cubic."""

    setup: float = 1
    """Of the work done once a trial, such as building a graph, in the number of rows."""
    round: float = 1
    """Of one round, in the number of rows."""
    fit: float = 1
    """Of a learner's fit from nothing, in the number of labels."""
