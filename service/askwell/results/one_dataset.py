"""Comparing the arms on one data set."""

import numpy as np

from askwell.evaluation import statistics
from askwell.evaluation.curves import Grid, reach_baseline
from askwell.evaluation.statistics import LEVEL, PairedTest
from askwell.numerics.arrays import Floats
from askwell.results import headlines, notes, stopping
from askwell.results.inputs import (
    ArmTrials,
    DatasetTrials,
    Question,
    areas_by_repeat,
    finite,
    interval,
    verdict,
)
from askwell.results.palette import color_and_dash
from askwell.results.replies import ArmResult, Band, Comparison, DatasetResult, Reference, Saving


def compare(trials: DatasetTrials, question: Question) -> DatasetResult:
    arms = trials.arms
    results = [_summary(arms, position, question) for position in range(len(arms))]
    tests = statistics.paired_tests(question.sign * areas_by_repeat(arms), question.looks)
    for result, rank in zip(results, statistics.ranks(tests, len(arms)), strict=True):
        result.rank = rank if result.trials else None
    contested = [test for test in tests if arms[test.first].outcomes and arms[test.second].outcomes]
    for test in contested:
        if test.second == question.baseline:
            results[test.first].versus_baseline = verdict(test.is_decided, test.lead)
        elif test.first == question.baseline:
            results[test.second].versus_baseline = verdict(test.is_decided, -test.lead)
    ranked = [result for result in results if result.trials]
    if ranked:
        _add_curves(results, arms, question)
    ends = [outcome.end for arm in arms for outcome in arm.outcomes.values()]
    counts_labels = question.x == "cost" and all(end.cost == end.labels for end in ends)
    open_tests = sum(len(test.gaps) > 1 and not test.is_decided for test in tests)
    compared = DatasetResult(
        dataset=trials.id,
        name=trials.name,
        predicts=trials.label_columns,
        leader=min(ranked, key=lambda result: result.rank or 0).label if ranked else None,
        settled=statistics.winner(contested) is not None,
        unit="labels" if counts_labels else question.x,
        arms=results,
        comparisons=[_comparison(test, arms, question, open_tests) for test in tests],
        references=_references(arms),
    )
    stopping.add_summaries(compared, arms, question)
    compared.headline = headlines.of_dataset(compared, question)
    compared.notes = notes.of_dataset(trials, compared, question)
    return compared


def _summary(arms: list[ArmTrials], position: int, question: Question) -> ArmResult:
    arm, (color, dash) = arms[position], color_and_dash(position)
    reason = question.metric.undefined_when or "its value is not a finite number"
    if not arm.is_recorded:
        is_task = ":" in question.series
        reason = "its trials do not record it" if is_task else "the learner gives no probabilities"
    return ArmResult(
        label=arm.label,
        position=position,
        strategy=arm.strategy,
        learner=arm.learner_among(arms),
        color=color,
        dash=dash,
        trials=len(arm.outcomes),
        failed=arm.failed,
        missing=arm.missing,
        undefined=arm.undefined,
        undefined_reason=reason if arm.undefined else None,
        error=arm.error,
        curve=Band(),
        area=interval([outcome.area for outcome in arm.outcomes.values()]),
        final=interval([outcome.end.score for outcome in arm.outcomes.values()]),
        seconds_per_query=arm.selection_seconds / arm.queries if arm.queries else None,
    )


def _add_curves(results: list[ArmResult], arms: list[ArmTrials], question: Question) -> None:
    grid = Grid([outcome.curve for arm in arms for outcome in arm.outcomes.values()])

    def on_grid(arm: ArmTrials) -> dict[int, Floats]:
        return {repeat: grid.values(outcome.curve) for repeat, outcome in arm.outcomes.items()}

    baseline = on_grid(arms[question.baseline])
    for result, arm in zip(results, arms, strict=True):
        is_baseline = result.position == question.baseline
        own = baseline if is_baseline else on_grid(arm)
        if own:
            result.curve = _band(grid.x, np.array(list(own.values())))
        if not is_baseline and (shared := sorted(own.keys() & baseline.keys())):
            ours, theirs = (np.array([side[at] for at in shared]) for side in (own, baseline))
            result.difference = _band(grid.x, ours - theirs)
            result.labels_saved = _saving(grid.x, ours, theirs, question.sign)


def _band(x: Floats, values: Floats) -> Band:
    mean, low, high = (
        np.where(np.isfinite(line), line.astype(object), np.array(None)).tolist()
        for line in statistics.t_interval(values)
    )
    return Band(x=x.tolist(), mean=mean, low=low, high=high)


def _saving(x: Floats, ours: Floats, theirs: Floats, sign: int) -> Saving:
    reached = reach_baseline(x, sign * ours, sign * theirs)
    return Saving(
        target=sign * reached.target,
        baseline_at=reached.baseline_at,
        reached_at=finite(reached.arm_at),
        ratio=finite(reached.arm_at / reached.baseline_at) if reached.baseline_at else None,
        saved=finite(reached.baseline_at - reached.arm_at),
        low=finite(reached.saved_low),
        high=finite(reached.saved_high),
    )


def _comparison(
    test: PairedTest, arms: list[ArmTrials], question: Question, open_tests: int
) -> Comparison:
    first, second, level = arms[test.first], arms[test.second], LEVEL / question.looks
    difference = interval(question.sign * test.gaps, level)
    needed = None
    if not test.is_decided:
        needed = statistics.repeats_for_power(test.gaps, level / max(open_tests, 1))
    return Comparison(
        a=first.label,
        b=second.label,
        pairs=len(test.gaps),
        difference=difference.mean,
        low=difference.low,
        high=difference.high,
        p_holm=finite(test.p_holm),
        verdict=verdict(test.is_decided, test.lead),
        repeats_needed=needed,
        more_repeats=needed and needed - len(test.gaps),
        different_learners=first.differs_in_learner(second),
    )


def _references(arms: list[ArmTrials]) -> list[Reference]:
    return [
        Reference(
            **dict(interval(arm.references)),
            learner=arm.learner_among(arms),
            repeats=len(arm.references),
            arms=[other.label for other in arms if other.scored_with == arm.scored_with],
        )
        for arm in arms
        if arm.references
    ]
