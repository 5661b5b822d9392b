"""A search's results in the terms of screening: rows read to 95% recall, work saved and loss."""

from askwell.evaluation.search import USUAL_RECALL
from askwell.results.inputs import ArmTrials, interval
from askwell.results.replies import ArmResult, SearchSummary
from askwell.results.wording import counted, rounded

SERIES = ("recall", "wss_95", "recall_loss", "average_precision")
"""Those whose final values make up a summary."""


def summary(arm: ArmTrials, rows: int) -> SearchSummary | None:
    """For an arm that searched so many rows; None before any of its trials has finished."""
    finals = arm.search_finals
    if not finals.get("recall"):
        return None
    saved = finals.get("wss_95", [])
    # A mean of only the trials that got there would flatter the arm.
    complete = saved if len(saved) == len(finals["recall"]) else []
    return SearchSummary(
        rows=rows,
        reached_95=len(saved),
        read_to_95=interval([round(rows * (USUAL_RECALL - share)) for share in complete]),
        wss_95=interval(complete),
        loss=interval(finals.get("recall_loss", [])),
        average_precision=interval(finals.get("average_precision", [])),
        recall=interval(finals["recall"]),
    )


def clause(leader: ArmResult, baseline: ArmResult) -> str:
    """What the leading arm achieves, beside the baseline."""
    own, other = leader.search, None if baseline is leader else baseline.search
    assert own is not None
    if own.wss_95.mean is None:
        reached = f"in only {own.reached_95} of {counted(leader.trials, 'trial')}"
        reached = f"and reaches 95% {reached}" if own.reached_95 else "short of 95%"
        return f"{leader.label} ends at {own.recall.mean:.1%} recall, {reached}"
    figures = [f"WSS@95 {own.wss_95.mean:z.1%}"]
    if own.loss.mean is not None:
        figures.append(f"loss {rounded(own.loss.mean, 3)}")
    if own.average_precision.mean is not None:
        figures.append(f"average precision {rounded(own.average_precision.mean, 3)}")
    beside = ""
    if other and other.read_to_95.mean is not None:
        beside = f", where {baseline.label} reads {other.read_to_95.mean:,.0f}"
    return (
        f"{leader.label} reaches 95% recall after reading {own.read_to_95.mean:,.0f} "
        f"of {own.rows:,} rows ({', '.join(figures)}){beside}"
    )
