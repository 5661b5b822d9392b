"""The peak memory of a trial, from the components' own models. It guards the workers."""

from dataclasses import replace

from askwell.core.dataset import Dataset
from askwell.core.learner import Learner
from askwell.core.oracle import Oracle
from askwell.core.problem_size import ProblemSize
from askwell.features.splits import Split
from askwell.settings import GIB, Settings
from askwell.spec import Arm, ExperimentSpec
from askwell.trials.planning import TrialContext, context_for, plan_for

_BYTES_PER_STORED_VALUE = 12
_BYTES_PER_PREPARED_VALUE = 24
"""For each view of the features: the whole matrix, and its training and test parts."""


def arm_bytes(spec: ExperimentSpec, arm: Arm, dataset: Dataset, split: Split) -> float:
    """The expected peak of one trial of a checked specification."""
    plan, judge = plan_for(spec, arm), arm.judged_by
    judging = context_for(spec, replace(plan, learner=judge), dataset, split) if judge else None
    return trial_bytes(context_for(spec, plan, dataset, split), spec.oracle, judging)


def trial_bytes(
    context: TrialContext, oracle: Oracle, judging: TrialContext | None = None
) -> float:
    """The expected peak of one trial. `judging` is the context of the arm's `judged_by`, if any."""
    plan, shape = context.plan, context.shape
    values = (shape.rows + shape.test_rows) * shape.row_values
    features = (_BYTES_PER_STORED_VALUE + _BYTES_PER_PREPARED_VALUE) * values
    models = plan.strategy.memory_bytes(shape)
    if judging is None:
        models += judge_bytes(plan.learner, shape)
    else:
        judge, judged = judging.plan.learner, judging.shape
        models += plan.learner.memory_bytes(shape) + judge_bytes(judge, judged)
        if judge.view is not plan.learner.view:
            features += (
                _BYTES_PER_PREPARED_VALUE * (shape.rows + shape.test_rows) * judged.row_values
            )
    return features + oracle.memory_bytes(context) + shape.tasks * models


def judge_bytes(learner: Learner, shape: ProblemSize) -> float:
    """The peak of a model that also predicts the test rows, each as dear as a pool row."""
    with_test_rows = learner.memory_bytes(replace(shape, rows=shape.test_rows))
    with_no_rows = learner.memory_bytes(replace(shape, rows=0))
    return learner.memory_bytes(shape) + max(with_test_rows - with_no_rows, 0)


def memory_refusal(memory_bytes: float, settings: Settings) -> str | None:
    """Why so much memory is refused, or None if it is within the limit."""
    needed, allowed = memory_bytes / GIB, settings.max_trial_bytes / GIB
    if needed <= allowed:
        return None
    return (
        f"this would need about {needed:.3g} GiB of memory and the limit is {allowed:.3g} GiB "
        "(ASKWELL_MAX_TRIAL_BYTES); use fewer rows, a smaller budget or a lighter method"
    )
