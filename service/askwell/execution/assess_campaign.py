"""Keeping a campaign's audit report, and the tasks that fit further models for it."""

import time
from typing import Any

import numpy as np
import structlog
from pydantic_core import to_json
from sqlalchemy import Connection, Row

from askwell.campaigns import label_errors
from askwell.campaigns.assessment import assess, curve_of
from askwell.campaigns.curve import Checkpoint
from askwell.campaigns.labelling import Labelling
from askwell.campaigns.search import Search
from askwell.core.evidence import Evidence
from askwell.errors import Unavailable
from askwell.execution.resuming import make_room
from askwell.execution.task import Interrupted, Task, describe_failure
from askwell.stopping.recall_target import RecallTarget
from askwell.stopping.score_target import ScoreTarget
from askwell.store import (
    campaign_batches,
    campaign_checkpoints,
    campaign_late_rows,
    campaign_queries,
    campaign_reviews,
    campaigns,
)
from askwell.store.tasks import Job, JobKind, Priority
from askwell.usecases.campaigns import models
from askwell.usecases.campaigns.lifecycle import labelling_of, spec_of
from askwell.usecases.encodings import EncodingPending

log = structlog.get_logger()


def report(task: Task, labelling: Labelling, campaign: Row[Any]) -> dict[str, Any]:
    """The audit's scores, the curve and the advice, for a run that is up to date."""
    if labelling.search:
        return _search_report(task, labelling, labelling.search, campaign)
    with task.service.database.read() as connection:
        audited = campaign_queries.audited(connection, campaign.id)
        set_aside = len(campaign_queries.audit_records(connection, campaign.id)) - len(audited)
        stored = _stored(connection, campaign.id)
        watched = {rule["name"]: rule for rule in campaigns.watched(connection, campaign.id)}
        # The scores are those of the model that the owner would take away, which has every answer.
        # A slow learner is fitted within a round only once that model has been asked for.
        latest = campaign_queries.open_round(connection, campaign.id)
        is_ahead = latest and (campaign.is_quick or models.is_fitted(connection, campaign.id))
    scored = labelling.also_told(latest) if is_ahead else labelling
    rule = ScoreTarget(**watched["score_target"]) if "score_target" in watched else None
    assessment = assess(scored, audited, stored, rule, campaign.report, set_aside)

    old = {one.fingerprint for one in stored}
    kept = {one.fingerprint: one for one in assessment.checkpoints}
    if old != kept.keys():
        with task.write() as connection:
            _lock(connection, campaign.id)
            campaign_checkpoints.remove(connection, campaign.id, old - kept.keys())
            _save(connection, campaign.id, [kept[new] for new in kept.keys() - old])
    if assessment.has_gaps:
        task.service.enqueue(Job(JobKind.FILL_CURVE, campaign.id, priority=Priority.NORMAL))
    opinions = labelling.opinions(campaign.report.get("would_stop", {}))
    if rule:
        opinions[rule.name] = assessment.target_met_at
    return assessment.report | {"would_stop": opinions, "relied_on": labelling.relied_on()}


def _search_report(
    task: Task, labelling: Labelling, search: Search, campaign: Row[Any]
) -> dict[str, Any]:
    with task.service.database.read() as connection:
        away = campaign_batches.held_rows(connection, campaign)
        late = campaign_late_rows.of(connection, campaign.id)
        watched = {rule["name"]: rule for rule in campaigns.watched(connection, campaign.id)}
    rule, said = RecallTarget(**watched["recall_target"]), campaign.report.get("would_stop", {})
    report, opinions = search.report(rule, away, late), labelling.opinions(said)
    # Unlike other rules, it takes its word back if more is found.
    answers = sum(map(len, labelling.state.log))
    opinions[rule.name] = (
        min(said.get(rule.name) or answers, answers) if report["advice"]["stop"] else None
    )
    return report | {"would_stop": opinions, "relied_on": labelling.relied_on()}


def fill_curve(task: Task) -> None:
    """Fit the models that the curve lacks because many labels came at once."""
    with task.service.database.read() as connection:
        campaign = campaigns.get(connection, task.subject)
        if campaign is None:
            return
        records = campaign_queries.logged(connection, campaign.id, 0, campaign.rounds)
        stored = _stored(connection, campaign.id)
    try:
        labelling = _told(task, campaign, records)
    except EncodingPending:
        return
    curve, state = curve_of(labelling, stored), labelling.state
    for labels in (gaps := curve.gaps()):
        make_room(task, labelling.memory_bytes(labels - len(state.evidence)))
        model = state.learner.fit_or_guess(state.evidence.subset(curve.earliest(labels)))
        checkpoint = curve.checkpoint(labels, labelling.audit_predictions(model))
        with task.write() as connection:
            _lock(connection, campaign.id)
            _save(connection, campaign.id, [checkpoint])
        task.yield_if_due()
    if gaps:
        with task.write() as connection:
            campaigns.change(connection, campaign.id, "revision")
        task.service.enqueue(Job(JobKind.PREPARE_QUERIES, campaign.id))


def score_labels(task: Task) -> None:
    """Score a campaign's answers for the review list."""
    error = None
    with task.service.database.read() as connection:
        campaign = campaigns.get(connection, task.subject)
        review = campaign_reviews.get(connection, task.subject)
        if campaign is None or review is None or review.wanted == review.scored:
            return
        records = campaign_queries.answered(connection, campaign.id)
    try:
        labelling = _told(task, campaign, [record | {"round": 1} for record in records])
        _score_parts(task, labelling, review.parts_done)
    except EncodingPending:
        return  # The next look at the list asks again.
    except Unavailable:
        raise
    except Exception as failure:
        log.exception("scoring labels failed")
        error = describe_failure(failure)
    with task.write() as connection:
        campaign_reviews.finish(connection, task.subject, error)


def _score_parts(task: Task, labelling: Labelling, done: int) -> None:
    evidence = labelling.state.evidence
    from_file = len(labelling.state.history.initial)
    for number, positions in list(enumerate(label_errors.parts_of(evidence)))[done:]:
        is_answer, scores = positions >= from_file, []
        if is_answer.any():
            make_room(task, labelling.memory_bytes(len(positions) - len(evidence)))
            scored = _scored(labelling, evidence.subset(positions))
            scores = [one for one, is_kept in zip(scored, is_answer, strict=False) if is_kept]
        with task.write() as connection:
            _lock(connection, task.subject)
            campaign_reviews.save_scores(connection, task.subject, scores)
            campaign_reviews.change(connection, task.subject, parts_done=number + 1)
        task.yield_if_due()


def _scored(labelling: Labelling, part: Evidence) -> list[dict[str, Any]]:
    if (scores := label_errors.score_labels(labelling.state.learner, part)) is None:
        return []
    classes = labelling.target.classes

    def as_json(label: float) -> str:
        return to_json(classes[int(label)] if classes else float(label)).decode()

    rows = part.problem.file_rows[part.rows].tolist()
    return [
        {
            "query_id": campaign_queries.id_of({"row": row}),
            "label": as_json(label),
            "predicted": as_json(predicted),
            "doubt": float(doubt),
        }
        for row, label, predicted, doubt in zip(rows, part.labels, *scores, strict=True)
    ]


def _told(task: Task, campaign: Row[Any], records: list[Any]) -> Labelling:
    """A run that knows these answers, and has fitted nothing."""
    started = time.monotonic()
    spec = spec_of(campaign).model_copy(update={"watch": ()})
    labelling = labelling_of(task.service, campaign, spec)
    labelling.tell(records)
    task.note_resume_cost(time.monotonic() - started)
    return labelling


def _lock(connection: Connection, campaign_id: str) -> None:
    if campaigns.lock(connection, campaign_id) is None:
        raise Interrupted


def _stored(connection: Connection, campaign_id: str) -> list[Checkpoint]:
    return [
        Checkpoint(row.labels, row.fingerprint, np.frombuffer(row.predictions, "<f8"))
        for row in campaign_checkpoints.of(connection, campaign_id)
    ]


def _save(connection: Connection, campaign_id: str, checkpoints: list[Checkpoint]) -> None:
    rows = [
        one._asdict() | {"predictions": one.predictions.astype("<f8").tobytes()}
        for one in checkpoints
    ]
    campaign_checkpoints.save(connection, campaign_id, rows)
