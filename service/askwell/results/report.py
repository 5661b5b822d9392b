"""The dashboard as a document: titled tables of plain text, and those as Markdown."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from askwell.results import tables
from askwell.results.replies import Cell, Dashboard, Table


class Section(NamedTuple):
    """One titled table of the report, as plain text."""

    title: str
    sentence: str
    notes: Sequence[str]
    header: list[str]
    alignment: str
    """`l` or `r` for each column."""
    rows: list[list[str]]
    caption: str


def sections(board: Dashboard) -> Iterator[Section]:
    """Each data set's ranking and stopping rules, and then the comparison across them."""
    metric = board.metric_title + ("" if board.higher_is_better else " (lower is better)")
    own_notes = [note for dataset in board.datasets for note in dataset.notes]
    of_design = [note for note in board.notes if not note.endswith(tuple(own_notes))]
    for dataset in board.datasets:
        notes = dataset.notes if board.across else dataset.notes + of_design
        yield _section(f"{dataset.name}: {metric}", dataset.headline, notes, dataset.ranking)
        if dataset.stopping_table:
            sentence = dataset.best_pair.sentence if dataset.best_pair else ""
            yield _section(f"{dataset.name}: stopping", sentence, (), dataset.stopping_table)
    if board.across:
        table = tables.across(board.across, board.baseline)
        yield _section("Across data sets", board.headline, board.notes, table)


def markdown(board: Dashboard) -> str:
    """The dashboard as a Markdown document."""

    def escaped(text: str) -> str:
        text = re.sub(r"[\\`*_\[\]|~$#&]", r"\\\g<0>", " ".join(text.split()))
        return text.replace("<", "&lt;")

    def paragraph(text: str) -> str:
        # At the start of a line, more marks have a meaning: those of lists and quotations.
        return re.sub(r"^(\d*)([-+>.)])", r"\1\\\2", escaped(text))

    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    parts = []
    for one in sections(board):
        rule = line(["---:" if side == "r" else "---" for side in one.alignment])
        parts += [f"### {escaped(one.title)}", paragraph(one.sentence)]
        parts += [f"Note: {escaped(note)}" for note in one.notes]
        parts += ["\n".join([line(one.header), rule, *map(line, one.rows)]), paragraph(one.caption)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _section(title: str, sentence: str, notes: Sequence[str], table: Table) -> Section:
    header = [column.title for column in table.columns]
    alignment = "".join("r" if one.kind in ("rank", "number") else "l" for one in table.columns)
    rows = [list(map(_text, row.cells)) for row in table.rows]
    return Section(title, sentence, notes, header, alignment, rows, table.caption)


def _text(cell: Cell) -> str:
    if not cell.detail or cell.detail.startswith("±"):
        return cell.text + cell.detail
    return f"{cell.text} ({cell.detail})"
