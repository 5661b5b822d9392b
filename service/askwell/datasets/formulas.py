"""Keeping a CSV file's text from running as a formula in a spreadsheet, and undoing that."""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"'*([\t\r\n]|\s*[=+\-@＝＋－＠])"
_NUMBER = r"^'*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def escaped(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """With an apostrophe before each text such as `+ve`. A number such as -1 needs none."""
    if column.type != pa.string():
        return column
    marked = pc.binary_join_element_wise("'", column, "")
    return pc.if_else(_matches(column, f"^{_FORMULA}"), marked, column)


def unescaped(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The inverse of `escaped`, for a column of strings."""
    if not pc.any(pc.starts_with(column, "'")).as_py():
        return column
    return pc.if_else(_matches(column, f"^'{_FORMULA}"), pc.utf8_slice_codeunits(column, 1), column)


def _matches(column: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    is_number = pc.match_substring_regex(column, _NUMBER)
    return pc.and_not(pc.match_substring_regex(column, pattern), is_number)
