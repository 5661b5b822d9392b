"""Expanding `{"grid": [...]}` in a specification, before its parts are validated."""

from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import Any

MOST_ARMS = 100
TOO_MANY = f"the grids make over {MOST_ARMS} arms; use fewer values, or several experiments"
_DEEPEST = 16


def has_grid(given: Any, depth: int = 0) -> bool:
    """Whether there is a grid anywhere in a JSON value."""
    if _is_grid(given):
        return True
    items = given.values() if isinstance(given, dict) else given
    is_nested = isinstance(given, dict | list | tuple) and depth < _DEEPEST
    return is_nested and any(has_grid(item, depth + 1) for item in items)


def expanded(given: Any, depth: int = 0) -> list[Any]:
    """A copy of a JSON value for each combination of its grids' values, the last grid fastest.

    Raises `ValueError` for a grid that lists nothing, and for more than `MOST_ARMS` copies.
    """
    if depth >= _DEEPEST or not has_grid(given, depth):
        return [given]
    if _is_grid(given):
        values = given["grid"]
        if not isinstance(values, list | tuple | range) or not values:
            raise ValueError('a grid must list its values, as in {"grid": [1, 2]}')
        return _at_most(one for value in values for one in expanded(value, depth + 1))
    if isinstance(given, dict):
        combinations = _combinations(given.values(), depth)
        return _at_most(dict(zip(given, one, strict=True)) for one in combinations)
    return _at_most(map(list, _combinations(given, depth)))


def _is_grid(given: Any) -> bool:
    return isinstance(given, dict) and given.keys() == {"grid"}


def _combinations(items: Iterable[Any], depth: int) -> Iterator[tuple[Any, ...]]:
    return product(*(expanded(item, depth + 1) for item in items))


def _at_most(copies: Iterator[Any]) -> list[Any]:
    if len(taken := list(islice(copies, MOST_ARMS + 1))) > MOST_ARMS:
        raise ValueError(TOO_MANY)
    return taken
