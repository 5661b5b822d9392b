"""The dashboard's curves as a figure. Nothing here uses pyplot, so any thread may draw."""

import threading
import warnings
from functools import cache
from io import BytesIO
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from askwell.errors import InvalidInput
from askwell.results.palette import DASHES, GUIDE_DASH, STOP_MARKS
from askwell.results.replies import MOST_PANELS, ArmResult, Dashboard, DatasetResult

_INK = "#555555"
_LONGEST_NAME = 48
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


def draw(board: Dashboard, kind: str = "curves", dataset: str | None = None) -> ResultFigure:
    """A panel for each data set, or for the one with the name or id `dataset`."""
    if kind not in ("curves", "difference"):
        raise InvalidInput.at("kind", "choose `curves` or `difference`")
    shown = [one for one in board.datasets if dataset in (None, one.dataset, one.name)]
    if not 0 < len(shown) <= MOST_PANELS:
        names = ", ".join(one.name for one in board.datasets)
        cause = f"a figure holds up to {MOST_PANELS} data sets" if shown else "no such data set"
        raise InvalidInput.at("dataset", f"{cause}; choose one of: {names}")
    columns = 1 if len(shown) == 1 else 2 if len(shown) in (2, 4) else 3
    rows = ceil(len(shown) / columns)
    width, height = (7.5, 4.4) if len(shown) == 1 else (4.6 * columns, 3.3 * rows)
    style: Any = {"text.parse_math": False, "text.usetex": False, "font.family": _fonts()}
    with _drawing, matplotlib.rc_context(style):
        figure = ResultFigure(layout="constrained")
        keys: dict[tuple[int, str], Artist] = {}
        for position, one in enumerate(shown, start=1):
            keys |= _panel(figure.add_subplot(rows, columns, position), board, one, kind)
        _legend(figure, dict(sorted(keys.items())), width, height)
    return figure


def _panel(
    axes: Axes, board: Dashboard, dataset: DatasetResult, kind: str
) -> dict[tuple[int, str], Artist]:
    """Returns the legend's entries, by their order and text."""
    keys: dict[tuple[int, str], Artist] = {}
    for arm in dataset.arms:
        if (line := _arm(axes, arm, kind)) is not None:
            keys[arm.position, arm.label] = line
    last, title = len(dataset.arms), board.metric_title[0].upper() + board.metric_title[1:]
    if not keys:
        axes.text(0.5, 0.5, "No results", ha="center", color=_INK, transform=axes.transAxes)
    elif kind == "difference":
        keys[last, f"{board.baseline} (baseline)"] = axes.axhline(0, color=_INK, linewidth=1)
        title = f"{title} minus baseline's"
    else:
        for one in dataset.references:
            owner = next(arm for arm in dataset.arms if arm.label == one.arms[0])
            color = _INK if len(dataset.references) == 1 else owner.color
            reference = axes.axhline(one.mean or 0, color=color, dashes=GUIDE_DASH, linewidth=1.3)
            keys[last + owner.position, f"whole pool ({one.learner})"] = reference
        keys |= {(2 * last, rule): key for rule, key in _stops(axes, dataset).items()}
    if keys and kind == "curves":
        _crop_bands(axes, 1.005 if board.point < 1 else np.inf)
    axes.set_title(_shortened(dataset.name), loc="left", fontweight="bold")
    axes.set_xlabel(_AXIS_TITLES.get(dataset.unit, dataset.unit))
    axes.set_ylabel(title + ("" if board.higher_is_better else " (lower is better)"))
    axes.grid(color="#E6E6E6", linewidth=0.8)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0.01)
    return keys


def _crop_bands(axes: Axes, ceiling: float) -> None:
    """With few repeats a band is so wide that showing all of it would flatten the lines."""
    means = np.concatenate([np.atleast_1d(line.get_ydata()) for line in axes.lines]).astype(float)
    least, most = np.nanmin(means), np.nanmax(means)
    if (room := (most - least) / 2) > 0:
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, least - room), min(top, most + room, max(ceiling, most)))


def _arm(axes: Axes, arm: ArmResult, kind: str) -> Artist | None:
    band = arm.curve if kind == "curves" else arm.difference
    if band is None or not band.x:
        return None
    mean, low, high = np.array([band.mean, band.low, band.high], float)
    axes.fill_between(band.x, low, high, color=arm.color, alpha=0.16, linewidth=0)
    dashes, marker = (0, DASHES[arm.dash]), "o" if len(band.x) == 1 else ""
    return axes.plot(band.x, mean, color=arm.color, linestyle=dashes, marker=marker, lw=1.8)[0]


def _stops(axes: Axes, dataset: DatasetResult) -> dict[str, Artist]:
    keys: dict[str, Artist] = {}
    for arm in dataset.arms:
        for position, stop in enumerate(arm.stopping):
            if stop.x is not None and stop.y is not None:
                shape = STOP_MARKS[position % len(STOP_MARKS)].matplotlib
                mark: Any = {"marker": shape, "linestyle": "", "markeredgecolor": _INK}
                axes.plot(stop.x, stop.y, color=arm.color, ms=8, zorder=3, **mark)
                keys[f"stop: {stop.rule}"] = Line2D([], [], color=_INK, **mark)
    return keys


def _legend(
    figure: Figure, keys: dict[tuple[int, str], Artist], width: float, height: float
) -> None:
    names = [_shortened(name) for _, name in keys]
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


def _shortened(name: str) -> str:
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


@cache
def _fonts() -> list[str]:
    installed = font_manager.get_font_names()
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed), "sans-serif"]
