"""Tests of arms across data sets, which use ranks because scores there are not commensurable.

Friedman's test comes first, then an exact test of each pair's rank sums with Holm's correction
(Eisinga and others, 2017). Two arms get Wilcoxon's signed-rank test (Demšar, 2006).
"""

from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from askwell.evaluation.statistics import LEVEL, holm
from askwell.numerics.arrays import Floats, Indices, Mask

_LEAST_P = 1e-15
"""Below this, a convolution by Fourier transform gives only rounding."""


class RankTests(NamedTuple):
    """Arrays over pairs of arms are in the order of `np.triu_indices(arms, 1)`."""

    ranks: Floats
    """Shaped `(data sets, arms)`; 1 is best."""
    friedman_statistic: float | None
    friedman_p: float | None
    """None with two arms."""
    leads: Floats
    """For each pair: positive where its first arm ranks better."""
    p_holm: Floats

    @property
    def mean_ranks(self) -> Floats:
        return np.asarray(self.ranks.mean(axis=0))

    @property
    def is_decided(self) -> Mask:
        return (self.p_holm < LEVEL) & (self.friedman_p is None or self.friedman_p < LEVEL)

    def groups(self) -> list[list[int]]:
        """The longest runs of two or more arms, in order of rank, with no pair told apart."""
        order = np.argsort(self.mean_ranks, kind="stable")
        differ = np.zeros((len(order), len(order)), bool)
        differ[np.triu_indices(len(order), 1)] = self.is_decided
        differ = (differ | differ.T)[order][:, order]
        groups, end = [], 0
        for start in range(len(order)):
            end = earlier_end = max(end, start + 1)
            while end < len(order) and not differ[end, start:end].any():
                end += 1
            if end > earlier_end:
                groups.append(order[start:end].tolist())
        return groups


def rank_tests(scores: Floats) -> RankTests:
    """Compare the columns of `scores`, shaped `(data sets, arms)`, where higher is better."""
    arms = scores.shape[1]
    # Ties give half ranks, so every rank here is doubled to keep it whole.
    ranks = _doubled_ranks(-scores)
    if arms == 2:
        gaps = scores[:, 0] - scores[:, 1]
        gaps = gaps[gaps != 0]
        sizes = _doubled_ranks(np.abs(gaps))
        leads = np.array([np.sign(gaps) @ sizes])
        p_values = _two_sided_p([np.array([-size, size]) for size in sizes], leads)
        return RankTests(ranks / 2, None, None, leads, p_values)

    centred = ranks - (arms + 1.0)
    statistic = float((arms - 1) * (centred.sum(axis=0) ** 2).sum() / ((centred**2).sum() or 1))
    first, second = np.triu_indices(arms, 1)
    rank_gaps = ranks[:, second] - ranks[:, first]
    leads = rank_gaps.sum(axis=0)
    p_values = _two_sided_p([np.append(one, -one) for one in rank_gaps], leads)
    friedman_p = float(chdtrc(arms - 1, statistic))
    return RankTests(ranks / 2, statistic, friedman_p, leads, holm(p_values))


@cache
def fewest_datasets(arms: int) -> int:
    """How many data sets it takes to tell two of `arms` apart, if all rank them alike."""
    alike = (np.tile(np.arange(float(arms)), (datasets, 1)) for datasets in count(2))
    return next(len(scores) for scores in alike if rank_tests(scores).is_decided.any())


def _doubled_ranks(values: Floats) -> Indices:
    """Twice the ranks along the last axis, lowest first, with equal values sharing theirs."""
    own, others = values[..., :, None], values[..., None, :]
    ranks: Indices = (others < own).sum(axis=-1) + (others <= own).sum(axis=-1) + 1
    return ranks


def _two_sided_p(outcomes: Sequence[Indices], sums: Floats) -> Floats:
    """The chance that one draw from each of `outcomes` adds up as far from 0 as each of `sums`."""
    reach = sum(int(one.max()) for one in outcomes)
    size = 2 ** (2 * reach + 1).bit_length()
    spectrum = np.ones(size // 2 + 1, complex)
    for one in outcomes:
        spectrum *= np.fft.rfft(np.bincount(one % size, minlength=size) / len(one))
    # Outcomes are symmetric about 0, so the upper tail is half of the chance.
    tail = np.fft.irfft(spectrum, size)[reach::-1].cumsum()[::-1]
    p_values: Floats = np.clip(2 * tail[np.abs(sums).astype(int)], _LEAST_P, 1.0)
    return p_values
