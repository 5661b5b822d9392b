"""The score of a learner that is given every label of the pool: what the arms are heading for."""

from dataclasses import replace
from time import thread_time

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.learner import Learner
from askwell.spec import Arm, ExperimentSpec
from askwell.trials.estimate import trial_cost
from askwell.trials.planning import DEFAULT_REPEATS, first_repeats, plan_for, setting_for
from askwell.trials.repeat import Repeat

MOST_REPEATS = 5
_SHARE_OF_TIME = 0.1
_FREE_SECONDS = 0.25
_SINGLE_FIT_SECONDS = 3.0
_FREE_BYTES = 512 * 1024**2
_COLD_FIT_FACTOR = 10
_PROBED_ROWS = 2000


def whole_pool_scores(repeat: Repeat, position: int) -> dict[str, float] | None:
    """The reference that falls to the trial of the arm at `position`, if one does.

    The first arm with each learner computes it, in as many of the first repeats as take about a
    tenth of that arm's time. Where even one fit would be out of proportion, there is none.
    """
    spec, number = repeat.spec, repeat.randomness.repeat
    if number >= MOST_REPEATS:
        return None
    judges = [_judge(spec, arm) for arm in spec.strategies[: position + 1]]
    judge, plan = judges.pop(), plan_for(spec, spec.strategies[position])
    if judge in judges:
        return None
    setting = setting_for(spec, plan, repeat.dataset, repeat.split)
    trial = trial_cost(setting, repeat.split, spec.oracle)
    shape = setting_for(spec, replace(plan, learner=judge), repeat.dataset, repeat.split).shape
    shape = replace(shape, labelled=shape.rows)
    arm_seconds = trial.seconds * min(first_repeats(spec), DEFAULT_REPEATS)
    longest = max(_SINGLE_FIT_SECONDS, arm_seconds / 2)
    allowed = max(_FREE_SECONDS, _SHARE_OF_TIME * arm_seconds) / (number + 1) if number else longest
    seconds = judge.fit_seconds(shape) * (_COLD_FIT_FACTOR if judge.warm_starts else 1)
    seconds += len(repeat.split.test_rows) * judge.predict_seconds(shape)
    if seconds > allowed or judge.memory_bytes(shape) > max(_FREE_BYTES, trial.memory_bytes):
        return None
    if shape.rows > _PROBED_ROWS and _probed_seconds(repeat, judge, allowed) > allowed:
        return None
    return _scores(repeat, judge, step=1)


def _judge(spec: ExperimentSpec, arm: Arm) -> Learner:
    return arm.judged_by or plan_for(spec, arm).learner


def _probed_seconds(repeat: Repeat, judge: Learner, allowed: float) -> float:
    """Cost models describe one more round. A fit from nothing is timed on a part of the pool."""
    earlier = expected = np.inf
    for step in (16, 4):
        started = thread_time()
        _scores(repeat, judge, step)
        seconds = max(thread_time() - started, 1e-3)
        earlier, expected = seconds, seconds * max(4, seconds / earlier)
        if expected > allowed:
            break
    return expected


def _scores(repeat: Repeat, judge: Learner, step: int) -> dict[str, float]:
    problem, labels = repeat.problem(judge.view), repeat.truth(judge.view).labels
    rows = np.arange(0, len(labels), step)
    models = [
        judge.fit_or_guess(Evidence(problem, rows, labels[rows, task], task=task))
        for task in range(labels.shape[1])
    ]
    return repeat.evaluator(judge.view).scores(models)
