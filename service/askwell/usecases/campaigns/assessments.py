"""What a campaign's status says of its model, from the report that workers keep."""

from pydantic import Field

from askwell.campaigns.advice import NO_MODEL, Reason
from askwell.usecases.replies import Reply


class Audited(Reply):
    """A score on so many rows, with a 95% interval."""

    rows: int
    mean: float
    low: float
    high: float


class ClassScores(Reply):
    recall: Audited | None
    """Of the audit rows that have this class, the share that the model finds."""
    precision: Audited | None
    """Of those that the model gives this class, the share that have it."""
    is_rare: bool
    """Whether accuracy hides how the model does on it."""


class CurvePoint(Reply):
    """The model that had so many labels, on all audit rows answered so far."""

    labels: int
    accuracy: Audited | None = None
    mean_recall: float | None = None
    rmse: Audited | None = None


class Advice(Reply):
    stop: bool
    reason: Reason
    text: str


class Assessed(Reply):
    """Scores are on the answered audit rows, and absent while there is no model."""

    accuracy: Audited | None = None
    rmse: Audited | None = None
    """In place of `accuracy`, where the answers are numbers."""
    class_scores: dict[str, ClassScores] = Field(default_factory=dict)
    curve: list[CurvePoint] = Field(default_factory=list)
    advice: Advice = Field(default_factory=lambda: Advice(**NO_MODEL.as_dict()))
    """Whether to stop labelling, and why."""
