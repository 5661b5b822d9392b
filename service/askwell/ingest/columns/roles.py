"""Giving every column its type, from the hints or else from the table."""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askwell.datasets.description import FEATURE_TYPES, ColumnType
from askwell.errors import InvalidInput
from askwell.ingest.columns import kinds, names, numbers, vectors
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.label_choice import choose_labels
from askwell.ingest.hints import Hints
from askwell.ingest.table import Table

_ROLES = tuple(map(ColumnType, ("label", "cost", "group", "split", "suggestion")))


def typed_columns(table: Table, hints: Hints, hinted: dict[str, list[int]]) -> list[Cells]:
    """Give each column its type, and choose the label. Columns of a matrix are left in it."""
    hint_of = {at: hint for hint, positions in reversed(hinted.items()) for at in positions}
    table.missing_spellings = missing_spellings(table, hints)
    columns = [
        Cells(table, at, hints)
        for at, column in enumerate(table.columns)
        if column is not None or at in hint_of or _may_be_label(table, at)
    ]
    _settle_decimal_mark(table, hints, [c for c in columns if hint_of.get(c.position) != "ignore"])
    for cells in columns:
        cells.hint = hint_of.get(cells.position)
        if cells.hint == "keep":
            cells.type = kinds.feature_type(cells)
        elif cells.hint:
            cells.type = ColumnType("ignored" if cells.hint == "ignore" else cells.hint)
        else:
            cells.type, cells.note = kinds.infer(cells)
    for role in _ROLES:
        _resolve_role(role, columns, role in hinted)
    if "label" not in hinted and not any(cells.type is ColumnType.LABEL for cells in columns):
        for cells in choose_labels(table, columns, hints):
            cells.type, cells.note = ColumnType.LABEL, None
    if table.matrix is None:
        _ensure_features(columns)
        _find_embeddings(columns)
    for cells in columns:
        if not cells.hint and cells.position not in table.declared:
            _warn_of_doubts(cells)
    return columns


def missing_spellings(table: Table, hints: Hints) -> list[str]:
    """Commas in the `missing` hint separate spellings, unless they belong to one, as in -999,0."""
    texts = [c for c in table.columns if c is not None and pa.types.is_string(c.type)]
    has_decimal_commas = (hints.decimal or ("," if table.reading.delimiter == ";" else ".")) == ","
    spellings: list[str] = []
    for entry in map(str.strip, hints.missing):
        is_whole = "," in entry and (
            (has_decimal_commas and numbers.DECIMAL_COMMA.fullmatch(entry))
            or any(pc.any(pc.equal(pc.utf8_trim_whitespace(c), entry)).as_py() for c in texts)
        )
        spellings += [entry] if is_whole else map(str.strip, entry.split(","))
    return spellings


def _may_be_label(table: Table, position: int) -> bool:
    name = table.names[position]
    is_last = position == len(table.names) - 1
    is_named = name.lower() in ("class", "label", "@@class@@")
    return is_last or is_named or table.declared.get(position) is ColumnType.LABEL


def _settle_decimal_mark(table: Table, hints: Hints, columns: list[Cells]) -> None:
    reading = table.reading
    reading.decimal = hints.decimal or reading.decimal
    if reading.decimal or reading.format not in ("csv", "xlsx"):
        return
    samples = [cells.figures for cells in columns]
    has_semicolons = reading.delimiter == ";"
    if has_semicolons:  # Such a file may have either mark, in a few cells that a sample misses.
        samples += [_marked(cells) for cells in columns if cells.numeric_share >= 0.5]
    mark, doubtful = None, None
    if has_semicolons or any("," in cell for sample in samples for cell in sample):
        mark, doubtful = numbers.decimal_mark(samples)
    reading.decimal = mark or ("," if has_semicolons and "," in (doubtful or "") else ".")
    if doubtful and not mark and (has_semicolons or "," in doubtful):
        meaning = "a fraction" if reading.decimal in doubtful else "thousands"
        table.warnings.append(
            f"The mark in numbers like {doubtful} was taken to set off {meaning}. "
            "Give `decimal` to change that."
        )


def _marked(cells: Cells) -> list[str]:
    """Some cells with a point or a comma, if the sample has none."""
    if any("." in cell or "," in cell for cell in cells.sample):
        return []
    marked = cells.raw.filter(pc.match_substring_regex(cells.raw, r"^[-\d]+[.,][\d.,]+$"))
    return list(marked[:20].to_pylist())


def _resolve_role(role: ColumnType, columns: list[Cells], is_hinted: bool) -> None:
    """Ignore columns inferred to have a role that a hint, or an earlier column, has taken."""
    inferred = [cells for cells in columns if cells.type is role and not cells.hint]
    if not is_hinted and role is ColumnType.LABEL:
        return
    for cells in inferred[0 if is_hinted else 1 :]:
        cells.type, cells.note = ColumnType.IGNORED, f"it is not the chosen {role} column"


def _find_embeddings(columns: list[Cells]) -> None:
    """Take columns that are numbered alike, such as `emb_0`, for a vector if they look like one."""
    by_stem: dict[str | None, list[Cells]] = defaultdict(list)
    for cells in columns:
        if cells.type is ColumnType.NUMBER and not cells.hint:
            by_stem[names.series_of(cells.name)].append(cells)
    for series in by_stem.values():
        if len(series) >= vectors.FEWEST_COORDINATES and vectors.is_embedding(
            np.column_stack([one.numbers.values[: vectors.EMBEDDING_SAMPLE] for one in series])
        ):
            for cells in series:
                cells.type = ColumnType.VECTOR


def _warn_of_doubts(cells: Cells) -> None:
    if cells.type not in (ColumnType.CATEGORY, ColumnType.TEXT):
        return
    if cells.numeric_share >= 0.5 and cells.numbers.is_unreadable.any():
        cells.warn(
            f"has numbers but also {cells.example(cells.numbers.is_unreadable)}, so it is read as "
            f"{cells.type}. Give it as `number` to take such cells for missing."
        )
    elif len(cells.table.names) == 1 and all(re.search(r"\S[,;\t|]\S", c) for c in cells.sample):
        cells.warn(
            "seems to hold a whole row in each cell. If so, give another `delimiter`, "
            "or split it into columns and save it again."
        )


def _ensure_features(columns: list[Cells]) -> None:
    if any(cells.type in FEATURE_TYPES for cells in columns):
        return
    identifiers = [cells for cells in columns if cells.note == kinds.IDENTIFIER]
    if not identifiers:
        found = ", ".join(f"{cells.name} ({cells.note or cells.type})" for cells in columns[:10])
        raise InvalidInput.at("file", f"no column is left to learn from; the file has {found}")
    cells = min(identifiers, key=lambda cells: names.is_identifier(cells.name))
    cells.type = ColumnType.NUMBER if cells.numeric_share == 1 else ColumnType.TEXT
    cells.note = None
    cells.warn("seems only to identify rows, but there is no other to learn from.")
