"""One column's cells, read as text or as numbers on demand."""

import json
import re
from functools import cached_property
from statistics import fmean
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askwell.core.input_schema import InputColumn
from askwell.datasets.description import ColumnType
from askwell.errors import InvalidInput
from askwell.ingest.columns import numbers
from askwell.ingest.columns.spellings import is_missing, looks_numeric, normalized
from askwell.ingest.columns.words import UNSPACED
from askwell.ingest.hints import Hints
from askwell.ingest.table import Table
from askwell.numerics.arrays import Indices, Mask
from askwell.validation import quoted

_SAMPLE = 200
_WORD = re.compile(f"[{UNSPACED}]{{1,2}}|[^\\s{UNSPACED}]+")


class Cells:
    """A column of the file, with the type and note that it is given as the file is read.

    Each decision about its cells is recorded in `schema`. Given the `stored` decisions of an
    upload, it follows those, so that a row is read alike whichever rows are beside it.
    """

    def __init__(
        self, table: Table, position: int, hints: Hints, stored: InputColumn | None = None
    ) -> None:
        self.table, self.position, self.hints = table, position, hints
        self.name = stored.name if stored else table.names[position]
        self.schema = stored or InputColumn(self.name, ColumnType.IGNORED)
        self.is_stored = stored is not None
        self.raw = table.column(position)
        if pa.types.is_dictionary(self.raw.type):
            self.raw = self.raw.cast(self.raw.type.value_type)
        self.type = ColumnType(self.schema.type)
        self.hint: str | None = None
        """The hint that gave the type, if any."""
        self.note: str | None = None
        self.missing: int | None = None
        """Counted by whatever reads the cells, since what is missing depends on the type."""

    def __len__(self) -> int:
        return len(self.raw)

    @property
    def is_typed_number(self) -> bool:
        """Whether the file itself stores numbers here, as Parquet can."""
        kind = self.raw.type
        return bool(
            pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        )

    @property
    def is_typed_list(self) -> bool:
        """Whether the file itself stores lists here."""
        kind = self.raw.type
        return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)

    @cached_property
    def strings(self) -> pa.Array:
        """Trimmed, with null for blanks and for the user's own spellings of a missing value."""
        return self._as_strings(self.raw)

    @cached_property
    def sample(self) -> list[str]:
        """Some cells that have a value, from all over the column."""
        if len(self) > _SAMPLE and len(found := self._sampled(self.raw)) > _SAMPLE // 4:
            return found
        return self._sampled(pa.chunked_array([self.strings.drop_null()]))

    @cached_property
    def unit(self) -> tuple[str, str] | None:
        """The text that cells have before and after their numbers, such as `$` or `kg`."""
        if not (self.is_stored or self.is_typed_number):
            self.schema.unit = numbers.shared_unit(self.sample[:50])
        return None if self.is_typed_number else self.schema.unit

    @cached_property
    def figures(self) -> list[str]:
        """The sample without its unit."""
        before, after = self.unit or ("", "")
        return [cell.removeprefix(before).removesuffix(after) for cell in self.sample]

    @cached_property
    def numeric_share(self) -> float:
        """The share of sampled cells that look like numbers."""
        return sum(map(looks_numeric, self.figures)) / max(len(self.sample), 1)

    @cached_property
    def numbers(self) -> numbers.Numbers:
        """The column parsed as numbers."""
        decimal = self.schema.decimal if self.is_stored else self.table.reading.decimal
        may_be_plain = self.is_typed_number or (decimal != "," and not self.unit)
        if not may_be_plain or (found := numbers.read_plain(self.raw)) is None:
            strings = self.readable(self._as_strings(self.raw))
            if self.unit:
                before, after = (re.escape(part.strip()) for part in self.unit)
                strings = pc.replace_substring_regex(strings, rf"^{before}\pZ?|\pZ?{after}$", "")
            found = numbers.read(strings, decimal, bool(self.hints.decimal))
        self.schema.decimal = found.decimal or decimal or "."
        return numbers.without_sentinels(found, self.table.missing_spellings)

    def readable(self, strings: pa.Array) -> pa.Array:
        """With null for the cells that the upload had too, and took as missing."""
        if not (self.is_stored and self.schema.unreadable):
            return strings
        listed = pa.array(self.schema.unreadable, strings.type)
        return pc.if_else(pc.is_in(strings, listed), None, strings)

    @cached_property
    def distinct(self) -> int:
        """The number of distinct values."""
        return int(pc.count_distinct(self.strings).as_py())

    @cached_property
    def words_per_cell(self) -> float:
        return fmean(len(_WORD.findall(cell[:300])) for cell in self.sample or [""])

    def coded(self, strings: pa.Array | None = None) -> tuple[Indices, list[str]]:
        """Each cell's code (-1 for none) and the spellings, in alphabetical order."""
        encoded = (self.strings if strings is None else strings).dictionary_encode()
        spellings = normalized(encoded.dictionary, loosely=False)
        ordered = spellings.unique().sort()
        renumbered = np.append(pc.index_in(spellings, ordered).to_numpy(), -1).astype(np.int64)
        return renumbered[encoded.indices.fill_null(-1).to_numpy()], ordered.to_pylist()

    def common_length(self, lengths: Indices, unit: str) -> int:
        """The length in `unit` that all cells must share. In `lengths`, 0 is a missing cell."""
        self.missing = int((lengths == 0).sum())
        if (width := self.schema.width) is None:
            if self.missing == len(self):
                self.refuse("is empty")
            found, counts = np.unique(lengths[lengths > 0], return_counts=True)
            width = self.schema.width = int(found[np.argmax(counts)])
        if (is_other := (lengths > 0) & (lengths != width)).any():
            row, usual = int(np.argmax(is_other)), "the upload" if self.is_stored else "most rows"
            place = self.table.place(row)
            self.refuse(f"has {lengths[row]:,} {unit} in {place}, but {width:,} in {usual}")
        return width

    def example(self, rows: Mask) -> str:
        """The first marked row's value and place, such as `'abc' in line 7`."""
        row = int(np.argmax(rows))
        value = self._as_strings(self.raw[row : row + 1])[0].as_py()
        return f"{'no value' if value is None else quoted(value)} in {self.table.place(row)}"

    def warn(self, message: str) -> None:
        """Add a warning that begins "Column NAME"."""
        self.table.warnings.append(f"Column {quoted(self.name)} {message}")

    def refuse(self, message: str, hint: str | None = None) -> NoReturn:
        """Raise `InvalidInput` about this column, at the field `hint`."""
        raise InvalidInput.at(hint or self.hint or "file", f"column {quoted(self.name)} {message}")

    def _sampled(self, column: pa.ChunkedArray) -> list[str]:
        if len(column) > _SAMPLE:
            # A fixed stride would fall in step with a file that repeats in cycles.
            is_drawn = np.zeros(len(column), bool)
            is_drawn[np.random.default_rng(0).integers(len(column), size=_SAMPLE)] = True
            column = column.filter(is_drawn)
        cells = self._as_strings(column).drop_null().to_pylist()
        return [cell for cell in cells if not is_missing(cell)]

    def _as_strings(self, column: pa.ChunkedArray) -> pa.Array:
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
        try:
            strings = column.cast(pa.large_string()).combine_chunks()
        except pa.ArrowException:
            strings = pa.array(map(_spelled, column.to_pylist()), pa.large_string())
        strings = pc.utf8_trim_whitespace(strings)
        is_blank = pc.equal(pc.binary_length(strings), 0)
        if self.table.missing_spellings:
            listed = pa.array(self.table.missing_spellings, strings.type)
            is_blank = pc.or_(is_blank, pc.is_in(strings, listed))
        return pc.if_else(is_blank, None, strings) if pc.any(is_blank).as_py() else strings


def _spelled(cell: object) -> str | None:
    return None if cell is None else json.dumps(cell, ensure_ascii=False, default=str)
