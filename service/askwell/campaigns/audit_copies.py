"""Keeping the audit apart from its copies: a model that has learned a row would ace its twin."""

import numpy as np

from askwell.core.dataset import Dataset
from askwell.numerics.arrays import Indices

_MOST_COPIES = 10
_COMMON_SHARE = 0.01


def auditable(dataset: Dataset, open_rows: Indices, labelled_rows: Indices) -> Indices:
    """Those of the sorted `open_rows` that are no copy of a labelled row or an earlier open one."""
    codes = _codes(dataset)
    rows = open_rows[np.sort(np.unique(codes[open_rows], return_index=True)[1])]
    return rows[~np.isin(codes[rows], codes[labelled_rows])]


def copies_of(dataset: Dataset, audit_rows: Indices, open_rows: Indices) -> Indices:
    """Those of `open_rows` that repeat one of `audit_rows`, and are not among them."""
    codes = _codes(dataset)
    return np.setdiff1d(open_rows[np.isin(codes[open_rows], codes[audit_rows])], audit_rows)


def _codes(dataset: Dataset) -> Indices:
    """Equal for copies. A common row, such as "no comment", is none: new data will have it too."""
    own = np.arange(dataset.rows)
    if dataset.copies is None:
        return own
    is_common = np.bincount(dataset.copies) > max(_MOST_COPIES, _COMMON_SHARE * dataset.rows)
    return np.where(is_common[dataset.copies], ~own, dataset.copies)
