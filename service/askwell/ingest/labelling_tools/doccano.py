"""doccano: tags as a list or joined by `#`, with none for a text that nobody has labelled."""

from askwell.datasets.description import ColumnType
from askwell.ingest.labelling_tools.answers import as_answer
from askwell.ingest.labelling_tools.export import Export


def interpret(export: Export) -> bool:
    name = "cats" if export.has("cats") else "label"
    if not export.has("id", "text", name) or not export.matching("Comments|entities"):
        return False
    if not any(isinstance(cell, list) for cell in export.values("Comments") + export.values(name)):
        return False
    export.leave_out("id|Comments|entities|relations")
    cells = export.values(name)
    if export.table.reading.format == "csv":
        return True  # Tags joined by `#` are recognized in any table.
    labels = [as_answer(cell) or None for cell in cells]
    if any(cells) and not any(labels):
        export.warn("The annotations mark spans; only a whole text's tags are labels.")
        export.leave_out(name)
    else:
        export.put(name, labels, ColumnType.LABEL)
    return True
