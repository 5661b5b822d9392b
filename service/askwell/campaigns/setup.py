"""Checking a campaign against its data, and dividing the rows."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from askwell.campaigns.spec import CampaignSpec
from askwell.core.arrays import Indices
from askwell.core.capabilities import Capability
from askwell.core.component import ByName, registered
from askwell.core.dataset import UNLABELLED, Dataset, Target
from askwell.core.randomness import Randomness
from askwell.core.scenario import Scenario
from askwell.core.stopping import StoppingRule
from askwell.datasets.class_order import in_order
from askwell.datasets.splits import Split
from askwell.errors import FieldError, InvalidInput
from askwell.scenarios.pool import Pool
from askwell.settings import Settings
from askwell.trials.check import complaint, memory_complaint
from askwell.trials.estimate import trial_cost
from askwell.trials.planning import plan_for, setting_for, with_defaults

_LARGEST_DEFAULT_AUDIT = 200
_ASSUMED_ANSWERS = 500
_QUICK_SECONDS = 0.015
_DEFAULT_RULES = (
    "stable_predictions",
    "overall_uncertainty",
    "min_expected_error",
    "classification_change",
)


class Accepted(NamedTuple):
    spec: CampaignSpec
    """With every default filled in, and the file's classes after the given ones."""
    audit_rows: Indices
    from_file: dict[str, Any]
    """Counts of the `labelled` and `unlabelled` rows at the start, and of the `classes`."""
    is_quick: bool
    """Whether choosing a query is expected to take too little time to notice."""


def accept(spec: CampaignSpec, dataset: Dataset, settings: Settings) -> Accepted:
    """Raise `InvalidInput` unless the campaign can run."""
    spec = spec.model_copy(update={"classes": _all_classes(spec, dataset)})
    dataset = with_classes(dataset, spec.classes)
    unlabelled = _unlabelled_rows(spec, dataset)
    spec = spec.model_copy(update={"audit": _audit_size(spec, len(unlabelled))})
    split, audit_rows = divide(spec, dataset)

    experiment = with_defaults(spec.as_experiment(), [dataset])
    experiment = experiment.model_copy(update={"budget": _ASSUMED_ANSWERS})
    (arm,) = experiment.strategies
    setting = setting_for(experiment, plan_for(experiment, arm), dataset, split)
    learner, rules = setting.plan.learner, spec.watch
    if rules is None:
        usual = [ByName(StoppingRule).parse(name) for name in _DEFAULT_RULES]
        rules = tuple(rule for rule in usual if not complaint(rule, setting))
    components = {"learner": learner, "strategy": arm.strategy}
    components |= {f"watch.{position}": rule for position, rule in enumerate(rules)}
    complaints = {field: complaint(component, setting) for field, component in components.items()}
    complaints["dataset"] = memory_complaint(
        trial_cost(setting, split, experiment.oracle), settings
    )
    if (learner.requirements() | arm.strategy.requirements()) & _simulated_only():
        complaints["strategy"] = "streams, made-up points and bags can only be simulated"
    if errors := [FieldError(field, message) for field, message in complaints.items() if message]:
        raise InvalidInput(errors)

    (target,) = dataset.targets
    known = Counter(target.values[split.initial_rows].tolist())
    from_file = {
        "labelled": len(split.initial_rows),
        "unlabelled": len(unlabelled),
        "classes": {name: known[code] for code, name in enumerate(target.classes)},
    }
    seconds = arm.strategy.round_seconds(setting.shape, learner) + learner.fit_seconds(
        setting.shape
    )
    filled = {"learner": arm.learner or experiment.learner, "watch": rules}
    return Accepted(
        spec.model_copy(update=filled), audit_rows, from_file, seconds <= _QUICK_SECONDS
    )


def _simulated_only() -> frozenset[Capability]:
    offers = (scenario.provides for scenario in registered(Scenario).values())
    return frozenset().union(*offers) - Pool.provides


def with_classes(dataset: Dataset, classes: tuple[str, ...]) -> Dataset:
    """The data set with one target, coded as if its file had held every class."""
    if not classes:
        return dataset
    ordered = tuple(in_order(classes))
    own = dataset.targets[0] if dataset.targets else Target("label", np.full(dataset.rows, -1))
    # The last entry is where UNLABELLED, being -1, looks itself up.
    recoded = np.array([*map(ordered.index, own.classes), UNLABELLED])
    return replace(dataset, targets=(Target(own.name, recoded[own.values], ordered),))


def divide(spec: CampaignSpec, dataset: Dataset) -> tuple[Split, Indices]:
    """The split, whose test rows are the excluded and audited ones; and the audit, in its order."""
    generator = Randomness(spec.seed, 0).generator("audit")
    audit_rows = generator.permutation(_unlabelled_rows(spec, dataset))[: int(spec.audit or 0)]
    held_out = np.union1d(audit_rows, np.array(spec.exclude_rows, np.int64))
    train_rows = np.delete(np.arange(dataset.rows), held_out)
    initial_rows = np.intersect1d(train_rows, dataset.labelled_rows, assume_unique=True)
    return Split(train_rows, held_out, initial_rows), audit_rows


def _all_classes(spec: CampaignSpec, dataset: Dataset) -> tuple[str, ...]:
    if len(dataset.targets) > 1:
        message = "it has several label columns; upload it again with one as the `label` hint"
        raise InvalidInput.at("dataset", message)
    if dataset.is_regression:
        if spec.classes:
            message = "its target is a number; upload it again with `label=none` or a `task` hint"
            raise InvalidInput.at("classes", message)
        return ()
    in_file = dataset.targets[0].classes if dataset.targets else ()
    classes = tuple(dict.fromkeys([*spec.classes, *in_file]))
    if len(classes) < 2:
        raise InvalidInput.at("classes", "name at least two; more can be added later")
    return classes


def _unlabelled_rows(spec: CampaignSpec, dataset: Dataset) -> Indices:
    if (highest := max(spec.exclude_rows, default=0)) >= dataset.rows:
        message = f"there is no row {highest}; rows count from 0 to {dataset.rows - 1}"
        raise InvalidInput.at("exclude_rows", message)
    is_open = ~dataset.targets[0].is_labelled
    is_open[list(spec.exclude_rows)] = False
    return np.flatnonzero(is_open)


def _audit_size(spec: CampaignSpec, unlabelled: int) -> int:
    if not unlabelled:
        message = (
            "no row is left to label; if its label column was inferred wrongly, upload it again "
            "with `label=none`"
        )
        raise InvalidInput.at("dataset", message)
    if spec.audit is None:
        return min(unlabelled // 10, _LARGEST_DEFAULT_AUDIT)
    size = round(spec.audit * unlabelled) if isinstance(spec.audit, float) else spec.audit
    if size >= unlabelled:
        raise InvalidInput.at("audit", f"only {unlabelled} rows are unlabelled; audit fewer")
    return size
