"""Arrow's rarer types as the common ones, which every kernel and writer supports."""

from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

# A day short of Python's limits, so that a time zone cannot push a moment past them.
_SECONDS = [
    (day - datetime(1970, 1, 1)).total_seconds()
    for day in (datetime(1, 1, 2), datetime(9999, 12, 31))
]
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
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        is_days = pa.types.is_date32(kind)
        per_second = 1 / 86_400 if is_days else _PER_SECOND[getattr(kind, "unit", "ms")]
        ticks = column.cast(pa.int32() if is_days else pa.int64()).cast(pa.float64(), safe=False)
        low, high = (max(-(2.0**63), min(2.0**63, end * per_second)) for end in _SECONDS)
        is_inside = pc.and_(pc.greater(ticks, low), pc.less(ticks, high))
        if pc.any(pc.invert(is_inside)).as_py():
            column = pc.if_else(is_inside, column, None)
    return column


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
