"""doccano: tags as a list or joined by `#`, with none for a text that nobody has labelled."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from askwell.datasets.description import ColumnType
from askwell.ingest.hints import Hints
from askwell.ingest.labelling_tools.answers import Answer, as_answer
from askwell.ingest.labelling_tools.export import Export
from askwell.ingest.table import Table

_BOOKKEEPING = "id|Comments|entities|relations"


def interpret(export: Export) -> bool:
    """If `export` is doccano's, rearrange its columns in place and return True."""
    if (name := _label_name(export)) is None:
        return False
    export.leave_out(_BOOKKEEPING)
    cells = export.values(name)
    labels = list(map(_tags, cells))
    if any(cells) and not any(labels):
        export.warn("The annotations mark spans; only a whole text's tags are labels.")
        export.leave_out(name)
    else:
        export.put(name, labels, ColumnType.LABEL)
    return True


def merged(tables: Iterable[Table], hints: Hints) -> Table | None:
    """One row for each text in the files of a project's annotators; None for other tables."""
    votes: dict[str, list[Answer]] = defaultdict(list)
    parts = []
    for table in tables:
        export = Export(table, hints)
        if (name := _label_name(export)) is None:
            return None
        is_new = []
        for text_id, cell in zip(export.values("id"), export.values(name), strict=True):
            is_new.append(str(text_id) not in votes)
            votes[str(text_id)].append(_tags(cell))
        parts.append(pa.table(export.columns).filter(is_new))
    if not parts or name is None:
        return None
    texts = pa.concat_tables(parts, promote_options="permissive")
    export = Export(Table(texts.column_names, texts.columns, table.reading), hints)
    export.leave_out(_BOOKKEEPING)
    export.put_questions({name: list(votes.values())}, {})
    return export.finished("doccano")


def _label_name(export: Export) -> str | None:
    """None if the table is not doccano's."""
    name = "cats" if export.has("cats") else "label"
    if not export.has("id", "text", name) or not export.matching("Comments|entities"):
        return None
    has_only_its_columns = export.has("Comments") and len(export.columns) == 4
    is_doccano = has_only_its_columns or any(
        isinstance(cell, list) for cell in export.values(name) + export.values("Comments")
    )
    return name if is_doccano else None


def _tags(cell: Any) -> Answer:
    return as_answer(re.split("#(?=[^#])", cell) if isinstance(cell, str) else cell) or None
