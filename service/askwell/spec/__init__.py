"""The experiment specification, as users write it."""

from askwell.spec.arm import ARM_KEYS, Arm
from askwell.spec.experiment import (
    DEFAULT_MAX_REPEATS,
    DEFAULT_QUEUE,
    ClassName,
    DatasetReference,
    Descriptions,
    ExperimentSpec,
    Repeats,
)

__all__ = [
    "ARM_KEYS",
    "DEFAULT_MAX_REPEATS",
    "DEFAULT_QUEUE",
    "Arm",
    "ClassName",
    "DatasetReference",
    "Descriptions",
    "ExperimentSpec",
    "Repeats",
]
