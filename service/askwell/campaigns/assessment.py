"""What a campaign's audit says: scores, the learning curve and advice on when to stop."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from askwell.campaigns import advice, audit, target
from askwell.campaigns.curve import Checkpoint, Curve
from askwell.campaigns.labelling import Labelling
from askwell.numerics.arrays import Labels
from askwell.stopping.score_target import ScoreTarget


class Assessment(NamedTuple):
    """The result of `assess`."""

    report: dict[str, Any]
    """For the campaign's row. The next assessment is given it back."""
    checkpoints: list[Checkpoint]
    """All that are worth keeping."""
    has_gaps: bool = False
    target_met_at: int | None = None
    """The answers at the check that showed the target."""


def assess(
    labelling: Labelling,
    audited: Mapping[int, Any],
    stored: list[Checkpoint],
    rule: ScoreTarget | None,
    earlier_report: Mapping[str, Any],
    set_aside: int = 0,
) -> Assessment:
    """Score the current model on the audit, and advise. It is cheap enough to follow each answer.

    `audited` has the label of each answered audit row, and `rule` is the campaign's target.
    `set_aside` more audit answers are no part of the random sample yet.
    """
    state, classes = labelling.state, labelling.target.classes
    checks = target.Checks(**earlier_report.get("checks", {}))
    if not len(labelling.audit_rows) or not has_learned(labelling):
        lack = advice.NO_MODEL if len(labelling.audit_rows) else advice.NO_AUDIT
        return Assessment({"advice": lack.as_dict(), "checks": asdict(checks)}, [])

    curve = curve_of(labelling, stored)
    now = curve.checkpoint(curve.labels, labelling.audit_predictions(state.model))
    if curve.is_due:
        curve.checkpoints.append(now)
    answered = labelling.audit_rows.searchsorted(list(audited))
    truth = np.array([labelling.code(label) for label in audited.values()], np.float64)
    predicted, half = now.predictions[answered], curve.at_half()
    compared = advice.Comparison(
        truth,
        predicted,
        curve.labels,
        len(labelling.audit_rows),
        half.predictions[answered] if half else None,
        half.labels if half else 0,
    )
    advised = advice.from_trend(compared, classes, state.evidence.label_counts if classes else ())
    if rule:
        hits = target.hits(rule, truth, predicted, classes)
        answers = curve.labels - len(state.history.initial) + len(truth)
        is_last = len(truth) == compared.audit_size and not state.history.is_unasked.any()
        checks = target.checked(rule, checks, hits, answers, is_last)
        advised = advice.from_target(rule, checks, hits, advised)
    advised = advice.noting_set_aside(advised, set_aside)
    if len(truth):
        rows = len(labelling.target.values)
        advised = advice.noting_scope(advised, len(state.history.initial), rows)

    points = [*(one for one in curve.checkpoints if one.labels < now.labels), now]
    report = _scores(truth, predicted, classes) | {
        "advice": advised.as_dict(),
        "checks": asdict(checks),
        "curve": [
            {"labels": one.labels, **_scores(truth, one.predictions[answered], classes, brief=True)}
            for one in points
            if len(truth) > 1
        ],
    }
    met_at = checks.answers if advised.reason == "target_met" else None
    return Assessment(report, curve.checkpoints, bool(curve.gaps()), met_at)


def has_learned(labelling: Labelling) -> bool:
    """Whether there is a model of some answers, and not only of the classes' names."""
    evidence = labelling.state.evidence
    has_answers = len(evidence) > 0 or len(evidence.feature_answers) > 0
    return has_answers and labelling.state.has_model


def curve_of(labelling: Labelling, stored: list[Checkpoint]) -> Curve:
    """A run's learning curve, from those of the `stored` checkpoints that still apply."""
    return Curve(labelling.state, labelling.target.classes, labelling.audit_rows, stored)


def _scores(
    truth: Labels, predicted: Labels, classes: tuple[str, ...], brief: bool = False
) -> dict[str, Any]:
    if not classes:
        return {"rmse": audit.rmse(truth, predicted)}
    scores: dict[str, Any] = {"accuracy": audit.accuracy(truth, predicted)}
    if brief:
        return scores | {"mean_recall": float(audit.row_weights(truth) @ (truth == predicted))}
    return scores | {
        "class_scores": audit.by_class(truth, predicted, classes) if len(truth) else {}
    }
