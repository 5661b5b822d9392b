"""Finding the bibliographic records that describe one work, as merged searches are full of.

A wrong match could hide a relevant work, so any sign of a difference keeps two records apart.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from askwell.numerics.arrays import Indices

if TYPE_CHECKING:
    import pyarrow as pa

_COLUMNS = {
    "title": ("title", "primarytitle", "articletitle", "documenttitle", "ti"),
    "abstract": ("abstract", "abstractnote", "notesabstract", "ab"),
    "doi": ("doi", "do", "di"),
    "year": ("year", "publicationyear", "py"),
}
_DOI, _YEAR = re.compile(r"10\.\d{4,}/\S*[^\s.,;]"), re.compile(r"\b(?:1[5-9]|20)\d\d\b")
_FEWEST_TITLE_LETTERS = 30
"""A shorter title, such as "Editorial", does not show by itself that two records match."""
_LEAST_OVERLAP = 0.7
_MOST_COMPARED = 50
"""A record is compared with the first so many that have its title or DOI."""


class _Record(NamedTuple):
    title: str
    """Its letters and digits alone."""
    doi: str
    year: int
    abstract: str


def work_codes(table: "pa.Table") -> Indices | None:
    """For each record, the row of the first of its work. None if there is no column of titles."""
    names = {re.sub("[^a-z]", "", name.lower()): name for name in reversed(table.column_names)}
    cells = {
        field: next((table[names[one]].to_pylist() for one in usual if one in names), None)
        for field, usual in _COLUMNS.items()
    }
    if cells["title"] is None:
        return None
    columns = (column or [None] * len(table) for column in cells.values())
    records = [_record(*(str(cell or "") for cell in row)) for row in zip(*columns, strict=True)]
    codes = np.arange(len(records))
    members: dict[int, list[_Record]] = defaultdict(list)
    earlier: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row, record in enumerate(records):
        keys = list(_keys(record))
        for other in (other for key in keys for other in earlier[key][:_MOST_COMPARED]):
            # A record that lacks a DOI must not join two works that have different ones.
            work = members[codes[other]][:_MOST_COMPARED]
            if _matches(record, records[other]) and not any(_differs(record, one) for one in work):
                codes[row] = codes[other]
                break
        members[codes[row]].append(record)
        for key in keys:
            earlier[key].append(row)
    return codes


def _record(title: str, abstract: str, doi: str, year: str) -> _Record:
    found_doi, found_year = _DOI.search(doi.lower()), _YEAR.search(year)
    plain = re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", title).casefold())
    return _Record(
        plain, found_doi[0] if found_doi else "", int(found_year[0]) if found_year else 0, abstract
    )


def _keys(record: _Record) -> Iterator[tuple[str, str]]:
    return (key for key in (("doi", record.doi), ("title", record.title)) if key[1])


def _matches(one: _Record, other: _Record) -> bool:
    if one.doi and one.doi == other.doi:
        # The abstracts of a conference may share a DOI.
        shorter, longer = sorted((one.title, other.title), key=len)
        return longer.startswith(shorter) or _have_like_abstracts(one, other)
    return len(one.title) >= _FEWEST_TITLE_LETTERS or _have_like_abstracts(one, other)


def _differs(one: _Record, other: _Record) -> bool:
    if one.doi and other.doi:
        return one.doi != other.doi
    if one.year and other.year and abs(one.year - other.year) > 1:
        return True
    return bool(one.abstract and other.abstract) and not _have_like_abstracts(one, other)


def _have_like_abstracts(one: _Record, other: _Record) -> bool:
    """One may be cut short, or have a copyright line added."""
    first, second = (set(re.findall(r"\w+", each.abstract.casefold())) for each in (one, other))
    return len(first & second) > _LEAST_OVERLAP * min(len(first), len(second))
