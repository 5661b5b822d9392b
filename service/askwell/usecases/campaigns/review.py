"""The review list, and a reviewer's decisions on it. Workers compute its scores."""

from typing import Any

from pydantic import Field
from pydantic_core import from_json
from sqlalchemy import Row

from askwell.store import (
    campaign_answers,
    campaign_queries,
    campaign_reviews,
    campaign_tally,
)
from askwell.store.campaign_answers import Holder
from askwell.store.tasks import Job, JobKind, Priority
from askwell.usecases.campaigns import asking, telling
from askwell.usecases.campaigns.lifecycle import Campaign, announced, brief_row, locked
from askwell.usecases.replies import Page, Reply
from askwell.usecases.service import Service
from askwell.validation import Name, Strict


class ReviewQuery(Strict):
    limit: int = Field(50, ge=1, le=10_000)
    cursor: int = Field(0, ge=0, le=10**9)
    """The `next` of the page before."""
    refresh: bool = True
    """Whether to have the labels scored again if they have changed. Turn it off to page or poll."""


class ReviewItem(Reply):
    """A label to check, with what speaks against it."""

    query: str
    row: int
    label: str | float
    """The one that counts now."""
    answers: dict[str, str | float | None]
    """By annotator; null for a skip."""
    disputed: bool
    """Whether annotators gave different labels."""
    predicted: str | float | None
    """By a model that did not learn from this row. Null for audit rows, and until it is scored."""
    doubt: float | None
    """From 0 to 1. Above 0.5, that model contradicts the label."""
    content: dict[str, str | None]


class ReviewPage(Page[ReviewItem]):
    """A page of labels, the likeliest mistakes first."""

    total: int
    suspect: int
    """How many labels are disputed or contradicted. They come first."""
    reviewed: int
    preparing: bool
    """Whether a worker is scoring the labels. Meanwhile the list has their earlier scores."""
    error: str | None


class Decisions(Strict):
    """A reviewer's answers."""

    annotator: Name
    """The reviewer."""
    answers: tuple[telling.Told, ...] = Field(max_length=10_000)
    """The same label confirms it, another changes it, and null leaves the row unlabelled."""


def page(service: Service, campaign_id: str, query: ReviewQuery) -> ReviewPage:
    """A page of the review list. A worker is asked for new scores if they are outdated."""
    is_preparing = _request_scores(service, campaign_id, query.refresh and not query.cursor)
    with service.database.read() as connection:
        campaign = brief_row(connection, campaign_id)
        rows = campaign_reviews.listed(connection, campaign_id, query.limit, query.cursor)
        counts = campaign_reviews.counts(connection, campaign_id)
        given = campaign_answers.given(connection, campaign_id, [row.id for row in rows])
        state = campaign_reviews.get(connection, campaign_id)
    contents = asking.contents_of(service, campaign.dataset_id, (one.record["row"] for one in rows))

    def item(row: Row[Any]) -> ReviewItem:
        return ReviewItem(
            query=row.id,
            row=row.record["row"],
            label=from_json(row.label),
            answers={name: from_json(label or "null") for name, label in given[row.id].items()},
            disputed=row.is_disputed,
            predicted=from_json(row.predicted or "null"),
            doubt=row.doubt,
            content=contents[row.record["row"]],
        )

    end = query.cursor + query.limit
    return ReviewPage(
        items=[item(row) for row in rows],
        next=str(end) if end < counts.listed else None,
        total=counts.listed,
        suspect=counts.suspect,
        reviewed=counts.reviewed,
        preparing=is_preparing,
        error=state.error if state else None,
    )


def _request_scores(service: Service, campaign_id: str, refresh: bool) -> bool:
    """Ask a worker for scores if they are outdated. Returns whether any are awaited."""
    with service.database.read() as connection:
        campaign = brief_row(connection, campaign_id)
        state = campaign_reviews.get(connection, campaign_id)
        answered = campaign_tally.of(connection, campaign)["answered"]
    stamp = f"{campaign.epoch}:{campaign.rounds}:{answered}"
    is_awaited = state is not None and state.wanted != state.scored
    if refresh and not is_awaited and (state is None or state.scored != stamp):
        with service.database.write() as connection:
            locked(connection, campaign_id)
            campaign_reviews.want(connection, campaign_id, stamp)
        is_awaited = True
    if is_awaited:
        service.enqueue(Job(JobKind.SCORE_LABELS, campaign_id, priority=Priority.HIGH))
    return is_awaited


def decide(service: Service, campaign_id: str, decisions: Decisions) -> Campaign:
    """Store each as the reviewer's answer, which overrules the others. Undoing it reopens it."""
    with service.database.write() as connection:
        campaign = locked(connection, campaign_id)
        ids = {told.query for told in decisions.answers}
        queries = campaign_queries.by_id(connection, campaign_id, ids)
        labels = telling.checked_labels(campaign, queries, decisions.answers)
        reviewed = {query_id: {"reviewer": decisions.annotator} for query_id in labels}
        campaign_queries.change(connection, campaign_id, reviewed)
        campaign_answers.answer(connection, campaign, Holder(decisions.annotator), labels)
        telling.recount(connection, campaign, labels)
    return announced(service, campaign_id)
