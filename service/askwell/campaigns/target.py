"""Deciding `score_target` from the audit, so that repeated checks stay valid.

No model learns from an audit row, so for any one model the audit's hits are binomial and the
Clopper-Pearson bound is exact. When a check is made depends on counts of rows alone, never on the
hits, and the checks' error rates sum to `1 - confidence`. By the union bound, the chance that any
check overstates the score of the model that it looked at is at most that, however models change.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, log

import numpy as np
from scipy.special import betaincinv

from askwell.campaigns.labels import spelled_as
from askwell.errors import InvalidInput
from askwell.numerics.arrays import Labels, Mask
from askwell.stopping.score_target import ScoreTarget
from askwell.validation import choices, quoted

_GROWTH = 1.2
_EARLY_CHECKS = 8
"""The first so many checks share half of the chance of error."""


@dataclass(frozen=True)
class Checks:
    """What is remembered of a campaign's checks."""

    count: int = 0
    answers: int = 0
    """How many rows had been labelled in the campaign at the last one."""
    low: float | None = None
    """The lower bound that it gave, while that holds."""
    measure: str = ""
    """What that is a bound of."""

    @property
    def next_at(self) -> int:
        """The number of answers at which the next check is due."""
        return ceil(_GROWTH * self.answers)


def error_rate(rule: ScoreTarget, check: int) -> float:
    """The chance of error allowed at check 1, 2, ... These sum to `1 - confidence`."""
    return (
        (1 - rule.confidence)
        * _EARLY_CHECKS
        / (check + _EARLY_CHECKS - 1)
        / (check + _EARLY_CHECKS)
    )


def fewest_rows(rule: ScoreTarget, check: int = 1) -> int:
    """How many audit rows can show the target at this check, if the model gets them all right."""
    return ceil(log(error_rate(rule, check)) / log(rule.score))


def hits(rule: ScoreTarget, truth: Labels, predicted: Labels, classes: Sequence[str]) -> Mask:
    """For each audit row that counts towards the rule's metric, whether the model has it right."""
    is_right: Mask = np.abs(truth - predicted) <= (rule.tolerance or 0)
    if rule.of is None:
        return is_right
    name = spelled_as(rule.of, classes)
    code = classes.index(name) if name in classes else -1
    counted: Mask = is_right[(truth if rule.metric == "recall" else predicted) == code]
    return counted


def checked(rule: ScoreTarget, before: Checks, hit: Mask, answers: int, is_last: bool) -> Checks:
    """`before`, updated by a check if one is due. `is_last` says that no row is left to label."""
    measure = rule.model_dump_json(exclude={"name", "score"})
    if measure != before.measure or _GROWTH * answers < before.answers:
        before = replace(before, answers=0, low=None, measure=measure)
    is_due = answers >= before.next_at or (is_last and answers > before.answers)
    check = before.count + 1
    if not is_due:
        return before
    if len(hit) < fewest_rows(rule, check):
        return replace(before, low=None)
    right = int(hit.sum())
    low = float(betaincinv(right, len(hit) - right + 1, error_rate(rule, check))) if right else 0.0
    return Checks(check, answers, low, measure)


def is_met(rule: ScoreTarget, checks: Checks, hit: Mask) -> bool:
    """Whether the last check showed the target, and the current model has not fallen below it."""
    return (checks.low or 0) >= rule.score and len(hit) > 0 and bool(hit.mean() >= rule.score)


def require_decidable(rule: ScoreTarget, classes: Sequence[str], audit: int, field: str) -> None:
    """Raise `InvalidInput` at `field` if no model could ever meet the rule in such a campaign."""
    message = None
    if not classes and (rule.tolerance is None or rule.of):
        message = (
            "the answers are numbers, so give a `tolerance`: how far off still counts as right"
        )
    elif classes and rule.tolerance:
        message = "`tolerance` is for real-valued targets"
    elif rule.of and spelled_as(rule.of, classes) not in classes:
        message = f"there is no class {quoted(rule.of)}; {choices(rule.of, classes)}"
    elif audit < (needed := fewest_rows(rule)):
        message = (
            f"showing {100 * rule.score:g}% takes at least {needed} audit rows, and the audit has "
            f"{audit}; lower the target, or start with a larger `audit`"
        )
    if message:
        raise InvalidInput.at(field, message)
