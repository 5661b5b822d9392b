"""How many labels each arm needs for the score `target`."""

from collections.abc import Iterator
from math import ceil, isfinite
from statistics import fmean
from typing import TypeVar

import numpy as np

from askwell.evaluation.curves import Grid
from askwell.evaluation.forecast import FURTHEST, PowerLaw, Reach, observed_reach
from askwell.features.splits import DEFAULT_TEST_SHARE
from askwell.numerics.arrays import Floats
from askwell.results.inputs import ArmTrials, DatasetTrials, Question
from askwell.results.replies import ArmResult, Band, Cell, DatasetResult, ToTarget
from askwell.results.wording import NOTHING, listed, rounded

_Score = TypeVar("_Score", float, Floats)

_PROJECTED_POINTS = 24
_DOUBTFUL_CHANCE = 0.6
_REASONS = {
    "levelling off": "the curve is levelling off short of it",
    "too short to tell": (
        f"the pilot is too short to tell, as its trend does not get there within {FURTHEST} times "
        "its labels. Raise the budget"
    ),
    "whole pool falls short": "its learner falls short of it even with every label of the pool",
    "too few rounds": "the pilot has too few rounds to show a trend. Raise the budget",
    "not reached": "it is not reached, and this metric's curve cannot be extrapolated",
}


def add_to(result: ArmResult, trials: DatasetTrials, question: Question) -> None:
    """Fill in `to_target` and, beyond the curve, `projection`; or else `no_target_reason`."""
    arm = trials.arms[result.position]
    curves = [one.by_labels for one in arm.outcomes.values() if one.by_labels]
    if question.target is None or not curves:
        return
    grid = Grid(curves)
    scores = np.array([grid.values(curve) for curve in curves])
    is_defined = np.isfinite(scores).all(axis=0)
    labels, scores = grid.x[is_defined], scores[:, is_defined]
    seen = observed_reach(labels, question.sign * scores, question.sign * question.target)
    if seen and seen.high != np.inf:
        result.to_target = _to_target(seen)
        return
    # Past a trial's end its curve is only carried on, which would look like a plateau.
    is_run = labels <= grid.x[0] + min(curve.x[-1] - curve.x[0] for curve in curves) + 1e-6
    errors = _errors(scores[:, is_run], question)
    law = None
    if errors is not None and PowerLaw.can_fit(labels[is_run]):
        guessed = [one.constant for one in arm.outcomes.values() if one.constant is not None]
        law = PowerLaw(labels[is_run], errors, _error(fmean(guessed), question) if guessed else 0)
    forecast = law.reach(_error(question.target, question)) if law else None
    if seen:
        high = max(forecast.high, labels[-1]) if forecast else np.inf
        result.to_target = _to_target(seen._replace(high=high))
    elif law is None or forecast is None:
        result.no_target_reason = "not reached" if errors is None else "too few rounds"
    elif not isfinite(forecast.labels):
        result.no_target_reason = "levelling off" if law.is_levelling_off else "too short to tell"
    elif _pool_falls_short(trials, arm, forecast.labels, question, errors=2):
        result.no_target_reason = "whole pool falls short"
    else:
        forecast = Reach(*np.maximum(forecast, labels[-1] + 1))
        chance = law.chance(_error(question.target, question))
        if _pool_falls_short(trials, arm, forecast.low, question, errors=0):
            chance = min(chance, 0.5)
        result.to_target = _to_target(forecast, chance)
        x = np.geomspace(labels[-1], result.to_target.labels, _PROJECTED_POINTS)
        ends = (_error(float(one), question) for one in (scores[:, -1].mean(), question.target))
        y = _error(law.path(x, *ends), question)
        result.projection = Band(x=x.tolist(), mean=y.tolist())


def _pool_falls_short(
    trials: DatasetTrials, arm: ArmTrials, labels: float, question: Question, errors: float
) -> bool:
    """Whether a usual pool has `labels`, yet the learner misses the target with all of it.

    It must miss by more than `errors` standard errors.
    """
    if labels > (1 - DEFAULT_TEST_SHARE) * trials.description.labelled_rows:
        return False
    whole = [
        at for one in trials.arms if one.scored_with == arm.scored_with for at in one.references
    ]
    if not whole or question.target is None:
        return False
    error = np.std([one.end.score for one in arm.outcomes.values()]) / np.sqrt(len(whole))
    return bool(question.sign * (question.target - fmean(whole)) > errors * error)


def _error(score: _Score, question: Question) -> _Score:
    """The distance from a perfect score. It is its own inverse."""
    return 1 - score if question.sign > 0 else score


def _errors(scores: Floats, question: Question) -> Floats | None:
    """None where no perfect score is known, and for a search, which no power law describes."""
    has_perfect = question.sign < 0 or question.point < 1
    errors = _error(scores, question)
    return errors if has_perfect and question.find is None and (errors >= 0).all() else None


def _to_target(reach: Reach, chance: float | None = None) -> ToTarget:
    """Only a forecast has a `chance`."""
    low, high = (ceil(end) if isfinite(end) else None for end in (reach.low, reach.high))
    labels, extrapolated = ceil(reach.labels), chance is not None
    return ToTarget(labels=labels, low=low, high=high, extrapolated=extrapolated, chance=chance)


def sentence(result: DatasetResult, question: Question) -> str:
    """For the headline: the arm with the fewest labels, of those seen to get there if any is."""
    if question.target is None or result.leader is None:
        return ""
    reached = [(arm.label, arm.to_target) for arm in result.ranked_arms() if arm.to_target]
    if not reached:
        return f" No arm reaches {_goal(question)}, or is forecast to."
    label, one = min(reached, key=lambda pair: (pair[1].extrapolated, pair[1].labels))
    spread = f" (90% interval: {_interval(one)})" if one.low is not None else ""
    goal, needs = _goal(question), f"{label} needs about {_count(one.labels, one)} labels"
    if one.chance is None:
        return f" For {goal}, {label} needs {one.labels:,} labels{spread}."
    odds = f"the chance of getting there is about {one.chance:.0%}"
    if one.chance > _DOUBTFUL_CHANCE:
        return f" By extrapolation, {needs} for {goal}{spread}; {odds}."
    return f" The target of {goal} may be out of reach: {odds}. If it is reached, {needs}{spread}."


def cell(arm: ArmResult) -> Cell:
    """An arm's labels to the target, in the ranking."""
    if not (one := arm.to_target):
        return Cell(text=arm.no_target_reason or NOTHING)
    details = [_interval(one)] * (one.low is not None)
    if one.chance is not None:
        details.append(f"extrapolated, {one.chance:.0%} chance")
    return Cell(text=_count(one.labels, one), detail=", ".join(details))


def notes(trials: DatasetTrials, result: DatasetResult, question: Question) -> Iterator[str]:
    """Why an arm has no figure, and what speaks against one that it has."""
    if question.target is None:
        return
    for reason, words in _REASONS.items():
        if names := [arm.label for arm in result.arms if arm.no_target_reason == reason]:
            yield f"There is no forecast of {_goal(question)} for {listed(names)}: {words}."
    forecast = {
        arm.label: arm.to_target.labels
        for arm in result.arms
        if arm.to_target and arm.to_target.extrapolated
    }
    rows = trials.description.labelled_rows
    if names := [label for label, labels in forecast.items() if labels > rows]:
        yield (
            f"For {_goal(question)}, {listed(names)} would need more than the data set's "
            f"{rows:,} labelled rows; the forecast assumes that new rows are like these."
        )
    for one in result.references:
        is_short = one.mean is not None and question.sign * (question.target - one.mean) > 0
        if is_short and any(forecast.get(label, rows) < rows for label in one.arms):
            yield (
                f"With every label of the pool, {one.learner} scores only {rounded(one.mean, 3)}, "
                f"so its forecast of {_goal(question)} may be too hopeful."
            )


def _goal(question: Question) -> str:
    return f"{rounded(question.target, 6)} {question.title}"


def _count(labels: int, of: ToTarget) -> str:
    """A forecast has two significant digits."""
    return f"{round(labels, 2 - len(str(labels))) if of.extrapolated else labels:,}"


def _interval(one: ToTarget) -> str:
    low = _count(one.low or 0, one)
    return f"{low} or more" if one.high is None else f"{low} to {_count(one.high, one)}"
