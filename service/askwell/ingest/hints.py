"""Upload options that override what would be inferred about a file."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field, field_validator, model_validator

from askwell.validation import Strict, quoted

Format: TypeAlias = Literal[
    "csv", "xlsx", "parquet", "json", "arff", "svmlight", "npz", "fasttext", "ris"
]

ROLE_HINTS = ("label", "ignore", "cost", "group", "split", "suggestion")
"""The hints that say a column is not a feature."""
COLUMN_HINTS = (
    *ROLE_HINTS,
    *("text", "number", "category", "date", "vector", "sequence", "image", "keep"),
)
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


def _as_text(given: Any) -> Any:
    return str(given) if type(given) is int else given


def _as_texts(given: Any) -> Any:
    return [_as_text(item) for item in (given if isinstance(given, list | tuple) else [given])]


OneName: TypeAlias = Annotated[str, BeforeValidator(_as_text)]
Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]


class Hints(Strict):
    """How to read a file. Every hint is optional.

    A column is named by its header, by its position (from 0, or from -1 at the end) or as `first`
    or `last`. Several are named by repeating the hint, with commas, or by a range such as `2:8`.
    """

    label: Names = ()
    """The column or columns to predict, or `none` for a file without labels."""
    task: Literal["classification", "regression", "multilabel"] | None = None
    """Whether the labels are classes, real numbers, or several tags a row."""
    purpose: Literal["experiment", "campaign"] | None = None
    """With `campaign`, a column that is filled in is no label unless its name says so."""
    ignore: Names = ()
    """Columns to leave out."""
    keep: Names = ()
    """Columns to use as features that would be left out, such as identifiers."""
    text: Names = ()
    """Columns of free text."""
    number: Names = ()
    """Columns of numbers."""
    category: Names = ()
    """Columns of categories, even where they are written as numbers."""
    date: Names = ()
    """Columns of dates or times."""
    vector: Names = ()
    """Columns that hold a list of numbers in each cell, or that together make one embedding."""
    sequence: Names = ()
    """Columns of equally long strings, such as proteins or DNA, to encode by position."""
    image: OneName | None = None
    """In a table that comes with a folder or zip of images, the column of their file names."""
    cost: OneName | None = None
    """The column that gives each row's labelling cost."""
    group: OneName | None = None
    """The column that gives each row's group or bag. A split keeps a group on one side."""
    split: OneName | None = None
    """The column that says `train` or `test` for each row."""
    suggestion: OneName | None = None
    """The column of a model's suggested classes. It is neither a feature nor a label."""

    format: Format | None = None
    """The file's format, where neither its name nor its content tells."""
    header: bool | None = None
    """Whether the table's first row names the columns."""
    skip: int | None = Field(None, ge=0, le=10_000)
    """How many lines or spreadsheet rows stand above the table."""
    delimiter: str | None = None
    """The character between fields, or `tab`, `comma`, `semicolon`, `space` or `none`."""
    quote: Literal['"', "'", "none"] | None = None
    """The mark around fields, or `none` where quote marks are ordinary characters."""
    escape: Literal["backslash"] | None = None
    """Says that a quote mark inside a field follows a backslash, instead of being doubled."""
    encoding: str | None = None
    """The text encoding, such as `utf-8`, `cp1252` or `shift_jis`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    day_first: bool | None = None
    """Whether 01/02/2024 is the first of February."""
    missing: Names = ()
    """More spellings of a missing value, such as `-999`. They apply to labels too."""
    sheet: OneName | None = None
    """The workbook's sheet, by name or position. By default the first that holds a table."""

    def entries(self, hint: str) -> tuple[str, ...]:
        """The values given for one of `COLUMN_HINTS`."""
        given = getattr(self, hint) or ()
        return (given,) if isinstance(given, str) else given

    @property
    def column_names(self) -> list[str]:
        entries = [entry for hint in COLUMN_HINTS for entry in self.entries(hint)]
        return [part.strip() for entry in entries for part in (entry, *entry.split(","))]

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_fields(cls, given: Any) -> Any:
        """Ignore empty values, which an HTML form sends for the fields left blank."""
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value not in ("", None, [""])}
        return given

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None or given == "none":
            return given
        delimiter = _DELIMITER_NAMES.get(given.lower(), given)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in "\r\n\0\"'":
            raise ValueError("give one ASCII character, or tab, comma, semicolon, space or none")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        try:
            "text".encode(given or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"{quoted(given)} is no text encoding; try utf-8 or cp1252") from None
        return given
