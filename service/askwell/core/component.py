"""Components: named, frozen sets of parameters that register themselves."""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar, cast

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import core_schema

from askwell.core.capabilities import Capability
from askwell.core.growth import Growth
from askwell.core.validation_context import ValidationContext
from askwell.validation import Strict, choices, quoted, refuse

_registry: dict[str, dict[str, type["Component"]]] = defaultdict(dict)


class Component(Strict):
    """A part of an experiment. A subclass that gives `name` a default joins the catalogue.

    Its docstring's first paragraph is its summary, and its fields are its parameters.
    """

    family: ClassVar[str]
    needs: ClassVar[frozenset[Capability]] = frozenset()
    provides: ClassVar[frozenset[Capability]] = frozenset()
    growth: ClassVar[Growth] = Growth()
    """How its CPU time grows with the problem, for estimates. Linear unless declared."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """Optional packages whose versions count as part of its code."""

    name: str

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        name = cls.model_fields["name"].default
        if isinstance(name, str) and "name" in inspect.get_annotations(cls):
            _register(name, cls)

    def __hash__(self) -> int:
        # Parameters are left out so that they may be lists or dicts. Equality does compare them.
        return hash(type(self))

    @classmethod
    def summary(cls) -> str:
        """The docstring's first paragraph, on one line."""
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split("\n\n")[0].split())

    def parts(self) -> Iterator["Component"]:
        """The components among this one's parameters."""
        for _, value in self:
            for item in value if isinstance(value, tuple | list) else (value,):
                if isinstance(item, Component):
                    yield item

    def requirements(self) -> frozenset[Capability]:
        """Its `needs` and those of its `parts`. Override this where they depend on a parameter."""
        return self.needs.union(*(part.requirements() for part in self.parts()))

    def incompatibility(self, context: ValidationContext) -> str | None:
        """Why it cannot run here although its needs are met, and what would work; or None."""
        return None


def _register(name: str, component: type[Component]) -> None:
    """Add a class to the catalogue. Running its notebook cell or module again replaces it."""
    family = _registry[component.family]
    if holder := family.get(name):
        is_same_class = holder.__qualname__ == component.__qualname__
        is_interactive = holder.__module__ == "__main__"
        if holder.__module__ != component.__module__ or not (is_same_class or is_interactive):
            raise TypeError(
                f"the {component.family} '{name}' already exists in {holder.__module__}; "
                "give yours another `name`"
            )
    family[name] = component


def all_registered() -> tuple[type[Component], ...]:
    """Every known class of every family, as a key for caches that a new definition outdates."""
    return tuple(component for family in _registry.values() for component in family.values())


ComponentT = TypeVar("ComponentT", bound=Component)


def registered(base: type[ComponentT]) -> dict[str, type[ComponentT]]:
    """The known components of one family, by name."""
    return cast(dict[str, type[ComponentT]], dict(sorted(_registry[base.family].items())))


def names_as_defined(base: type[Component]) -> list[str]:
    """The names of one family's components, in the order of their definition."""
    return list(_registry[base.family])


@dataclass(frozen=True)
class ByName(Generic[ComponentT]):
    """Marks a field that takes any component of a family: its name, or an object with `name`.

    Names are looked up among registered classes alone, so no input can cause an import.
    """

    base: type[ComponentT]

    def parse(self, given: object) -> ComponentT:
        """Build a component from its name, or from a dict of `name` and parameters."""
        if isinstance(given, self.base):
            return given
        known = registered(self.base)
        parameters = {"name": given} if isinstance(given, str) else given
        if not isinstance(parameters, dict):
            raise ValueError(f"give a {self.base.family}'s name, or an object with `name`")
        name = parameters.get("name")
        if isinstance(name, str) and name in known:
            return known[name].model_validate(parameters)
        message = f"no {self.base.family} is named {quoted(name)}; {choices(name, known)}"
        if isinstance(given, str):
            raise ValueError(message)
        refuse({"name": message})

    def __get_pydantic_core_schema__(
        self, source: Any, handler: GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            self.parse,
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda component, info: component.model_dump(mode=info.mode), info_arg=True
            ),
        )

    def __get_pydantic_json_schema__(
        self, schema: core_schema.CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        names = {"type": "string", "enum": list(registered(self.base))}
        with_parameters = {"type": "object", "properties": {"name": names}, "required": ["name"]}
        return {"anyOf": [names, with_parameters], "x-family": self.base.family}
