"""Weka's ARFF, dense and sparse."""

import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import arff
import pyarrow as pa
from scipy import sparse

from askwell.datasets.description import ColumnType, Reading
from askwell.errors import InvalidInput
from askwell.ingest.hints import Hints
from askwell.ingest.table import Table, check_size
from askwell.settings import Settings
from askwell.validation import quoted

_ROWS_AT_ONCE = 4096
_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+('(?:[^'\\]|\\.)*'|"[^"]*"|[^\s{]+)\s*(.*)""")
_QUOTED = r"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*\""""
_VALUE = re.compile(rf"{_QUOTED}|[^\s,]+")
# A percent sign that ends a value, as in `50%`, is not legal but is common.
_COMMENT = r"(?<!\w)%|%(?!\s*(?:[,}]|$))"
_TEXT_OR_COMMENT = re.compile(rf"""{_QUOTED}|\\[\\'"]|(?P<comment>{_COMMENT})""")
_DATE_FIELDS = (
    {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"}
    | {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "SSS": "%f", "a": "%p"}
    | {"EEEE": "%A", "E": "%a", "Z": "%z", "X": "%z", "z": "%Z"}
)
"""Java's `SimpleDateFormat` in `strptime`. A single letter also stands for any other run of it."""


class _Header:
    """The declarations, respelled as the library wants them.

    Every value is declared a string: the library knows no dates, truncates integers, and takes
    very long over a nominal list that it cannot match.
    """

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines: list[str] = []
        self.names: list[str] = []
        self.kinds: list[str] = []
        self.relation = ""
        for line in map(_without_comment, lines):
            if found := _ATTRIBUTE.match(line):
                line = f"@attribute a{len(self.names)} string"
                self.names.append(found[1].strip("'\""))
                self.kinds.append(found[2])
                self._check_kind()
            elif line.lower().startswith("@relation"):
                self.relation, line = line, "@relation data"
            self.lines.append(line)
            if line.lower().startswith("@data"):
                break

    def _check_kind(self) -> None:
        if not re.match(r"(?i)\{|numeric|real|integer|string|date", kind := self.kinds[-1]):
            cause = f"has the unknown type {quoted(kind)}"
            if kind.lower().startswith("relational"):
                cause = "is relational; write one row for each instance, with a `group` column"
            place = f"line {len(self.lines) + 1}: the attribute {quoted(self.names[-1])}"
            raise InvalidInput.at("file", f"{place} {cause}")

    def declared(self) -> dict[int, ColumnType]:
        types = {"{": ColumnType.CATEGORY, "d": ColumnType.DATE, "s": None}
        found = {
            at: types.get(kind[0].lower(), ColumnType.NUMBER) for at, kind in enumerate(self.kinds)
        }
        # MEKA counts the label columns in the relation's name, from the end if negative.
        # Weka appends its filters to the name, and their options may be called -C too.
        own_name = self.relation.partition("weka.")[0]
        if option := re.search(r"""[\s:'"]-C\s+(-?\d{1,9})(?![\w.])""", own_name):
            count, positions = int(option[1]), range(len(self.names))
            found |= dict.fromkeys(
                positions[:count] if count >= 0 else positions[count:], ColumnType.LABEL
            )
        return {at: kind for at, kind in found.items() if kind}

    def date_formats(self) -> dict[int, str]:
        patterns = {at: kind[4:].strip() for at, kind in enumerate(self.kinds) if kind[0] in "dD"}
        return {at: form for at, text in patterns.items() if (form := _strptime_format(text))}

    def omitted(self, position: int) -> str | None:
        """What a sparse row means by leaving a value out: 0, or the first nominal value."""
        kind = self.kinds[position]
        if not kind.startswith("{"):
            return None if kind[0] in "sSdD" else "0"
        first = re.match(r"""\{\s*('[^']*'|"[^"]*"|[^,}]*)""", kind)
        return first[1].strip().strip("'\"") if first else None

    def is_numeric(self, position: int) -> bool:
        return bool(re.match(r"(?i)numeric|real|integer|\{\s*0\s*,\s*1\s*\}", self.kinds[position]))


def _without_comment(line: str) -> str:
    parts = _TEXT_OR_COMMENT.finditer(line) if "%" in line else ()
    return line[: next((part.start() for part in parts if part["comment"]), None)].strip()


def _with_commas(line: str, width: int) -> str:
    """A dense row whose values are separated by tabs or spaces, as the library wants it."""
    if line.count(",") >= width - 1 and "\t" not in line:
        return line
    values = _VALUE.findall(line)
    return ",".join(values) if len(values) == width else line


def _strptime_format(pattern: str) -> str | None:
    """None where the pattern is empty, or has a field that `strptime` lacks."""
    if re.fullmatch(_QUOTED, pattern):
        pattern = pattern[1:-1].replace("\\'", "'")
    parts = []
    for found in re.finditer(r"'([^']*)'|([A-Za-z])\2*|.", pattern):
        if not found[2]:
            parts.append((found[1] or found[0][0]).replace("%", "%%"))
        elif (field := _DATE_FIELDS.get(found[0]) or _DATE_FIELDS.get(found[2])) in (None, *parts):
            return None
        else:
            parts.append(field)
    return "".join(parts) or None


def read(path: Path, hints: Hints, settings: Settings) -> Table:
    """Read an ARFF file into a `Table`."""
    line_numbers = array("q")
    with path.open(encoding="utf-8") as file:
        header = _Header(file)
        check_size(0, len(header.names), settings, sparse=True)
        is_sparse = _has_sparse_rows(path, len(header.lines))

        def lines() -> Iterator[str]:
            yield from header.lines
            for number, line in enumerate(file, len(header.lines) + 1):
                if row := _without_comment(line):
                    line_numbers.append(number)
                    yield row if is_sparse else _with_commas(row, len(header.names))

        def place(row: int) -> str:
            return f"line {line_numbers[row]}"

        table = Table(header.names, [], Reading(format="arff"), place, header.declared())
        table.date_formats = header.date_formats()
        try:
            rows = arff.load(lines(), return_type=arff.LOD_GEN if is_sparse else arff.DENSE_GEN)
            (_fill_sparse if is_sparse else _fill_dense)(table, rows["data"], header, settings)
        except (arff.ArffException, ValueError, NameError):
            message = "the file needs @relation, @attribute and @data lines, in that order"
            if line_numbers:
                count = len(header.names)
                message = f"{place(-1)} does not hold {count} values of the declared types"
            raise InvalidInput.at("file", message) from None
    return table


def _has_sparse_rows(path: Path, header_lines: int) -> bool:
    with path.open(encoding="utf-8") as file:
        rows = (line.lstrip()[:1] for line in islice(file, header_lines, None))
        return next((start for start in rows if start not in ("", "%")), "") == "{"


def _fill_dense(table: Table, rows: Iterator[list[Any]], _: _Header, settings: Settings) -> None:
    chunks: list[list[pa.Array]] = [[] for _ in table.names]
    count = 0
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        check_size(count := count + len(batch), len(chunks), settings)
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    table.columns = [pa.chunked_array(column, pa.string()) for column in chunks]


def _fill_sparse(
    table: Table, rows: Iterable[dict[int, Any]], header: _Header, settings: Settings
) -> None:
    width = len(table.names)
    others: dict[int, list[str | None]] = {
        at: [] for at in range(width) if not header.is_numeric(at)
    }
    omitted = {at: header.omitted(at) for at in others}
    data, indices, indptr = array("d"), array("i"), array("q", [0])
    for row in rows:
        for at, cells in others.items():
            cells.append(row.pop(at, omitted[at]))
        indices.extend(row)
        data.extend(float("nan" if value is None else value) for value in row.values())
        indptr.append(len(data))
        check_size(len(indptr) - 1, len(others), settings)
    table.matrix = sparse.csr_array((data, indices, indptr), shape=(len(indptr) - 1, width))
    table.columns = [
        pa.chunked_array([others[at]], pa.string()) if at in others else None for at in range(width)
    ]
