"""Arrow's rarer types as the common ones, which every kernel and writer supports."""

import re
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

_DAY = 86_400
_CALENDAR = [(day - date(1970, 1, 1)).total_seconds() for day in (date.min, date.max)]
"""The first and the last day that Python has, in seconds since 1970."""
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def with_common_types(table: pa.Table) -> pa.Table:
    """The same cells without dictionaries, views or extension types.

    Moments outside the calendar, which databases write for "never", become null.
    """
    return pa.table([_common_column(column) for column in table.columns], table.column_names)


def _common_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    while isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array(
            [chunk.storage for chunk in column.chunks], column.type.storage_type
        )
    if (kind := _common_type(column.type)) != column.type:
        try:
            column = column.cast(kind)
        except pa.ArrowException:
            column = pa.chunked_array([pa.array(column.to_pylist(), kind)])
    return pa.chunked_array(map(_within_calendar, column.chunks), kind)


def _within_calendar(cells: pa.Array) -> pa.Array:
    """With null for the moments and durations that Python cannot hold, at any depth."""
    kind = cells.type
    if not re.search(r"(timestamp|date\d\d|duration)\[", str(kind)):
        return cells
    if pa.types.is_struct(kind):
        fields = list(map(_within_calendar, cells.flatten()))
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=cells.is_null())
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        lists = type(cells).from_arrays(cells.offsets, _within_calendar(cells.values), kind)
        return pc.if_else(cells.is_valid(), lists, None)
    if pa.types.is_nested(kind):
        return cells
    is_days = pa.types.is_date32(kind)
    per_second = 1 / _DAY if is_days else _PER_SECOND[getattr(kind, "unit", "ms")]
    ticks = cells.view(pa.int32() if is_days else pa.int64()).cast(pa.float64(), safe=False)
    # A day's margin, so that a time zone cannot push a moment past either limit.
    low = (max(_CALENDAR[0], -(2**63) / per_second) + _DAY) * per_second
    high = (min(_CALENDAR[1], 2**63 / per_second) - _DAY) * per_second
    return pc.if_else(pc.and_(pc.greater(ticks, low), pc.less(ticks, high)), cells, None)


def _common_type(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType):
        return _common_type(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return _common_type(kind.value_type)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_common_type(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_common_type(kind.key_type), _common_type(kind.item_type))
    if pa.types.is_nested(kind) and hasattr(kind, "value_type"):
        items = _common_type(kind.value_type)
        is_view = pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind)
        return pa.large_list(items) if is_view or items != kind.value_type else kind
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return plain.get(kind, kind)
