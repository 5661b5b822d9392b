"""Intervals and paired tests over repeats. NaN marks a repeat that an arm lacks."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from askwell.numerics.arrays import Floats

LEVEL = 0.05
POWER = 0.8
_MOST_REPEATS = 1_000_000
_ROUNDING = 1e-12


def t_interval(values: Floats, level: float = LEVEL) -> tuple[Floats, Floats, Floats]:
    """The mean along the first axis, and the ends of its interval: NaN with one value."""
    count = len(values)
    mean = values.mean(axis=0)
    if count < 2:
        return mean, mean * np.nan, mean * np.nan
    reach = stdtrit(count - 1, 1 - level / 2) * values.std(axis=0, ddof=1) / np.sqrt(count)
    return mean, mean - reach, mean + reach


def differences(first: Floats, second: Floats) -> Floats:
    """`first - second`, with mere rounding taken for no difference."""
    gaps = first - second
    gaps[np.abs(gaps) <= _ROUNDING * np.abs(first)] = 0.0
    return gaps


def holm(p_values: Floats) -> Floats:
    """Holm's correction. A NaN, for a test that could not be made, stays and is not counted."""
    order = np.argsort(p_values)
    remaining = np.count_nonzero(~np.isnan(p_values)) - np.arange(len(p_values))
    corrected = np.empty_like(p_values)
    corrected[order] = np.minimum(np.maximum.accumulate(p_values[order] * remaining), 1.0)
    return corrected


class PairedTest(NamedTuple):
    """A paired t-test of two arms, given by their positions."""

    first: int
    second: int
    pairs: int
    """The repeats that both have."""
    lead: float
    """The mean of the first arm's values minus the second's; 0 with no pairs."""
    deviation: float
    """The standard deviation of those differences; NaN with fewer than two."""
    p_holm: float

    @property
    def is_decided(self) -> bool:
        return self.p_holm < LEVEL


def paired_tests(values: Floats, looks: int = 1) -> list[PairedTest]:
    """A t-test of each pair of rows of `values`, which is shaped `(arms, repeats)`.

    The level is shared equally among `looks`, so it holds whichever look ends the experiment.
    """
    first, second = np.triu_indices(len(values), 1)
    gaps = differences(values[first], values[second])
    is_paired = np.isfinite(gaps)
    pairs = is_paired.sum(axis=1)
    lead = gaps.sum(axis=1, where=is_paired) / np.maximum(pairs, 1)
    squares = ((gaps - lead[:, None]) ** 2).sum(axis=1, where=is_paired)
    deviation = np.sqrt(squares / np.where(pairs > 1, pairs - 1, np.nan))
    p_values = 2 * stdtr(pairs - 1, -_effect_size(lead, deviation) * np.sqrt(pairs))
    columns = first, second, pairs, lead, deviation, holm(looks * p_values)
    return list(map(PairedTest, *(column.tolist() for column in columns)))


def _effect_size(lead: Floats, deviation: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((lead == 0) & (deviation == 0), 0.0, np.abs(lead) / deviation)


def half_widths(deviation: Floats, count: Floats, level: float) -> Floats:
    """Of t intervals for means of `count` values; NaN where that is under two."""
    distinct, position = np.unique(count, return_inverse=True)
    quantiles = stdtrit(distinct - 1, 1 - level / 2) / np.sqrt(np.maximum(distinct, 1))
    widths: Floats = quantiles[position] * deviation
    return widths


def repeats_for_power(lead: Floats, deviation: Floats, level: float) -> Floats:
    """The repeats at which true differences like these are found four times in five.

    It is the normal formula with Guenther's correction for t; NaN where there is nothing to find.
    """
    threshold = ndtri(1 - level / 2)
    with np.errstate(divide="ignore", over="ignore"):
        needed = ((threshold + ndtri(POWER)) / _effect_size(lead, deviation)) ** 2
    return np.where(needed < _MOST_REPEATS, np.ceil(needed + threshold**2 / 2), np.nan)


def is_above(gaps: Floats, comparisons: int = 1) -> bool:
    """Whether the mean of `gaps` is above zero by more than the luck of the splits.

    A normal bound and not a t bound, as two or three repeats must suffice for a plain lead.
    """
    error = gaps.std(ddof=1) / np.sqrt(len(gaps)) if len(gaps) > 1 else 0.0
    return bool(gaps.mean() > ndtri(1 - LEVEL / 2 / comparisons) * error)


def ranks(tests: Sequence[PairedTest], arm_count: int) -> list[int]:
    """1, plus the number of arms that are higher on the repeats that both have."""
    places = [1] * arm_count
    for test in tests:
        if test.lead:
            places[test.second if test.lead > 0 else test.first] += 1
    return places


def winner(tests: Sequence[PairedTest]) -> int | None:
    """The arm shown to be higher than every other in `tests`, if there is one."""
    arms = {arm for test in tests for arm in (test.first, test.second)}
    wins = Counter(one.first if one.lead > 0 else one.second for one in tests if one.is_decided)
    return next((arm for arm, count in wins.items() if count == len(arms) - 1), None)
