"""RIS, in which reference managers and literature databases export their records."""

import re
import string
from collections.abc import Iterable, Iterator
from pathlib import Path

import rispy

from askwell.datasets.description import ColumnType, Reading
from askwell.ingest.hints import Hints
from askwell.ingest.labelling_tools.answers import text_column
from askwell.ingest.table import Table, check_size
from askwell.settings import Settings

_TAGS = [a + b for a in string.ascii_uppercase for b in string.ascii_uppercase + string.digits]
COLUMN_OF_TAG = dict(zip(_TAGS, _TAGS, strict=True)) | rispy.TAG_KEY_MAPPING | {"LB": "LB"}
"""Each field is a column, with a line for each time that the record has its tag."""

_TAGGED = re.compile(r"([A-Z][A-Z0-9])(\s\s?)[-–](?:\s|$|(?<=  -))")
_TEXT_TAGS = {"TI": "T1", "AB": "N2"}
"""The tags of the title and the abstract, and their older synonyms."""
_ASREVIEW = re.compile(r"(?:<p>)?ASReview_(relevant|irrelevant|not_seen)(?:</p>)?")
_RAYYAN = re.compile(r"RAYYAN-INCLUSION: \{(.*?)\}")


def read(path: Path, hints: Hints, settings: Settings) -> Table:
    """The title and the abstract are the texts, and a screening decision in the notes the label."""
    parser = rispy.RisParser(
        mapping={tag: tag for tag in _TAGS}, list_tags=set(_TAGS), delimiter_tags_mapping={}
    )
    with path.open(encoding="utf-8") as file:
        records: list[dict[str, list[str]]] = parser.parse_lines(_tidy_lines(file))
    for record in records:
        record["TY"] = [str(record["TY"])]
        for tag, synonym in _TEXT_TAGS.items():
            if not any(record.get(tag, ())) and synonym in record:
                record[tag] = record.pop(synonym)
    decisions = [_take_decision(record) for record in records]
    tags = list(dict.fromkeys([*_TEXT_TAGS, *(tag for record in records for tag in record)]))
    check_size(len(records), len(tags), settings)
    names = [COLUMN_OF_TAG[tag] for tag in tags]
    columns = [text_column("\n".join(r.get(tag, ())) or None for r in records) for tag in tags]
    declared = {
        at: ColumnType.TEXT if tag in _TEXT_TAGS else ColumnType.IGNORED
        for at, tag in enumerate(tags)
    }
    if any(decisions):
        declared[len(names)] = ColumnType.LABEL
        names.append("label")
        columns.append(text_column(decisions))
    return Table(
        names, list(columns), Reading(format="ris"), lambda row: f"record {row + 1}", declared
    )


def _tidy_lines(lines: Iterable[str]) -> Iterator[str]:
    """Lines as the library wants them. It drops or merges a record that lacks its `ER` line."""
    gap = 2  # Some files have one space before the dash, as a line of prose may have too.
    for line in lines:
        tagged = _TAGGED.match(line)
        if tagged and tagged[1] == "TY":
            gap = len(tagged[2])
            yield "ER  - "
        if tagged and len(tagged[2]) >= gap:
            yield f"{tagged[1]}  - {line[tagged.end() :]}"
        elif line.strip():
            yield " " * 6 + line
    yield "ER  - "


def _take_decision(record: dict[str, list[str]]) -> str | None:
    """`relevant` or `irrelevant`, as ASReview or Rayyan noted it. ASReview's note is removed."""
    notes = "\n".join(record.get("N1", ()))
    if marks := _ASREVIEW.findall(notes):
        record["N1"] = [rest for note in record["N1"] if (rest := _ASREVIEW.sub("", note).strip())]
        return None if marks[-1] == "not_seen" else str(marks[-1])
    votes = set(re.findall(r'=>\s*"(\w+)"', " ".join(_RAYYAN.findall(notes))))
    return {"Included": "relevant", "Excluded": "irrelevant"}.get("".join(votes))
