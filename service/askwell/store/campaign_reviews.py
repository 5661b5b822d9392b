"""The review list: workers' scores of a campaign's labels, joined to the labels as they are now."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, and_, case, exists, func, select, update

from askwell.core.queries import Kind
from askwell.store.campaign_queries import OF_QUERY
from askwell.store.campaign_tables import campaign_answers, campaign_queries
from askwell.store.database import upsert
from askwell.store.team_tables import campaign_label_scores, campaign_reviews

_queries, _scores = campaign_queries.c, campaign_label_scores.c
_SCORED = campaign_queries.outerjoin(
    campaign_label_scores,
    and_(
        _scores.campaign_id == _queries.campaign_id,
        _scores.query_id == _queries.id,
        _scores.label == _queries.label,
    ),
)
_IS_DISPUTED = (_queries.votes > 1) & exists().where(
    OF_QUERY, campaign_answers.c.label != _queries.label
)
_IS_LISTED = and_(
    _queries.kind == Kind.ROW.value,
    _queries.label.is_not(None),
    _queries.reviewer.is_(None),
    _scores.doubt.is_not(None) | _IS_DISPUTED,
)


def get(connection: Connection, campaign_id: str) -> Row[Any] | None:
    return connection.execute(select(campaign_reviews).filter_by(campaign_id=campaign_id)).first()


def want(connection: Connection, campaign_id: str, stamp: str) -> None:
    """Ask for scores of the labels in the state `stamp`."""
    statement = upsert(connection, campaign_reviews).values(campaign_id=campaign_id, wanted=stamp)
    connection.execute(
        statement.on_conflict_do_update(index_elements=["campaign_id"], set_={"wanted": stamp})
    )


def change(connection: Connection, campaign_id: str, **values: Any) -> None:
    connection.execute(update(campaign_reviews).filter_by(campaign_id=campaign_id).values(**values))


def finish(connection: Connection, campaign_id: str, error: str | None) -> None:
    change(connection, campaign_id, scored=campaign_reviews.c.wanted, parts_done=0, error=error)


def save_scores(connection: Connection, campaign_id: str, scores: Sequence[dict[str, Any]]) -> None:
    if not scores:
        return
    statement = upsert(connection, campaign_label_scores).values(campaign_id=campaign_id)
    changes = {name: statement.excluded[name] for name in ("label", "predicted", "doubt")}
    keys = campaign_label_scores.primary_key
    connection.execute(statement.on_conflict_do_update(index_elements=keys, set_=changes), scores)


def listed(connection: Connection, campaign_id: str, limit: int, offset: int) -> list[Row[Any]]:
    """Unreviewed labels: the disputed first, and then by doubt."""
    is_disputed = case((_IS_DISPUTED, 1), else_=0).label("is_disputed")
    columns = (*_queries["id", "kind", "record", "label"], *_scores["predicted", "doubt"])
    statement = select(*columns, is_disputed).select_from(_SCORED)
    own = statement.where(_queries.campaign_id == campaign_id, _IS_LISTED)
    order = (is_disputed.desc(), func.coalesce(_scores.doubt, 0.5).desc(), _queries.id)
    return list(connection.execute(own.order_by(*order).limit(limit).offset(offset)))


def counts(connection: Connection, campaign_id: str) -> Any:
    """How many labels are `listed`, how many of those are `suspect`, and how many `reviewed`."""
    is_suspect = _IS_LISTED & (_IS_DISPUTED | (_scores.doubt > 0.5))
    statement = select(
        func.count(case((_IS_LISTED, 1))).label("listed"),
        func.count(case((is_suspect, 1))).label("suspect"),
        func.count(_queries.reviewer).label("reviewed"),
    ).select_from(_SCORED)
    return connection.execute(statement.where(_queries.campaign_id == campaign_id)).one()
