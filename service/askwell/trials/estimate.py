"""What a trial is expected to cost, from the components' own cost models."""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

from askwell.core.capabilities import PROBABILITIES
from askwell.core.oracle import Oracle
from askwell.core.validation_context import ValidationContext
from askwell.features.splits import Split
from askwell.trials.pace import machine_pace

_TRIAL_SECONDS = 2e-3
_ROUND_SECONDS = 5e-5
_PREPARE_SECONDS_PER_VALUE = 1e-8
_SECONDS_PER_PREDICTION = 3e-9
_SECONDS_PER_PROBABILITY = 1e-8
_BYTES_PER_VALUE = 36
"""The stored features, the prepared ones, and their training and test parts."""


class TrialCost(NamedTuple):
    seconds: float
    """By the cost models, and so the same on every machine."""
    memory_bytes: float

    @property
    def seconds_here(self) -> float:
        return self.seconds * machine_pace()


def trial_cost(setting: ValidationContext, split: Split, oracle: Oracle) -> TrialCost:
    plan, final = setting.plan, setting.shape
    learner, strategy = plan.learner, plan.strategy
    initial, tested = len(split.initial_rows), len(split.test_rows)
    queries = min(final.labelled - initial, plan.scenario.likely_queries(setting))
    queries /= strategy.cost_of_a_pick()
    rounds = ceil(queries / plan.batch_size)
    halfway = replace(final, labelled=initial + int(queries / 2))
    values = (final.rows + tested) * final.row_values
    probabilities = final.classes * (PROBABILITIES in learner.provides)
    measuring = _SECONDS_PER_PREDICTION + _SECONDS_PER_PROBABILITY * probabilities
    judging = tested * (learner.predict_seconds(halfway) + measuring)
    tasks = final.tasks
    seconds = (
        _TRIAL_SECONDS
        + _PREPARE_SECONDS_PER_VALUE * values * (2 if final.sparse else 1)
        + oracle.seconds(setting)
        + strategy.setup_seconds(final)
        + learner.setup_seconds(final)
        + rounds * strategy.round_seconds(halfway, learner)
        + (rounds + 1) * tasks * (_ROUND_SECONDS + learner.fit_seconds(halfway) + judging)
    )
    memory = (
        _BYTES_PER_VALUE * values
        + oracle.memory_bytes(setting)
        + tasks * (learner.memory_bytes(final) + strategy.memory_bytes(final))
    )
    return TrialCost(seconds, memory)
