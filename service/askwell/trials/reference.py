"""The whole-pool reference: a learner's test score when it is trained on every label."""

from dataclasses import replace

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.learner import Learner
from askwell.core.problem_size import ProblemSize
from askwell.spec import Arm, ExperimentSpec
from askwell.trials.memory import judge_bytes, trial_bytes
from askwell.trials.planning import (
    DEFAULT_REPEATS,
    context_for,
    expected_queries,
    first_repeats,
    plan_for,
)
from askwell.trials.repeat import Repeat

MOST_REPEATS = 5
_FREE_BYTES = 512 * 1024**2
# Work is counted in values read, so that the clock never decides whether there is a reference.
_SHARE_OF_WORK = 0.1
_FREE_WORK = 2**30
_SINGLE_FIT_WORK = 2**34
_PASSES_PER_FIT = 100
_LINEAR_UP_TO_ROWS = 500


def whole_pool_scores(
    repeat: Repeat, position: int, known: dict[str, float] | None = None
) -> dict[str, float] | None:
    """The reference that falls to the trial of the arm at `position`, if one does.

    The first arm with each learner and encoder computes it, in as many of the first repeats as
    add about a tenth to that arm's work. Where even one fit is out of proportion, there is none.
    One that is `known` from an equal trial is not computed again.
    """
    spec, number = repeat.spec, repeat.randomness.repeat
    if number >= MOST_REPEATS or spec.find is not None:
        return None
    judges = [_judge(spec, arm) for arm in spec.strategies[: position + 1]]
    judge, plan = judges.pop(), plan_for(spec, spec.strategies[position])
    encoders = [arm.encoder or spec.encoder for arm in spec.strategies[:position]]
    if (judge, plan.encoder) in zip(judges, encoders, strict=True):
        return None
    context = context_for(spec, plan, repeat.dataset, repeat.split)
    shape = context_for(spec, replace(plan, learner=judge), repeat.dataset, repeat.split).shape
    shape = replace(shape, labelled=shape.rows)
    rounds = expected_queries(context, repeat.split) / spec.batch_size
    each_round = _pass_work(shape, shape.rows) + _fit_work(judge, shape, context.shape.labelled / 2)
    arm_work = each_round * rounds * min(first_repeats(spec), DEFAULT_REPEATS)
    if number:
        allowed = max(_FREE_WORK, _SHARE_OF_WORK * arm_work) / (number + 1)
    else:
        allowed = max(_SINGLE_FIT_WORK, arm_work / 2)
    allowed_bytes = max(_FREE_BYTES, trial_bytes(context, spec.oracle))
    if _fit_work(judge, shape, shape.rows) > allowed or judge_bytes(judge, shape) > allowed_bytes:
        return None
    return known or _scores(repeat, judge)


def _judge(spec: ExperimentSpec, arm: Arm) -> Learner:
    return arm.judged_by or plan_for(spec, arm).learner


def _pass_work(shape: ProblemSize, rows: float) -> float:
    return rows * shape.row_values * shape.outputs


def _fit_work(learner: Learner, shape: ProblemSize, labelled: float) -> float:
    beyond_linear = max(labelled / _LINEAR_UP_TO_ROWS, 1) ** (learner.growth.fit - 1)
    # A fit that relates rows to each other does so once, for all its outputs.
    shape = replace(shape, classes=min(shape.classes, 2)) if learner.growth.fit > 1 else shape
    return float(_PASSES_PER_FIT * _pass_work(shape, labelled) * beyond_linear)


def _scores(repeat: Repeat, judge: Learner) -> dict[str, float]:
    problem, labels = repeat.problem(judge.view), repeat.truth(judge.view).labels
    rows = np.arange(len(labels))
    models = [
        judge.fit_or_guess(Evidence(problem, rows, labels[rows, task], task=task))
        for task in range(labels.shape[1])
    ]
    return repeat.evaluator(judge.view).scores(models)
