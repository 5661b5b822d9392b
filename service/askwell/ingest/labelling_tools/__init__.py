"""The exports of labelling tools: which column is the label, and which are only bookkeeping."""

from askwell.ingest.hints import Hints
from askwell.ingest.labelling_tools import argilla, asreview, doccano, label_studio, prodigy, spacy
from askwell.ingest.labelling_tools.export import Export
from askwell.ingest.table import Table

_TOOLS = {
    "Label Studio": label_studio.interpret,
    "Argilla": argilla.interpret,
    "Prodigy": prodigy.interpret,
    "spaCy": spacy.interpret,
    "doccano": doccano.interpret,
    "ASReview": asreview.interpret,
}
"""Each returns False, having changed nothing, if the table is not its tool's."""


def interpret_export(table: Table, hints: Hints) -> Table:
    """A tool's export with plain labels and declared types; any other table as it is.

    The rows stay the file's, whether it came as JSON, CSV, Parquet or a workbook.
    """
    if table.reading.format in ("json", "csv", "parquet", "xlsx") and not table.reading.tool:
        export = Export(table, hints)
        for tool, interpret in _TOOLS.items():
            if interpret(export):
                return export.finished(tool)
    return table
