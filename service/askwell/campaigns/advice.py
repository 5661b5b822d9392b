"""One piece of advice on when to stop, from the audit and the trend."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from askwell.campaigns import audit, target
from askwell.numerics.arrays import Labels, Mask
from askwell.stopping.score_target import ScoreTarget

Reason = Literal[
    "no_model",
    "no_audit",
    "too_early",
    "weak",
    "improving",
    "unclear",
    "levelled_off",
    "below_target",
    "target_met",
]

_ENOUGH_AUDITED = 100
_FEWEST_AUDITED = 30
_ENOUGH_LABELS = 100
_ENOUGH_OF_A_CLASS = 5
_SMALL_GAIN = 0.025
"""In accuracy, or as a share of the RMSE."""
_NOTABLE_SHARE = 0.2


class Advice(NamedTuple):
    """Whether to stop labelling: a reason code, and a sentence or two for the user."""

    reason: Reason
    text: str

    def as_dict(self) -> dict[str, Any]:
        """As it is stored and sent, with `stop`."""
        return {"stop": self.reason in ("levelled_off", "target_met"), **self._asdict()}


NO_MODEL = Advice("no_model", "There is no model yet. It needs a few different labels.")
REFITTING = Advice("no_model", "The classes or rows have changed, so the model is being refitted.")
NOT_ENCODED = Advice("no_model", "There is no model until the rows have been encoded.")
NO_AUDIT = Advice(
    "no_audit", "This campaign has no audit, so nothing can say how good the model is."
)


class Comparison(NamedTuple):
    """The answered audit rows, and what two models predict for them."""

    truth: Labels
    predicted: Labels
    labels: int
    audit_size: int
    earlier: Labels | None
    """From the model that had `earlier_labels`, at most half as many."""
    earlier_labels: int


def from_trend(compared: Comparison, classes: Sequence[str], label_counts: Iterable[int]) -> Advice:
    """Say to stop once a model that beats guessing has gained little from doubling its labels."""
    truth, predicted, earlier = compared.truth, compared.predicted, compared.earlier
    if compared.audit_size < _FEWEST_AUDITED:
        return Advice("no_audit", "The audit has too few rows to tell.")
    # Skipped audit rows never get a label, so most of a small audit is enough.
    if len(truth) < (needed := min(_ENOUGH_AUDITED, round(0.9 * compared.audit_size))):
        text = f"It is too early to tell: {len(truth)} of the {needed} audit answers needed are in."
        return Advice("too_early", text)
    if earlier is None or compared.labels < _ENOUGH_LABELS:
        return Advice("too_early", "It is too early to see a trend.")

    scores = audit.by_class(truth, predicted, classes) if classes else {}
    is_scarce = audit.is_scarce(truth, len(classes)) if classes else ()
    # A class that nobody has used is not rare, but absent.
    rare = {
        name: one["recall"] or {"rows": 0}
        for (name, one), labels, scarce in zip(scores.items(), label_counts, is_scarce, strict=True)
        if scarce and (one["recall"] or labels)
    }
    unjudged = [name for name, recall in rare.items() if recall["rows"] < _ENOUGH_OF_A_CLASS]
    if weakness := _weakness(truth, predicted, bool(classes), rare):
        return Advice("weak", weakness)

    trends = (
        _class_trends(compared, earlier, bool(rare))
        if classes
        else [_rmse_trend(compared, earlier)]
    )
    trend = max(trends, key=lambda one: one.gain + one.error)
    change = f"From {compared.earlier_labels:,} labels to {compared.labels:,}, {trend.text}."
    if trend.gain > max(_SMALL_GAIN, trend.error):
        return Advice("improving", f"More labels still help. {change}")
    if trend.gain + trend.error > _SMALL_GAIN:
        return Advice("unclear", f"It is not yet clear that the gains have ended. {change}")
    caveat = f" The audit has too few rows of {_listed(unjudged)} to judge." if unjudged else ""
    if classes and np.sum(np.bincount(truth.astype(int)) >= _ENOUGH_OF_A_CLASS) < 2:
        return Advice("unclear", change + caveat)
    return Advice("levelled_off", f"More labels are unlikely to help much. {change}{caveat}")


def _weakness(
    truth: Labels, predicted: Labels, has_classes: bool, rare: Mapping[str, audit.Estimate]
) -> str | None:
    """Why the model is still too weak to stop at, even if its curve is flat; or None."""
    for name, recall in rare.items():
        if recall["rows"] >= _ENOUGH_OF_A_CLASS and recall["mean"] < 0.5:
            found = round(recall["mean"] * recall["rows"])
            return f"The model finds only {found} of the {recall['rows']} audit rows of “{name}”."
    if has_classes:
        errors, guessing = (
            np.sum(truth != predicted),
            len(truth) - np.unique(truth, return_counts=True)[1].max(),
        )
    else:
        errors, guessing = np.mean((truth - predicted) ** 2), truth.var()
    return "The model is little better than a constant guess." if errors > 0.8 * guessing else None


class _Trend(NamedTuple):
    gain: float
    error: float
    """The gain's standard error."""
    text: str


def _class_trends(compared: Comparison, earlier: Labels, has_rare_class: bool) -> list[_Trend]:
    truth = compared.truth
    then, now = (earlier == truth).astype(float), (compared.predicted == truth).astype(float)
    metrics = {"accuracy": np.full(len(truth), 1 / len(truth))}
    if has_rare_class:
        metrics["the mean recall"] = audit.row_weights(truth)
    trends = []
    for name, weights in metrics.items():
        gain = float(weights @ (now - then))
        error = float(np.linalg.norm(weights * (now - then - gain)))
        text = f"{name} went from {weights @ then:.0%} to {weights @ now:.0%}"
        trends.append(_Trend(gain, error, text))
    return trends


def _rmse_trend(compared: Comparison, earlier: Labels) -> _Trend:
    then, now = (earlier - compared.truth) ** 2, (compared.predicted - compared.truth) ** 2
    # To first order, the RMSE's relative change is half that of the squared error.
    gains = (then - now) / (then.mean() + now.mean() or 1)
    text = f"the RMSE went from {then.mean() ** 0.5:.3g} to {now.mean() ** 0.5:.3g}"
    return _Trend(float(gains.mean()), float(gains.std() / len(gains) ** 0.5), text)


def from_target(rule: ScoreTarget, checks: target.Checks, hit: Mask, trend: Advice) -> Advice:
    """Say to stop only once the audit shows the target."""
    measure = f"{rule.metric} of “{rule.of}”" if rule.of else "accuracy"
    if rule.tolerance:
        measure = f"share of predictions within {rule.tolerance:g}"
    goal = f"{100 * rule.score:g}%"
    if checks.low is None:
        needed = target.fewest_rows(rule, checks.count + 1)
        text = f"Showing that the {measure} is {goal} takes at least {needed} audit rows that count"
        return Advice("too_early", f"{text} towards it; there are {len(hit)}.")
    low = f"{int(1000 * checks.low) / 10:g}%"
    if target.is_met(rule, checks, hit):
        sure = f"{100 * rule.confidence:g}% confidence"
        return Advice(
            "target_met",
            f"The target of {goal} is met: the {measure} is at least {low}, with {sure}.",
        )
    text = (
        f"The target of {goal} is not shown yet: the {measure} is about {hit.mean():.0%}, and at "
        f"the last check it was at least {low}. The next check is at {checks.next_at:,} answers."
    )
    if trend.reason == "levelled_off":
        text += " The curve has levelled off, so more labels may not get there."
    return Advice("below_target", text)


def noting_set_aside(advice: Advice, answers: int) -> Advice:
    """Say why the scores rest on fewer audit answers than were given."""
    if answers <= 0 or advice.as_dict()["stop"]:
        return advice
    why = "rows were added or picked by hand, and the sample must stay random"
    note = f"Of the audit's answers, {answers:,} will count as labelling goes on: {why}."
    return advice._replace(text=f"{advice.text} {note}")


def noting_scope(advice: Advice, came_labelled: int, rows: int) -> Advice:
    """Say what the audit is a sample of, if the file came with labels for many of its rows."""
    if came_labelled < _NOTABLE_SHARE * rows:
        return advice
    note = (
        "The scores describe the rows that came without a label, and may not hold for the others "
        "if those are of another kind."
    )
    return advice._replace(text=f"{advice.text} {note}")


def _listed(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f"“{name}”" for name in names[:most]) + more
