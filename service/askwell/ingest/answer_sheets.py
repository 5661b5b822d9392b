"""Reading a table of answers, with a `row` and a `label` column, as people send it back."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from math import isnan
from typing import NamedTuple

import pyarrow as pa

from askwell.datasets.description import ColumnType
from askwell.errors import FieldError, InvalidInput
from askwell.ingest.columns import numbers
from askwell.ingest.hints import Hints
from askwell.ingest.labelling_tools import interpret_export
from askwell.ingest.table import Table
from askwell.validation import choices, quoted

_MOST_ERRORS = 20
_ROW_NUMBER = re.compile(r"([0-9]{1,12})([.,]0*)?")


class Sheet(NamedTuple):
    """The answers in a file."""

    labels: dict[int, str | float]
    """By row number."""
    blank: int
    """Lines with no label."""


def read_answers(
    table: Table, classes: Sequence[str], refusal: Callable[[int, str | float], str | None]
) -> Sheet:
    """Raise `InvalidInput`, with a message for each wrong line, unless all of them are right.

    With no `classes` the labels are numbers. `refusal(row, label)` may give a reason against one.
    """
    table, rows, cells = _columns(table)
    read_label = _class_reader(classes) if classes else _number_reader(cells)
    # An export of the labels also has lines about words.
    words = _cells(table, "words") if {"kind", "skipped"} <= set(table.names) else None
    labels: dict[int, str | float] = {}
    first_line: dict[int, int] = {}
    errors: list[FieldError] = []
    for line, (number, cell) in enumerate(zip(rows, cells, strict=True)):
        try:
            if not cell or (words and words[line]) or (label := read_label(cell)) is None:
                continue
            if not (match := _ROW_NUMBER.fullmatch(number)):
                raise ValueError(f"it has a label, but its `row` is {quoted(number)}")
            if reason := refusal(row := int(match[1]), label):
                raise ValueError(reason)
            if labels.setdefault(row, label) != label:
                other = f"{quoted(labels[row])} in {table.place(first_line[row])}"
                raise ValueError(f"row {row} is {quoted(label)} here, but {other}")
            first_line.setdefault(row, line)
        except ValueError as error:
            errors.append(FieldError("file", f"{table.place(line)}: {error}"))
            if len(errors) == _MOST_ERRORS:
                errors.append(FieldError("file", "the later lines were not checked"))
                break
    if errors:
        raise InvalidInput(errors)
    return Sheet(labels, sum(bool(row) and not cell for row, cell in zip(rows, cells, strict=True)))


def _columns(table: Table) -> tuple[Table, list[str], list[str]]:
    """The table as its tool meant it, its row numbers and its labels."""
    labels = _cells(table, "label")
    if table.matrix is None and not any(labels or ()):
        table = interpret_export(table, Hints())
        declared = [
            table.names[at] for at, kind in table.declared.items() if kind is ColumnType.LABEL
        ]
        labels = _cells(table, declared[0] if declared else "label")
    rows = _cells(table, "row")
    if rows is None or labels is None:
        missing, names = "row" if rows is None else "label", ", ".join(table.names[:20])
        raise InvalidInput.at("file", f"it needs a column `{missing}`, and has only: {names}")
    return table, rows, labels


def _cells(table: Table, name: str) -> list[str] | None:
    """A column's cells as text; empty where they are blank."""
    alike = (one for one in table.names if one.casefold() == name.casefold())
    if (spelled := name if name in table.names else next(alike, None)) is None:
        return None
    cells = table.column(table.names.index(spelled)).to_pylist()
    return ["" if cell is None or cell != cell else str(cell).strip() for cell in cells]


def _class_reader(classes: Collection[str]) -> Callable[[str], str | float | None]:
    by_spelling = defaultdict(list)
    for name in classes:
        by_spelling[_loosely(name)].append(name)
    exact = frozenset(classes)

    def read(cell: str) -> str:
        meant = [cell] if cell in exact else by_spelling.get(_loosely(cell), [])
        if len(meant) == 1:
            return meant[0]
        if meant:
            raise ValueError(f"{quoted(cell)} could be {' or '.join(map(quoted, meant))}")
        raise ValueError(f"there is no class {quoted(cell)}; {choices(cell, classes)}")

    return read


def _loosely(name: str) -> str | float:
    """A key for a class's name that ignores case, spacing and how a number is written."""
    text = " ".join(name.lstrip("'").casefold().split())
    with suppress(ValueError):
        if not isnan(number := float(text.replace(",", "."))):
            return number
    return text


def _number_reader(cells: list[str]) -> Callable[[str], str | float | None]:
    """The column as a whole shows whether 1,234 has a decimal comma."""
    written = list(dict.fromkeys(filter(None, cells)))
    mark, doubtful = numbers.decimal_mark([written])
    parsed = numbers.read(pa.array(written, pa.large_string()), mark, is_given=False)
    by_cell = dict(zip(written, zip(parsed.values, parsed.is_unreadable, strict=True), strict=True))

    def read(cell: str) -> float | None:
        value, is_unreadable = by_cell[cell]
        if is_unreadable:
            raise ValueError(f"{quoted(cell)} is no number")
        if mark is None and doubtful and "," in cell:
            readings = f"{cell.replace(',', '.')} or {cell.replace(',', '')}"
            raise ValueError(f"{cell} could be {readings}; write one of those")
        return None if isnan(value) else float(value)

    return read
