"""Expanding the grids in `strategies` into arms, with a `random` baseline for each learner."""

from collections.abc import Sequence
from typing import Any

from askwell.core.component import ByName
from askwell.core.learner import Learner
from askwell.errors import InvalidInput
from askwell.spec import grids
from askwell.spec.arm import ARM_KEYS, Arm
from askwell.spec.arm_labels import default_label
from askwell.validation import parse, refuse


def expand_arms(entries: Sequence[Any], shared: dict[str, Any]) -> list[tuple[int, Arm]]:
    """Each arm that `entries` stand for, paired with its entry's position.

    `shared` is the experiment's `learner` and `encoder`. A grid there applies to every arm.
    """
    varied = [key for key, value in shared.items() if grids.has_grid(value)]
    defaults = _parsed_arms({"name": "random", **shared}, "", varied[0] if varied else "learner")
    arms: list[tuple[int, Arm]] = []
    of_learner_grids: list[tuple[int, Arm]] = []
    for at, entry in enumerate(entries):
        own: list[Arm] = []
        for arm in (written := _parsed_arms(entry, f"strategies.{at}.", f"strategies.{at}")):
            unset = [key for key in varied if getattr(arm, key) is None]
            copies = {repr(one): one for one in (_copied(arm, unset, each) for each in defaults)}
            own += copies.values()
            if len(arms) + len(own) > grids.MOST_ARMS:
                refuse({"strategies": grids.TOO_MANY})
        for arm in own:
            label = arm.label and default_label(arm, own, arm.label)
            arms.append((at, arm.model_copy(update={"label": label})))
        if _vary_in_model(written, defaults[0]):
            of_learner_grids += [(at, arm) for arm in own]

    for at, arm in of_learner_grids:
        if baseline := _missing_baseline(arm, [one for _, one in arms], defaults[0]):
            arms.append((at, baseline))
    if len(arms) > grids.MOST_ARMS:
        refuse({"strategies": grids.TOO_MANY})
    return arms


def missing_baselines(arms: Sequence[Arm], shared: dict[str, Any]) -> list[Arm]:
    """The `random` arms still needed by strategies that run with several learners or encoders.

    For arms that are stored, whose grids are expanded already. Empty if no arm is `random`.
    """
    default = parse(Arm, {"name": "random", **shared})
    grown = list(arms)
    for arm in arms:
        siblings = [one for one in arms if one.strategy == arm.strategy]
        if _vary_in_model(siblings, default) and (new := _missing_baseline(arm, grown, default)):
            grown.append(new)
    return grown[len(arms) :]


def _missing_baseline(arm: Arm, arms: Sequence[Arm], default: Arm) -> Arm | None:
    """A `random` arm with `arm`'s model, if `arms` has `random` only with other models."""
    baselines = [one for one in arms if one.strategy.name == "random"]
    if not baselines or _model(arm, default) in (_model(one, default) for one in baselines):
        return None
    return _copied(baselines[0], ARM_KEYS, arm.model_copy(update={"label": None}))


def _vary_in_model(arms: Sequence[Arm], default: Arm) -> bool:
    return len({repr(_model(arm, default)) for arm in arms}) > 1


def _model(arm: Arm, default: Arm) -> list[Any]:
    """The learners and encoder that an arm runs with."""
    learner = arm.learner or default.learner or ByName(Learner).parse("auto")
    return [learner, arm.judged_by, arm.encoder or default.encoder]


def _parsed_arms(entry: Any, prefix: str, field: str) -> list[Arm]:
    """Errors of a key are refused under `prefix`, and those of the whole entry at `field`."""
    try:
        return [parse(Arm, one) for one in grids.expanded(entry)]
    except ValueError as error:
        refuse({field: str(error)})
    except InvalidInput as refusal:
        refuse({prefix + key if key else field: message for key, message in refusal.errors})


def _copied(arm: Arm, keys: Sequence[str], source: Arm) -> Arm:
    return arm.model_copy(update={key: getattr(source, key) for key in keys})
