"""What a trial's result depends on. Trials that agree on all of it give the same result."""

import hashlib
import json
from collections.abc import Iterator
from enum import Enum
from typing import Any

from pydantic import BaseModel

from askwell.core.component import Component
from askwell.core.dataset import Dataset
from askwell.evaluation.metrics import METRICS
from askwell.features.splits import DEFAULT_TEST_SHARE, DrawnSplit
from askwell.fingerprints import Fingerprint, class_fingerprint, fingerprint, installed_version
from askwell.spec import Arm, ExperimentSpec
from askwell.trials.encoder_choice import model_for
from askwell.versions import source_digest

# Every other key of a specification counts, so a new one is safe until it is listed here.
_NO_EFFECT = {"name", "repeats", "max_repeats", "queue", "priority", "reuse"}
_COUNTED_APART = {"datasets", "strategies", "learner", "encoder", "split", "budget"}


def digest_of(*parts: Any) -> str:
    """A hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def arm_codes(spec: ExperimentSpec) -> list[str]:
    """A fingerprint of each arm's code: askwell's, and that of the plug-ins that the arm uses."""
    return [
        digest_of(source_digest(), [one.digest for one in fingerprints_of(spec, arm)])[:16]
        for arm in spec.strategies
    ]


def fingerprints_of(spec: ExperimentSpec, arm: Arm) -> list[Fingerprint]:
    """Those of the components, and of any Python objects among their parameters."""
    metrics = [
        one
        for _, one in sorted(METRICS.items())
        if (one.always_recorded if spec.find is None else one.scores_searches)
    ]
    own = (arm.strategy, arm.learner or spec.learner, arm.judged_by)
    shared = (spec.scenario, spec.oracle, spec.stop_when, spec.watch)
    return list(_within((own, shared, metrics, METRICS.get(spec.metric or ""))))


def _within(value: Any) -> Iterator[Fingerprint]:
    if isinstance(value, Component):
        yield class_fingerprint(type(value))
        for library in value.libraries:
            yield fingerprint(installed_version(library))
    if isinstance(value, BaseModel | dict):
        yield from _within([item for _, item in sorted(dict(value).items())])
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _within(item)
    elif not isinstance(value, str | int | float | Enum | None):
        yield fingerprint(value)


def arm_settings(spec: ExperimentSpec, arm: Arm, dataset: Dataset) -> dict[str, Any]:
    """What the specification says of an arm's trials on a data set, but for their budget.

    Equal settings are spelled alike, wherever they were given. Listed splits are left out.
    """
    own = {"learner": arm.learner or spec.learner, "label": None, "encoder": None}
    settings = spec.model_dump(mode="json", exclude=_NO_EFFECT | _COUNTED_APART)
    settings["arm"] = arm.model_copy(update=own).model_dump(mode="json")
    settings["encoder"] = model_for(arm.encoder or spec.encoder, dataset)
    if isinstance(spec.split, DrawnSplit):
        test = spec.split.test or (DEFAULT_TEST_SHARE if dataset.is_test is None else None)
        filled = {"test": test, "initial": spec.split.initial_count(dataset)}
        settings["split"] = spec.split.model_dump(mode="json") | filled
    return settings


def trial_key(spec: ExperimentSpec, arm_key: str, repeat: int) -> str:
    """`arm_key` is a digest of the arm's settings, code, data and pretrained models."""
    split = spec.split_for(repeat)
    return digest_of(arm_key, repeat, isinstance(split, DrawnSplit) or split.model_dump_json())
