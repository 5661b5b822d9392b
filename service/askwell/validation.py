"""Validation at the edge, with messages that name the field and what would work."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, NoReturn, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from askwell.documented import Documented
from askwell.errors import FieldError, InvalidInput
from askwell.validation_messages import described, plain_message

ModelT = TypeVar("ModelT", bound=BaseModel)

_ONE_LINE = described(r"^[^\x00-\x1f\x7f]*$", "one line of text, with no control characters")
Name = Annotated[str, Field(min_length=1, max_length=255, pattern=_ONE_LINE)]
"""One line of a user's text."""

_LONGEST_ECHO = 80
_MOST_ERRORS = 50


def choices(given: object, known: Collection[str]) -> str:
    """Say what could stand in place of `given`, the nearest spelling first."""
    nearest = get_close_matches(str(given)[:_LONGEST_ECHO], known, n=1)
    opening = f"did you mean '{nearest[0]}'? Choose" if nearest else "choose"
    return f"{opening} from: {', '.join(sorted(known))}"


def quoted(given: object) -> str:
    """Echo a user's value in a message, shortened and with odd characters escaped."""
    return repr(given)[:_LONGEST_ECHO]


def quoted_list(names: Sequence[str], most: int) -> str:
    """`'a', 'b' and 3 more`: up to `most` of a user's names, for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def refuse(messages: Mapping[str, str]) -> NoReturn:
    """From inside a validator, fail with a message for each of some keys of the object."""
    raise ValidationError.from_exception_data(
        "input",
        [
            InitErrorDetails(
                type=PydanticCustomError("refused", "{message}", {"message": message}),
                loc=(key,),
                input=None,
            )
            for key, message in messages.items()
        ],
    )


class Strict(Documented):
    """An immutable value read from users, which refuses keys that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            unknown = [key for key in given if key not in cls.model_fields][:_MOST_ERRORS]
            if unknown:
                refuse(
                    {
                        quoted(key).strip("'"): f"unknown key; {choices(key, cls.model_fields)}"
                        for key in unknown
                    }
                )
        return given


def parse(model: type[ModelT], given: object) -> ModelT:
    """Validate `given`, or raise `InvalidInput` with one message a field."""
    try:
        return model.model_validate(given)
    except ValidationError as failure:
        raise explain(failure, given) from None


def explain(failure: ValidationError, given: object) -> InvalidInput:
    """Turn pydantic's errors about `given` into one plain message a field."""
    by_field: dict[str, list[ErrorDetails]] = defaultdict(list)
    errors = failure.errors()[:_MOST_ERRORS]
    for error in errors:
        is_short = error["type"] == "too_short"
        if is_short and len(errors) > 1 and len(error["input"]) >= error["ctx"]["min_length"]:
            continue  # It is short only of the items that have their own errors.
        by_field[_field_of(error, given)].append(error)
    return InvalidInput(FieldError(field, plain_message(own)) for field, own in by_field.items())


def _field_of(error: ErrorDetails, given: Any) -> str:
    """The path to the error, less the names that pydantic gives to the branches of a union."""
    path = []
    for depth, step in enumerate(error["loc"], start=1):
        in_list = isinstance(given, list | tuple) and isinstance(step, int) and step < len(given)
        if in_list or (isinstance(given, dict) and step in given):
            given = given[step]
        elif depth < len(error["loc"]) or error["type"] not in ("missing", "refused"):
            continue
        path.append(str(step))
    return ".".join(path)
