"""Annotators' answers: from cells to values, from several votes to one, and back to a column."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import pyarrow as pa

from askwell.ingest.columns.spellings import storable

Answer: TypeAlias = list[str] | None
"""The classes or tags that a row was given, or None if it was not answered."""


def decoded(cell: Any) -> Any:
    """A cell's list or object, whether JSON, Python or NumPy spelled it; else the cell itself."""
    if not isinstance(cell, str) or not cell.startswith(("[", "{")):
        return None if cell == "" else cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell, parse_float=str, parse_int=str)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if "'" in cell[:3]:
            return ast.literal_eval(re.sub(r"'\s+'", "', '", cell))
    return cell[1:-1].split(", ") if cell[0] + cell[-1] == "[]" else cell


def as_list(value: Any) -> list[Any]:
    """A list as it is, None as an empty list, and anything else as its one item."""
    return value if isinstance(value, list) else [] if value is None else [value]


def objects_in(value: Any) -> list[dict[str, Any]]:
    """The JSON objects in a value or a list of values."""
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_answer(value: Any) -> Answer:
    """A word, a number or a list of them. Spans, boxes and rankings are no answer."""
    items = as_list(value)
    if value is None or any(isinstance(item, dict | list) for item in items):
        return None
    return sorted({str(item) for item in items if item is not None})


def majority(votes: Sequence[Answer]) -> Answer:
    """The commonest answer, or None in a tie."""
    ranked = Counter(tuple(vote) for vote in votes if vote is not None).most_common(2)
    is_tie = len(ranked) == 2 and ranked[0][1] == ranked[1][1]
    return list(ranked[0][0]) if ranked and not is_tie else None


def label_column(answers: Sequence[Answer]) -> pa.ChunkedArray:
    """Plain classes if no row has two tags, and else lists in JSON."""
    if all(len(answer or ()) <= 1 for answer in answers):
        return text_column(answer[0] if answer else None for answer in answers)
    return text_column(
        None if answer is None else json.dumps(answer, ensure_ascii=False) for answer in answers
    )


def text_column(cells: Iterable[str | None]) -> pa.ChunkedArray:
    texts = [cell and storable(cell) for cell in cells]
    return pa.chunked_array([pa.array(texts, pa.large_string())])
