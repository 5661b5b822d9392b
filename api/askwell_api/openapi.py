"""Completing the OpenAPI document: components' parameters, examples, errors and security."""

from typing import Any

from askwell.catalog import FAMILIES
from askwell.core.component import registered
from askwell_api.problems import MEDIA_TYPE, Problem

_SCHEMAS = "#/components/schemas/"
_EXPERIMENT = {"datasets": ["iris"], "strategies": ["random", "margin"], "budget": 30, "repeats": 5}
_FLOWER = {
    "sepal length (cm)": 5.1,
    "sepal width (cm)": 3.5,
    "petal length (cm)": 1.4,
    "petal width (cm)": 0.2,
}
# Without an example, Swagger UI makes one up from every optional key, which no route accepts.
_EXAMPLES: dict[str, dict[str, Any]] = {
    "ExperimentSpec": _EXPERIMENT,
    "Draft": {"datasets": ["iris"], "learner": "svm"},
    "Extension": {"repeats": 40},
    "UploadOptions": {"label": ["last"]},
    "CampaignSpec": {"dataset": "iris", "audit": 60},
    "Ask": {"annotator": "me"},
    "Tell": {"annotator": "me", "answers": [{"query": "the id of a query", "label": "setosa"}]},
    "Undo": {"annotator": "me"},
    "Invitee": {"name": "a colleague"},
    "Decisions": {
        "annotator": "me",
        "answers": [{"query": "the id of a query", "label": "setosa"}],
    },
    "ScoreTarget": {"score": 0.9},
    "NewClasses": {"classes": ["mixed"]},
    "Renaming": {"name": "mixed", "to": "hybrid"},
    "Removal": {"name": "hybrid"},
    "NewBatch": {"annotator": "a lab", "count": 10},
    "WhichModel": {"include_audit": False},
    "Predict": {"rows": [_FLOWER]},
}


def complete(document: dict[str, Any]) -> dict[str, Any]:
    """Add to APIFlask's generated document what it cannot derive from the routes."""
    schemas = document["components"]["schemas"]
    for base in FAMILIES:
        for name, component in registered(base).items():
            _add_schema(schemas, _schema_name(base.family, name), component)
            schemas[_schema_name(base.family, name)].setdefault("required", []).append("name")
    _add_schema(schemas, "Problem", Problem)
    _spell_out_components(schemas, schemas)
    for name, example in _EXAMPLES.items():
        schemas[name]["examples"] = [example]

    problem = {
        "description": "A problem document.",
        "content": {MEDIA_TYPE: {"schema": {"$ref": f"{_SCHEMAS}Problem"}}},
    }
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["responses"] |= {"4XX": problem, "503": problem}
            if path in ("/healthz", "/readyz"):
                operation["security"] = []
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["tags"] = list({tag["name"]: tag for tag in document["tags"]}.values())
    document["security"] = [{"token": []}]
    return document


def _schema_name(*parts: str) -> str:
    return ".".join(parts).replace(" ", "_")


def _add_schema(schemas: dict[str, Any], name: str, model: Any) -> None:
    schema = model.model_json_schema(ref_template=f"{_SCHEMAS}{name}.{{model}}")
    schemas |= {f"{name}.{inner}": part for inner, part in schema.pop("$defs", {}).items()}
    schemas[name] = schema


def _spell_out_components(node: Any, schemas: dict[str, Any]) -> None:
    """Replace "an object with `name`" by the schema of each component that could be named."""
    for child in list(node.values() if isinstance(node, dict) else node):
        if isinstance(child, dict | list):
            _spell_out_components(child, schemas)
    if isinstance(node, dict) and "oneOf" in node:
        node["anyOf"] = node.pop("oneOf")  # A built-in data set's name is also a string.
    if isinstance(node, dict) and (family := node.pop("x-family", None)):
        names, generic = node.pop("anyOf")
        # An arm has keys of its own beside its strategy's parameters.
        own = {key: value for key, value in generic["properties"].items() if key != "name"}
        choice = "arm" if own else family
        for name in names["enum"] if own else ():
            plain = schemas[_schema_name(family, name)]
            schemas[_schema_name(choice, name)] = plain | {"properties": plain["properties"] | own}
        forms = [{"$ref": _SCHEMAS + _schema_name(choice, name)} for name in names["enum"]]
        schemas[_schema_name(choice)] = {"anyOf": [names, *forms]}
        node["$ref"] = _SCHEMAS + _schema_name(choice)
