"""Recording and undoing answers. Each is committed before it is acknowledged."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr
from pydantic_core import to_json
from sqlalchemy import Connection, Row

from askwell.campaigns.labels import read_number, spelled_as
from askwell.core.queries import Kind
from askwell.errors import Conflict, FieldError, InvalidInput
from askwell.store import (
    campaign_answers,
    campaign_late_rows,
    campaign_queries,
    campaign_tally,
    campaigns,
)
from askwell.store.campaign_answers import Holder
from askwell.store.campaign_tables import Shelf
from askwell.usecases.campaigns.asking import AtDesk
from askwell.usecases.campaigns.lifecycle import Campaign, announced, locked
from askwell.usecases.replies import Reply
from askwell.usecases.service import Service
from askwell.validation import Name, Strict, choices, quoted

_Value = StrictStr | StrictInt | StrictFloat | StrictBool


class Told(Strict):
    """The answer to one query."""

    query: Name
    label: _Value | list[_Value] | None
    """A class, or a number for regression; null skips. For a word, the classes that it suggests:
    one, a list, or an empty list for none."""


class Tell(AtDesk):
    """An annotator's answers."""

    answers: tuple[Told, ...] = Field(max_length=10_000)
    """The same answer again changes nothing; another answer to the same query corrects it."""


class Undo(AtDesk):
    """A request to take back one answer."""

    query: Name | None = None
    """By default the annotator's latest answer. With it, undoing twice is harmless."""


class Importing(Strict):
    annotator: Name


class Imported(Reply):
    """What a file's lines did."""

    added: int
    changed: int
    """Answers that replaced this annotator's earlier ones."""
    unchanged: int
    blank: int
    warnings: list[str]
    """About how the file was read."""
    campaign: Campaign


def tell(service: Service, campaign_id: str, request: Tell) -> Campaign:
    """Store all of the answers or, if any is wrong, none."""
    with service.database.write() as connection:
        campaign = locked(connection, campaign_id)
        ids = {told.query for told in request.answers}
        queries = campaign_queries.by_id(connection, campaign_id, ids)
        labels = checked_labels(campaign, queries, request.answers)
        if request.session:
            _refuse_overwriting(connection, campaign_id, request.holder, labels)
        store_answers(connection, campaign, request.holder, labels)
    return announced(service, campaign_id)


def undo(service: Service, campaign_id: str, request: Undo) -> Campaign:
    """Take an answer back. Its query is the annotator's to answer again."""
    with service.database.write() as connection:
        campaign = locked(connection, campaign_id)
        query_id = request.query
        if query_id and not campaign_queries.by_id(connection, campaign_id, [query_id]):
            raise InvalidInput.at("query", _unknown(query_id))
        own = campaign_answers.of_annotator(
            connection, campaign_id, request.annotator, limit=1, query_id=query_id
        )
        if own:
            campaign_answers.take_back(connection, campaign, request.holder, own[0].id)
            recount(connection, campaign, [own[0].id])
        elif not query_id:
            raise Conflict(f"{quoted(request.annotator)} has no answer to undo")
    return announced(service, campaign_id)


def return_skipped(service: Service, campaign_id: str) -> Campaign:
    """Take back every skip. Those queries are the next to be handed out."""
    with service.database.write() as connection:
        ask_again(connection, locked(connection, campaign_id), [None])
    return announced(service, campaign_id)


def ask_again(
    connection: Connection,
    campaign: Row[Any],
    labels: list[str] | list[None],
    first: int | None = None,
) -> None:
    """Take back all answers with these stored labels; None is a skip.

    The latest `first` of their queries, by default all, go out before any other.
    """
    ids = [
        one for label in labels for one in campaign_answers.forget(connection, campaign.id, label)
    ]
    queries = campaign_queries.by_id(connection, campaign.id, ids)
    asked = [one for one in dict.fromkeys(ids) if queries[one].shelf != Shelf.AUDIT]
    shelves = dict.fromkeys(asked, Shelf.LEFTOVER) | dict.fromkeys(asked[:first], Shelf.RETURNED)
    places = {one: {"shelf": shelves[one], "rank": rank} for rank, one in enumerate(asked)}
    campaign_queries.change(connection, campaign.id, places)
    rows = (queries[one].record["row"] for one in asked if queries[one].kind == Kind.ROW)
    campaign_late_rows.add(connection, campaign.id, rows)
    recount(connection, campaign, queries)


def store_answers(
    connection: Connection,
    campaign: Row[Any],
    holder: Holder,
    labels: Mapping[str, str | None],
    round_size: int | None = None,
) -> list[str]:
    """Store checked labels, as JSON by query id. Returns the ids of those that changed anything."""
    given = campaign_answers.given(connection, campaign.id, labels)
    new = {
        query_id: label
        for query_id, label in labels.items()
        if (holder.annotator, label) not in given[query_id].items()
    }
    campaign_answers.answer(connection, campaign, holder, new)
    recount(connection, campaign, new, round_size)
    return list(new)


def _refuse_overwriting(
    connection: Connection, campaign_id: str, holder: Holder, labels: Mapping[str, str | None]
) -> None:
    for old in campaign_answers.to_queries(connection, campaign_id, labels):
        is_from_elsewhere = old.annotator == holder.annotator and old.holder != holder.key
        if is_from_elsewhere and old.label != labels[old.query_id]:
            raise Conflict(
                f"{quoted(holder.annotator)} has answered this meanwhile, in another window or a "
                "file; that answer is kept"
            )


def checked_labels(
    campaign: Row[Any], queries: dict[str, Row[Any]], answers: Sequence[Told]
) -> dict[str, str | None]:
    """Each query's label as it is stored."""
    labels, errors = {}, []
    for position, told in enumerate(answers):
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
        return read_number(str(given))
    if isinstance(given, list) and kind != Kind.FEATURE:
        raise ValueError("give one class, or null to skip")
    listed = given if isinstance(given, list) else [given]
    names = sorted({spelled_as(str(name), classes) for name in listed})
    if unknown := [name for name in names if name not in classes]:
        advice = f"{choices(unknown[0], classes)}. The campaign's owner can add classes"
        raise ValueError(f"there is no class {quoted(unknown[0])}; {advice}")
    return names if kind == Kind.FEATURE else names[0]


def recount(
    connection: Connection, campaign: Row[Any], ids: Collection[str], round_size: int | None = None
) -> None:
    """Settle the labels of queries whose answers have changed, and note what workers must now do.

    `campaign` is the locked row as it now stands, so call this once for each reading of it.
    `round_size` answers complete a round; by default as many as the strategy asked for.
    """
    queries = campaign_queries.by_id(connection, campaign.id, ids).values()
    given = campaign_answers.given(connection, campaign.id, ids)
    raised, changes = set(), {}
    for query in queries:
        votes = list(given[query.id].values())
        # The commonest label wins, and among equals the latest.
        tally = Counter(label for label in reversed(votes) if label is not None)
        label = tally.most_common(1)[0][0] if tally else None
        reviewer = query.reviewer if query.reviewer in given[query.id] else None
        label = given[query.id][reviewer] if reviewer else label
        logged_in = query.round if votes else None
        changes[query.id] = {
            "votes": len(votes),
            "label": label,
            "round": logged_in,
            "reviewer": reviewer,
        }
        if query.round and (label != query.label or not votes):
            raised |= {"epoch", "revision"}
        # A quick learner's scores follow every answer, even within a round.
        if query.shelf == Shelf.AUDIT or (campaign.is_quick and not query.round):
            raised.add("revision")
    counts = campaign_tally.of(connection, campaign)
    counts += campaign_tally.counted(query._asdict() | changes[query.id] for query in queries)
    counts -= campaign_tally.counted(query._asdict() for query in queries)
    campaign_queries.change(connection, campaign.id, changes)
    if campaign_queries.close_round(
        connection, campaign.id, campaign.rounds + 1, round_size or campaign.round_size
    ):
        raised |= {"rounds", "revision"}
    campaigns.change(connection, campaign.id, *raised, tally=dict(counts))
