"""Keeping the audit apart from the rows that would give its answers away.

A *unit* is the rows of one group, or the copies of one row. The audit has at most one row of a
unit, so that its rows are independent, and the model learns from none of that unit's rows.
"""

from dataclasses import replace

import numpy as np

from askwell.core.dataset import Dataset
from askwell.features.splits import inseparable_units
from askwell.numerics.arrays import Indices

_MOST_COPIES = 10
_TIMES_THE_USUAL = 3


class Units:
    """The units of a data set."""

    def __init__(self, dataset: Dataset) -> None:
        codes = inseparable_units(replace(dataset, copies=_uncommon_copies(dataset)))
        self._codes = np.arange(dataset.rows) if codes is None else codes

    def one_of_each(self, rows: Indices) -> Indices:
        """The first of `rows` from each unit, in their order."""
        return rows[np.sort(np.unique(self._codes[rows], return_index=True)[1])]

    def apart_from(self, rows: Indices, others: Indices) -> Indices:
        """Those of `rows` that share no unit with `others`, in their order."""
        return rows[~np.isin(self._codes[rows], self._codes[others])]


def _uncommon_copies(dataset: Dataset) -> Indices | None:
    """A common row, such as "no comment", is no copy: new data will have it too."""
    if dataset.copies is None:
        return None
    counts = np.bincount(dataset.copies)
    is_common = counts > max(_MOST_COPIES, _TIMES_THE_USUAL * np.median(counts[counts > 0]))
    own = len(counts) + np.arange(dataset.rows)
    return np.where(is_common[dataset.copies], own, dataset.copies)
