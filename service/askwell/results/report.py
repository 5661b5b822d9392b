"""The dashboard as a document: titled tables of plain text, and those as Markdown."""

import re
from collections.abc import Container, Iterator, Sequence
from math import ceil
from typing import NamedTuple

from askwell.errors import InvalidInput
from askwell.results import paper_tables
from askwell.results.replies import Cell, Dashboard, Table, TableRow

_MOST_SCORE_COLUMNS = 9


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
    best: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each cell to set in bold."""
    may_turn_header: bool = False
    """Whether the headings of numbers may be set upright to save width."""

    def best_in(self, row: int) -> set[int]:
        return {column for at, column in self.best if at == row}


def sections(board: Dashboard, kind: str = "ranking", method: str | None = None) -> list[Section]:
    """Each data set's `ranking`, one table of all `datasets`, or `method` `versus` the rest."""
    if kind not in ("ranking", "datasets", "versus"):
        raise InvalidInput.at("kind", "choose `ranking`, `datasets` or `versus`")
    if method is not None and kind != "versus":
        raise InvalidInput.at("method", "only `kind=versus` takes it")
    if kind == "versus":
        method, table = paper_tables.versus(board, method)
        return [_section(f"{method} against the rest", "", (), table)]
    return list(_rankings(board) if kind == "ranking" else _by_dataset(board))


def _by_dataset(board: Dashboard) -> Iterator[Section]:
    """In parts that fit a page's width."""
    table = paper_tables.under_learners(paper_tables.by_dataset(board))
    title = f"Mean {board.metric_title} by data set" + " (lower is better)" * (
        not board.higher_is_better
    )
    count = len(table.columns) - 1
    width = ceil(count / ceil(count / _MOST_SCORE_COLUMNS))
    for start in range(1, count + 1, width):
        kept = [0, *range(start, min(start + width, count + 1))]
        part = Table(
            columns=[table.columns[at] for at in kept],
            rows=[
                TableRow(arm=row.arm, cells=[row.cells[at] for at in kept]) for row in table.rows
            ],
            caption=table.caption,
        )
        yield _section(title + ", continued" * (start > 1), "", (), part)._replace(
            may_turn_header=True
        )


def _rankings(board: Dashboard) -> Iterator[Section]:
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
        from askwell.results import tables  # It imports NumPy, which no other section needs.

        table = tables.across(board)
        yield _section("Across data sets", board.headline, board.notes, table)


def markdown(board: Dashboard, kind: str = "ranking", method: str | None = None) -> str:
    """The dashboard's `sections` as a Markdown document."""

    def escaped(text: str) -> str:
        text = re.sub(r"[\\`*_\[\]|~$#&]", r"\\\g<0>", " ".join(text.split()))
        return text.replace("<", "&lt;")

    def paragraph(text: str) -> str:
        # At the start of a line, more marks have a meaning: those of lists and quotations.
        return re.sub(r"^(\d*)([-+>.)])", r"\1\\\2", escaped(text))

    def line(cells: list[str], bold: Container[int] = ()) -> str:
        texts = (
            f"**{escaped(one)}**" if at in bold else escaped(one) for at, one in enumerate(cells)
        )
        return f"| {' | '.join(texts)} |"

    parts = []
    for one in sections(board, kind, method):
        rule = line(["---:" if side == "r" else "---" for side in one.alignment])
        parts += [f"### {escaped(one.title)}", paragraph(one.sentence)]
        parts += [f"Note: {escaped(note)}" for note in one.notes]
        rows = [line(row, one.best_in(at)) for at, row in enumerate(one.rows)]
        parts += ["\n".join([line(one.header), rule, *rows]), paragraph(one.caption)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _section(title: str, sentence: str, notes: Sequence[str], table: Table) -> Section:
    header = [column.title for column in table.columns]
    alignment = "".join("r" if one.kind in ("rank", "number") else "l" for one in table.columns)
    rows = [list(map(_text, row.cells)) for row in table.rows]
    best = frozenset(
        (row, column)
        for row, one in enumerate(table.rows)
        for column, cell in enumerate(one.cells)
        if cell.is_best
    )
    return Section(title, sentence, notes, header, alignment, rows, table.caption, best)


def _text(cell: Cell) -> str:
    if not cell.detail or cell.detail.startswith("±"):
        return cell.text + cell.detail
    return f"{cell.text} ({cell.detail})"
