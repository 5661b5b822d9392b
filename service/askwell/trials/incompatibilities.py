"""Messages that say why a component cannot run in an experiment, and what would work."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from askwell.core.capabilities import (
    BAGS,
    CLASSES,
    COUNTS,
    REAL_TARGETS,
    SEVERAL_TASKS,
    TEXTS,
    TWO_CLASSES,
    Capability,
)
from askwell.core.component import Component, ComponentT, registered
from askwell.core.learner import Learner
from askwell.core.scenario import Scenario
from askwell.core.strategy import Strategy
from askwell.evaluation.metrics import METRICS
from askwell.trials.planning import TrialContext

_MOST_SUGGESTIONS = 8
_USUAL = ("recommended", "margin", "logistic", "ridge")
_UPLOAD_HINTS = {
    TEXTS: "that column in the `text` hint",
    BAGS: "a `group` hint",
    SEVERAL_TASKS: "those columns in the `label` hint",
}


def complaint(component: Component, setting: TrialContext) -> str | None:
    """Why a component cannot run in `setting`, with remedies; None if it can."""
    lacking = component.requirements() - setting.available
    if not lacking:
        return _objection(component, setting)
    remedies = list(_remedies(lacking, setting))
    if names := ", ".join(islice(_substitutes(component, setting), _MOST_SUGGESTIONS)):
        remedies.append(f"or use another {component.family}, such as: {names}")
    return f"{component.name} needs {listed(lacking)}; {'; '.join(remedies)}"


def metric_complaint(name: str, setting: TrialContext) -> str | None:
    """Why a metric cannot be computed in `setting`; None if it can."""
    lacking = METRICS[name].needs - setting.available
    fitting = [other for other, metric in METRICS.items() if metric.needs <= setting.available]
    return f"{name} needs {listed(lacking)}; use one of: {', '.join(fitting)}" if lacking else None


def listed(capabilities: Iterable[Capability]) -> str:
    """The capabilities' descriptions, joined for a sentence."""
    return " and ".join(sorted(capability.description for capability in capabilities))


def with_default_parameters(base: type[ComponentT]) -> dict[str, ComponentT]:
    """The components of a family that have a default for every parameter."""
    return {
        name: component(name=name)
        for name, component in registered(base).items()
        if not any(field.is_required() for field in component.model_fields.values())
    }


def _objection(component: Component, setting: TrialContext) -> str | None:
    objections = (part.incompatibility(setting) for part in _with_parts(component))
    return _blind_to_tasks(component, setting) or next(filter(None, objections), None)


def _blind_to_tasks(component: Component, setting: TrialContext) -> str | None:
    """A strategy that reads labels would follow the first label column and ignore the others."""
    needs = component.requirements()
    if not isinstance(component, Strategy) or SEVERAL_TASKS not in setting.available - needs:
        return None
    if not component.uses_model and not needs & {CLASSES, TWO_CLASSES, REAL_TARGETS}:
        return None
    return (
        f"{component.name} looks at one label column and this data set has {setting.shape.tasks}; "
        "use recommended, or alternating or rank_combination, whose `base` is a strategy that "
        "scores pool rows"
    )


def _with_parts(component: Component) -> Iterator[Component]:
    yield component
    for part in component.parts():
        yield from _with_parts(part)


def _remedies(lacking: frozenset[Capability], setting: TrialContext) -> Iterator[str]:
    learner = setting.plan.learner
    of_learner, of_scenario = lacking & _on_offer(Learner), lacking & _on_offer(Scenario)
    if of_data := lacking - of_learner - of_scenario:
        yield from _data_remedies(of_data, learner)
        return
    if learners := _providers(Learner, of_learner, setting):
        yield f"{learner.name} does not give that, so use a learner that does: {learners}"
    elif of_learner:
        yield f"no learner gives {listed(of_learner)} on this data set"
    if scenarios := _providers(Scenario, of_scenario, setting):
        yield f"set `scenario` to {scenarios}"
    elif of_scenario:
        for name, scenario in registered(Scenario).items():
            if of_scenario <= scenario.provides:
                unmet = listed(scenario.needs - setting.available)
                yield f"the {name} scenario needs {unmet}, which this experiment lacks"


def _data_remedies(lacking: frozenset[Capability], learner: Learner) -> Iterator[str]:
    if lacking == {COUNTS} and COUNTS not in learner.needs:
        yield f"{learner.name} does not see such features; naive_bayes does, on text"
        return
    yield f"this data set, as it is preprocessed, does not have {listed(lacking)}"
    if len(lacking) == 1 and (hint := _UPLOAD_HINTS.get(*lacking)):
        yield f"if the file does, upload it again with {hint}"


def _on_offer(base: type[Component]) -> frozenset[Capability]:
    return frozenset[Capability]().union(*(one.provides for one in registered(base).values()))


def _providers(base: type[Component], lacking: frozenset[Capability], setting: TrialContext) -> str:
    return ", ".join(
        name
        for name, other in registered(base).items()
        if lacking and lacking <= other.provides and other.needs <= setting.available
    )


def _substitutes(component: Component, setting: TrialContext) -> Iterator[str]:
    """The usual choices, then the nearest: those that use most of what is on offer."""
    others = with_default_parameters(type(component))
    others.pop(component.name, None)
    for name in sorted(others, key=lambda name: (name not in _USUAL, -len(others[name].needs))):
        if _would_run(others[name], setting):
            yield name


def _would_run(component: Component, setting: TrialContext) -> bool:
    plan, available, together = setting.plan, setting.available, [component]
    if isinstance(component, Strategy):
        plan = replace(plan, strategy=component)
    elif isinstance(component, Learner):
        available = available - plan.learner.provides | component.provides
        plan = replace(plan, learner=plan.strategy.adapt(component))
        together.append(plan.strategy)
    changed = replace(setting, plan=plan, available=available)
    return all(one.requirements() <= available and not _objection(one, changed) for one in together)
