"""The failures that askwell reports to its users, whichever interface they came through."""

from collections.abc import Iterable
from typing import NamedTuple


class AskwellError(Exception):
    """A failure whose message is written for the user."""


class FieldError(NamedTuple):
    """What is wrong with one field, named by a dotted path such as `strategies.0.loss`."""

    field: str
    message: str


class InvalidInput(AskwellError):
    """A specification, hint or file that cannot be used as it is."""

    def __init__(self, errors: Iterable[FieldError]) -> None:
        self.errors = list(dict.fromkeys(errors))
        super().__init__(self.errors)

    def __str__(self) -> str:
        return "; ".join(f"{field}: {text}" if field else text for field, text in self.errors)

    @classmethod
    def at(cls, field: str, message: str) -> "InvalidInput":
        return cls([FieldError(field, message)])


class NotFound(AskwellError):
    """Nothing has that id."""


class Conflict(AskwellError):
    """The request is sound, but the state of things forbids it."""


class TooLarge(AskwellError):
    """The input is past a stated limit."""


class Unavailable(AskwellError):
    """The database cannot be used just now."""
