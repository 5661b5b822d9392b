"""Where a mean learning curve reaches a target, within the curve or beyond its end.

Beyond it, the odds of the error against a ceiling follow a power law of the labels, whose exponent
may fade. The ceiling lies above a constant guess's error, so a curve that has hardly left that
guess is expected to speed up. Level and exponent are fitted to the curve's last part. How far real
curves stray from that fit is in `Prior`.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtri, stdtrit

from askwell.evaluation.curves import bootstrap_weights
from askwell.numerics.arrays import Floats

QUANTILES = (0.05, 0.5, 0.95)
"""A forecast's `low`, `labels` and `high`: a 90% interval."""
FURTHEST = 30
"""No figure is given beyond this many times the labels of the curve's end."""
_DRAWS = 1024
_FEWEST_POINTS = 3
_LEAST_SPAN = 1.5
_LEAST_ERROR = 1e-9
_LEVEL_SLOPE = 0.15
"""Below this exponent, twice the labels remove under a tenth of the error."""
_LEVEL_HORIZON = 8
"""A level curve gets a figure only if its own trend gets there within so many times its labels."""
_HIGHEST_CHANCE = 0.9
"""Real curves miss about one in ten of the targets that all drawn curves reach."""
_SHARE_FOR_A_FIGURE, _SHARE_FOR_AN_UPPER_END = 0.25, 0.4
"""Of the drawn curves, that reach the target."""


class Prior(NamedTuple):
    """Chosen by `python -m benchmarks.forecast FOLDER --tune`, on half of its data sets."""

    window: float = 0.21
    """A point's weight in the fit falls by e for each so many e-folds of labels before the end."""
    headroom: float = 0.94
    """How far the ceiling is above the error of a constant guess, as a share of it."""
    usual_slope: float = 0.21
    shrinkage: float = 1.02
    """The weight of `usual_slope` against the fitted exponent, in hundreds of labels."""
    slope_factor: float = 0.24
    """The standard deviation of the log of the later exponent over the fitted one."""
    fade: float = 0.03
    """How fast the exponent decays, for each e-fold of labels."""
    fade_spread: float = 0.8


PRIOR = Prior()


class Reach(NamedTuple):
    """Labels to a target, with a 90% interval. Infinite where it may not be reached."""

    low: float
    labels: float
    high: float


class PowerLaw:
    """The trend of `errors`, shaped `(repeats, len(labels))`, with 0 for a perfect score.

    `guess` is the error of a constant guess, or 0 if that is not known.
    """

    def __init__(self, labels: Floats, errors: Floats, guess: float, prior: Prior = PRIOR) -> None:
        self.end = float(labels[-1])
        errors, steps = errors[:, labels > 0], np.log(labels[labels > 0] / self.end)
        mean = np.maximum(errors.mean(axis=0), _LEAST_ERROR)
        self._ceiling = (1 + prior.headroom) * max(guess, mean.max())
        # Weighted by their spacing in log labels, so that the batch size hardly matters.
        weights = np.gradient(steps) * np.exp(np.maximum(steps / prior.window, -15))
        design = np.stack([np.ones_like(steps), -steps])
        solver = np.linalg.solve((design * weights) @ design.T, design * weights)
        level, slope = solver @ self._log_odds(mean)
        # Each repeat's pull on the fit, to first order.
        by_repeat, repeats = (errors / mean / (1 - mean / self._ceiling)) @ solver.T, len(errors)
        noise = by_repeat.std(axis=0, ddof=1) / np.sqrt(repeats) if repeats > 1 else (0.1, 0.1)
        has_taken_off = mean[-1] < 0.9 * guess or not guess
        self._level, self._steepest = level, max(slope + noise[1], 0)
        self.is_levelling_off = bool(has_taken_off and self._steepest < _LEVEL_SLOPE)
        normal = _normal_draws()
        # A long pilot speaks for itself.
        pull = prior.shrinkage / (prior.shrinkage + self.end / 100)
        slope += pull * (prior.usual_slope - slope)
        self._levels = level + noise[0] * normal[0]
        self._slopes = slope * np.exp(prior.slope_factor * normal[1])
        self._slopes += (1 - pull) * noise[1] * normal[2]
        self._fades = prior.fade + prior.fade_spread * normal[3]

    @staticmethod
    def can_fit(labels: Floats) -> bool:
        """Whether there are enough distinct points, far enough apart."""
        distinct = np.unique(labels[labels > 0])
        return len(distinct) >= _FEWEST_POINTS and distinct[-1] >= _LEAST_SPAN * distinct[0]

    def reach(self, error: float) -> Reach:
        """The labels at which the error falls to `error`, over the drawn curves that get there."""
        goal = self._log_odds(np.array(error))
        is_beyond_trend = self._level - goal > self._steepest * np.log(_LEVEL_HORIZON)
        steps = self._steps_to(goal)
        steps = steps[steps <= np.log(FURTHEST)]
        if (self.is_levelling_off and is_beyond_trend) or len(steps) < _SHARE_FOR_A_FIGURE * _DRAWS:
            return Reach(np.inf, np.inf, np.inf)
        low, labels, high = self.end * np.exp(np.quantile(steps, QUANTILES))
        return Reach(
            low, labels, high if len(steps) >= _SHARE_FOR_AN_UPPER_END * _DRAWS else np.inf
        )

    def chance(self, error: float) -> float:
        """The probability, to a tenth, of falling to `error` within `FURTHEST` times the labels."""
        steps = self._steps_to(self._log_odds(np.array(error)))
        return min(round(float(np.mean(steps <= np.log(FURTHEST))), 1), _HIGHEST_CHANCE)

    def path(self, labels: Floats, first: float, last: float) -> Floats:
        """The errors along a power law from `first` to `last`, at the two ends of `labels`."""
        ends = self._log_odds(np.array([first, last]))
        odds = np.exp(np.interp(np.log(labels), np.log(labels[[0, -1]]), ends))
        return np.asarray(self._ceiling * odds / (1 + odds))

    def _steps_to(self, goal: Floats) -> Floats:
        """For each drawn curve, the log of its labels over `end`; infinite if it never arrives."""
        gaps = np.maximum(self._levels - goal, 0)
        with np.errstate(all="ignore"):
            steps = -np.log1p(-self._fades * gaps / self._slopes) / self._fades
        return np.where(gaps == 0, 0, np.where(steps >= 0, steps, np.inf))

    def _log_odds(self, errors: Floats) -> Floats:
        return np.asarray(logit(np.clip(errors / self._ceiling, _LEAST_ERROR, 1)))


def observed_reach(labels: Floats, scores: Floats, target: float) -> Reach | None:
    """Where the mean of `scores`, shaped `(repeats, len(labels))`, first rises to `target`.

    None if it never does. The interval is from resampling the repeats, and NaN with only one.
    """
    bar, repeats = target - 1e-12 * abs(target), len(scores)
    mean = scores.mean(axis=0)
    if not (mean >= bar).any():
        return None
    # A bootstrap of few repeats is too narrow, by the ratio of the t interval to its own.
    t_over_normal = stdtrit(max(repeats - 1, 1), QUANTILES[2]) / ndtri(QUANTILES[2])
    widening = t_over_normal * np.sqrt(repeats / max(repeats - 1, 1))
    is_there = bootstrap_weights(repeats) @ (mean + widening * (scores - mean)) >= bar
    firsts = np.where(is_there.any(axis=1), labels[is_there.argmax(axis=1)], np.inf)
    low, _, high = np.quantile(firsts[1:], QUANTILES, method="nearest")
    first = float(labels[(mean >= bar).argmax()])
    if repeats == 1:
        return Reach(np.nan, first, np.nan)
    return Reach(min(low, first), first, max(high, first))


@cache
def _normal_draws() -> Floats:
    """Shaped `(4, draws)`. They are fixed and in opposite pairs, so a forecast never varies."""
    half = np.random.default_rng(0).standard_normal((4, _DRAWS // 2))
    return np.hstack([half, -half])
