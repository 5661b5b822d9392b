"""Every component there is: askwell's own, and those that installed plug-ins add."""

import inspect
import pkgutil
from functools import cache, lru_cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from askwell.core.component import Component, all_registered, registered
from askwell.core.learner import Learner
from askwell.core.oracle import Oracle
from askwell.core.scenario import Scenario
from askwell.core.source import DataSource
from askwell.core.stopping import StoppingRule
from askwell.core.strategy import Strategy
from askwell.evaluation.metrics import METRICS
from askwell.fingerprints import PLUGIN_GROUP

FAMILIES = (Learner, Strategy, Oracle, StoppingRule, Scenario, DataSource)
_PACKAGES = ("learners", "strategies", "oracles", "stopping", "scenarios", "datasets.sources")


@cache
def load_components() -> None:
    """Import the modules whose classes register themselves."""
    for name in _PACKAGES:
        package = import_module(f"askwell.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    for plugin in entry_points(group=PLUGIN_GROUP):
        plugin.load()


class CatalogEntry(BaseModel):
    """One component: its description, parameters and capabilities."""

    name: str
    summary: str
    details: str
    parameters: dict[str, Any] = Field(description="A JSON Schema.")
    needs: list[str] = Field(description="With default parameters.")
    provides: list[str]


class MetricEntry(BaseModel):
    """One metric that an experiment can be judged by."""

    name: str
    title: str
    needs: list[str]
    higher_is_better: bool


class Catalog(BaseModel):
    """Everything that a specification can name, by family."""

    model_config = ConfigDict(frozen=True)

    learners: list[CatalogEntry]
    strategies: list[CatalogEntry]
    oracles: list[CatalogEntry]
    stopping_rules: list[CatalogEntry]
    scenarios: list[CatalogEntry]
    datasets: list[CatalogEntry]
    metrics: list[MetricEntry]


def catalog() -> Catalog:
    """Every component that is defined now, with its parameters and capabilities."""
    load_components()
    return _catalog_of(all_registered())


@lru_cache(1)
def _catalog_of(components: tuple[type[Component], ...]) -> Catalog:
    return Catalog(
        learners=_entries(Learner),
        strategies=_entries(Strategy),
        oracles=_entries(Oracle),
        stopping_rules=_entries(StoppingRule),
        scenarios=_entries(Scenario),
        datasets=_entries(DataSource),
        metrics=[
            MetricEntry(
                name=metric.name,
                title=metric.display_name,
                needs=sorted(need.name for need in metric.needs),
                higher_is_better=metric.higher_is_better,
            )
            for metric in METRICS.values()
        ],
    )


def _entries(base: type[Component]) -> list[CatalogEntry]:
    return [_entry(name, component) for name, component in registered(base).items()]


def _entry(name: str, component: type[Component]) -> CatalogEntry:
    parameters = component.model_json_schema()
    del parameters["properties"]["name"]
    parameters.pop("description", None)
    needs = component.needs if parameters.get("required") else component(name=name).requirements()
    return CatalogEntry(
        name=name,
        summary=component.summary(),
        details=inspect.cleandoc(component.__doc__ or "").partition("\n\n")[2],
        parameters=parameters,
        needs=sorted(need.name for need in needs),
        provides=sorted(capability.name for capability in component.provides),
    )
