"""Default labels for arms, such as `margin (learner=logistic)`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from askwell.core.component import Component
from askwell.spec.arm import ARM_KEYS, Arm


def with_labels(arms: Sequence[Arm]) -> tuple[Arm, ...]:
    """The arms, each with a label. Raises `ValueError` if two would share one."""
    labels = [arm.label or default_label(arm, arms) for arm in arms]
    for label, count in Counter(labels).items():
        if count > 1:
            raise ValueError(f"{count} arms are labelled '{label}'; give each its own `label`")
    return tuple(
        arm.model_copy(update={"label": label}) for arm, label in zip(arms, labels, strict=True)
    )


def default_label(arm: Arm, arms: Sequence[Arm], name: str | None = None) -> str:
    """`name` or the strategy's, then the settings that differ among the arms of that strategy."""
    own = _settings(arm)
    siblings = [_settings(other) for other in arms if other.strategy.name == arm.strategy.name]
    differences = [
        f"{key}={_brief(value)}"
        for key, value in own.items()
        if value is not None and any(other[key] != value for other in siblings)
    ]
    label = (name or arm.strategy.name) + (f" ({', '.join(differences)})" if differences else "")
    return label[:200]


def _settings(arm: Arm) -> dict[str, Any]:
    return dict(arm.strategy) | {key: getattr(arm, key) for key in ARM_KEYS if key != "label"}


def _brief(value: object) -> str:
    if isinstance(value, tuple | list):
        return "+".join(map(_brief, value))
    if not isinstance(value, Component):
        return str(value)
    defaults = type(value).model_fields
    changed = [f" {key}={_brief(item)}" for key, item in value if item != defaults[key].default]
    return value.name + "".join(changed)
