"""ASReview's tables: 1 for a relevant record, 0 for an irrelevant one, and -1 for one not seen."""

from askwell.datasets.description import ColumnType
from askwell.ingest.labelling_tools.export import Export

_LABELS = ("asreview_label", "included", "label_included", "final_included")


def interpret(export: Export) -> bool:
    """If `export` is ASReview's, rearrange its columns in place and return True."""
    label = next(filter(export.has, _LABELS), None)
    if label is None or not export.matching("asreview_.+"):
        return False
    # The ranking is computed from the labels, and only the title and the abstract are screened.
    if export.matching("(?i)title|abstract"):
        export.leave_out("(?i)(?!(title|abstract)$).*")
    export.leave_out("asreview_.+")
    marks = [str(cell).removesuffix(".0") for cell in export.values(label)]
    export.put(label, [[mark] if mark in ("0", "1") else None for mark in marks], ColumnType.LABEL)
    return True
