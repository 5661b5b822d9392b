"""spaCy: a text's `cats` give each class 1 or 0."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from askwell.datasets.description import ColumnType
from askwell.ingest.columns.spellings import is_missing
from askwell.ingest.labelling_tools.answers import objects_in
from askwell.ingest.labelling_tools.export import Export

_CATS = r"(?:column1\.)?cats\.(.+)"
"""Training pairs nest them one deeper, as in `[text, {"cats": ...}]`."""


def interpret(export: Export) -> bool:
    """If `export` is spaCy's, rearrange its columns in place and return True."""
    found = export.matching(_CATS)
    try:
        scores = np.array([list(map(_score, export.values(one[0]))) for one in found]).T
    except (TypeError, ValueError):
        return False
    if not found or (scores < 0).any() or (scores > 1).any():
        return False
    export.drop(_CATS)
    export.leave_out(r"(?:column1\.)?(ents|entities|sents|tokens|spans\b.*)")
    classes = [one[1] for one in found]
    is_known, is_given = ~np.isnan(scores), scores >= 0.5
    counts = is_given.sum(axis=1)
    if len(classes) > 1 and counts.max() == 1 and counts[is_known.all(axis=1)].all():
        labels = [[classes[flags.argmax()]] if flags.any() else None for flags in is_given]
        export.put(export.unused_name("cats"), labels, ColumnType.LABEL)
        return True
    # spaCy takes a class that a record leaves out for unknown; a file with no 0 cannot mean that.
    if not (is_known & ~is_given).any():
        is_known[:] = is_known.any(axis=1, keepdims=True)
    for name, given, known in zip(classes, is_given.T, is_known.T, strict=True):
        flags = [[str(int(flag))] if ok else None for flag, ok in zip(given, known, strict=True)]
        export.put(export.unused_name(name), flags, ColumnType.LABEL)
    return True


def with_paragraphs_as_records(records: Iterable[Any]) -> Iterator[Any]:
    """Spread the documents of spaCy's JSON training format; pass any other record on."""
    for record in records:
        paragraphs = isinstance(record, dict) and objects_in(record.get("paragraphs"))
        if not paragraphs or record.keys() - {"id", "paragraphs"} or "cats" not in paragraphs[0]:
            yield record
            continue
        for paragraph in paragraphs:
            sentences = objects_in(paragraph.get("sentences"))
            tokens = (token for one in sentences for token in objects_in(one.get("tokens")))
            text = paragraph.get("raw") or " ".join(str(token.get("orth", "")) for token in tokens)
            cats = objects_in(paragraph.get("cats"))
            yield {"text": text, "cats": {str(cat.get("label")): cat.get("value") for cat in cats}}


def _score(cell: str | float | None) -> float:
    if cell is None or is_missing(spelled := str(cell).lower()):
        return np.nan
    return float({"true": "1", "false": "0"}.get(spelled, spelled))
