"""The raw table that every reader returns, and the limits on its size."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from askwell.datasets.description import ColumnType, Reading
from askwell.errors import TooLarge
from askwell.ingest.images import StoredImage
from askwell.numerics.arrays import Matrix
from askwell.settings import Settings

_LONGEST_NAME = 255


def _row_number(row: int) -> str:
    return f"row {row}"


@dataclass
class Table:
    """A file's columns, before their types and the label are inferred."""

    names: list[str]
    columns: list[pa.ChunkedArray | None]
    """None for a column that is kept at the same position in `matrix`."""
    reading: Reading
    place: Callable[[int], str] = _row_number
    """Where a row is in the file, for messages. It may be slow."""
    declared: dict[int, ColumnType] = field(default_factory=dict)
    """The types that the file itself states, by position."""
    matrix: Matrix | None = None
    """Features that came as a matrix, and so need no column each."""
    images: list[StoredImage] = field(default_factory=list)
    """One for each row, where the file is an archive of images."""
    warnings: list[str] = field(default_factory=list)
    label_choices: list[str] = field(default_factory=list)
    """The columns that might be the label, where that is a toss-up."""
    date_formats: dict[int, str] = field(default_factory=dict)
    """The `strptime` formats that the file itself states, by position."""
    missing_spellings: list[str] = field(default_factory=list)
    """What the `missing` hint lists."""
    first_index: int | None = None
    """The number that an svmlight file gives the first column of `matrix`."""

    def __post_init__(self) -> None:
        self.names = _distinct_names(self.names)

    @property
    def rows(self) -> int:
        if self.matrix is not None:
            return int(self.matrix.shape[0])
        return next((len(column) for column in self.columns if column is not None), 0)

    def column(self, position: int) -> pa.ChunkedArray:
        """A column's cells, taken from `matrix` if it is part of that."""
        if (column := self.columns[position]) is not None:
            return column
        assert self.matrix is not None
        return pa.chunked_array([self.matrix[:, [position]].toarray().ravel()])


def default_name(position: int) -> str:
    """The name of a column that has no header."""
    return f"column{position}"


def check_size(rows: int, columns: int, settings: Settings, *, sparse: bool = False) -> None:
    """Refuse a table that has, or has so far, too many rows, columns or cells."""
    _check(rows, "rows", "max_rows", settings)
    _check(columns, "columns", "max_sparse_columns" if sparse else "max_columns", settings)
    if not sparse:
        check_unpacked(8 * rows * columns, settings)


def check_unpacked(size: int, settings: Settings) -> None:
    """Raise `TooLarge` if `size` bytes are over the limit for unpacked data."""
    _check(size, "bytes once unpacked", "max_unpacked_bytes", settings)


def _check(count: int, unit: str, setting: str, settings: Settings) -> None:
    if count > (limit := getattr(settings, setting)):
        variable = f"ASKWELL_{setting.upper()}"
        raise TooLarge(f"the file has more than {limit:,} {unit}, which is the limit ({variable})")


def _distinct_names(given: Iterable[str]) -> list[str]:
    names: dict[str, None] = {}
    uses: Counter[str] = Counter()
    for position, spelled in enumerate(given):
        name = stem = " ".join(spelled.replace("\0", "").split())[:_LONGEST_NAME] or default_name(
            position
        )
        while name in names:
            uses[stem] += 1
            name = f"{stem} ({uses[stem] + 1})"
        names[name] = None
    return list(names)
