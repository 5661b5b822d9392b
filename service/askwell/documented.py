"""The base of askwell's pydantic models, whose fields' docstrings reach their JSON Schemas.

pydantic's `use_attribute_docstrings` would read the source of every model as it is defined, which
is a third of the time that importing askwell takes. Here it is read when a schema is wanted.
"""

import ast
import inspect
from functools import lru_cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler


class Documented(BaseModel):
    """A model that costs little until it is first used."""

    model_config = ConfigDict(defer_build=True)

    @classmethod
    def field_description(cls, name: str) -> str | None:
        """The field's `description`, or else the docstring under its nearest definition."""
        owner = next(base for base in cls.__mro__ if name in inspect.get_annotations(base))
        try:
            source = "".join(inspect.findsource(inspect.getmodule(owner) or owner)[0])
        except (OSError, TypeError):  # As for a class that was defined in a notebook.
            source = ""
        return cls.model_fields[name].description or _docstrings(source).get((owner.__name__, name))

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        described = handler(schema)
        properties = handler.resolve_ref_schema(described).get("properties", {})
        for name, field in cls.model_fields.items():
            if (key := field.alias or name) in properties and (text := cls.field_description(name)):
                properties[key]["description"] = text
        return described


@lru_cache(256)
def _docstrings(source: str) -> dict[tuple[str, str], str]:
    """By the names of the class and of the field."""
    found = {}
    for node in ast.walk(ast.parse(source)):
        if not isinstance(node, ast.ClassDef):
            continue
        for pair in pairwise(node.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[node.name, name] = inspect.cleandoc(text)
    return found
