"""The dashboard as tables of text, for the terminal, Markdown and LaTeX."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from askwell.results.replies import Across, ArmResult, Dashboard, DatasetResult, Interval

NOTHING = "–"
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"²": r"\textsuperscript{2}", "±": r"$\pm$", NOTHING: "--", "µ": r"$\mu$", "*": "{*}"}
)


class TextTable(NamedTuple):
    title: str
    sentence: str
    header: list[str]
    alignment: str
    """`l` or `r` for each column."""
    rows: list[list[str]]
    notes: Sequence[str] = ()


def tables(board: Dashboard) -> Iterator[TextTable]:
    for dataset in board.datasets:
        yield _ranking(board, dataset)
        if any(arm.stopping for arm in dataset.arms):
            yield _stopping(dataset)
    if board.across:
        yield _across(board, board.across)


def markdown(board: Dashboard) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]|~$#&]", r"\\\g<0>", text).replace("<", "&lt;")

    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    parts = []
    for table in tables(board):
        rule = line(["---:" if side == "r" else "---" for side in table.alignment])
        parts.append(f"### {escaped(table.title)}")
        # At the start of a line, more marks have a meaning: those of lists and quotations.
        parts.append(re.sub(r"^(\d*)([-+>.)])", r"\1\\\2", escaped(table.sentence).lstrip()))
        parts += [f"**Note:** {escaped(note)}" for note in table.notes]
        parts.append("\n".join([line(table.header), rule, *map(line, table.rows)]))
    return "\n\n".join(filter(None, parts)) + "\n"


def latex(board: Dashboard) -> str:
    """It needs the `booktabs` package."""

    def line(cells: list[str]) -> str:
        return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

    lines = []
    for table in tables(board):
        caption = (
            " ".join([f"{table.title}.", table.sentence, *table.notes]).strip().translate(_LATEX)
        )
        lines += [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{table.alignment}}}", r"\toprule", line(table.header)]
        lines += [r"\midrule", *map(line, table.rows), r"\bottomrule"]
        lines += [r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)


def _ranking(board: Dashboard, dataset: DatasetResult) -> TextTable:
    header = ["#", "Strategy", "Mean", "Final", "Versus baseline"]
    saved = "Rows" if dataset.unit == "seen" else dataset.unit.capitalize()
    header += [f"{saved} saved", "Per query", "Trials"]
    rows = [
        [
            str(arm.rank or NOTHING),
            arm.label,
            _spread(arm.area),
            _spread(arm.final),
            "baseline" if arm.label == board.baseline else arm.versus_baseline or NOTHING,
            _saved(arm),
            _duration(arm.seconds_per_query),
            f"{arm.trials:,}" + (f" ({arm.failed:,} failed)" if arm.failed else ""),
        ]
        for arm in dataset.ranked_arms()
    ]
    named = "whole pool" if len({arm.learner for arm in dataset.arms}) == 1 else "whole pool ({})"
    rows += [
        ["", named.format(one.learner), "", _number(one.mean), "", "", "", str(one.repeats)]
        for one in dataset.references
    ]
    title = f"{dataset.name}: {board.metric_title}"
    title += "" if board.higher_is_better else " (lower is better)"
    return TextTable(title, dataset.headline, header, "rlrrlrrr", rows, dataset.notes)


def _stopping(dataset: DatasetResult) -> TextTable:
    header = ["Strategy", "Rule", "Labels", "Score", "Given up", "Worst repeat", "Never fired"]
    rows = [
        [
            arm.label,
            stop.rule or "none",
            f"{stop.labels.mean:,.1f}",
            _spread(stop.score),
            _number(stop.given_up.mean),
            _number(stop.worst_score),
            f"{stop.never_fired:,} of {arm.trials:,}" if stop.rule else NOTHING,
        ]
        for arm in dataset.ranked_arms()
        for stop in arm.stopping
    ]
    sentence = dataset.best_pair.sentence if dataset.best_pair else ""
    return TextTable(f"{dataset.name}: stopping", sentence, header, "llrrrrr", rows)


def _across(board: Dashboard, across: Across) -> TextTable:
    rows = []
    for arm in across.arms:
        against = [NOTHING] * 2
        for one in across.comparisons:
            if {one.a, one.b} == {arm.label, board.baseline}:
                record = [one.wins, one.ties, one.losses][:: 1 if one.a == arm.label else -1]
                against = [" / ".join(map(str, record)), f"{one.p_holm:.2g}"]
        rows.append([arm.label, f"{arm.mean_rank:.2f}", *against])
    header = ["Strategy", "Mean rank", "Win / tie / loss versus baseline", "p (Holm)"]
    return TextTable("Across data sets", board.headline, header, "lrrr", rows)


def _number(value: float | None, like: float | None = None) -> str:
    """To three places or, far from 1, with the places that suit `like`."""
    if value is None:
        return NOTHING
    size = abs(value if like is None else like)
    if 0 < size < 0.01 or size >= 1e9:
        return f"{value:.3g}"
    return f"{value:,.{3 if size < 10 else 1}f}"


def _spread(interval: Interval) -> str:
    if interval.mean is None or interval.high is None:
        return _number(interval.mean)
    return f"{_number(interval.mean)}±{_number(interval.high - interval.mean, interval.mean)}"


def _saved(arm: ArmResult) -> str:
    saving = arm.labels_saved
    if saving is None or saving.saved is None:
        return "not reached" if saving else NOTHING
    saved = f"{saving.saved:,.1f}".removesuffix(".0")
    return saved if saving.ratio is None else f"{saved} ({1 - saving.ratio:.0%})"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    unit, name = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{seconds / unit:.{1 if seconds < 10 * unit else 0}f} {name}"
