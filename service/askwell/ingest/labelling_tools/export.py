"""A table by column name, for the tools' modules to rearrange."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from askwell.datasets.description import ColumnType
from askwell.ingest.columns import names
from askwell.ingest.hints import Hints
from askwell.ingest.labelling_tools.answers import Answer, decoded, label_column, majority
from askwell.ingest.table import Table
from askwell.validation import quoted

_MOST_WORDS_OF_A_CLASS = 5


class Export:
    """The columns of a table, and the types that a tool's format gives them."""

    def __init__(self, table: Table, hints: Hints) -> None:
        self.table, self.hints = table, hints
        self.columns: dict[str, pa.ChunkedArray] = dict(
            zip(table.names, table.columns, strict=True)
        )
        self.types = {table.names[at]: kind for at, kind in table.declared.items()}

    def has(self, *wanted: str) -> bool:
        return all(name in self.columns for name in wanted)

    def matching(self, pattern: str) -> list[re.Match[str]]:
        """The matches of the columns whose whole name fits a regular expression."""
        return [found for name in self.columns if (found := re.fullmatch(pattern, name))]

    def values(self, name: str) -> list[Any]:
        """Each row's value, with lists and objects decoded. All None if there is no such column."""
        if name not in self.columns:
            return [None] * self.table.rows
        return list(map(decoded, self.columns[name].to_pylist()))

    def rename(self, pattern: str, template: str) -> None:
        """Rename the matching columns, as `re.sub` would, unless the new name is taken."""
        new = {found[0]: found.expand(template) for found in self.matching(pattern)}
        new = {old: name for old, name in new.items() if name not in self.columns}
        self.columns = {new.get(name, name): column for name, column in self.columns.items()}
        self.types = {new.get(name, name): kind for name, kind in self.types.items()}

    def leave_out(self, pattern: str) -> None:
        """Keep the matching columns in the table, but not as features."""
        self.types |= {found[0]: ColumnType.IGNORED for found in self.matching(pattern)}

    def drop(self, pattern: str) -> None:
        """Remove the matching columns."""
        for found in self.matching(pattern):
            del self.columns[found[0]]

    def unused_name(self, name: str) -> str:
        """`name`, with a suffix if a column has it already."""
        return self.unused_name(f"{name}.annotation") if name in self.columns else name

    def put(self, name: str, answers: Sequence[Answer], kind: ColumnType) -> None:
        """Add or replace a column of answers."""
        self.columns[name], self.types[name] = label_column(answers), kind

    def put_questions(
        self,
        votes: Mapping[str, Sequence[Sequence[Answer]]],
        suggested: Mapping[str, tuple[str, Sequence[Answer]]],
    ) -> None:
        """Make one question the label, and keep the answers to the others out of the features.

        `votes` has, for each question's column, each row's answers from all its annotators.
        `suggested` has, for some of them, the name and the values of a column of suggestions.
        """
        answers = {name: list(map(majority, rows)) for name, rows in votes.items()}
        questions = sorted(answers, key=lambda name: self._doubt(name, answers[name]))
        label = questions[0] if questions else ""
        if label and any(answers[label]) and not _is_choice(answers[label]):
            label = ""  # Every question asks for free text.
        for name in questions:
            is_label = name == label
            self.put(name, answers[name], ColumnType.LABEL if is_label else ColumnType.IGNORED)
            if name in suggested:
                kind = ColumnType.SUGGESTION if is_label else ColumnType.IGNORED
                self.put(*suggested[name], kind)
        if not label:
            return
        if any(answers[label]):  # A label that came with the data would give the answer away.
            earlier = [name for name in self.columns if names.mentions_label(name)]
            self.types = dict.fromkeys(earlier, ColumnType.IGNORED) | self.types
        rivals = [name for name in questions if _is_choice(answers[name])]
        if len(rivals) > 1 and not self.hints.label:
            self.table.label_choices = rivals
            self.warn(f"Column {quoted(label)} was taken for the label. Give `label` for another.")
        rows = zip(votes[label], answers[label], strict=True)
        if ties := sum(answer is None and any(given) for given, answer in rows):
            self.warn(f"The annotators are evenly split on {ties:,} rows, which have no label.")

    def warn(self, message: str) -> None:
        self.table.warnings.append(message)

    def finished(self, tool: str) -> Table:
        """The rearranged table, marked as an export of `tool`."""
        self.table.reading.tool = tool
        kept = list(self.columns)
        declared = {at: self.types[name] for at, name in enumerate(kept) if name in self.types}
        return replace(
            self.table, names=kept, columns=list(self.columns.values()), declared=declared
        )

    def _doubt(self, name: str, answers: Sequence[Answer]) -> tuple[int, ...]:
        """Least for the question that is likeliest to be the label."""
        is_hinted = name.casefold() in map(str.casefold, self.hints.label)
        given = [tuple(answer) for answer in answers if answer]
        variety = round(len(set(given)) / max(len(given), 1))  # 1 for remarks, which all differ.
        is_named = names.mentions_label(name)
        return not is_hinted, not _is_choice(answers), not is_named, variety, -len(given)


def _is_choice(answers: Sequence[Answer]) -> bool:
    """Whether the answers come from a list, rather than being written freely."""
    given = [item for answer in answers for item in answer or ()]
    is_brief = sum(len(item.split()) for item in given) <= _MOST_WORDS_OF_A_CLASS * len(given)
    return bool(given) and (is_brief or 2 * len(set(given)) <= len(given))
