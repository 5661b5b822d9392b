"""One-hot features of category and sequence columns."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from askwell.datasets.description import ColumnType
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.spelling_variants import joined
from askwell.ingest.columns.spellings import (
    NO,
    NO_CATEGORY,
    NO_VALUE,
    YES,
    folded,
    without,
)
from askwell.numerics.arrays import Indices, Matrix

_ABSENT = NO_VALUE | NO_CATEGORY


def one_hot(columns: list[Cells]) -> tuple[Matrix, list[str]]:
    """A sparse 0/1 column for each category, and each letter at a position, and their names."""
    parts, names = [], list[str]()
    for cells in columns:
        codes, found = (_categories if cells.type is ColumnType.CATEGORY else _positions)(cells)
        parts.append(np.where(codes < 0, -1, codes + len(names)).astype(np.int32))
        names += found
    codes = np.hstack(parts)
    is_set = codes >= 0
    arrays = np.ones(is_set.sum()), codes[is_set], np.append(0, np.cumsum(is_set.sum(axis=1)))
    matrix = sparse.csr_array(arrays, shape=(len(codes), len(names)))
    return matrix, names


def _categories(cells: Cells) -> tuple[Indices, list[str]]:
    """A column of codes and their names. That a value is missing is one more category."""
    codes, spellings = cells.coded()
    schema = cells.schema
    if cells.is_stored:
        codes, spellings = _as_in_upload(cells, codes, spellings)
    else:
        schema.joins_spellings = not cells.hint and cells.position not in cells.table.declared
        if schema.joins_spellings:
            codes, spellings = joined(cells, codes, spellings, list(map(folded, spellings)))
    is_absent = np.array([*(text.lower() in _ABSENT for text in spellings), True])
    if "NA" in spellings and _is_na_a_value(cells, spellings):
        is_absent[spellings.index("NA")] = False
    kept = np.flatnonzero(~is_absent)
    renumbered = np.full(len(is_absent), len(kept))
    renumbered[kept] = np.arange(len(kept))
    cells.missing = int(is_absent[codes].sum())
    cells.note = "1 category" if len(kept) == 1 else f"{len(kept):,} categories"
    schema.categories = tuple(spellings[code] for code in kept)
    names = [f"{cells.name}={category}" for category in schema.categories]
    return renumbered[codes, None], [*names, f"{cells.name}=?"] if cells.missing else names


def _as_in_upload(cells: Cells, codes: Indices, spellings: list[str]) -> tuple[Indices, list[str]]:
    """Respell the categories that the upload has. New ones join only each other."""
    known, joins = set(cells.schema.categories), cells.schema.joins_spellings
    if known.issuperset(spellings):
        return codes, spellings
    # A DataFrame holds the categories 007 and TRUE as 7.0 and True.
    is_typed = cells.is_typed_number or pa.types.is_boolean(cells.raw.type)
    meaning = _typed_value if is_typed else folded if joins else str
    usual = {meaning(text): text for text in reversed(cells.schema.categories)}
    respelled: dict[str, int] = {}
    renumbered = []
    for text in spellings:
        if text not in known:
            is_absent = joins and folded(text) in _ABSENT
            text = usual.setdefault(meaning(text), "?" if is_absent else text)
        renumbered.append(respelled.setdefault(text, len(respelled)))
    return np.array([*renumbered, -1])[codes], list(respelled)


def _typed_value(text: str) -> str:
    try:
        return repr(float(text))
    except ValueError:
        return text.lower()


def _is_na_a_value(cells: Cells, spellings: list[str]) -> bool:
    """Beside EU or APAC it is a place; and a file that leaves cells empty has no need of NA."""
    if cells.is_stored:
        return "NA" in cells.schema.categories
    others = [text for text in spellings if text.lower() not in _ABSENT | YES | NO]
    are_codes = bool(others) and all(re.fullmatch("[A-Z]{2,5}", text) for text in others)
    return are_codes or cells.hint == "category" or cells.strings.null_count > 0


def _positions(cells: Cells) -> tuple[Indices, list[str]]:
    """A column of codes for each position at which the sequences differ, and their names."""
    strings = pc.ascii_upper(without(cells.strings, _ABSENT)).fill_null("")
    # Protein language models take them with spaces.
    if all(cell[1::2].isspace() for cell in cells.sample):
        strings = pc.replace_substring(strings, " ", "")
    if not (is_ascii := np.asarray(pc.string_is_ascii(strings))).all():
        cells.refuse(f"has {cells.example(~is_ascii)}, which is not a sequence of ASCII letters")
    lengths = pc.binary_length(strings).to_numpy()
    width = cells.common_length(lengths, "letters")
    present = lengths > 0
    letters = np.frombuffer(strings.buffers()[2], np.uint8, lengths.sum()).reshape(-1, width)
    if not cells.is_stored:
        shared = np.where(letters.min(axis=0) == letters.max(axis=0), letters[0], ord(" "))
        cells.schema.constant_letters = shared.astype(np.uint8).tobytes().decode()
    constant = np.frombuffer(cells.schema.constant_letters.encode(), np.uint8)
    varying = np.flatnonzero((letters != constant).any(axis=0))
    codes, names = np.full((len(cells), len(varying)), -1), list[str]()
    for column, position in enumerate(varying):
        is_used = np.bincount(letters[:, position]) > 0
        if constant[position] != ord(" "):  # The upload's one letter here has no indicator.
            is_used &= np.arange(len(is_used)) != constant[position]
        numbered = np.where(is_used, len(names) - 1 + np.cumsum(is_used), -1)
        codes[present, column] = numbered[letters[:, position]]
        names += (f"{cells.name}[{position}]={chr(letter)}" for letter in np.flatnonzero(is_used))
    cells.note = f"{width:,} positions, of which {len(varying):,} vary"
    return codes, names
