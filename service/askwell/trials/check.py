"""Validating a specification against its data sets, before anything runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askwell.core.component import Component
from askwell.core.dataset import Dataset
from askwell.core.queries import Kind
from askwell.core.state import COST_SLACK
from askwell.errors import FieldError, InvalidInput
from askwell.features.splits import Split
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.trials.default_learner import auto_or_linear
from askwell.trials.encoder_choice import encoder_errors
from askwell.trials.incompatibilities import listed, metric_incompatibility, why_incompatible
from askwell.trials.memory import memory_refusal, trial_bytes
from askwell.trials.planning import TrialContext, context_for, plan_for, with_defaults
from askwell.validation import choices, quoted


class Checked(NamedTuple):
    """A specification that can run."""

    spec: ExperimentSpec
    """With every default filled in."""
    memory_bytes: float
    """The peak of the largest trial."""


def check(
    spec: ExperimentSpec, datasets: Sequence[Dataset], settings: Settings, must_query: bool = True
) -> Checked:
    """Raise `InvalidInput` unless every trial of `spec` can run on `datasets`."""

    def checked(linear: bool) -> tuple[Checked, int]:
        return _checked(*prepared(spec, datasets, linear), datasets, settings, must_query)

    try:
        _raise_any(encoder_errors(spec, datasets, settings))
        return auto_or_linear(spec.learner, settings, checked)
    except InvalidInput as refusal:
        raise InvalidInput(map(spec.as_written, refusal.errors)) from None


def _checked(
    spec: ExperimentSpec,
    splits: list[Split],
    datasets: Sequence[Dataset],
    settings: Settings,
    must_query: bool,
) -> tuple[Checked, int]:
    check_trial_count(spec, settings)
    largest, most_labels = 0.0, 0
    errors: list[FieldError] = []
    for dataset, split in zip(datasets, splits, strict=True):
        for position, arm in enumerate(spec.strategies):
            context = context_for(spec, plan_for(spec, arm), dataset, split)
            judging = context
            if arm.judged_by:
                plan = replace(context.plan, learner=arm.judged_by)
                judging = context_for(spec, plan, dataset, split)
            if refusals := list(_bad_pairings(spec, position, context, judging)):
                errors += refusals  # A memory model may assume that its needs are met.
                continue
            if must_query:
                errors += _no_query(spec, context, split)
            needed = trial_bytes(context, spec.oracle, judging if arm.judged_by else None)
            largest, most_labels = max(largest, needed), max(most_labels, context.shape.labelled)
            if message := memory_refusal(needed, settings):
                errors.append(FieldError(f"strategies.{position}", message))
    _raise_any(iter(errors))
    # A search has a learner of its own, which stays quick with many labels.
    return Checked(spec, largest), most_labels if spec.find is None else 0


def prepared(
    spec: ExperimentSpec, datasets: Sequence[Dataset], linear: bool = False
) -> tuple[ExperimentSpec, list[Split]]:
    """The specification with its defaults, and each data set's first split."""
    _raise_any(_unusable_data(datasets))
    _raise_any(_nothing_to_find(spec.find, datasets))
    spec = with_defaults(spec, datasets, linear)
    return spec, [_first_split(spec, dataset) for dataset in datasets]


def check_trial_count(spec: ExperimentSpec, settings: Settings) -> None:
    """Raise `InvalidInput` if it could make more trials than the settings allow."""
    repeats = spec.repeats if isinstance(spec.repeats, int) else spec.max_repeats
    each_repeat = len(spec.datasets) * len(spec.strategies)
    if repeats * each_repeat > settings.max_trials:
        raise InvalidInput.at(
            "repeats",
            f"this makes {repeats * each_repeat:,} trials and the limit is {settings.max_trials:,} "
            f"(ASKWELL_MAX_TRIALS); use at most {settings.max_trials // each_repeat:,} repeats",
        )


def _raise_any(errors: Iterator[FieldError]) -> None:
    if found := list(errors):
        raise InvalidInput(found)


def _unusable_data(datasets: Sequence[Dataset]) -> Iterator[FieldError]:
    for position, dataset in enumerate(datasets):
        field, rows = f"datasets.{position}", dataset.labelled_rows
        if not len(rows):
            message = "it has no labels; upload it again with a `label` hint, or start a campaign"
            yield FieldError(field, message)
        elif any(np.ptp(target.values[rows]) == 0 for target in dataset.targets):
            yield FieldError(field, "all its rows have the same label, so nothing can be learned")
        elif dataset.is_regression != datasets[0].is_regression:
            message = "classification and regression cannot share an experiment; submit two"
            yield FieldError(field, message)


def _nothing_to_find(name: str | None, datasets: Sequence[Dataset]) -> Iterator[FieldError]:
    for position, dataset in enumerate(datasets if name is not None else ()):
        target = dataset.targets[0]
        which = f"data set {position + 1}" if len(datasets) > 1 else "the data set"
        if len(dataset.targets) > 1:
            hint = "upload it again with one as the `label` hint"
            yield FieldError("find", f"{which} has several label columns; {hint}")
        elif target.is_real:
            hint = "give it a column of classes, such as whether the number passes a threshold"
            yield FieldError("find", f"the labels of {which} are numbers; {hint}")
        elif name not in target.classes or dataset.code_of(name) not in target.values:
            hint = choices(name, set(target.classes) - {name})
            yield FieldError("find", f"{which} has no row of class {quoted(name)}; {hint}")


def _first_split(spec: ExperimentSpec, dataset: Dataset) -> Split:
    """Draw the first repeat's split, having tried every listed one."""
    is_listed = isinstance(spec.split, tuple)
    for repeat in reversed(range(len(spec.split) if isinstance(spec.split, tuple) else 1)):
        try:
            split = spec.draw_split(dataset, repeat)
        except InvalidInput as refusal:
            path = f"split.{repeat}" if is_listed else "split"
            raise InvalidInput(
                FieldError(f"{path}.{field}", message) for field, message in refusal.errors
            ) from None
    return split


def _bad_pairings(
    spec: ExperimentSpec, position: int, context: TrialContext, judging: TrialContext
) -> Iterator[FieldError]:
    arm, field = spec.strategies[position], f"strategies.{position}"
    components: list[tuple[str, Component]] = [
        (f"{field}.learner" if arm.learner else "learner", context.plan.learner),
        (field, arm.strategy),
        ("scenario", spec.scenario),
        ("oracle", spec.oracle),
        *((f"stop_when.{index}", rule) for index, rule in enumerate(spec.stop_when)),
        *((f"watch.{index}", rule) for index, rule in enumerate(spec.watch)),
    ]
    for path, component in components:
        if message := why_incompatible(component, context):
            yield FieldError(path, message)
    if arm.judged_by and (message := why_incompatible(arm.judged_by, judging)):
        yield FieldError(f"{field}.judged_by", message)
    elif arm.judged_by and (lacking := spec.scenario.needs & context.available - judging.available):
        message = f"the {spec.scenario.name} scenario needs {listed(lacking)} here too"
        yield FieldError(f"{field}.judged_by", message)
    if spec.metric and (message := metric_incompatibility(spec.metric, judging)):
        yield FieldError("metric", message)


def _no_query(spec: ExperimentSpec, context: TrialContext, split: Split) -> Iterator[FieldError]:
    """A trial that can ask nothing would give every arm the same score."""
    plan, rows = context.plan, len(split.train_rows)
    least = min(spec.oracle.least_cost(context.dataset, kind) for kind in plan.strategy.kinds)
    if plan.budget < least - COST_SLACK:
        yield FieldError("budget", f"it buys no query; the cheapest costs {least:g}")
    asks_rows = plan.strategy.kinds == {Kind.ROW}
    if asks_rows and plan.scenario.most_labels(rows) <= len(split.initial_rows):
        message = f"all {rows:,} training rows are labelled at the start, so none is left to query"
        yield FieldError("split", f"{message}; use fewer initial rows")
