"""Write the reference page from the catalogue: `python -m docs.generate_methods`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from askwell.catalog import CatalogEntry, catalog

SECTIONS = {
    "strategies": "Strategies",
    "learners": "Learners",
    "stopping_rules": "Stopping rules",
    "oracles": "Oracles",
    "scenarios": "Scenarios",
    "datasets": "Built-in data sets",
}
INTRODUCTION = """\
<!-- Written by docs/generate_methods.py from the components' docstrings. Edit those instead. -->
# Methods

Every component that a specification can name. [Choosing a method](choosing.md) says which to try
first. Give a component by its name, or as an object with `name` and any parameters:

```json
{"name": "committee", "measure": "mean_kl", "members": 7}
```

What one component *needs* must come from the data set or be *provided* by another, or the
experiment is refused at submission. Costs count the training *rows*, the *labels* so far, the
feature *columns* and the *classes*.
"""
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_TYPES = {"integer": "whole number", "boolean": "`true`, `false`", "string": "text"}


def accepted(schema: dict[str, Any], definitions: dict[str, Any]) -> str:
    """The values that a JSON Schema allows, in words."""
    if "$ref" in schema:
        return accepted(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "x-family" in schema:
        return schema["x-family"]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        given = (option for option in options if option.get("type") != "null")
        return " or ".join(accepted(option, definitions) for option in given)
    if "enum" in schema or "const" in schema:
        return ", ".join(map(code, schema.get("enum") or [schema["const"]]))
    if "items" in schema:
        return f"list (each: {accepted(schema['items'], definitions)})"
    kind = schema.get("type", "any value")
    bounds = ", ".join(f"{sign} {schema[key]:g}" for key, sign in _BOUNDS.items() if key in schema)
    return f"{_TYPES.get(kind, kind)} {bounds}".strip()


def code(value: Any) -> str:
    if isinstance(value, dict) and "name" in value:
        value = value["name"]
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def paragraphs(entry: CatalogEntry) -> Iterator[str]:
    yield f"### `{entry.name}`"
    yield entry.summary
    yield entry.details
    facts = {"Needs": entry.needs, "Provides": entry.provides}
    yield " ".join(
        f"{key}: {', '.join(map(code, names))}." for key, names in facts.items() if names
    )
    rows = []
    for name, schema in entry.parameters["properties"].items():
        default = "" if schema.get("default") is None else code(schema["default"])
        if name in entry.parameters.get("required", ()):
            default = "required"
        values = accepted(schema, entry.parameters.get("$defs", {}))
        meaning = " ".join(schema.get("description", "").split()).replace("|", r"\|")
        rows.append(f"| `{name}` | {default} | {values} | {meaning} |")
    if rows:
        yield "\n".join(["| Parameter | Default | Values | Meaning |", "|---|---|---|---|", *rows])


def page() -> str:
    parts, used = [INTRODUCTION.strip()], set()
    for family, heading in SECTIONS.items():
        if entries := getattr(catalog(), family):
            # A name may serve in two families; Markdown numbers the later heading's anchor.
            links = (f"[{one.name}](#{one.name}{'-1' * (one.name in used)})" for one in entries)
            parts += [f"## {heading}", " · ".join(links)]
            used |= {entry.name for entry in entries}
            parts += [text for entry in entries for text in paragraphs(entry) if text]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("methods.md").write_text(page(), encoding="utf-8")
