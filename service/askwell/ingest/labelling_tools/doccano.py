"""doccano: tags as a list or joined by `#`, with none for a text that nobody has labelled."""

import re

from askwell.datasets.description import ColumnType
from askwell.ingest.labelling_tools.answers import as_answer
from askwell.ingest.labelling_tools.export import Export


def interpret(export: Export) -> bool:
    """If `export` is doccano's, rearrange its columns in place and return True."""
    name = "cats" if export.has("cats") else "label"
    if not export.has("id", "text", name) or not export.matching("Comments|entities"):
        return False
    cells = export.values(name)
    has_only_its_columns = export.has("Comments") and len(export.columns) == 4
    if not has_only_its_columns and not any(
        isinstance(cell, list) for cell in cells + export.values("Comments")
    ):
        return False
    export.leave_out("id|Comments|entities|relations")
    lists = [re.split("#(?=[^#])", cell) if isinstance(cell, str) else cell for cell in cells]
    labels = [as_answer(tags) or None for tags in lists]
    if any(cells) and not any(labels):
        export.warn("The annotations mark spans; only a whole text's tags are labels.")
        export.leave_out(name)
    else:
        export.put(name, labels, ColumnType.LABEL)
    return True
