"""What the replies of all use cases have in common."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from pydantic import Field
from sqlalchemy import Row

from askwell.documented import Documented
from askwell.errors import NotFound
from askwell.validation import Strict, quoted

ItemT = TypeVar("ItemT")


class Reply(Documented):
    """Base class of the API's reply models."""


class PageQuery(Strict):
    """Cursor pagination for a list."""

    limit: int = Field(50, ge=1, le=10_000)
    cursor: str | None = Field(None, max_length=200)
    """The `next` of the page before."""


class Page(Reply, Generic[ItemT]):
    """One page of a list."""

    items: list[ItemT]
    next: str | None
    """The cursor of the following page; null on the last."""


def page_fields(
    rows: Sequence[Row[Any]], query: PageQuery, item: Callable[[Row[Any]], Any], cursor: str = "id"
) -> dict[str, Any]:
    """`rows` is fetched with `limit + 1`, the last only showing that more follow."""
    shown = rows[: query.limit]
    following = str(getattr(shown[-1], cursor)) if len(rows) > query.limit else None
    return {"items": [item(row) for row in shown], "next": following}


def found(row: Row[Any] | None, noun: str, wanted_id: str) -> Row[Any]:
    """Return `row`, or raise `NotFound` if it is None."""
    if row is None:
        raise NotFound(f"no {noun} has the id {quoted(wanted_id)}")
    return row
