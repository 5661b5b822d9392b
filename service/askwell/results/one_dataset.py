"""Comparing the arms on one data set."""

from collections.abc import Collection
from functools import cache
from typing import Any, cast

import numpy as np

from askwell.core.reliance import mean_reliance
from askwell.evaluation import statistics
from askwell.evaluation.curves import BaselineTarget, Grid, Reached
from askwell.evaluation.statistics import LEVEL, PairedTest
from askwell.numerics.arrays import Floats
from askwell.results import finding, headlines, notes, settings, stopping, tables, targets
from askwell.results.inputs import (
    ArmTrials,
    DatasetTrials,
    Outcome,
    Question,
    areas_by_repeat,
    finite,
    interval,
    verdict,
)
from askwell.results.palette import color_and_dash
from askwell.results.replies import ArmResult, Band, Comparison, DatasetResult, Reference, Saving


def compare(trials: DatasetTrials, question: Question) -> DatasetResult:
    """Summarize, test and rank the arms of one data set."""
    arms = trials.arms
    results = [_summary(arms, position, question) for position in range(len(arms))]
    tests = statistics.paired_tests(question.sign * areas_by_repeat(arms), question.looks)
    for result, rank in zip(results, statistics.ranks(tests, len(arms)), strict=True):
        result.rank = rank if result.trials else None
        result.search = finding.summary(arms[result.position], trials.description.labelled_rows)
    contested = [test for test in tests if arms[test.first].outcomes and arms[test.second].outcomes]
    for test in contested:
        if test.second == question.baseline_of(test.first):
            results[test.first].versus_baseline = verdict(test.is_decided, test.lead)
        elif test.first == question.baseline_of(test.second):
            results[test.second].versus_baseline = verdict(test.is_decided, -test.lead)
    ranked = [result for result in results if result.trials]
    if ranked:
        _add_curves(results, arms, question)
    for result in results:
        targets.add_to(result, trials, question)
    ends = [outcome.end for arm in arms for outcome in arm.outcomes.values()]
    counts_labels = question.x == "cost" and all(end.cost == end.labels for end in ends)
    constants = [one.constant for arm in arms for one in arm.outcomes.values()]
    compared = DatasetResult(
        dataset=trials.id,
        name=trials.name,
        predicts=trials.label_columns,
        finds=question.find,
        leader=min(ranked, key=lambda result: result.rank or 0).label if ranked else None,
        settled=statistics.winner(contested) is not None,
        unit="labels" if counts_labels else question.x,
        arms=results,
        comparisons=_comparisons(tests, arms, question),
        references=_references(arms),
        constant_score=interval([one for one in constants if one is not None]).mean,
    )
    if compared.learned_nothing:
        compared.settled = False
        for result in results:  # Reaching a constant guess's score sooner saves nothing.
            result.labels_saved = None
    compared.selection = settings.selection(compared, arms, question)
    stopping.add_summaries(compared, arms, question)
    compared.headline = headlines.of_dataset(compared, question)
    compared.headline += targets.sentence(compared, question)
    compared.notes = notes.of_dataset(trials, compared, question)
    compared.ranking = tables.ranking(compared, question)
    compared.stopping_table = tables.stopping(compared, question)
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
        baseline=arms[question.baseline_of(position)].label,
        curve=Band(),
        area=interval([outcome.area for outcome in arm.outcomes.values()]),
        final=interval([outcome.end.score for outcome in arm.outcomes.values()]),
        beats_constant=_beats_constant(arm.outcomes.values(), len(arms), question.sign),
        reliance=mean_reliance(arm.reliances),
        seconds_per_query=arm.selection_seconds / arm.queries if arm.queries else None,
    )


def _beats_constant(outcomes: Collection[Outcome], arm_count: int, sign: int) -> bool | None:
    scored = [
        (one.area, one.end.score, one.constant) for one in outcomes if one.constant is not None
    ]
    if not scored:
        return None
    areas, finals, constants = sign * np.array(scored).T
    gaps = (statistics.differences(scores, constants) for scores in (finals, areas))
    return any(statistics.is_above(one, arm_count) for one in gaps)


def _add_curves(results: list[ArmResult], arms: list[ArmTrials], question: Question) -> None:
    grid = Grid([outcome.curve for arm in arms for outcome in arm.outcomes.values()])
    sign = question.sign

    @cache
    def on_grid(position: int) -> dict[int, Floats]:
        return {repeat: grid.values(one.curve) for repeat, one in arms[position].outcomes.items()}

    @cache
    def target_on(baseline: int, repeats: tuple[int, ...]) -> tuple[Floats, BaselineTarget]:
        curves = np.array([on_grid(baseline)[repeat] for repeat in repeats])
        outcomes = [arms[baseline].outcomes[repeat] for repeat in repeats]
        finals = np.array([one.end.score for one in outcomes])
        end = grid.x[0] + max(one.end.x - one.curve.x[0] for one in outcomes)
        return curves, BaselineTarget(grid.x, sign * curves, sign * finals, end)

    for position, result in enumerate(results):
        own, baseline = on_grid(position), question.baseline_of(position)
        if own:
            result.curve = _band(grid.x, np.array(list(own.values())))
        if position != baseline and (shared := tuple(sorted(own.keys() & on_grid(baseline)))):
            ours = np.array([own[at] for at in shared])
            theirs, target = target_on(baseline, shared)
            result.difference = _band(grid.x, ours - theirs)
            result.labels_saved = _saving(target.reached_by(sign * ours), sign)


def _band(x: Floats, values: Floats) -> Band:
    mean, low, high = map(_with_nulls, statistics.t_interval(values))
    return Band(x=x.tolist(), mean=mean, low=low, high=high)


def _with_nulls(values: Floats) -> list[Any]:
    is_finite = np.isfinite(values)
    listed = values if is_finite.all() else np.where(is_finite, values, np.array(None))
    return cast(list[Any], listed.tolist())


def _saving(reached: Reached, sign: int) -> Saving:
    return Saving(
        target=sign * reached.target,
        baseline_at=reached.baseline_at,
        reached_at=finite(reached.arm_at),
        ratio=finite(reached.arm_at / reached.baseline_at) if reached.baseline_at else None,
        saved=finite(reached.baseline_at - reached.arm_at),
        low=finite(reached.saved_low),
        high=finite(reached.saved_high),
    )


def _comparisons(
    tests: list[PairedTest], arms: list[ArmTrials], question: Question
) -> list[Comparison]:
    """The arithmetic is on whole columns, as a hundred arms make about 5,000 pairs."""
    if not tests:
        return []
    _, _, pairs, lead, deviation, p_holm = (np.array(one) for one in zip(*tests, strict=True))
    level, is_open = LEVEL / question.looks, p_holm >= LEVEL
    difference = np.where(pairs > 0, question.sign * lead, np.nan)
    reach = statistics.half_widths(deviation, pairs, level)
    needed = statistics.repeats_for_power(lead, deviation, level / max(is_open.sum(), 1))
    needed = np.where(is_open, np.maximum(needed, pairs + 1), np.nan)
    columns = difference, difference - reach, difference + reach, p_holm, needed
    learners = [arm.learners for arm in arms]
    kinds = [learners.index(one) for one in learners]
    return [
        Comparison(
            a=arms[test.first].label,
            b=arms[test.second].label,
            pairs=test.pairs,
            difference=mean,
            low=low,
            high=high,
            p_holm=p_value,
            verdict=verdict(test.is_decided, test.lead),
            repeats_needed=total and int(total),
            more_repeats=total and int(total) - test.pairs,
            different_learners=kinds[test.first] != kinds[test.second],
        )
        for test, mean, low, high, p_value, total in zip(
            tests, *map(_with_nulls, columns), strict=True
        )
    ]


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
