"""Numbers as people write them: 1,234.5 and 1.234,5, (12), 40% and $3."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askwell.ingest.columns.spellings import NO_NUMBER, looks_numeric, normalized, without
from askwell.numerics.arrays import Floats, Mask

LARGEST = 1e150
"""Anything larger could not be squared, and counts as infinite."""

DECIMAL_COMMA = re.compile(r"-?\d+,(\d\d?|\d{4,})")

_THOUSANDS = {".": "[, '’]", ",": "[. '’]"}
_LAKHS = {".": r"(,\d\d)*", ",": ""}
_FORMS = {
    mark: rf"^-?(([1-9]\d{{0,2}}{_LAKHS[mark]}({thousands}\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][+-]?\d+)?$"
    for mark, thousands in _THOUSANDS.items()
}
_POINTED_THOUSANDS = r"^-?[1-9]\d{0,2}\.\d{3}$"
_WITH_UNIT = re.compile(
    r"""(?P<before>'|="|[A-Z]{1,2}\$ ?|(USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|Rs\.?|Fr\.|kr\.?) ?)?"""
    r"""[-−]?\d([\d.,'’\s]*\d)?(?P<after>"|\s?(?:[^\W\d_]|[°℃])[^\s\d]{0,7})?"""
)
_RESPELLINGS = (
    (r"[−–]", "-"),
    (r"^\p{Sc} *-$", "0"),  # Excel's accounting format.
    (r" ?\p{Sc} ?|^\+| ?%$", ""),
    (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
)


class Numbers(NamedTuple):
    """A column parsed as numbers."""

    values: Floats
    """NaN where a cell is missing or unreadable."""
    is_unreadable: Mask
    decimal: str | None = None
    """The mark with which text was parsed, unless it was simply cast."""

    @property
    def known(self) -> Floats:
        """The values that are not NaN."""
        return self.values[~np.isnan(self.values)]


def shared_unit(sample: Sequence[str]) -> tuple[str, str] | None:
    """What nearly all cells have before and after a number, as in `CHF 12` or `3.5 kg`."""
    found = (_WITH_UNIT.fullmatch(cell) for cell in sample if len(cell) < 64)
    units = Counter((cell["before"] or "", cell["after"] or "") for cell in found if cell)
    for unit, count in units.most_common(1):
        if any(unit) and count >= 0.9 * len(sample) and len(set(sample)) > 2:
            return unit
    return None


def decimal_mark(samples: Iterable[Sequence[str]]) -> tuple[str | None, str | None]:
    """The mark that a table's cells show, and a cell like 1,234 that fits either."""
    votes = dict.fromkeys(_FORMS, 0)
    doubtful = None
    point, comma = (re.compile(_FORMS[mark]).match for mark in ".,")
    for sample in samples:
        if 2 * sum(map(looks_numeric, sample[:20])) < len(sample[:20]):
            continue
        for cell in sample:
            digits = cell.replace("\xa0", " ").replace("\u202f", " ").strip("$€£¥%()+−- ")
            fits_point, fits_comma = bool(point(digits)), bool(comma(digits))
            if fits_point != fits_comma:
                votes["." if fits_point else ","] += 1
            elif fits_point and ("," in digits or ("." in digits and not doubtful)):
                doubtful = digits
    return (max(votes, key=votes.__getitem__) if any(votes.values()) else None), doubtful


def read_plain(column: pa.ChunkedArray | pa.Array) -> Numbers | None:
    """Cast a column of plainly written numbers, which is fast; None if it has anything else."""
    try:
        values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowException:
        return None
    return _finite(values, np.zeros(len(values), bool))


def without_sentinels(found: Numbers, spellings: Sequence[str]) -> Numbers:
    """With NaN for the numbers among `spellings`, however the cells write them."""
    if not spellings:
        return found
    pointed = [
        text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text for text in spellings
    ]
    sentinels = read(pa.array(pointed, pa.large_string()), ".", is_given=True).known
    return found._replace(values=np.where(np.isin(found.values, sentinels), np.nan, found.values))


def read(strings: pa.Array, decimal: str | None, is_given: bool) -> Numbers:
    """Parse numbers. Unless the user gave `decimal`, the other mark is used if it fits better."""
    strings = without(strings, NO_NUMBER)
    mark, other_mark = (",", ".") if decimal == "," else (".", ",")
    found = _read_with(strings, mark)._replace(decimal=mark)
    if is_given or not found.is_unreadable.any():
        return found
    other = _read_with(strings, other_mark)._replace(decimal=other_mark)
    return other if other.is_unreadable.sum() < found.is_unreadable.sum() else found


def _read_with(strings: pa.Array, mark: str) -> Numbers:
    if mark == "." or not pc.any(pc.match_substring(strings, ".")).as_py():
        pointed = strings if mark == "." else pc.replace_substring(strings, ",", ".")
        # A failing cast is slow, so it is made in pieces and stops at the first that fails.
        pieces = [pointed[start : start + 4096] for start in range(0, len(pointed), 4096)]
        if (plain := read_plain(pa.chunked_array(pieces, strings.type))) is not None:
            return plain
    is_odd = pc.invert(pc.match_substring_regex(strings, _FORMS[mark])).fill_null(False)
    odd = normalized(strings.filter(is_odd), loosely=True)
    is_percent = np.zeros(len(strings), bool)
    is_percent[np.flatnonzero(is_odd)] = pc.ends_with(odd, "%")
    for pattern, replacement in _RESPELLINGS:
        odd = pc.replace_substring_regex(odd, pattern, replacement)
    # A point that cannot separate thousands is a decimal point after all, unless others could.
    if mark == "," and not pc.any(pc.match_substring_regex(strings, _POINTED_THOUSANDS)).as_py():
        is_pointed = pc.and_not(
            pc.match_substring_regex(odd, r"^[^,]*$"), pc.match_substring_regex(odd, _FORMS[mark])
        )
        odd = pc.if_else(is_pointed, pc.replace_substring(odd, ".", ","), odd)
    odd = pc.if_else(pc.match_substring_regex(odd, _FORMS[mark]), odd, None)
    digits = pc.replace_with_mask(strings, is_odd, odd)
    for separator in _THOUSANDS[mark][1:-1]:
        digits = pc.replace_substring(digits, separator, "")
    values = pc.replace_substring(digits, ",", ".").cast(pa.float64())
    values = values.to_numpy(zero_copy_only=False) / np.where(is_percent, 100, 1)
    return _finite(values, np.isnan(values) & np.asarray(strings.is_valid()))


def _finite(values: Floats, is_unreadable: Mask) -> Numbers:
    is_infinite = np.abs(values) > LARGEST
    if is_infinite.any():
        values = np.where(is_infinite, np.nan, values)
    return Numbers(values, is_unreadable | is_infinite)
