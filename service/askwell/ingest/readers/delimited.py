"""CSV, TSV and their kin."""

import csv
import os
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from askwell.datasets.description import Reading
from askwell.datasets.formulas import unescaped
from askwell.errors import InvalidInput
from askwell.ingest.columns import names
from askwell.ingest.columns.spellings import looks_numeric
from askwell.ingest.hints import Hints
from askwell.ingest.readers.layout import find_table
from askwell.ingest.readers.stray_quotes import swallowed_lines
from askwell.ingest.table import Table, check_size
from askwell.settings import Settings

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = "\t;|,"
"""Where two fit equally, the earlier is meant: commas also occur in numbers and sentences."""
_NO_DELIMITER = "\x1f"
_LAST_ROW = "\ue000"
_QUOTED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+\n')
_HEAD_ROWS = 300
_HEAD_CHARACTERS = 2**21
_LONGEST_ROW = 2**26

csv.field_size_limit(_LONGEST_ROW)


class _Dialect(NamedTuple):
    delimiter: str
    quote: str
    skip: int
    escape: str = ""


class _Irregular(Exception):
    """DuckDB could not read the file in a dialect."""


def read(path: Path, hints: Hints, settings: Settings) -> Table:
    """Read delimited text into a `Table`, inferring the dialect that `hints` leave open."""
    quote = "" if hints.quote == "none" else hints.quote or '"'
    skip = hints.skip or 0
    dialect = _Dialect(_NO_DELIMITER, quote, skip, "\\" if hints.escape else "")
    delimiter = hints.delimiter or _delimiter_of(path, dialect)
    if delimiter != "none":
        dialect = dialect._replace(delimiter=delimiter)
    if delimiter == " " or _has_indented_quotes(path, dialect):
        path, dialect = _without_alignment(path, dialect)
    may_be_bare = hints.quote is None and delimiter in ("\t", "none")
    grid = None
    if hints.quote is None and _has_single_quotes(path, dialect):
        with suppress(_Irregular):  # Then they were apostrophes after all.
            grid = _query(path, dialect._replace(quote="'"), settings)
            dialect = dialect._replace(quote="'")
    if grid is None:
        grid, dialect = _read_grid(path, dialect, may_be_bare, settings)

    records, lines = _records(path, dialect), array("q")

    def line_of(row: int) -> int:
        lines.extend(line for line, _ in islice(records, max(0, row + 1 - len(lines))))
        return lines[min(row, len(lines) - 1)]

    if hints.quote is None and (found := swallowed_lines(grid.columns, dialect.delimiter)):
        row, count = found
        raise InvalidInput.at(
            "file",
            f"line {line_of(row)} opens a quote that takes in the next {count:,} lines, which look "
            f"like rows; give `quote=none` if they are, or `quote={dialect.quote}` if they are not",
        )
    reading = Reading(format="csv", delimiter=delimiter, quote=dialect.quote or "none")
    return find_table(list(map(unescaped, grid.columns)), line_of, "line", hints, reading)


def _delimiter_of(path: Path, dialect: _Dialect) -> str:
    """The delimiter that makes the most regular table of the first rows."""
    scores = {mark: _regularity(path, dialect._replace(delimiter=mark)) for mark in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] >= 0.5:
        return best
    return " " if _regularity(path, dialect._replace(delimiter=" ")) > 0.8 else "none"


def _regularity(path: Path, dialect: _Dialect) -> float:
    """About the share of rows that have the usual number of fields, if that is more than one."""
    rows = [row for row in _head(path, dialect) if any(map(str.strip, row))]
    rows = [row for row in rows if not row[0].startswith("# ")]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    if dialect.delimiter == " ":  # Any prose has spaces.
        is_from_r = _QUOTED_NAMES.fullmatch(next(_lines(path, dialect.skip)))
        if not is_from_r and not _mostly_numbers(rows):
            return 0
    # Under a lone name, commas that are followed by a space belong to prose.
    is_list = len(rows[0]) == 1 and (names.is_familiar(rows[0][0]) or 1 in map(len, rows[1:]))
    if is_list and dialect.delimiter == ",":
        spaced = sum(", " in line for line in islice(_lines(path, dialect.skip), len(rows)))
        if spaced >= widths.total() and not _mostly_numbers(rows):
            return 0
    # Rows of another width count a little, as they may only lack their last values.
    share = (3 * max(widths.values()) + widths.total()) / (4 * len(rows))
    header = next(row for row in rows if len(row) > 1)
    return max(share, 0.5) if any(map(names.is_familiar, header)) else share


def _mostly_numbers(rows: list[list[str]]) -> bool:
    cells = [cell for row in rows[1:] for cell in row if cell]
    return 2 * sum(map(looks_numeric, cells)) > len(cells)


def _has_indented_quotes(path: Path, dialect: _Dialect) -> bool:
    """Whether quoted fields follow several spaces, where DuckDB would take quotes for text."""
    if not dialect.quote or dialect.delimiter in ("\t", _NO_DELIMITER):
        return False
    opening = re.compile(f"{re.escape(dialect.delimiter)}  +{dialect.quote}[^{dialect.quote}]")
    return any(map(opening.search, islice(_lines(path, dialect.skip), _HEAD_ROWS)))


def _has_single_quotes(path: Path, dialect: _Dialect) -> bool:
    """Whether the first lines have fields in single quotes, and no other quote marks."""
    mark = re.escape(dialect.delimiter)
    # An atomic group, as Python before 3.11.5 mismatches a group with a possessive repeat.
    field = re.compile(f"(?:^|(?<={mark})) ?'(?>(?:[^'\\n]+|'')*)'(?={mark}|$)", re.MULTILINE)
    rest, count = field.subn("", "".join(islice(_lines(path, dialect.skip), _HEAD_ROWS)))
    return count > 1 and "'" not in rest and '"' not in rest


def _without_alignment(path: Path, dialect: _Dialect) -> tuple[Path, _Dialect]:
    """A copy of a table that is laid out with runs of spaces, with commas in their place."""
    copy = path.with_name("aligned")
    lines = (line.rstrip() + "\n" for line in _lines(path, dialect.skip))
    with copy.open("w", encoding="utf-8", newline="") as file:
        file.write("\n" * dialect.skip)
        try:
            csv.writer(file, lineterminator="\n").writerows(_reader(lines, dialect, strict=True))
        except csv.Error:
            raise InvalidInput.at("file", _fault(path, dialect)) from None
    return copy, _Dialect(",", '"', dialect.skip)


def _read_grid(
    path: Path, dialect: _Dialect, may_be_bare: bool, settings: Settings
) -> tuple[pa.Table, _Dialect]:
    """Read every cell. With `may_be_bare`, quote marks are text if only that gives a table."""
    bare = dialect._replace(quote="", escape="")
    try:
        grid = _query(path, dialect, settings)
    except _Irregular:
        if may_be_bare and _is_regular(path, bare):
            return _query(path, bare, settings), bare
        raise InvalidInput.at("file", _fault(path, dialect)) from None
    is_tabbed = may_be_bare and dialect.delimiter == "\t"
    swallows_rows = is_tabbed and any(
        pc.any(pc.match_substring_regex(column, r"\t.*\n|\n.*\t")).as_py() for column in grid
    )
    if swallows_rows and _is_regular(path, bare):
        return _query(path, bare, settings), bare
    return grid, dialect


def _query(path: Path, dialect: _Dialect, settings: Settings) -> pa.Table:
    """Every cell as text: empty where the file has an empty field, null where it has none."""
    width, size = _width(path, dialect), path.stat().st_size
    check_size(0, width, settings)
    longest = min(_LONGEST_ROW, size + 1024)
    options = {
        "path": str(path),
        "columns": {f"c{at}": "VARCHAR" for at in range(width + 1)},
        "longest": longest,
        "buffer": longest + 1024,
        **dialect._asdict(),
        "escape": dialect.escape or dialect.quote,
    }
    query = """
        FROM read_csv($path, columns=$columns, delim=$delimiter, quote=$quote, escape=$escape,
            skip=$skip, auto_detect=false, header=false, null_padding=true, nullstr=chr(0),
            parallel=false, hive_partitioning=false, max_line_size=$longest, buffer_size=$buffer)
    """
    config = {"autoload_known_extensions": False, "autoinstall_known_extensions": False}
    batches, rows = [], 0
    # An unclosed quote makes DuckDB drop the rest of the file in silence, this last row included.
    with path.open("a", encoding="utf-8", newline="") as file:
        file.write(f"\n{_LAST_ROW}\n")
    try:
        with duckdb.connect(config={**config, "threads": 1, "temp_directory": ""}) as database:
            database.execute("SET allowed_paths = [?]", [str(path)])
            database.execute("SET enable_external_access = false")
            reader = pa.RecordBatchReader.from_stream(database.sql(query, params=options))
            for batch in reader:
                batches.append(batch)
                rows += len(batch)
                check_size(rows - _HEAD_ROWS, width, settings)  # Some may be titles.
    except (duckdb.InvalidInputException, pa.ArrowException, OSError):
        raise _Irregular from None
    finally:
        os.truncate(path, size)
    grid = pa.Table.from_batches(batches, reader.schema)
    if not rows or grid[0][-1].as_py() != _LAST_ROW:
        raise _Irregular
    return grid.slice(0, rows - 1)


def _fault(path: Path, dialect: _Dialect) -> str:
    """Where and why the file is not a table."""
    width, line = _width(path, dialect), dialect.skip + 1
    reader = _reader(_lines(path, dialect.skip), dialect, strict=True)
    try:
        for row in reader:
            if len(row) > width + 1:
                return f"line {line} has {len(row)} fields, but the lines above have {width}"
            line = dialect.skip + reader.line_num + 1
    except csv.Error as error:
        if "limit" not in str(error):
            return (
                f"line {line} opens a quote that is not closed at the end of its field; "
                "give `quote=none` if quote marks are ordinary characters in this file, "
                'or `escape=backslash` if they are written \\"'
            )
    return f"a row is longer than {_LONGEST_ROW:,} bytes, or its quote marks do not pair"


def _is_regular(path: Path, dialect: _Dialect) -> bool:
    widths = [len(row) for _, row in _records(path, dialect) if any(map(str.strip, row))]
    return len(set(widths[min(10, len(widths) // 4) :])) == 1


def _width(path: Path, dialect: _Dialect) -> int:
    return max(map(len, _head(path, dialect)), default=1)


def _head(path: Path, dialect: _Dialect) -> list[list[str]]:
    lines, size = [], 0
    for line in islice(_lines(path, dialect.skip), 20 * _HEAD_ROWS):
        lines.append(line)
        if (size := size + len(line)) > _HEAD_CHARACTERS and len(lines) > 2:
            break
    try:
        return list(islice(filter(None, _reader(iter(lines), dialect, strict=False)), _HEAD_ROWS))
    except csv.Error:
        raise InvalidInput.at("file", f"a row is longer than {_LONGEST_ROW:,} bytes") from None


def _records(path: Path, dialect: _Dialect) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    reader = _reader(_lines(path, dialect.skip), dialect, strict=False)
    line = dialect.skip + 1
    for row in reader:
        if row:
            yield line, row
        line = dialect.skip + reader.line_num + 1


def _lines(path: Path, skip: int) -> Iterator[str]:
    with path.open(encoding="utf-8") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_ROW), ""), 1):
            if len(line) >= _LONGEST_ROW:
                message = f"line {number} is longer than {_LONGEST_ROW:,} characters"
                raise InvalidInput.at("file", message)
            if number > skip:
                yield line


def _reader(lines: Iterator[str], dialect: _Dialect, *, strict: bool) -> "Reader":
    return csv.reader(
        lines,
        delimiter=dialect.delimiter,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar=dialect.escape or None,
        skipinitialspace=True,
        strict=strict,
    )
