"""Intervals and paired tests over repeats. NaN marks a repeat that an arm lacks."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import nctdtr, stdtr, stdtrit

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
    """Over the repeats that both have, with mere rounding taken for no difference."""
    gaps = first - second
    gaps[np.abs(gaps) <= _ROUNDING * np.abs(first)] = 0.0
    return gaps[np.isfinite(gaps)]


def holm(p_values: Floats) -> Floats:
    """Holm's correction. A NaN, for a test that could not be made, stays and is not counted."""
    order = np.argsort(p_values)
    remaining = np.count_nonzero(~np.isnan(p_values)) - np.arange(len(p_values))
    corrected = np.empty_like(p_values)
    corrected[order] = np.minimum(np.maximum.accumulate(p_values[order] * remaining), 1.0)
    return corrected


class PairedTest(NamedTuple):
    first: int
    second: int
    gaps: Floats
    """The first arm's values minus the second's."""
    p_holm: float

    @property
    def lead(self) -> float:
        return float(self.gaps.mean()) if len(self.gaps) else 0.0

    @property
    def is_decided(self) -> bool:
        return self.p_holm < LEVEL


def paired_tests(values: Floats, looks: int = 1) -> list[PairedTest]:
    """A t-test of each pair of rows of `values`, which is shaped `(arms, repeats)`.

    The level is shared equally among `looks`, so it holds whichever look ends the experiment.
    """
    pairs = list(combinations(range(len(values)), 2))
    gaps = [differences(values[first], values[second]) for first, second in pairs]
    corrected = holm(looks * np.array([_t_test(one) for one in gaps]))
    return [
        PairedTest(*pair, one, float(p_holm))
        for pair, one, p_holm in zip(pairs, gaps, corrected, strict=True)
    ]


def _t_test(gaps: Floats) -> float:
    if len(gaps) < 2:
        return np.nan
    return float(2 * stdtr(len(gaps) - 1, -_effect_size(gaps) * np.sqrt(len(gaps))))


def _effect_size(gaps: Floats) -> float:
    size, spread = abs(float(gaps.mean())), float(gaps.std(ddof=1))
    return size / spread if spread else np.inf if size else 0.0


def repeats_for_power(gaps: Floats, level: float) -> int | None:
    """The repeats at which a true difference like this one is found four times in five."""
    if len(gaps) < 2:
        return None
    effect = _effect_size(gaps)

    def is_enough(count: int) -> bool:
        threshold = stdtrit(count - 1, 1 - level / 2)
        # Far out in the tail, where a miss is out of the question, SciPy may answer NaN.
        return not nctdtr(count - 1, effect * np.sqrt(count), threshold) > 1 - POWER

    needed = bisect_left(range(_MOST_REPEATS), True, lo=len(gaps) + 1, key=is_enough)
    return needed if needed < _MOST_REPEATS else None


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
    wins = [test.first if test.lead > 0 else test.second for test in tests if test.is_decided]
    return next((arm for arm in set(wins) if wins.count(arm) == len(arms) - 1), None)
