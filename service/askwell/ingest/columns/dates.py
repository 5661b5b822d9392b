"""Dates and times, as days since 1970."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.numbers import Numbers
from askwell.ingest.columns.spellings import NO_NUMBER, TIME, looks_like_date, without
from askwell.numerics.arrays import Floats, Indices

_DAY_AND_MONTH = r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<third>\d+)"
_IN_DAYS = {"days": 1, "hours": 24, "minutes": 24 * 60, "seconds": 24 * 60 * 60}


def read(cells: Cells) -> Numbers:
    """Each cell in days since 1970, or since midnight for a column of times."""
    strings, schema = cells.readable(without(cells.strings, NO_NUMBER)), cells.schema
    if form := cells.table.date_formats.get(cells.position):
        schema.date_format = form
        schema.day_first = {"%d": True, "%m": False}.get(form[:2])
        codes, spellings = cells.coded(strings)
        return _by_code(_days(np.array(spellings, object), form), codes)
    if not cells.is_stored:
        times = sum(bool(re.fullmatch(TIME, cell)) for cell in cells.sample)
        schema.is_time = 2 * times > len(cells.sample)
    if schema.is_time:
        return _times(strings)
    if not pc.all(pc.string_is_ascii(strings), min_count=0).as_py():
        strings = pc.replace_substring_regex(
            strings, r"[年년] ?(\d+)[月월] ?(\d+)[日일]", r"-\1-\2"
        )
    codes, spellings = cells.coded(strings)
    texts = np.array(spellings, object)
    schema.day_first = _is_day_first(cells, strings)
    day_first = bool(schema.day_first)
    with warnings.catch_warnings(action="ignore"):
        days = _days(texts, "ISO8601")
        if (left := np.flatnonzero(np.isnan(days))).size and cells.sample:
            # Reading all in one known format is a hundred times as fast as reading each anew.
            if not cells.is_stored:
                schema.date_format = guess_datetime_format(cells.sample[0], dayfirst=day_first)
            if schema.date_format:
                days[left] = _days(texts[left], schema.date_format)
            left = np.array([at for at in left if np.isnan(days[at]) and _has_day(texts[at])], int)
            days[left] = _days(texts[left], "mixed", day_first)
    return _by_code(days, codes)


def _by_code(days: Floats, codes: Indices) -> Numbers:
    values = np.append(days, np.nan)[codes]
    return Numbers(values, np.isnan(values) & (codes >= 0))


def _has_day(text: str) -> bool:
    """Whether a cell has a date, and not only a time, which pandas would put on today."""
    return looks_like_date(text) and not re.fullmatch(TIME, text)


def _times(strings: pa.Array) -> Numbers:
    parts = pc.extract_regex(strings, f"^{TIME}$")
    days = np.zeros(len(strings))
    for unit, count in _IN_DAYS.items():
        digits = pc.utf8_lpad(pc.struct_field(parts, unit), 1, "0")
        days += digits.cast(pa.float64()).to_numpy(zero_copy_only=False) / count
    halves = pc.ascii_lower(pc.struct_field(parts, "half")).to_numpy(zero_copy_only=False)
    days = np.select([halves == "a", halves == "p"], [days % 0.5, days % 0.5 + 0.5], days)
    return Numbers(days, np.isnan(days) & np.asarray(strings.is_valid()))


def _days(texts: np.ndarray, form: str, day_first: bool = False) -> Floats:
    moments = pd.to_datetime(texts, format=form, dayfirst=day_first, errors="coerce", utc=True)
    since = moments.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    days: Floats = since / np.timedelta64(1, "D")
    return days


def _is_day_first(cells: Cells, strings: pa.Array) -> bool | None:
    """None where no date depends on the order."""
    parts = pc.extract_regex(strings, _DAY_AND_MONTH)
    first, second, third = (
        pc.struct_field(parts, name).cast(pa.float64()).fill_null(0).to_numpy()
        for name in ("first", "second", "third")
    )
    if first.max() > 12 and third.max() <= 31 and len(np.unique(third)) > len(np.unique(first)):
        cells.warn(f"has {cells.example(first > 12)}, which was read with the year last.")
    given = cells.schema.day_first if cells.is_stored else cells.hints.day_first
    if given is not None:
        if (is_no_month := (second if given else first) > 12).any():
            order = "month" if given else "day"
            message = f"has {cells.example(is_no_month)}, with the {order} first"
            if cells.is_stored:
                cells.refuse(f"{message}, unlike the upload; write dates as 2024-12-31")
            cells.refuse(message, "day_first")
        return given
    if first.max() > 12 and second.max() > 12:
        examples = f"{cells.example(first > 12)} and {cells.example(second > 12)}"
        cells.refuse(f"has dates in two orders, {examples}", "day_first")
    if max(first.max(), second.max()) > 12:
        return bool(first.max() > 12)
    if (first == second).all():
        return None
    if all("." in cell[:3] for cell in cells.sample):
        return True
    message = f"has {cells.example(first != second)}, which could have the day or the month first"
    if cells.is_stored:
        cells.refuse(f"{message}; write dates as 2024-12-31")
    cells.refuse(f"{message}; give `day_first` as true or false", "day_first")
