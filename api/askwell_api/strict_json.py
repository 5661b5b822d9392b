"""JSON with no NaN in either direction, and a limit on nesting."""

from typing import Any

from flask.json.provider import JSONProvider
from pydantic_core import from_json, to_json
from werkzeug.exceptions import BadRequest

from askwell.errors import InvalidInput

DEEPEST_NESTING = 32
_TOO_DEEP = f"the body is nested deeper than the limit of {DEEPEST_NESTING} levels"


class StrictJSON(JSONProvider):
    """Flask's JSON provider: writes NaN as null, and refuses NaN and deep nesting in requests."""

    def dumps(self, obj: Any, **_: Any) -> str:
        return to_json(obj, inf_nan_mode="null").decode()

    def loads(self, s: str | bytes, **_: Any) -> Any:
        try:
            value = from_json(s, allow_inf_nan=False)
        except ValueError as error:
            if "recursion limit" in str(error):
                raise InvalidInput.at("", _TOO_DEEP) from None
            raise BadRequest(f"the body is not JSON: {error}") from None
        level = [value]
        for _depth in range(DEEPEST_NESTING + 1):
            containers = [item for item in level if isinstance(item, dict | list)]
            if not containers:
                return value
            level = [
                item
                for container in containers
                for item in (container.values() if isinstance(container, dict) else container)
            ]
        raise InvalidInput.at("", _TOO_DEEP)
