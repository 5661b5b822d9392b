"""Converting answers to and from JSON records, in the file's own rows, labels and words."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeAlias

from askwell.core.dataset import Target
from askwell.core.problem import Problem
from askwell.core.queries import Answer, Kind, Label, Query, Round, Vote

Record: TypeAlias = dict[str, Any]


def question_about(row: int, **marks: bool) -> Record:
    """The record of a query that no strategy chose."""
    return {"kind": Kind.ROW, "row": row, "score": None, **marks}


class Recorder:
    """Translates between the answers of one run and their records, without loss."""

    def __init__(self, problem: Problem, targets: Sequence[Target]) -> None:
        self._problem = problem
        self._targets = targets
        self._codes = [{name: code for code, name in enumerate(t.classes)} for t in targets]

    def record(self, round_number: int, answer: Answer) -> Record:
        """The record of an answered query."""
        kind = answer.query.kind
        record = {"round": round_number, **self.describe(answer.query)}
        record["answer"], record["cost"] = self.spell(answer.label, kind), answer.cost
        if answer.votes:
            record["votes"] = [
                {"annotator": vote.annotator, "answer": self.spell(vote.label, kind)}
                for vote in answer.votes
            ]
        return record

    def describe(self, query: Query) -> Record:
        """The record of a query that has no answer yet."""
        row = None if query.row is None else int(self._problem.file_rows[query.row])
        record: Record = {"kind": str(query.kind), "row": row, "score": query.score}
        if query.point:
            record["point"] = list(query.point)
        if query.features:
            names = self._problem.feature_names
            record["features"] = list(query.features)
            record["words"] = [str(names[at] if len(names) else at) for at in query.features]
        if query.cold_start:
            record["cold_start"] = True
        if query.note is not None:
            record["note"] = query.note
        return record

    def rounds(self, records: Iterable[Record]) -> list[Round]:
        """The answers of records that are in order of `round`, grouped by round."""
        return [
            tuple(map(self.answer, one_round))
            for _, one_round in groupby(records, itemgetter("round"))
        ]

    def answer(self, record: Record) -> Answer:
        """The inverse of `record`."""
        query = self.query(record)
        votes = tuple(
            Vote(vote["annotator"], self.code(vote["answer"])) for vote in record.get("votes", ())
        )
        return Answer(query, self.code(record["answer"]), record["cost"], votes)

    def query(self, record: Record) -> Query:
        """The inverse of `describe`."""
        row = record["row"]
        return Query(
            None if row is None else int(self._problem.file_rows.searchsorted(row)),
            record["score"],
            Kind(record["kind"]),
            tuple(record.get("point", ())),
            tuple(record.get("features", ())),
            record.get("cold_start", False),
            record.get("note"),
        )

    def spell(self, label: Label, kind: Kind) -> Any:
        """A label as the file spells it: a list for a word's classes, a dict for several tasks."""
        if not isinstance(label, tuple):
            return None if label is None else _spelled(self._targets[0], label)
        if kind is Kind.FEATURE:
            return [_spelled(self._targets[0], code) for code in label]
        return {t.name: _spelled(t, code) for t, code in zip(self._targets, label, strict=True)}

    def code(self, spelled: Any) -> Label:
        """The inverse of `spell`."""
        if isinstance(spelled, list):
            return tuple(self._codes[0][name] for name in spelled)
        if isinstance(spelled, dict):
            return tuple(self._coded(task, spelled[t.name]) for task, t in enumerate(self._targets))
        label: Label = None if spelled is None else self._coded(0, spelled)
        return label

    def _coded(self, task: int, spelled: Any) -> Any:
        return self._codes[task][spelled] if self._codes[task] else spelled


def _spelled(target: Target, label: float) -> str | float:
    return target.classes[int(label)] if target.classes else float(label)
