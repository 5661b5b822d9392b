"""Judging each arm and stopping rule as a pair."""

import numpy as np

from askwell.results import headlines
from askwell.results.inputs import ArmTrials, Question, StopAt, finite, interval
from askwell.results.replies import ArmResult, BestPair, DatasetResult, StopSummary


def add_summaries(compared: DatasetResult, arms: list[ArmTrials], question: Question) -> None:
    """Add to `compared` each arm's outcome under each stopping rule."""
    is_priced = question.label_price is not None
    if not (question.watched or question.obeyed or is_priced):
        return
    # Values are compared between arms, so they come from the repeats that all arms have.
    finished = [set(arm.outcomes) for arm in arms if arm.outcomes]
    shared = set.intersection(*finished) if finished and is_priced else set()
    for result, arm in zip(compared.arms, arms, strict=True):
        rules = (*question.obeyed, *question.watched, None) if arm.outcomes else ()
        result.stopping = [_summary(rule, arm, result, question, shared) for rule in rules]
    valued = [
        (stop.net_value, result.label, stop)
        for result in compared.arms
        for stop in result.stopping
        if stop.net_value is not None and (stop.fired or stop.rule is None)
    ]
    if valued and not compared.learned_nothing:
        value, label, stop = max(valued, key=lambda entry: entry[0])
        sentence = headlines.of_best_pair(label, stop, question)
        compared.best_pair = BestPair(arm=label, rule=stop.rule, net_value=value, sentence=sentence)


def _summary(
    rule: str | None, arm: ArmTrials, result: ArmResult, question: Question, shared: set[int]
) -> StopSummary:
    outcomes, is_watched = arm.outcomes, rule in question.watched
    fired = {repeat: one.stops[rule] for repeat, one in outcomes.items() if rule in one.stops}
    stops = {repeat: fired.get(repeat, one.end) for repeat, one in outcomes.items()}
    labels, cost, _, score = np.array(list(stops.values())).T
    given_up = question.sign * ([one.end.score for one in outcomes.values()] - score)
    # Of the repeats that gave up most, as all do where a rule never fires, the one that ends worst.
    worst = int(np.lexsort((question.sign * score, -given_up * is_watched))[0])
    x = y = None
    if fired:
        x = float(np.mean([stop.x for stop in fired.values()]))
        y = finite(np.interp(x, result.curve.x, np.array(result.curve.mean, float)))
    missed = None
    if rule == "recall_target" and question.series == "recall" and question.recall_target:
        missed = int((score < question.recall_target - 1e-12).sum())
    return StopSummary(
        missed_target=missed,
        rule=rule,
        watched=is_watched,
        fired=len(fired),
        never_fired=len(stops) - len(fired) if rule else 0,
        labels=interval(labels),
        cost=interval(cost),
        score=interval(score),
        given_up=interval(given_up if is_watched else ()),
        worst_repeat=list(stops)[worst],
        worst_score=score[worst],
        worst_given_up=given_up[worst] if is_watched else None,
        x=x,
        y=y,
        net_value=interval([_net_value(stops[repeat], question) for repeat in shared]).mean,
    )


def _net_value(stop: StopAt, question: Question) -> float:
    assert question.point_value is not None and question.label_price is not None
    points = question.sign * stop.score / question.point
    return question.point_value * points - question.label_price * stop.cost
