"""fastText's training files: one text a line, with words such as `__label__spam` in it."""

import re
from array import array
from pathlib import Path

from askwell.datasets.description import ColumnType, Reading
from askwell.ingest.hints import Hints
from askwell.ingest.labelling_tools.answers import label_column, text_column
from askwell.ingest.table import Table, check_size
from askwell.settings import Settings

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def read(path: Path, hints: Hints, settings: Settings) -> Table:
    """Read a fastText file into a `Table` with the columns `text` and `label`."""
    texts, labels, numbers = list[str](), list[list[str] | None](), array("q")
    with path.open(encoding="utf-8") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                texts.append(_LABEL.sub("", line).strip())
                labels.append(sorted(set(_LABEL.findall(line))) or None)
                numbers.append(number)
                check_size(len(texts), 2, settings)
    return Table(
        ["text", "label"],
        [text_column(texts), label_column(labels)],
        Reading(format="fasttext"),
        lambda row: f"line {numbers[row]}",
        {0: ColumnType.TEXT, 1: ColumnType.LABEL},
    )
