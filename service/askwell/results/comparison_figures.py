"""Figures that span the data sets: mean ranks, and one arm against the rest."""

from math import ceil

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from askwell.errors import InvalidInput
from askwell.results import paper_tables
from askwell.results.palette import COLORS
from askwell.results.replies import Dashboard
from askwell.results.wording import shortened

_INK = "#333333"
_ROW_INCHES = 0.22
_LETTER_INCHES = 0.078
_VERDICT_COLORS = {"better": COLORS[0], "undecided": "#8A8A8A", "worse": COLORS[3]}


def ranks(figure: Figure, board: Dashboard) -> None:
    """A critical-difference diagram (Demšar, 2006): bars join arms that cannot be told apart."""
    if not (across := board.across):
        raise InvalidInput.at("kind", "`ranks` needs results for two arms on two data sets")
    count, on_left = len(across.arms), ceil(len(across.arms) / 2)
    rank_of = {arm.label: arm.mean_rank for arm in across.arms}
    # Heights are in rows below the scale.
    first_name = 1 + 0.45 * len(across.groups)
    depth = first_name + on_left
    axes = figure.add_subplot()
    axes.set(xlim=(1, count), ylim=(depth - 0.5, 0), yticks=[])
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.xaxis.set_major_locator(MaxNLocator(16, integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlabel(f"Mean rank by {board.metric_title} on {across.datasets} data sets (1 is best)")
    letters = [0, 0]
    for at, arm in enumerate(across.arms):
        is_left, name = at < on_left, shortened(arm.label)
        row, edge = first_name + (at if is_left else count - 1 - at), 1 if is_left else count
        elbow = [arm.mean_rank, arm.mean_rank, edge], [0, row, row]
        axes.plot(*elbow, color=_INK, linewidth=0.8, clip_on=False)
        text = f"{name}  {arm.mean_rank:.2f}" if is_left else f"{arm.mean_rank:.2f}  {name}"
        offset, side = ((-4, 0), "right") if is_left else ((4, 0), "left")
        axes.annotate(text, (edge, row), offset, textcoords="offset points", ha=side, va="center")
        letters[is_left] = max(letters[is_left], len(text))
    for at, group in enumerate(across.groups):
        ends = rank_of[group[0]], rank_of[group[-1]]
        axes.plot(ends, [0.55 + 0.45 * at] * 2, "-o", ms=3, color=COLORS[0], lw=3, clip_on=False)
    remark = "A bar joins arms that cannot be told apart at the 5% level."
    figure.supxlabel(remark if across.groups else "All differ at the 5% level.", size=9, color=_INK)
    figure.set_size_inches(3.8 + _LETTER_INCHES * sum(letters), 0.9 + _ROW_INCHES * depth)


def versus(figure: Figure, board: Dashboard, method: str | None) -> None:
    """A row for each rival, with a dot for the method's lead on each data set."""
    method, records = paper_tables.records(board, method)
    axes, rows = figure.add_subplot(), range(len(records))
    axes.axvline(0, color=_INK, linewidth=1)
    for row, one in enumerate(records):
        if one.leads:
            colors = [_VERDICT_COLORS[verdict] for verdict in one.verdicts]
            axes.scatter(one.leads, [row] * len(colors), s=26, c=colors, alpha=0.8, lw=0, zorder=2)
            axes.plot(np.mean(one.leads), row, "|", color="black", ms=13, mew=2)
    names = [shortened(one.rival) for one in records]
    axes.set_yticks(rows, names)
    axes.set_ylim(len(records) - 0.5, -0.5)
    tallies = axes.secondary_yaxis("right")
    tallies.set_yticks(rows, [one.tally for one in records])
    tallies.set_ylabel("Wins / ties / losses")
    tallies.spines[:].set_visible(False)
    for side in (axes, tallies):
        side.tick_params(axis="y", length=0)
    axes.spines[["top", "left", "right"]].set_visible(False)
    axes.grid(axis="y", color="#E6E6E6", linewidth=0.8)
    axes.set_axisbelow(True)
    axes.set_xlabel(f"Its lead on each data set, in {paper_tables.lead_unit(board)}")
    figure.suptitle(f"{shortened(method)} against the rest", fontweight="bold")
    keys = {
        name: Line2D([], [], color=at, marker="o", ls="") for name, at in _VERDICT_COLORS.items()
    }
    keys["mean"] = Line2D([], [], color="black", marker="|", ms=11, mew=2, ls="")
    figure.legend(keys.values(), keys.keys(), loc="outside lower center", ncols=4, frameon=False)
    width = 5.6 + _LETTER_INCHES * max(map(len, names))
    figure.set_size_inches(width, 1.3 + 1.2 * _ROW_INCHES * max(len(records), 5))
