"""Tables that span the data sets: every arm's score on each, and one arm against the rest."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from askwell.errors import InvalidInput
from askwell.results.replies import (
    ArmResult,
    Cell,
    Dashboard,
    DatasetResult,
    Table,
    TableColumn,
    TableRow,
    Verdict,
)
from askwell.results.wording import NOTHING, counted, score
from askwell.validation import choices, quoted

_OPPOSITE: dict[Verdict, Verdict] = {"better": "worse", "worse": "better", "undecided": "undecided"}


def short_names(datasets: Sequence[DatasetResult]) -> list[str]:
    """The data sets' names without file suffixes, unless that would confuse two of them."""

    def stem(name: str) -> str:
        suffix = PurePath(name).suffix
        return stem(name.removesuffix(suffix)) if suffix[1:].isalpha() else name

    stems = [stem(one.name) for one in datasets]
    return stems if len(set(stems)) == len(stems) else [one.name for one in datasets]


def by_dataset(board: Dashboard) -> Table:
    """A row for each arm, best first, and a column for each data set, with its best marked."""
    ranks = {arm.label: arm.mean_rank for arm in board.across.arms} if board.across else {}
    scale = 100 if board.point < 1 else 1

    def cell(arm: ArmResult, dataset: DatasetResult, close: set[str]) -> Cell:
        if arm.area.mean is None:
            return Cell(text=NOTHING)
        text = f"{arm.area.mean * scale:.1f}" if scale > 1 else score(arm.area.mean)
        is_best = arm.rank == 1 and len(dataset.arms) > 1
        return Cell(text="*" * (arm.label in close and not is_best) + text, is_best=is_best)

    datasets = [(one, _not_behind_the_leader(one)) for one in board.datasets]
    columns = [TableColumn(title="Strategy", kind="arm")]
    columns += [TableColumn(title=name) for name in short_names(board.datasets)]
    columns += [TableColumn(title="Mean rank")] * bool(ranks)
    rows = []
    for arm in board.ranked_arms():
        cells = [Cell(text=arm.label)]
        cells += [cell(one.arms[arm.position], one, close) for one, close in datasets]
        if rank := ranks.get(arm.label):
            cells.append(Cell(text=f"{rank:.2f}", is_best=rank == min(ranks.values())))
        cells += [Cell(text=NOTHING)] * (len(columns) - len(cells))
        rows.append(TableRow(arm=arm.label, cells=cells))
    caption = (
        f"Each cell is the {board.metric_title}{' in percent' * (scale > 1)}, averaged over the "
        f"budget and up to {counted(board.repeats, 'repeat')}. The best is bold; * marks those not "
        "shown to be worse (paired t-tests with Holm's correction, at 5%)."
    )
    return Table(columns=columns, rows=rows, caption=caption)


def under_learners(table: Table) -> Table:
    """Where every label names a learner, a heading for each learner takes the place of that."""
    groups: dict[str, list[TableRow]] = {}
    for row in table.rows:
        label = row.cells[0].text
        if not (named := re.search(r"(?:(?<=\()|, )learner=([^,()]+)", label)):
            return table
        short = label.replace(named[0], "").replace("(, ", "(").removesuffix(" ()")
        cells = [Cell(text=short), *row.cells[1:]]
        groups.setdefault(named[1], []).append(TableRow(arm=row.arm, cells=cells))
    rows, blanks = [], [Cell(text="")] * (len(table.columns) - 1)
    for learner, own in groups.items():
        rows += [TableRow(arm=None, cells=[Cell(text=learner, is_best=True), *blanks]), *own]
    return table.model_copy(update={"rows": rows})


def _not_behind_the_leader(dataset: DatasetResult) -> set[str]:
    return {
        label
        for one in dataset.comparisons
        if dataset.leader in (one.a, one.b) and one.verdict == "undecided"
        for label in (one.a, one.b)
    }


class Record(NamedTuple):
    """One arm against one rival. Verdicts describe the arm, and a lead above 0 favours it."""

    rival: str
    leads: list[float]
    """In points of score, on each data set that has both."""
    verdicts: list[Verdict]
    overall: Verdict | None
    p_holm: float | None

    @property
    def tally(self) -> str:
        counts = Counter(self.verdicts)
        return f"{counts['better']} / {counts['undecided']} / {counts['worse']}"


def records(board: Dashboard, method: str | None) -> tuple[str, list[Record]]:
    """The label of `method`, by default the leader, and its record against each rival."""
    labels = [arm.label for arm in board.ranked_arms()]
    method = labels[0] if method is None else method
    if method not in labels:
        raise InvalidInput.at("method", f"no arm is {quoted(method)}; {choices(method, labels)}")
    if len(labels) < 2:
        raise InvalidInput.at("kind", "`versus` needs two arms")
    found = {label: Record(label, [], [], None, None) for label in labels if label != method}
    unit = board.point if board.higher_is_better else -board.point
    for dataset in board.datasets:
        for one in dataset.comparisons:
            if method in (one.a, one.b) and one.difference is not None:
                record = found[one.b if one.a == method else one.a]
                record.leads.append(one.difference / (unit if one.a == method else -unit))
                record.verdicts.append(one.verdict if one.a == method else _OPPOSITE[one.verdict])
    for pair in board.across.comparisons if board.across else ():
        if method in (pair.a, pair.b):
            rival = pair.b if pair.a == method else pair.a
            overall = pair.verdict if pair.a == method else _OPPOSITE[pair.verdict]
            found[rival] = found[rival]._replace(overall=overall, p_holm=pair.p_holm)
    return method, list(found.values())


def lead_unit(board: Dashboard) -> str:
    """What a `Record`'s leads count."""
    return f"{'points of ' * (board.point < 1)}mean {board.metric_title}"


def versus(board: Dashboard, method: str | None) -> tuple[str, Table]:
    """The label of `method`, and its `records` as a table."""
    method, found = records(board, method)
    columns = [TableColumn(title="Against", kind="arm"), TableColumn(title="Mean lead")]
    columns += [TableColumn(title="Win / tie / loss")]
    if board.across:
        columns += [TableColumn(title="Overall", kind="verdict"), TableColumn(title="p (Holm)")]
    rows = []
    for one in found:
        mean = sum(one.leads) / len(one.leads) if one.leads else None
        lead = score(mean) if mean is None or board.point == 1 else f"{mean:+z.2f}"
        p = "<0.001" if one.p_holm is not None and one.p_holm < 0.001 else score(one.p_holm, 1)
        texts = [one.rival, lead.replace("-", "−"), one.tally, one.overall or NOTHING, p][
            : len(columns)
        ]
        rows.append(TableRow(arm=one.rival, cells=[Cell(text=text) for text in texts]))
    caption = (
        f"The lead is in {lead_unit(board)}; above zero, {method} is better. Wins, ties and losses "
        "count the data sets' verdicts. All tests are corrected for every pair of arms."
    )
    return method, Table(columns=columns, rows=rows, caption=caption)
