"""Which columns the hints name."""

import re
import unicodedata
from collections.abc import Sequence

from askwell.errors import InvalidInput
from askwell.ingest.hints import COLUMN_HINTS, ROLE_HINTS, Hints
from askwell.validation import choices, quoted

_MOST_CHOICES = 40
_ONE_COLUMN_HINTS = ("cost", "group", "split", "suggestion", "image")


def hinted_columns(names: Sequence[str], hints: Hints) -> dict[str, list[int]]:
    """The positions that each hint names. `label=none` gives an empty list."""
    by_name = {folded_name(name): at for at, name in reversed(list(enumerate(names)))}
    by_name |= {name: at for at, name in enumerate(names)}
    found: dict[str, list[int]] = {}
    for hint in COLUMN_HINTS:
        for entry in hints.entries(hint):
            positions = _positions(entry, by_name, len(names))
            if positions is None and hint == "label" and entry.lower() == "none":
                positions = []
            if positions is None:
                positions = []
                for part in filter(str.strip, entry.split(",")):
                    if (named := _positions(part.strip(), by_name, len(names))) is None:
                        raise InvalidInput.at(hint, _no_such_column(part.strip(), names))
                    positions += named
            found[hint] = list(dict.fromkeys(found.get(hint, []) + positions))
        if hint in _ONE_COLUMN_HINTS and len(found.get(hint, [])) > 1:
            raise InvalidInput.at(hint, "name one column")
    _check_overlaps(found, names)
    return found


def _positions(entry: str, by_name: dict[str, int], count: int) -> list[int] | None:
    for spelling in (entry, folded_name(entry)):
        if spelling in by_name:
            return [by_name[spelling]]
    entry = {"first": "0", "last": "-1"}.get(entry.lower(), entry)
    if re.fullmatch(r"-?\d{1,9}", entry) and -count <= int(entry) < count:
        return [int(entry) % count]
    if ends := re.fullmatch(r"(-?\d{1,9})?:(-?\d{1,9})?", entry):
        start, stop = (int(end) if end else None for end in ends.groups())
        return list(range(count)[start:stop]) or None
    return None


def folded_name(name: str) -> str:
    """A key for a column's name that ignores case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _no_such_column(entry: str, names: Sequence[str]) -> str:
    message = f"there is no column {quoted(entry)}"
    if not names:
        return f"{message}: the file is one matrix"
    listed = choices(entry, names)
    if len(names) > _MOST_CHOICES:
        listed = f"{listed.partition('Choose')[0]}Give a name"
    return f"{message}; {listed}, or a position from 0 to {len(names) - 1}"


def _check_overlaps(found: dict[str, list[int]], names: Sequence[str]) -> None:
    """A column has one hint, except that a label may have a type, and any feature `keep`."""
    first_hints: dict[int, str] = {}
    for hint, positions in found.items():
        for at in positions:
            earlier = first_hints.setdefault(at, hint)
            is_typed_label = earlier == "label" and hint in ("category", "number")
            is_kept_feature = hint == "keep" and earlier not in ROLE_HINTS
            if earlier != hint and not is_typed_label and not is_kept_feature:
                message = f"column {quoted(names[at])} is also given as `{earlier}`"
                raise InvalidInput.at(hint, message)
