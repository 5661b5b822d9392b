"""Questions and answers: the only history that a run keeps."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

Label: TypeAlias = int | float | tuple[int, ...] | None
"""A class code or a real target; None where the oracle abstained.

A tuple holds one code for each task or, for a feature, the classes that it suggests.
"""


class Kind(StrEnum):
    """What a query asks about: a row, a made-up vector, a word or a made-up document."""

    ROW = "row"
    POINT = "point"
    FEATURE = "feature"
    SYNTHESIZED = "synthesized"


@dataclass(frozen=True, slots=True)
class Query:
    """One question to an oracle."""

    row: int | None = None
    """A position in the problem's points."""
    score: float | None = None
    kind: Kind = Kind.ROW
    point: tuple[float, ...] = ()
    """The vector of a `point` query."""
    features: tuple[int, ...] = ()
    """The column of a `feature` query, or those of a `synthesized` one."""
    cold_start: bool = False
    """Drawn at random because no model could be fitted yet."""
    note: Any = None
    """JSON that the strategy needs back from the log, as a resumed run never selects again."""


class Vote(NamedTuple):
    """One annotator's label."""

    annotator: str
    label: Label


@dataclass(frozen=True, slots=True)
class Answer:
    """An oracle's reply to a query, and what it cost."""

    query: Query
    label: Label
    cost: float = 1.0
    votes: tuple[Vote, ...] = ()
    """What each annotator said, where `label` combines several."""


Round: TypeAlias = tuple[Answer, ...]
