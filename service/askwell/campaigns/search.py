"""A campaign with `find`: which rows are one work, what has been found, and when to stop."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from askwell.campaigns.advice import Advice
from askwell.core.dataset import Dataset
from askwell.core.state import State
from askwell.numerics.arrays import Indices, Mask
from askwell.stopping.recall_target import RecallTarget, missed_target_p_value
from askwell.trials.records import Record

_MOST_CURVE_POINTS = 400

LateRow = tuple[int, bool, int]
"""A row, whether it is the first of an append, and the last round before it joined the pool."""


def works_of(dataset: Dataset, rows: Indices) -> tuple[Indices, Mask]:
    """For each of `rows`, the code from 0 of its work, and whether it represents that work.

    A work is a set of duplicate records. It is represented by the one with the most text, since a
    copy may lack the abstract.
    """
    copies = rows if dataset.copies is None else dataset.copies[rows]
    lengths = np.zeros(len(rows)) if dataset.text_lengths is None else dataset.text_lengths[rows]
    works, order = np.unique(copies, return_inverse=True)[1], np.argsort(-lengths, kind="stable")
    is_representative = np.zeros(len(rows), bool)
    is_representative[order[np.unique(works[order], return_index=True)[1]]] = True
    return works, is_representative


class Search:
    """Follows one run of a campaign. Everything is counted in works, not in their copies."""

    def __init__(self, state: State, dataset: Dataset) -> None:
        self._state = state
        self._works, self._is_representative = works_of(dataset, state.problem.file_rows)
        self._is_preset = ~state.history.is_unasked
        """Rows that were labelled in the file or picked by hand, and so are part of no sample."""
        self._rounds = np.zeros(len(self._works), np.int64)

    def note(self, records: Iterable[Record]) -> None:
        """Take in answered queries."""
        asked = [record for record in records if record["row"] is not None]
        rows = self._state.problem.file_rows.searchsorted([record["row"] for record in asked])
        self._is_preset[rows] = [bool(record.get("self_chosen")) for record in asked]
        self._rounds[rows] = [record["round"] or 0 for record in asked]

    def is_redundant(self) -> Mask:
        """The rows that need no answer, as another of their work has one or will get it."""
        redundant: Mask = (
            ~self._is_representative | self._having(~self._state.history.is_unasked)[self._works]
        )
        return redundant

    def _having(self, rows: Mask | Indices) -> Mask:
        """For each work, whether it has one of these rows."""
        works = np.zeros(int(self._is_representative.sum()), bool)
        works[self._works[rows]] = True
        return works

    def _last_round_without(self, works: Mask, late: Sequence[LateRow]) -> int:
        """The last round in which any of these works could not have been asked about, or 0."""
        file_rows = self._state.problem.file_rows
        is_open = works[self._works]
        open_rows = set(file_rows[is_open].tolist()) if late else set()
        # A work is as old as its first record.
        firsts = file_rows[np.unique(self._works, return_index=True)[1]]
        newest = firsts[works].max(initial=-1)
        rounds = (
            number
            for row, is_append, number in late
            if (row <= newest if is_append else row in open_rows)
        )
        return max(rounds, default=0)

    def report(
        self, rule: RecallTarget, away: Collection[int], late: Sequence[LateRow]
    ) -> dict[str, Any]:
        """The `search` and the `advice` of the campaign's status. `away` are rows in batches."""
        state, evidence = self._state, self._state.evidence
        rows = evidence.rows[np.argsort(~self._is_preset[evidence.rows], kind="stable")]
        rows = rows[np.sort(np.unique(self._works[rows], return_index=True)[1])]
        is_found = self._having(evidence.rows[evidence.labels == state.problem.wanted])
        finds = np.flatnonzero(is_found[self._works[rows]])
        is_asked = self._having(~state.history.is_unasked)
        unread, skipped = int((~is_asked).sum()), int(is_asked.sum()) - len(rows)
        held = int((self._having(np.isin(state.problem.file_rows, list(away))) & ~is_asked).sum())
        # Rows that were passed over were the likeliest in their time, so no later sample speaks
        # for them. The test is about the others.
        # Nor does a sample speak for rows that joined the pool after it began.
        is_early = self._rounds[rows] <= self._last_round_without(~is_asked, late)
        unsampled = int((self._is_preset[rows] | is_early).sum())
        known = finds, unsampled, len(rows), len(rows) + unread - held
        level = 1 - rule.confidence
        shown = np.unique(np.linspace(0, len(finds) - 1, _MOST_CURVE_POINTS).round()).astype(int)
        curve = {0: 0} | {int(finds[at]) + 1: int(at) + 1 for at in shown[: len(finds)]}
        search = {
            "found": len(finds),
            "read": len(rows),
            "unread": unread,
            "duplicates": int((~self._is_representative).sum()),
            "since_last_find": len(rows) - (int(finds[-1]) + 1 if len(finds) else 0),
            "p_value": missed_target_p_value(*known, rule.recall, 1.0),
            "recall_at_least": _least_recall(*known, level),
            "curve": [
                {"read": read, "found": found}
                for read, found in (curve | {len(rows): len(finds)}).items()
            ],
        }
        return {"search": search, "advice": _advice(rule, search, skipped, held).as_dict()}


def _least_recall(finds: Indices, preset: int, read: int, rows: int, level: float) -> float:
    """The recall if as many are still unread as the test cannot rule out."""
    low, high = 0, rows - read
    while len(finds) and low < high:
        missing = (low + high + 1) // 2
        target = len(finds) / (len(finds) + missing - 0.5)
        if missed_target_p_value(finds, preset, read, rows, target, level) < level:
            high = missing - 1
        else:
            low = missing
    return len(finds) / (len(finds) + low) if len(finds) else 0.0


def _advice(rule: RecallTarget, search: dict[str, Any], skipped: int, held: int) -> Advice:
    goal, sure = f"{100 * rule.recall:g}%", f"{100 * rule.confidence:g}% confidence"
    aside = f" That leaves aside what was skipped ({skipped:,})." if skipped else ""
    if not search["unread"]:
        return Advice("target_met", f"Every row has been read.{aside}")
    if search["p_value"] >= 1 - rule.confidence:
        least = f"at least {int(100 * search['recall_at_least'])}% have been found"
        known = f"With {sure}, {least}" if search["found"] else "Nothing has been found yet"
        return Advice("below_target", f"{known}; the target is {goal}.")
    if held:
        return Advice("below_target", f"First answer what is out in batches ({held:,}).")
    text = f"With {sure}, at least {goal} have been found, and the rest can stay unread."
    return Advice("target_met", text + aside)
