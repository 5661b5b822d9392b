"""Taking answers in, and back. Each is on disk before it is acknowledged."""

from collections import Counter
from contextlib import suppress
from typing import Any

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr
from pydantic_core import to_json
from sqlalchemy import Connection, Row

from askwell.campaigns.labels import spelled_as
from askwell.core.queries import Kind
from askwell.errors import Conflict, FieldError, InvalidInput
from askwell.store import campaign_answers, campaign_queries, campaigns
from askwell.store.campaign_tables import Shelf
from askwell.usecases.campaigns.lifecycle import Campaign, announced, locked
from askwell.usecases.service import Service
from askwell.validation import Name, Strict, choices, quoted

_LARGEST_TARGET = 1e150
_Value = StrictStr | StrictInt | StrictFloat | StrictBool


class Told(Strict):
    query: Name
    label: _Value | list[_Value] | None
    """A class, or a number for regression; null skips. For a word, the classes that it suggests:
    one, a list, or an empty list for none."""


class Tell(Strict):
    annotator: Name
    answers: tuple[Told, ...] = Field(max_length=10_000)
    """The same answer again changes nothing; another answer to the same query corrects it."""


class Undo(Strict):
    annotator: Name
    query: Name | None = None
    """By default the annotator's latest answer. With it, undoing twice is harmless."""


def tell(service: Service, campaign_id: str, request: Tell) -> Campaign:
    """Store all of the answers or, if any is wrong, none."""
    with service.database.write() as connection:
        campaign = locked(connection, campaign_id)
        ids = {told.query for told in request.answers}
        queries = campaign_queries.by_id(connection, campaign_id, ids)
        given = campaign_answers.given(connection, campaign_id, queries)
        new = {
            query_id: label
            for query_id, label in _checked(campaign, queries, request).items()
            if (request.annotator, label) not in given[query_id].items()
        }
        campaign_answers.answer(connection, campaign, request.annotator, new)
        _recount(connection, campaign, [queries[query_id] for query_id in new])
    return announced(service, campaign_id)


def undo(service: Service, campaign_id: str, request: Undo) -> Campaign:
    """Take an answer back. Its query is the annotator's to answer again."""
    with service.database.write() as connection:
        campaign = locked(connection, campaign_id)
        query_id = request.query or campaign_answers.latest(
            connection, campaign_id, request.annotator
        )
        if query_id is None:
            raise Conflict(f"{quoted(request.annotator)} has no answer to undo")
        query = campaign_queries.by_id(connection, campaign_id, [query_id]).get(query_id)
        if query is None:
            raise InvalidInput.at("query", _unknown(query_id))
        given = campaign_answers.given(connection, campaign_id, [query_id])
        if request.annotator in given[query_id]:
            campaign_answers.take_back(connection, campaign, request.annotator, query_id)
            _recount(connection, campaign, [query])
    return announced(service, campaign_id)


def _checked(
    campaign: Row[Any], queries: dict[str, Row[Any]], request: Tell
) -> dict[str, str | None]:
    """Each query's label as it is stored."""
    labels, errors = {}, []
    for position, told in enumerate(request.answers):
        if told.query not in queries:
            errors.append(FieldError(f"answers.{position}.query", _unknown(told.query)))
            continue
        try:
            label = _label(told.label, queries[told.query].kind, campaign.classes)
            labels[told.query] = None if label is None else to_json(label).decode()
        except ValueError as error:
            errors.append(FieldError(f"answers.{position}.label", str(error)))
    if errors:
        raise InvalidInput(errors)
    return labels


def _unknown(query_id: str) -> str:
    return f"this campaign never handed out {quoted(query_id)}; use an `id` that `ask` gave"


def _label(given: Any, kind: Kind, classes: list[str]) -> Any:
    if given is None:
        return None
    if not classes:
        with suppress(ValueError):
            if abs(number := float(str(given))) <= _LARGEST_TARGET:
                return number
        raise ValueError("give a number, or null to skip")
    if isinstance(given, list) and kind != Kind.FEATURE:
        raise ValueError("give one class, or null to skip")
    listed = given if isinstance(given, list) else [given]
    names = sorted({spelled_as(str(name), classes) for name in listed})
    if unknown := [name for name in names if name not in classes]:
        advice = f"add it by POST to the campaign's /classes, or {choices(unknown[0], classes)}"
        raise ValueError(f"there is no class {quoted(unknown[0])}; {advice}")
    return names if kind == Kind.FEATURE else names[0]


def _recount(connection: Connection, campaign: Row[Any], queries: list[Row[Any]]) -> None:
    """Settle each query's label from its votes, and note what workers must now do."""
    given = campaign_answers.given(connection, campaign.id, [query.id for query in queries])
    raised, changes = set(), {}
    for query in queries:
        votes = list(given[query.id].values())
        # The commonest label wins, and among equals the latest.
        tally = Counter(label for label in reversed(votes) if label is not None)
        label = tally.most_common(1)[0][0] if tally else None
        logged_in = query.round if votes else None
        changes[query.id] = {"votes": len(votes), "label": label, "round": logged_in}
        if query.round and (label != query.label or not votes):
            raised |= {"epoch", "revision"}
        if query.shelf == Shelf.AUDIT:
            raised.add("revision")
    campaign_queries.change(connection, campaign.id, changes)
    if campaign_queries.close_round(
        connection, campaign.id, campaign.rounds + 1, campaign.round_size
    ):
        raised |= {"rounds", "revision"}
    if raised:
        campaigns.change(connection, campaign.id, *raised)
