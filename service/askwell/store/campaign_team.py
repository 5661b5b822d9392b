"""A campaign's answers by annotator. The database does the counting."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, case, func, select, update

from askwell.store.campaign_queries import OF_QUERY
from askwell.store.campaign_tables import campaign_answers, campaign_queries
from askwell.store.team_tables import campaign_label_scores

_answers, _queries, _scores = campaign_answers.c, campaign_queries.c, campaign_label_scores.c


def counts(connection: Connection, campaign_id: str) -> list[Row[Any]]:
    """By annotator: how many `answered`, `labelled` and `overruled`, and the time of the `last`."""
    is_overruled = _queries.reviewer.is_not(None) & (_answers.label != _queries.label)
    statement = select(
        _answers.annotator,
        func.count().label("answered"),
        func.count(_answers.label).label("labelled"),
        func.count(case((is_overruled, 1))).label("overruled"),
        func.max(_answers.answered_at).label("last"),
    ).where(_answers.campaign_id == campaign_id, _answers.answered_at.is_not(None), OF_QUERY)
    return list(connection.execute(statement.group_by(_answers.annotator)))


def latest_times(connection: Connection, campaign_id: str, name: str, limit: int) -> list[datetime]:
    """When an annotator gave their last answers, the latest first."""
    own = select(_answers.answered_at).filter_by(campaign_id=campaign_id, annotator=name)
    answered = own.where(_answers.answered_at.is_not(None))
    return list(connection.scalars(answered.order_by(_answers.answered_at.desc()).limit(limit)))


def agreement_with_others(connection: Connection, campaign_id: str) -> list[Row[Any]]:
    """By annotator: the `pairs` of their label and another's to one query, and the `same`."""
    others = campaign_answers.alias().c
    return _agreement(
        connection,
        campaign_id,
        _answers.label == others.label,
        others.campaign_id == _answers.campaign_id,
        others.query_id == _answers.query_id,
        others.annotator != _answers.annotator,
        others.label.is_not(None),
        _queries.votes > 1,
        _queries.reviewer.is_distinct_from(others.annotator),
    )


def agreement_with_model(connection: Connection, campaign_id: str) -> list[Row[Any]]:
    """The same for their labels and the review list's held-out predictions."""
    return _agreement(
        connection,
        campaign_id,
        _answers.label == _scores.predicted,
        _scores.campaign_id == _answers.campaign_id,
        _scores.query_id == _answers.query_id,
    )


def _agreement(
    connection: Connection, campaign_id: str, agrees: Any, *paired: Any
) -> list[Row[Any]]:
    """A reviewer's answers are left out: they are to the rows that looked wrong."""
    paired = (*paired, OF_QUERY, _queries.reviewer.is_distinct_from(_answers.annotator))
    same = func.sum(case((agrees, 1), else_=0)).label("same")
    statement = select(_answers.annotator, func.count().label("pairs"), same)
    own = statement.where(_answers.campaign_id == campaign_id, _answers.label.is_not(None), *paired)
    return list(connection.execute(own.group_by(_answers.annotator)))


def handed_to(
    connection: Connection, campaign_id: str, name: str, ids: Collection[str]
) -> set[str]:
    """Those of the queries that the annotator was ever handed."""
    own = select(_answers.query_id).filter_by(campaign_id=campaign_id, annotator=name)
    return set(connection.scalars(own.where(_answers.query_id.in_(ids))))


def release_holds(connection: Connection, campaign_id: str, name: str) -> None:
    own = update(campaign_answers).filter_by(campaign_id=campaign_id, annotator=name)
    connection.execute(own.where(_answers.answered_at.is_(None)).values(held_until=0))
