"""When `repeats: auto` stops.

It looks at the results after a number of repeats fixed beforehand, then after twice as many, and
so on. Each look gets an equal share of the 5% level, so a wrong verdict at any of them, the last
included, has a chance of at most 5%.
"""

from askwell.evaluation.statistics import paired_tests, winner
from askwell.numerics.arrays import Floats


def next_look(repeats: int, most: int) -> int:
    """The number of repeats at the next interim analysis: twice as many, up to `most`."""
    return min(2 * repeats, most)


def count_looks(first: int, most: int) -> int:
    """How many analyses there can be from `first` repeats to `most`."""
    return 1 if first >= most else 1 + count_looks(next_look(first, most), most)


def is_settled(areas: Floats, looks: int) -> bool:
    """Whether one row of `areas` is shown to be highest, or there is nothing to compare."""
    tests = [test for test in paired_tests(areas, looks) if test.pairs]
    return not tests or winner(tests) is not None
