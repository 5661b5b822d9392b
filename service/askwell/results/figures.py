"""The dashboard as figures. Nothing here uses pyplot, so any thread may draw."""

import threading
import warnings
from collections.abc import Sequence
from functools import cache
from io import BytesIO
from math import ceil
from textwrap import fill
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from askwell.errors import InvalidInput
from askwell.results import comparison_figures
from askwell.results.palette import DASHES, FORECAST_DASH, GUIDE_DASH, STOP_MARKS
from askwell.results.panels import Panel, Style, panels
from askwell.results.replies import ArmResult, Dashboard
from askwell.results.wording import shortened

_INK = "#555555"
_OF_CURVES = ("dataset", "by", "highlight")
_OPTIONS = {"curves": _OF_CURVES, "difference": _OF_CURVES, "ranks": (), "versus": ("method",)}
_AXIS_TITLES = {"labels": "Labels", "cost": "Cost", "seen": "Rows seen"}
_FALLBACK_FONTS = ("Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "Arial Unicode MS")
# matplotlib's settings and font cache belong to the whole process.
_drawing = threading.Lock()


class ResultFigure(Figure):
    """A matplotlib figure that renders to the same bytes each time."""

    def render(self, file_format: str) -> bytes:
        written = BytesIO()
        # Without a date or random ids, the same results give the same file.
        undated: Any = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
        style: Any = {"svg.fonttype": "none", "svg.hashsalt": "askwell", "pdf.fonttype": 42}
        with _drawing, matplotlib.rc_context(style), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.savefig(written, format=file_format, dpi=160, metadata=undated)
        return written.getvalue()

    def _repr_png_(self) -> bytes:
        """Notebooks show it even where pyplot was never imported."""
        return self.render("png")


def draw(
    board: Dashboard,
    kind: str = "curves",
    dataset: str | None = None,
    *,
    by: str | None = None,
    highlight: Sequence[str] = (),
    method: str | None = None,
) -> ResultFigure:
    """`curves` or their `difference` (see `panels`), `ranks`, or `method` `versus` the rest."""
    if kind not in _OPTIONS:
        raise InvalidInput.at("kind", "choose `curves`, `difference`, `ranks` or `versus`")
    given = {"dataset": dataset, "by": by, "highlight": highlight, "method": method}
    if unused := [name for name, value in given.items() if value and name not in _OPTIONS[kind]]:
        raise InvalidInput.at(unused[0], f"it does not apply to `kind={kind}`")
    style: Any = {"text.parse_math": False, "text.usetex": False, "font.family": _fonts()}
    with _drawing, matplotlib.rc_context(style):
        figure = ResultFigure(layout="constrained")
        if kind == "ranks":
            comparison_figures.ranks(figure, board)
        elif kind == "versus":
            comparison_figures.versus(figure, board, method)
        else:
            _curves(figure, board, panels(board, dataset, by, highlight), kind)
    return figure


def _curves(figure: Figure, board: Dashboard, shown: list[Panel], kind: str) -> None:
    count = len(shown)
    columns = count if count < 4 else 2 if count == 4 else 3 if count in (5, 6, 9) else 4
    rows, is_small = ceil(count / columns), count > 6
    width, height = (3.1, 2.4) if is_small else (4.6, 3.3) if count > 1 else (7.5, 4.4)
    keys: dict[tuple[int, str], Artist] = {}
    first_of: dict[str, Axes] = {}
    for at, panel in enumerate(shown):
        axes = figure.add_subplot(rows, columns, at + 1, sharey=first_of.get(panel.dataset.dataset))
        first_of.setdefault(panel.dataset.dataset, axes)
        keys |= _panel(axes, board, panel, kind)
        title = fill(shortened(panel.title, 64), 32) if is_small else shortened(panel.title)
        axes.set_title(title, loc="left", fontweight="bold", fontsize=9.5 if is_small else None)
        if is_small:
            axes.set_ylabel("" if at % columns else fill(axes.get_ylabel(), 24))
            axes.set_xlabel("" if at + columns < count else axes.get_xlabel())
    for axes in first_of.values() if kind == "curves" else ():
        _crop_bands(axes, 1.005 if board.point < 1 else np.inf)
    _legend(figure, dict(sorted(keys.items())), width * columns, height * rows)


def _panel(axes: Axes, board: Dashboard, panel: Panel, kind: str) -> dict[tuple[int, str], Artist]:
    """Returns the legend's entries, by their order and text."""
    keys: dict[tuple[int, str], Artist] = {}
    dataset, last = panel.dataset, len(panel.dataset.arms)
    coloured = [arm for arm in panel.arms if arm.label in panel.styles]
    for arm in panel.arms:
        style = panel.styles.get(arm.label)
        if (line := _arm(axes, arm, style, kind)) is not None:
            keys[(style.order, style.name) if style else (last, "other arms")] = line
    title = board.metric_title[0].upper() + board.metric_title[1:]
    if not keys:
        axes.text(0.5, 0.5, "No results", ha="center", color=_INK, transform=axes.transAxes)
    elif kind == "difference":
        keys[last, f"{board.baseline_title} (baseline)"] = axes.axhline(0, color=_INK, linewidth=1)
        title = f"{title} minus baseline's"
    else:
        for one in dataset.references:
            if owners := [panel.styles[arm.label] for arm in coloured if arm.label in one.arms]:
                # Where colours do not tell learners apart, neither does the legend.
                is_plain = len(dataset.references) == 1 or len(panel.arms) < last
                is_plain |= sum(arm.label != arm.baseline for arm in coloured) == 1 < last - 2
                color = _INK if is_plain else owners[0].color
                line = axes.axhline(one.mean or 0, color=color, dashes=GUIDE_DASH, linewidth=1.3)
                is_named = len(dataset.references) == 1 or not is_plain
                keys[last + 1, "whole pool" + f" ({one.learner})" * is_named] = line
        keys |= {(last + 2, name): key for name, key in _target(axes, board, panel).items()}
        keys |= {(last + 3, rule): key for rule, key in _stops(axes, panel).items()}
    axes.set_xlabel(_AXIS_TITLES.get(dataset.unit, dataset.unit))
    axes.set_ylabel(title + ("" if board.higher_is_better else " (lower is better)"))
    axes.grid(color="#E6E6E6", linewidth=0.8)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0.01)
    return keys


def _crop_bands(axes: Axes, ceiling: float) -> None:
    """With few repeats a band is so wide that showing all of it would flatten the lines."""
    lines = [line for one in axes.get_shared_y_axes().get_siblings(axes) for line in one.lines]
    if not lines:
        return
    means = np.concatenate([np.atleast_1d(line.get_ydata()) for line in lines]).astype(float)
    least, most = np.nanmin(means), np.nanmax(means)
    if (room := (most - least) / 2) > 0:
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, least - room), min(top, most + room, max(ceiling, most)))


def _arm(axes: Axes, arm: ArmResult, style: Style | None, kind: str) -> Artist | None:
    band = arm.curve if kind == "curves" else arm.difference
    if band is None or not band.x:
        return None
    mean, low, high = np.array([band.mean, band.low, band.high], float)
    if style is None:
        return axes.plot(band.x, mean, color="#C4C4C4", linewidth=0.7, zorder=1)[0]
    axes.fill_between(band.x, low, high, color=style.color, alpha=0.16, linewidth=0)
    dashes, marker = (0, DASHES[style.dash]), "o" if len(band.x) == 1 else ""
    return axes.plot(band.x, mean, color=style.color, linestyle=dashes, marker=marker, lw=1.8)[0]


def _target(axes: Axes, board: Dashboard, panel: Panel) -> dict[str, Artist]:
    """The target's level and, where the axis counts labels, each forecast of the way there."""
    if board.target is None:
        return {}
    keys: dict[str, Artist] = {"target": axes.axhline(board.target, color=_INK, linewidth=0.8)}
    for arm in panel.arms if panel.dataset.unit == "labels" else ():
        if arm.projection and (style := panel.styles.get(arm.label)):
            look: Any = {"dashes": FORECAST_DASH, "linewidth": 1.4}
            mean = np.array(arm.projection.mean, float)
            axes.plot(arm.projection.x, mean, color=style.color, **look)
            keys["extrapolated"] = Line2D([], [], color=_INK, **look)
    return keys


def _stops(axes: Axes, panel: Panel) -> dict[str, Artist]:
    keys: dict[str, Artist] = {}
    for arm in panel.arms:
        for position, stop in enumerate(arm.stopping if arm.label in panel.styles else ()):
            if stop.x is not None and stop.y is not None:
                shape = STOP_MARKS[position % len(STOP_MARKS)].matplotlib
                mark: Any = {"marker": shape, "linestyle": "", "markeredgecolor": _INK}
                axes.plot(
                    stop.x, stop.y, color=panel.styles[arm.label].color, ms=8, zorder=3, **mark
                )
                keys[f"stop: {stop.rule}"] = Line2D([], [], color=_INK, **mark)
    return keys


def _legend(
    figure: Figure, keys: dict[tuple[int, str], Artist], width: float, height: float
) -> None:
    names = [shortened(name) for _, name in keys]
    inches = sorted((0.9 + 0.08 * len(name) for name in names), reverse=True)
    columns = max(1, int(np.searchsorted(np.cumsum(inches), width)))
    figure.set_size_inches(width, height + 0.22 * ceil(len(names) / columns))
    if keys:
        # The names go in afterwards, as matplotlib would hide one that starts with an underscore.
        look: Any = {"loc": "outside lower center", "ncols": columns, "frameon": False}
        look["handlelength"] = 3.5  # Long enough to show a whole pattern of dashes.
        legend = figure.legend(list(keys.values()), [" "] * len(keys), **look)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)


@cache
def _fonts() -> list[str]:
    installed = font_manager.get_font_names()
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed), "sans-serif"]
