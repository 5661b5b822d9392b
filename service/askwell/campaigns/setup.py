"""Checking a campaign against its data, and dividing the rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from askwell.campaigns.audit_units import Units
from askwell.campaigns.labels import LabelUse, as_feature, holds_only, relabelled, spelled_as
from askwell.campaigns.search import works_of
from askwell.campaigns.spec import CampaignSpec, seeks_high_target
from askwell.campaigns.target import require_decidable
from askwell.core.capabilities import Capability
from askwell.core.component import ByName, registered
from askwell.core.dataset import Dataset
from askwell.core.randomness import Randomness
from askwell.core.scenario import Scenario
from askwell.core.stopping import StoppingRule
from askwell.errors import FieldError, InvalidInput
from askwell.features.splits import Split
from askwell.numerics.arrays import Indices
from askwell.scenarios.pool import Pool
from askwell.settings import Settings
from askwell.stopping.recall_target import RecallTarget
from askwell.stopping.score_target import ScoreTarget
from askwell.trials.default_learner import auto_or_linear
from askwell.trials.encoder_choice import encoder_errors
from askwell.trials.incompatibilities import why_incompatible
from askwell.trials.memory import memory_refusal, trial_bytes
from askwell.trials.planning import context_for, plan_for, with_defaults
from askwell.validation import choices, quoted

_LARGEST_DEFAULT_AUDIT = 200
_LARGEST_AUDIT_FOR_A_TARGET = 500
_ASSUMED_ANSWERS = 500
_STAND_INS = 200
_QUICK_SECONDS = 0.015
_QUICK_SECONDS_IF_SMALL = 5.0
"""In a small pool each choice counts for more, and scripts check it against a trial."""
_SMALL_ROWS = 10_000
_DEFAULT_RULES = (
    "stable_predictions",
    "overall_uncertainty",
    "min_expected_error",
    "classification_change",
)


class Accepted(NamedTuple):
    """A validated campaign specification, with the rows drawn for it."""

    spec: CampaignSpec
    """With every default filled in, and the file's classes after the given ones."""
    audit_rows: Indices
    stand_in_rows: Indices
    """Random rows, so that there is something to hand out whatever the workers are doing."""
    from_file: dict[str, Any]
    """The `use` of its labels, and counts of the `labelled` and `unlabelled` rows and `classes`."""
    is_quick: bool
    """Whether choosing a query is taken to be `quick_enough`, until it has been timed."""


def accept(
    spec: CampaignSpec,
    dataset: Dataset,
    settings: Settings,
    *,
    is_built_in: bool,
    is_label_guessed: bool,
) -> Accepted:
    """Raise `InvalidInput` unless the campaign can run."""
    if spec.find is not None:
        spec = _with_classes_to_search(spec, dataset)
    use = LabelUse.HIDE if is_built_in else _label_use(spec, dataset, is_label_guessed)
    spec = spec.model_copy(update={"classes": _all_classes(spec, dataset, use)})
    if spec.find is not None:
        spec = _as_search(spec, spelled_as(spec.find, spec.classes))
    dataset = relabelled(dataset, spec.classes, use)
    unlabelled = _unlabelled_rows(spec, dataset)
    if not len(unlabelled):
        message = (
            "no row is left to label; if its label column was inferred wrongly, upload it again "
            "with `label=none`"
        )
        raise InvalidInput.at("dataset", message)
    units = Units(dataset)
    unit_count = len(units.one_of_each(auditable_rows(spec, dataset, units)))
    spec = spec.model_copy(update={"audit": _audit_size(spec, len(unlabelled), unit_count)})
    split, audit_rows = divide(spec, dataset)

    if errors := list(encoder_errors(spec.as_experiment(), [dataset], settings)):
        raise InvalidInput(errors)
    filled = auto_or_linear(
        spec.learner, settings, lambda linear: _checked(spec, dataset, split, settings, linear)
    )

    (target,) = dataset.targets
    known = Counter(target.values[split.initial_rows].tolist())
    from_file = {
        "use": use,
        "audits_groups": True,
        "labelled": len(split.initial_rows),
        "unlabelled": len(unlabelled),
        "classes": {name: known[code] for code, name in enumerate(target.classes)},
    }
    pool = np.setdiff1d(unlabelled, split.test_rows, assume_unique=True)
    if spec.find is not None:
        works, is_representative = works_of(dataset, split.train_rows)
        is_known = np.isin(works, works[split.train_rows.searchsorted(split.initial_rows)])
        pool = split.train_rows[is_representative & ~is_known]
    stand_ins = Randomness(spec.seed, 0).generator("stand-ins").permutation(pool)[:_STAND_INS]
    return Accepted(
        spec.model_copy(update=filled),
        audit_rows,
        stand_ins,
        from_file,
        dataset.rows <= _SMALL_ROWS,
    )


def _with_classes_to_search(spec: CampaignSpec, dataset: Dataset) -> CampaignSpec:
    """A search needs only the class to find named; another stands for all the rest."""
    in_file = dataset.targets[0].classes if dataset.targets else ()
    known = {*spec.classes, *(spelled_as(name, spec.classes) for name in in_file)}
    if spec.find is None or len(known) >= 2:
        return spec
    find = spelled_as(spec.find, known)
    other = next(iter(known - {find}), "irrelevant" if find == "relevant" else f"not {find}"[:200])
    return spec.model_copy(update={"classes": (find, other)})


def _as_search(spec: CampaignSpec, find: str) -> CampaignSpec:
    if find not in spec.classes:
        hint = choices(find, spec.classes)
        raise InvalidInput.at(
            "find", f"there is no class {quoted(find)}; {hint}, or add it to `classes`"
        )
    if spec.audit:
        raise InvalidInput.at("audit", "with `find` there is none, as it could hide what is sought")
    watch = spec.watch or ()
    if not any(isinstance(rule, RecallTarget) for rule in watch):
        watch += (RecallTarget(),)
    return spec.model_copy(update={"find": find, "audit": 0, "watch": watch})


def check_classes(spec: CampaignSpec, dataset: Dataset, settings: Settings) -> None:
    """Raise `InvalidInput` unless an accepted campaign can go on with the classes in `spec`."""
    try:
        _checked(spec, dataset, divide(spec, dataset)[0], settings, linear=False)
    except InvalidInput as refusal:
        raise InvalidInput.at("classes", f"these would not suit the campaign's {refusal}") from None


def _checked(
    spec: CampaignSpec, dataset: Dataset, split: Split, settings: Settings, linear: bool
) -> tuple[dict[str, Any], int]:
    """The defaults to fill in, and how many labels are planned for. Raises `InvalidInput`."""
    # The audit measures accuracy, and the labels so far say little of which classes are rare.
    given = spec.as_experiment().model_copy(update={"metric": "accuracy" if spec.classes else None})
    experiment = with_defaults(given, [dataset], linear)
    experiment = experiment.model_copy(update={"budget": _ASSUMED_ANSWERS})
    (arm,) = experiment.strategies
    context = context_for(experiment, plan_for(experiment, arm), dataset, split)
    learner, rules = context.plan.learner, spec.watch
    if rules is None:
        usual = [ByName(StoppingRule).parse(name) for name in _DEFAULT_RULES]
        rules = tuple(rule for rule in usual if not why_incompatible(rule, context))
    components = {"learner": learner, "strategy": arm.strategy}
    components |= {f"watch.{position}": rule for position, rule in enumerate(rules)}
    for field, rule in list(components.items()):
        if isinstance(rule, ScoreTarget):
            require_decidable(rule, spec.classes, int(spec.audit or 0), field)
            del components[field]
    incompatibilities = {
        field: why_incompatible(component, context) for field, component in components.items()
    }
    judging = None
    if spec.final_learner:
        plan = replace(context.plan, learner=spec.final_learner)
        judging = context_for(experiment, plan, dataset, split)
        incompatibilities["final_learner"] = why_incompatible(spec.final_learner, judging)
    if (learner.requirements() | arm.strategy.requirements()) & _simulated_only():
        incompatibilities["strategy"] = "streams, made-up points and bags can only be simulated"
    if errors := [
        FieldError(field, message) for field, message in incompatibilities.items() if message
    ]:
        raise InvalidInput(errors)
    if message := memory_refusal(trial_bytes(context, experiment.oracle, judging), settings):
        raise InvalidInput.at("dataset", message)
    filled: dict[str, Any] = {"learner": arm.learner or experiment.learner, "watch": rules}
    filled["encoder"] = context.plan.encoder
    return filled, context.shape.labelled if spec.find is None else 0


def check_growth(spec: CampaignSpec, grown: Dataset, settings: Settings) -> None:
    """Raise `InvalidInput` unless an accepted campaign can also run on its grown data set."""
    _checked(spec, grown, divide(spec, grown, ())[0], settings, False)


def quick_enough(round_seconds: float, rows: int) -> bool:
    """Whether `ask` should wait for a round that takes so long, on a file of so many rows."""
    return round_seconds <= (_QUICK_SECONDS_IF_SMALL if rows <= _SMALL_ROWS else _QUICK_SECONDS)


def _simulated_only() -> frozenset[Capability]:
    offers = (scenario.provides for scenario in registered(Scenario).values())
    return frozenset().union(*offers) - Pool.provides


def divide(
    spec: CampaignSpec, dataset: Dataset, audit: Sequence[int] | None = None
) -> tuple[Split, Indices]:
    """Split the rows. Excluded rows and the audit's units are the test rows.

    The audit is also returned.
    """
    audit_rows, units = np.array(audit or (), np.int64), Units(dataset)
    if audit is None:
        generator = Randomness(spec.seed, 0).generator("audit")
        shuffled = generator.permutation(auditable_rows(spec, dataset, units))
        audit_rows = units.one_of_each(shuffled)[: int(spec.audit or 0)]
    unlabelled = _unlabelled_rows(spec, dataset)
    audited_units = np.setdiff1d(unlabelled, units.apart_from(unlabelled, audit_rows))
    held_out = np.union1d(audited_units, np.array(spec.exclude_rows, np.int64))
    train_rows = np.delete(np.arange(dataset.rows), held_out)
    initial_rows = np.intersect1d(train_rows, dataset.labelled_rows, assume_unique=True)
    return Split(train_rows, held_out, initial_rows), audit_rows


def _label_use(spec: CampaignSpec, dataset: Dataset, is_label_guessed: bool) -> LabelUse:
    if not (is_label_guessed and spec.classes and dataset.targets):
        return LabelUse.KEEP
    target = dataset.targets[0]
    is_measurement = as_feature(target) and not holds_only(target, spec.classes)
    return LabelUse.FEATURE if is_measurement else LabelUse.KEEP


def _all_classes(spec: CampaignSpec, dataset: Dataset, use: LabelUse) -> tuple[str, ...]:
    if len(dataset.targets) > 1:
        message = "it has several label columns; upload it again with one as the `label` hint"
        raise InvalidInput.at("dataset", message)
    own = dataset.targets[0] if dataset.targets and use is not LabelUse.FEATURE else None
    if not spec.classes and (own is None or own.is_real):
        return ()
    if own and own.is_real and not holds_only(own, spec.classes):
        message = (
            f"the column {quoted(own.name)} has numbers that are not among them; give no classes "
            "to label numbers, or upload it again with `label=none` or a `task` hint"
        )
        raise InvalidInput.at("classes", message)
    in_file = own.classes if own else ()
    # Two classes of the file stay two, however alike they are.
    given = [name for name in spec.classes if name not in in_file]
    classes = tuple(dict.fromkeys([*spec.classes, *(spelled_as(name, given) for name in in_file)]))
    if len(classes) < 2:
        message = "name at least two (more can be added later), or none if the answers are numbers"
        raise InvalidInput.at("classes", message)
    return classes


def _unlabelled_rows(spec: CampaignSpec, dataset: Dataset) -> Indices:
    if (highest := max(spec.exclude_rows, default=0)) >= dataset.rows:
        message = f"there is no row {highest}; rows count from 0 to {dataset.rows - 1}"
        raise InvalidInput.at("exclude_rows", message)
    is_open = ~dataset.targets[0].is_labelled
    is_open[list(spec.exclude_rows)] = False
    return np.flatnonzero(is_open)


def auditable_rows(spec: CampaignSpec, dataset: Dataset, units: Units) -> Indices:
    """The rows that the audit is a random sample of."""
    learned = np.setdiff1d(dataset.labelled_rows, spec.exclude_rows)
    return units.apart_from(_unlabelled_rows(spec, dataset), learned)


def _audit_size(spec: CampaignSpec, unlabelled: int, unit_count: int) -> int:
    if spec.audit is None and any(isinstance(rule, ScoreTarget) for rule in spec.watch or ()):
        return min(unit_count // 5, _LARGEST_AUDIT_FOR_A_TARGET)
    if spec.audit is None:
        is_seeking = seeks_high_target(
            spec.model_dump(mode="json", include={"strategy"})["strategy"]
        )
        return 0 if is_seeking else min(unit_count // 10, _LARGEST_DEFAULT_AUDIT)
    size = round(spec.audit * unit_count) if isinstance(spec.audit, float) else spec.audit
    if size >= unlabelled:
        raise InvalidInput.at("audit", f"only {unlabelled} rows are unlabelled; audit fewer")
    return size if size < unit_count else unit_count // 2
