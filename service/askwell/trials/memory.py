"""The peak memory of a trial, from the components' own models. It guards the workers."""

from askwell.core.oracle import Oracle
from askwell.core.validation_context import ValidationContext
from askwell.features.splits import Split
from askwell.settings import GIB, Settings

_BYTES_PER_VALUE = 36
"""The stored features, the prepared ones, and their training and test parts."""


def trial_bytes(setting: ValidationContext, split: Split, oracle: Oracle) -> float:
    plan, final = setting.plan, setting.shape
    values = (final.rows + len(split.test_rows)) * final.row_values
    return (
        _BYTES_PER_VALUE * values
        + oracle.memory_bytes(setting)
        + final.tasks * (plan.learner.memory_bytes(final) + plan.strategy.memory_bytes(final))
    )


def memory_complaint(memory_bytes: float, settings: Settings) -> str | None:
    needed, allowed = memory_bytes / GIB, settings.max_trial_bytes / GIB
    if needed <= allowed:
        return None
    return (
        f"this would need about {needed:.3g} GiB of memory and the limit is {allowed:.3g} GiB "
        "(ASKWELL_MAX_TRIAL_BYTES); use fewer rows, a smaller budget or a lighter method"
    )
