"""Scores on the audit rows, with 95% intervals. Labels are class codes or real targets."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, TypeAlias

import numpy as np
from scipy.special import chdtri

from askwell.numerics.arrays import Labels, Mask

Estimate: TypeAlias = dict[str, float]
"""The `rows` that it rests on, its `mean`, and its interval's `low` and `high`."""

_Z = NormalDist().inv_cdf(0.975)
_RARE = 0.4
"""A class is rare if it has less than this part of an equal share."""
_FEWEST_PER_CLASS = 5
"""With fewer audit rows for each class, a common class often has none."""


def share(successes: int, count: int) -> Estimate | None:
    """`successes / count` with Wilson's interval, or None if `count` is 0."""
    if not count:
        return None
    centre = (successes + _Z**2 / 2) / (count + _Z**2)
    radius = _Z * (successes * (count - successes) / count + _Z**2 / 4) ** 0.5 / (count + _Z**2)
    low, high = max(centre - radius, 0.0), min(centre + radius, 1.0)
    return {"rows": count, "mean": successes / count, "low": low, "high": high}


def accuracy(truth: Labels, predicted: Labels) -> Estimate | None:
    return share(int(np.sum(truth == predicted)), len(truth))


def rmse(truth: Labels, predicted: Labels) -> Estimate | None:
    """With the chi-squared interval, which takes the errors to be normal."""
    if (count := len(truth)) < 2:
        return None
    total = float(np.sum((predicted - truth) ** 2))
    low, high = np.sqrt(total / chdtri(count, [0.025, 0.975])).tolist()
    return {"rows": count, "mean": (total / count) ** 0.5, "low": low, "high": high}


def is_scarce(truth: Labels, classes: int) -> Mask:
    """For each class, whether the audit has far less than an equal share of it."""
    return np.bincount(truth.astype(int), minlength=classes) < _RARE * len(truth) / classes


def by_class(truth: Labels, predicted: Labels, classes: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each class's `recall` and `precision`, and whether the audit shows that it `is_rare`."""
    is_rare = is_scarce(truth, len(classes)) & (len(truth) >= _FEWEST_PER_CLASS * len(classes))
    actual, claimed, right = (
        np.bincount(codes.astype(int), minlength=len(classes)).tolist()
        for codes in (truth, predicted, truth[truth == predicted])
    )
    return {
        name: {
            "recall": share(right[code], actual[code]),
            "precision": share(right[code], claimed[code]),
            "is_rare": bool(is_rare[code]),
        }
        for code, name in enumerate(classes)
    }


def row_weights(truth: Labels) -> Labels:
    """Weights that sum to 1 and give each class the same total, as balanced accuracy does."""
    _, codes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    weights: Labels = 1 / (counts[codes] * len(counts))
    return weights
