"""The styles of lines and marks, the same in every page and figure."""

from typing import NamedTuple

# Okabe and Ito's colours, less the yellow and black that vanish on a light or a dark page.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#8A8A8A")

DASHES = ((), *((dash, 2, *(1, 2) * dots) for dots in range(7) for dash in (4, 9)))
"""Lengths on and off, in line widths: solid, then enough patterns for a hundred arms."""
GUIDE_DASH = (1, 2)
"""For reference levels. No arm has it."""
FORECAST_DASH = (2.5, 2.5)
"""For the extrapolated part of a curve."""


class Mark(NamedTuple):
    """One shape, as each drawing library names it."""

    matplotlib: str | tuple[int, int, int]
    chart_js: str
    character: str


STOP_MARKS = (
    Mark("o", "circle", "●"),
    Mark("^", "triangle", "▲"),
    Mark("s", "rect", "■"),
    Mark("D", "rectRot", "◆"),
    Mark("x", "crossRot", "✕"),
    Mark("+", "cross", "+"),
    Mark((8, 2, 0), "star", "✳"),
)
"""By a rule's position among `stop_when` and then `watch`."""

PAGE_STYLES = {
    "colours": COLORS,
    "dashes": DASHES,
    "guideDash": GUIDE_DASH,
    "forecastDash": FORECAST_DASH,
    "stopMarks": [(mark.chart_js, mark.character) for mark in STOP_MARKS],
}


def color_and_dash(position: int) -> tuple[str, int]:
    """An arm's colour, and its index into `DASHES`."""
    dash, index = divmod(position, len(COLORS))
    return COLORS[index], dash % len(DASHES)
