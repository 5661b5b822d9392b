"""Dates and times, as days since 1970."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from askwell.core.arrays import Floats
from askwell.datasets.columns.cells import Cells
from askwell.datasets.columns.numbers import Numbers
from askwell.datasets.columns.spellings import NO_NUMBER, looks_like_date, without

_DAY_AND_MONTH = r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]\d"


def read(cells: Cells) -> Numbers:
    strings = without(cells.strings, NO_NUMBER)
    codes, spellings = cells.coded(strings)
    texts = np.array(spellings, object)
    day_first = _is_day_first(cells, strings)
    with warnings.catch_warnings(action="ignore"):
        days = _days(texts, "ISO8601")
        if (left := np.flatnonzero(np.isnan(days))).size and cells.sample:
            # Reading all in one known format is a hundred times as fast as reading each anew.
            if form := guess_datetime_format(cells.sample[0], dayfirst=day_first):
                days[left] = _days(texts[left], form)
            left = np.array(
                [at for at in left if np.isnan(days[at]) and looks_like_date(texts[at])], int
            )
            days[left] = _days(texts[left], "mixed", day_first)
    values = np.append(days, np.nan)[codes]
    return Numbers(values, np.isnan(values) & (codes >= 0))


def _days(texts: np.ndarray, form: str, day_first: bool = False) -> Floats:
    moments = pd.to_datetime(texts, format=form, dayfirst=day_first, errors="coerce", utc=True)
    since = moments.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    days: Floats = since / np.timedelta64(1, "D")
    return days


def _is_day_first(cells: Cells, strings: pa.Array) -> bool:
    if cells.hints.day_first is not None:
        return cells.hints.day_first
    parts = pc.extract_regex(strings, _DAY_AND_MONTH)
    first, second = (
        pc.struct_field(parts, name).cast(pa.int64()).fill_null(0).to_numpy()
        for name in ("first", "second")
    )
    if first.max() > 12 and second.max() > 12:
        examples = f"{cells.example(first > 12)} and {cells.example(second > 12)}"
        cells.refuse(f"has dates in two orders, {examples}", "day_first")
    if max(first.max(), second.max()) > 12 or (first == second).all():
        return bool(first.max() > 12)
    if all("." in cell[:3] for cell in cells.sample):
        return True
    message = f"has {cells.example(first != second)}, which could have the day or the month first"
    cells.refuse(f"{message}; give `day_first` as true or false", "day_first")
