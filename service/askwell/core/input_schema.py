"""What was decided about an upload's columns, so that later rows are read in the same way."""

from dataclasses import dataclass


@dataclass
class InputColumn:
    """One column. Ingestion fills in the fields of its type as it reads the cells."""

    name: str
    type: str
    """A `ColumnType`."""
    decimal: str = "."
    unit: tuple[str, str] | None = None
    """What stands before and after each number."""
    unreadable: tuple[str, ...] = ()
    """Cells that were neither numbers nor dates, and so were taken as missing."""
    is_time: bool = False
    """Whether it holds times of day or durations, and not dates."""
    date_format: str | None = None
    day_first: bool | None = None
    """None if no date showed the order."""
    categories: tuple[str, ...] = ()
    joins_spellings: bool = True
    """Whether `Not_Spam` is the category `not spam`."""
    width: int | None = None
    """The length of each vector or sequence. None for one coordinate of a vector."""
    constant_letters: str = ""
    """For each position of a sequence, the letter that all rows have, or else a space."""


@dataclass(frozen=True)
class InputMatrix:
    """Features that came as one matrix. They are the data set's last block."""

    width: int
    names: tuple[str, ...]
    is_sparse: bool
    first_index: int | None = None
    """Whether an svmlight file counted its columns from 0 or from 1."""


@dataclass(frozen=True)
class InputSchema:
    """The columns of a data set's file, in their order."""

    columns: tuple[InputColumn, ...]
    missing_spellings: tuple[str, ...] = ()
    matrix: InputMatrix | None = None
    empty_blocks: tuple[int, ...] = ()
    """The blocks that were left out for having no column, such as texts without a word."""
