"""A campaign's annotators: who is invited, and how much, how fast and how alike they label."""

from collections.abc import Collection
from datetime import datetime
from itertools import pairwise
from statistics import median
from typing import Any

from sqlalchemy import Row

from askwell.campaigns.audit import share
from askwell.errors import NotFound
from askwell.store import campaign_team, invitations
from askwell.usecases import access
from askwell.usecases.campaigns.assessments import Audited
from askwell.usecases.campaigns.lifecycle import brief_row
from askwell.usecases.replies import Reply
from askwell.usecases.service import Service
from askwell.validation import Name, Strict, quoted

_PACE_ANSWERS = 200
_SAME_REQUEST_SECONDS = 0.001
_BREAK_SECONDS = 600


class Invitee(Strict):
    """Whom to invite."""

    name: Name


class Invitation(Reply):
    """An annotator's token and link. They cannot be shown again."""

    name: str
    token: str
    link: str
    """Opens the annotator's desk."""


class Annotator(Reply):
    """One annotator's counts, pace and agreement."""

    name: str
    invited: bool
    """Whether an invitation in this name is in force."""
    answered: int = 0
    """Skips included."""
    skipped: int = 0
    overruled: int = 0
    """Labels that a reviewer has changed."""
    last_answered_at: datetime | None = None
    seconds_per_answer: float | None = None
    """The median over their last 200 answers, without breaks."""
    agreement: Audited | None = None
    """The share of others' labels for the same queries that equal theirs; `rows` counts those."""
    model_agreement: Audited | None = None
    """The share of their classes that a model predicts without them, as of the last review list."""


class Team(Reply):
    """A campaign's annotators."""

    annotators: list[Annotator]
    """Those with most answers first."""
    local_only: bool
    """Whether links work only on the service's own machine, because it has no token yet."""


def invite(service: Service, campaign_id: str, invitee: Invitee, join_url: str) -> Invitation:
    """Make a token that can only label in this campaign, under this name."""
    token = access.invite(service.database, campaign_id, invitee.name)
    return Invitation(name=invitee.name, token=token, link=f"{join_url}#{token}")


def get(service: Service, campaign_id: str, local_only: bool) -> Team:
    """Everybody who has answered or is invited."""
    with service.database.read() as connection:
        campaign = brief_row(connection, campaign_id)
        invited = {row.name for row in invitations.in_force(connection, campaign_id=campaign_id)}
        with_others = _shares(campaign_team.agreement_with_others(connection, campaign_id))
        with_model = _shares(campaign_team.agreement_with_model(connection, campaign_id))
        annotators = {name: Annotator(name=name, invited=True) for name in invited}
        for counts in campaign_team.counts(connection, campaign_id):
            name = counts.annotator
            times = campaign_team.latest_times(connection, campaign_id, name, _PACE_ANSWERS)
            annotators[name] = Annotator(
                name=name,
                invited=name in invited,
                answered=counts.answered,
                skipped=counts.answered - counts.labelled,
                overruled=counts.overruled,
                last_answered_at=counts.last,
                seconds_per_answer=_pace(times),
                agreement=with_others.get(name),
                model_agreement=with_model.get(name) if campaign.classes else None,
            )
    ordered = sorted(annotators.values(), key=lambda one: (-one.answered, one.name))
    return Team(annotators=ordered, local_only=local_only)


def require_handed(service: Service, campaign_id: str, name: str, ids: Collection[str]) -> None:
    """Raise `NotFound` unless each of these queries was handed to the annotator `name`."""
    with service.database.read() as connection:
        own = campaign_team.handed_to(connection, campaign_id, name, ids)
    if foreign := sorted(set(ids) - own):
        raise NotFound(f"{quoted(name)} was never handed {quoted(foreign[0])}")


def _shares(rows: list[Row[Any]]) -> dict[str, Any]:
    return {row.annotator: share(int(row.same), row.pairs) for row in rows}


def _pace(times: list[datetime]) -> float | None:
    """From times with the latest first. Answers that were sent together share the gap before."""
    paces, together = [], 1
    for later, earlier in pairwise(times):
        gap = (later - earlier).total_seconds()
        if gap < _SAME_REQUEST_SECONDS:
            together += 1
            continue
        if gap < _BREAK_SECONDS:
            paces.append(gap / together)
        together = 1
    return median(paces) if paces else None
