"""Numbers and lists as they read in a sentence or a table."""

from collections.abc import Sequence
from math import floor, log10

NOTHING = "–"
_MOST_NAMED = 3
_MOST_PLACES = 15


def rounded(value: float | None, digits: int = 4) -> str:
    """To `digits` significant digits, but with every whole one: `3,172`, never `3.17e+03`."""
    if value is None:
        return NOTHING
    text = f"{value:z,.{_places(value, digits)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def score(value: float | None, like: float | None = None) -> str:
    """To three places or, far from 1, to those that suit `like`, so that a column lines up."""
    if value is None:
        return NOTHING
    size = abs(value if like is None else like)
    places = 3 if 0.01 <= size < 10 or size < 1e-12 else _places(size, 3 if size < 1 else 4)
    return f"{value:z,.{places}f}"


def amount(value: float | None) -> str:
    """A count or a cost, or a mean of them."""
    if value is None:
        return NOTHING
    return rounded(value, 2) if abs(value) < 1 else f"{value:,.1f}".removesuffix(".0")


def duration(seconds: float | None) -> str:
    """Seconds as text, in s, ms or µs."""
    if seconds is None:
        return NOTHING
    unit, name = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{seconds / unit:.{1 if seconds < 10 * unit else 0}f} {name}"


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 trial" or "2 trials"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def shortened(name: str, longest: int = 48) -> str:
    """With its middle left out, if it is longer than `longest`."""
    return name if len(name) <= longest else f"{name[: longest // 2]}…{name[-(longest // 2) :]}"


def _places(value: float, digits: int) -> int:
    return min(max(digits - 1 - floor(log10(abs(value))), 0), _MOST_PLACES) if value else 0
