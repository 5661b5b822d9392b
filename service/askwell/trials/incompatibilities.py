"""Messages that say why a component cannot run in an experiment, and what would work."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from askwell.core.capabilities import (
    BAGS,
    CLASSES,
    COUNTS,
    FIND,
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
_USUAL = ("recommended", "relevance", "margin", "logistic", "ridge")
_UPLOAD_HINTS = {
    TEXTS: "that column in the `text` hint",
    BAGS: "a `group` hint",
    SEVERAL_TASKS: "those columns in the `label` hint",
}


def why_incompatible(component: Component, context: TrialContext) -> str | None:
    """Why a component cannot run in `context`, with remedies; None if it can."""
    if FIND in context.available and isinstance(component, Scenario) and component.name != "pool":
        return "`find` searches a pool; leave `scenario` out"
    lacking = component.requirements() - context.available
    if not lacking:
        return _own_incompatibility(component, context)
    remedies = list(_remedies(lacking, context))
    if names := ", ".join(islice(_substitutes(component, context), _MOST_SUGGESTIONS)):
        remedies.append(f"or use another {component.family}, such as: {names}")
    return f"{component.name} needs {listed(lacking)}; {'; '.join(remedies)}"


def metric_incompatibility(name: str, context: TrialContext) -> str | None:
    """Why a metric cannot be computed in `context`; None if it can."""
    if FIND in context.available:
        fitting = [other for other, metric in METRICS.items() if metric.scores_searches]
        advice = f"with `find` there are no test rows; use one of: {', '.join(fitting)}"
        return None if name in fitting else advice
    lacking = METRICS[name].needs - context.available
    fitting = [other for other, metric in METRICS.items() if metric.needs <= context.available]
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


def _own_incompatibility(component: Component, context: TrialContext) -> str | None:
    messages = (part.incompatibility(context) for part in _with_parts(component))
    return _ignores_other_tasks(component, context) or next(filter(None, messages), None)


def _ignores_other_tasks(component: Component, context: TrialContext) -> str | None:
    """A strategy that reads labels would follow the first label column and ignore the others."""
    needs = component.requirements()
    if not isinstance(component, Strategy) or SEVERAL_TASKS not in context.available - needs:
        return None
    if not component.uses_model and not needs & {CLASSES, TWO_CLASSES, REAL_TARGETS}:
        return None
    return (
        f"{component.name} looks at one label column and this data set has {context.shape.tasks}; "
        "use recommended, or alternating or rank_combination, whose `base` is a strategy that "
        "scores pool rows"
    )


def _with_parts(component: Component) -> Iterator[Component]:
    yield component
    for part in component.parts():
        yield from _with_parts(part)


def _remedies(lacking: frozenset[Capability], context: TrialContext) -> Iterator[str]:
    learner = context.plan.learner
    of_learner, of_scenario = (
        lacking & _provided_by_any(Learner),
        lacking & _provided_by_any(Scenario),
    )
    if of_data := lacking - of_learner - of_scenario:
        yield from _data_remedies(of_data, learner)
        return
    if learners := _providers(Learner, of_learner, context):
        yield f"{learner.name} does not give that, so use a learner that does: {learners}"
    elif of_learner:
        yield f"no learner gives {listed(of_learner)} on this data set"
    if scenarios := _providers(Scenario, of_scenario, context):
        yield f"set `scenario` to {scenarios}"
    elif of_scenario:
        for name, scenario in registered(Scenario).items():
            if of_scenario <= scenario.provides:
                unmet = listed(scenario.needs - context.available)
                yield f"the {name} scenario needs {unmet}, which this experiment lacks"


def _data_remedies(lacking: frozenset[Capability], learner: Learner) -> Iterator[str]:
    if FIND in lacking:
        yield "set `find` to the class whose rows you want"
        return
    if lacking == {COUNTS} and COUNTS not in learner.needs:
        yield f"{learner.name} does not see such features; naive_bayes does, on text"
        return
    yield f"this data set, as it is preprocessed, does not have {listed(lacking)}"
    if len(lacking) == 1 and (hint := _UPLOAD_HINTS.get(*lacking)):
        yield f"if the file does, upload it again with {hint}"


def _provided_by_any(base: type[Component]) -> frozenset[Capability]:
    return frozenset[Capability]().union(*(one.provides for one in registered(base).values()))


def _providers(base: type[Component], lacking: frozenset[Capability], context: TrialContext) -> str:
    return ", ".join(
        name
        for name, other in registered(base).items()
        if lacking and lacking <= other.provides and other.needs <= context.available
    )


def _substitutes(component: Component, context: TrialContext) -> Iterator[str]:
    """The usual choices, then the nearest: those that use most of what is on offer."""
    others = with_default_parameters(type(component))
    others.pop(component.name, None)
    for name in sorted(others, key=lambda name: (name not in _USUAL, -len(others[name].needs))):
        if _would_run(others[name], context):
            yield name


def _would_run(component: Component, context: TrialContext) -> bool:
    plan, available, together = context.plan, context.available, [component]
    if isinstance(component, Strategy):
        plan = replace(plan, strategy=component)
    elif isinstance(component, Learner):
        available = available - plan.learner.provides | component.provides
        plan = replace(plan, learner=plan.strategy.adapt(component))
        together.append(plan.strategy)
    changed = replace(context, plan=plan, available=available)
    return all(
        one.requirements() <= available and not _own_incompatibility(one, changed)
        for one in together
    )
