"""What varies among the arms of a grid: their settings, baselines, and the best of many."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from askwell.numerics.arrays import Floats
from askwell.results.inputs import ArmTrials, Question, areas_by_repeat
from askwell.results.replies import DatasetResult, Selection


def own_baselines(arms: Sequence[ArmTrials], fallback: int) -> tuple[int, ...]:
    """For each arm, the position of the `random` arm with its learner, or else `fallback`."""
    randoms = [(at, arm) for at, arm in enumerate(arms) if arm.strategy == "random"]

    def of(arm: ArmTrials) -> int:
        alike = [at for at, one in randoms if one.learners == arm.learners]
        alike += [at for at, one in randoms if one.scored_with == arm.scored_with]
        return alike[0] if alike else fallback

    return tuple(map(of, arms))


def varying(arms: Sequence[ArmTrials]) -> dict[str, dict[str, str]]:
    """By label, each setting in which some arms differ. Empty where only the strategy does.

    A parameter counts among the arms of one strategy, or of one learner.
    """
    settings = [_settings(arm) for arm in arms]
    values: dict[tuple[str, str], set[str]] = {}
    for own in settings:
        for key, value in own.items():
            values.setdefault(key, set()).add(value)
    varied = {key for key, seen in values.items() if len(seen) > 1}
    if varied <= {("", "strategy")}:
        return {}
    return {
        arm.label: {key[1]: value for key, value in own.items() if key in varied}
        for arm, own in zip(arms, settings, strict=True)
    }


def _settings(arm: ArmTrials) -> dict[tuple[str, str], str]:
    """Keys are the component that owns a setting, if any does, and the setting's name."""
    chooser, judge = arm.chooses_with, dict(arm.scored_with)
    flat = {("", "strategy"): arm.strategy, ("", "learner"): chooser["name"]}
    flat["", "encoder"] = judge.pop("encoder")
    flat["", "judged_by"] = "its learner" if judge == chooser else judge["name"]
    flat |= {(arm.strategy, key): value for key, value in arm.parameters.items()}
    for role, learner in (("learner", chooser), ("judged_by", {} if judge == chooser else judge)):
        flat |= {(learner["name"], f"{role}.{key}"): value for key, value in learner.items()}
    return {key: _text(value) for key, value in flat.items()}


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def family_of(arms: Sequence[ArmTrials], position: int) -> list[int]:
    """The positions of all settings of an arm's strategy; none if it has only one."""
    arm = arms[position]
    family = [at for at, one in enumerate(arms) if one.strategy == arm.strategy]
    own = arm.parameters, arm.learners
    is_varied = any((arms[at].parameters, arms[at].learners) != own for at in family)
    return family if is_varied and arm.strategy != "random" else []


def held_out(scores: Floats) -> Floats:
    """For each column of `scores`, shaped `(settings, columns)`, the score of the setting that is
    highest on the other columns. No column helps to pick the setting that it scores.
    """
    elsewhere = scores.sum(axis=1, keepdims=True) - scores
    return np.asarray(scores.mean(axis=0, where=elsewhere == elsewhere.max(axis=0)))


def selection(result: DatasetResult, arms: list[ArmTrials], question: Question) -> Selection | None:
    """The leader's lead over the best arm of another strategy, if it is one of several settings."""
    ranked = [arm.position for arm in result.ranked_arms() if arm.trials]
    family = [at for at in family_of(arms, ranked[0]) if at in ranked] if ranked else []
    others = [at for at in ranked if at not in family]
    if len(family) < 2 or not others:
        return None
    leader = ranked[0]
    rival = next((at for at in others if arms[at].learners == arms[leader].learners), others[0])
    areas = question.sign * areas_by_repeat(arms)
    areas = areas[:, ~np.isnan(areas[[*family, rival]]).any(axis=0)]
    if areas.shape[1] < 2:
        return None
    return Selection(
        settings=len(family),
        versus=arms[rival].label,
        lead=float((areas[leader] - areas[rival]).mean()),
        held_out_lead=float((held_out(areas[family]) - areas[rival]).mean()),
    )
