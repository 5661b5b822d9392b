"""The dashboard's tables in words. The page, the terminal, Markdown and LaTeX all show these."""

from collections.abc import Callable, Sequence
from typing import Any

from askwell.results import targets
from askwell.results.inputs import Question
from askwell.results.replies import (
    OWN_RANDOM,
    ArmResult,
    Cell,
    Dashboard,
    DatasetResult,
    Interval,
    StopSummary,
    Table,
    TableColumn,
    TableRow,
)
from askwell.results.wording import NOTHING, amount, duration, rounded, score

_Column = tuple[str, Any, Callable[..., Cell | str]]
"""A title, a `TableColumn.kind`, and the function that gives a row's cell."""


def ranking(result: DatasetResult, question: Question) -> Table:
    """The arms of one data set, best first, and then the whole-pool references."""
    baseline, has_rivals = result.arms[question.baseline], len(result.arms) > 1
    learners = {arm.learner for arm in result.arms}
    is_shared = all(arm.baseline == baseline.label for arm in result.arms)

    def named(label: str, learner: str) -> Cell:
        is_known = len(learners) == 1 or f"learner={learner})" in label
        unsaid = (part for part in learner.split() if f"({part})" not in label)
        return Cell(text=label, detail="" if is_known else " ".join(unsaid))

    def versus(arm: ArmResult) -> str:
        return "baseline" if arm.label == arm.baseline else arm.versus_baseline or NOTHING

    saved = "Rows" if result.unit == "seen" else result.unit.capitalize()
    against: list[_Column] = [
        ("Versus baseline", "verdict", versus),
        (f"{saved} saved", "number", _saved),
    ]
    to_target: list[_Column] = [
        (f"Labels to {rounded(question.target, 6)}", "number", targets.cell)
    ]
    scores: list[_Column] = [
        ("Mean", "number", lambda arm: _spread(arm.area)),
        ("Final", "number", lambda arm: _spread(arm.final)),
    ]
    if question.find is not None:
        is_complete = all(arm.final.mean in (None, 1) for arm in result.arms)
        scores, against = [*_SEARCH_COLUMNS, *scores[: 2 - is_complete]], against[:1]
    columns: list[_Column] = [
        ("#", "rank", lambda arm: str(arm.rank or NOTHING)),
        ("Strategy", "arm", lambda arm: named(arm.label, arm.learner)),
        *scores,
        *(against if has_rivals else ()),
        *(to_target if question.target is not None else ()),
        ("Per query", "number", lambda arm: duration(arm.seconds_per_query)),
        ("Trials", "number", _trials),
    ]
    winner = result.leader if has_rivals and result.settled else None
    rows = [
        TableRow(arm=arm.label, is_best=arm.label == winner, cells=_cells(columns, arm))
        for arm in result.ranked_arms()
    ]
    for one in result.references:
        known = {"Strategy": named("whole pool", one.learner), "Final": Cell(text=score(one.mean))}
        known["Trials"] = Cell(text=str(one.repeats))
        cells = [known.get(title, Cell(text="")) for title, _, _ in columns]
        rows.append(TableRow(arm=None, cells=cells))

    direction = "higher" if question.sign > 0 else "lower"
    caption = [f"Mean is the {question.title} averaged over the budget; {direction} is better."]
    if len(learners) == 1:
        caption.append(f"The learner is {baseline.learner}.")
    if not is_shared:
        caption.append(f"An arm's baseline is {OWN_RANDOM}.")
    if question.find is not None:
        caption.append(
            "WSS@95 is the share of rows unread at 95% recall, less 5%. Loss is the area above the "
            "recall curve, from 0 at best to 0.5 at random. AP is average precision."
        )
    elif has_rivals:
        whose = baseline.label if is_shared else "its baseline"
        caption.append(f"A saving is how much sooner an arm reaches {whose}'s final score.")
    caption.append(f"Intervals are 95%{', but 90% for labels' * (question.target is not None)}.")
    if reason := next((arm.undefined_reason for arm in result.arms if arm.undefined), None):
        caption.append(f"Undefined: {reason}.")
    return _table(columns, rows, " ".join(caption))


def stopping(result: DatasetResult, question: Question) -> Table | None:
    """Each pair of arm and stopping rule, where there are rules or prices."""
    pairs = [(arm, stop) for arm in result.ranked_arms() for stop in arm.stopping]
    if not pairs:
        return None
    columns: list[_Column] = [
        ("Strategy", "arm", lambda arm, _: arm.label),
        ("Rule", "rule", lambda _, stop: stop.rule or "none"),
        ("Labels", "number", lambda _, stop: amount(stop.labels.mean)),
        ("Score", "number", lambda _, stop: _spread(stop.score)),
        ("Given up", "number", lambda _, stop: score(stop.given_up.mean, stop.score.mean)),
        ("Worst repeat", "number", _worst),
        ("Never fired", "number", _never_fired),
    ]
    if any(stop.cost.mean != stop.labels.mean for _, stop in pairs):
        columns.insert(3, ("Cost", "number", lambda _, stop: amount(stop.cost.mean)))
    caption = "Score is that of the model kept at the stop."
    if question.find is not None:
        caption = f"Score is the {question.title} that the search really had at the stop."
        columns.insert(3, ("Unread", "number", _unread))
    if any(stop.missed_target is not None for _, stop in pairs):
        columns.append(("Missed target", "number", _missed))
    if question.label_price is not None:
        columns.append(("Net value", "number", lambda _, stop: amount(stop.net_value)))
        caption += (
            f" Net value is {rounded(question.point_value, 9)} for each {question.point:g} of "
            f"{question.title}, less {rounded(question.label_price, 9)} for each unit of cost."
        )
    best = result.best_pair and (result.best_pair.arm, result.best_pair.rule)
    rows = [
        TableRow(
            arm=arm.label,
            rule=stop.rule,
            is_best=(arm.label, stop.rule) == best,
            cells=_cells(columns, arm, stop),
        )
        for arm, stop in pairs
    ]
    return _table(columns, rows, caption)


def across(board: Dashboard) -> Table:
    """Each arm's mean rank, and its record against its baseline."""
    assert board.across is not None
    compared, baselines = board.across, {arm.label: arm.baseline for arm in board.datasets[0].arms}
    records, p_values = {}, {}
    for one in compared.comparisons:
        if baselines[one.a] == one.b or baselines[one.b] == one.a:
            label, step = (one.a, 1) if baselines[one.a] == one.b else (one.b, -1)
            records[label] = " / ".join(map(str, (one.wins, one.ties, one.losses)[::step]))
            p_values[label] = "<0.001" if one.p_holm < 0.001 else f"{one.p_holm:.3f}"
    columns: list[_Column] = [
        ("Strategy", "arm", lambda arm: arm.label),
        ("Mean rank", "number", lambda arm: f"{arm.mean_rank:.2f}"),
        ("Win / tie / loss versus baseline", "number", lambda arm: records.get(arm.label, NOTHING)),
        ("p (Holm)", "number", lambda arm: p_values.get(arm.label, NOTHING)),
    ]
    rows = [TableRow(arm=arm.label, cells=_cells(columns, arm)) for arm in compared.arms]
    return _table(columns, rows, f"The baseline is {board.baseline_title}.")


def _table(columns: Sequence[_Column], rows: list[TableRow], caption: str) -> Table:
    heads = [TableColumn(title=title, kind=kind) for title, kind, _ in columns]
    return Table(columns=heads, rows=rows, caption=caption)


def _cells(columns: Sequence[_Column], *subject: object) -> list[Cell]:
    cells = (cell_of(*subject) for _, _, cell_of in columns)
    return [Cell(text=cell) if isinstance(cell, str) else cell for cell in cells]


def _spread(interval: Interval, like: float | None = None) -> Cell:
    mean, high = interval.mean, interval.high
    detail = "" if mean is None or high is None else f"±{score(high - mean, like or mean)}"
    return Cell(text=score(mean, like), detail=detail)


def _saved(arm: ArmResult) -> Cell:
    saving = arm.labels_saved
    if saving is None or saving.saved is None:
        return Cell(text="not reached" if saving else NOTHING)
    detail = "" if saving.ratio is None else f"{1 - saving.ratio:z.0%}"
    return Cell(text=amount(saving.saved), detail=detail)


def _read_to_95(arm: ArmResult) -> Cell:
    if not arm.search:
        return Cell(text=NOTHING)
    read, missing = arm.search.read_to_95, arm.trials - arm.search.reached_95
    if read.mean is None:
        return Cell(text="not reached", detail=f"in {missing:,}" if arm.search.reached_95 else "")
    spread = "" if read.high is None else f"±{read.high - read.mean:,.0f}"
    return Cell(text=f"{read.mean:,.0f}", detail=spread)


def _of_search(figure: str) -> Callable[[ArmResult], Cell]:
    return lambda arm: _spread(getattr(arm.search, figure) if arm.search else Interval(), like=1)


_SEARCH_COLUMNS: list[_Column] = [
    ("Read to 95%", "number", _read_to_95),
    ("WSS@95", "number", _of_search("wss_95")),
    ("Loss", "number", _of_search("loss")),
    ("AP", "number", _of_search("average_precision")),
]


def _unread(arm: ArmResult, stop: StopSummary) -> str:
    return f"{1 - (stop.labels.mean or 0) / arm.search.rows:z.1%}" if arm.search else NOTHING


def _missed(arm: ArmResult, stop: StopSummary) -> str:
    return NOTHING if stop.missed_target is None else f"{stop.missed_target:,} of {arm.trials:,}"


def _trials(arm: ArmResult) -> Cell:
    others = {"failed": arm.failed, "missing": arm.missing, "undefined": arm.undefined}
    detail = ", ".join(f"{count:,} {what}" for what, count in others.items() if count)
    return Cell(text=f"{arm.trials:,}", detail=detail)


def _worst(_: ArmResult, stop: StopSummary) -> Cell:
    return Cell(text=score(stop.worst_score), detail=f"#{stop.worst_repeat}")


def _never_fired(arm: ArmResult, stop: StopSummary) -> str:
    return f"{stop.never_fired:,} of {arm.trials:,}" if stop.rule else NOTHING
