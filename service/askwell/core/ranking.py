"""Choosing the best scores, with ties broken by a seeded draw."""

from collections.abc import Callable
from math import isfinite, isnan

import numpy as np

from askwell.numerics.arrays import Floats, Indices


def tolerance(score: float) -> float:
    """How close to `score` another must be to tie with it; wide enough to hide rounding."""
    return 1e-12 + 1e-9 * abs(score) if isfinite(score) else 0.0


def top(scores: Floats, count: int, generator: Callable[[], np.random.Generator]) -> Indices:
    """Positions of the `count` highest scores, best first. `generator` is called on a tie."""
    count = min(count, len(scores))
    if count == 0:
        return np.empty(0, np.int64)
    best = float(scores[scores.argmax()])  # Quicker than `max`, and it finds a NaN too.
    if isnan(best):
        raise ValueError("a strategy gave a score of NaN")
    cutoff = best if count == 1 else float(np.partition(scores, -count)[-count])
    margin = tolerance(cutoff)
    chosen = (scores >= cutoff - margin).nonzero()[0]
    if len(chosen) > count:
        is_safe = scores[chosen] > cutoff + margin
        safe = chosen[is_safe]
        drawn = generator().choice(chosen[~is_safe], count - len(safe), replace=False)
        chosen = np.concatenate([safe, drawn])
    return chosen if count == 1 else chosen[np.argsort(-scores[chosen], kind="stable")]
