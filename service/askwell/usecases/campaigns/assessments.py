"""What a campaign's status says of its model, from the report that workers keep."""

from pydantic import Field

from askwell.campaigns.advice import NO_MODEL, Reason
from askwell.usecases.replies import Reply


class Audited(Reply):
    """A score, its 95% interval, and the number of rows that it rests on."""

    rows: int
    mean: float
    low: float
    high: float


class ClassScores(Reply):
    """How the model does on one class of the audit."""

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
    """Whether to stop labelling, and why."""

    stop: bool
    reason: Reason
    text: str


class SearchPoint(Reply):
    """A point of the recall curve, in counts."""

    read: int
    found: int


class SearchStatus(Reply):
    """How a search for one class is going. Rows that are the same work count as one."""

    found: int
    read: int
    unread: int
    duplicates: int
    """Rows that need no answer of their own."""
    since_last_find: int
    p_value: float
    """Of `recall_target`'s test. Below one less its confidence, the target is taken as reached."""
    recall_at_least: float
    """With that confidence."""
    curve: list[SearchPoint]
    """The recall curve, in counts, since the total to find is unknown."""


class Assessed(Reply):
    """A campaign's scores on its answered audit rows. They are null while there is no model."""

    accuracy: Audited | None = None
    rmse: Audited | None = None
    """In place of `accuracy`, where the answers are numbers."""
    class_scores: dict[str, ClassScores] = Field(default_factory=dict)
    curve: list[CurvePoint] = Field(default_factory=list)
    search: SearchStatus | None = None
    """Null without `find`, and until a worker has looked at the campaign."""
    advice: Advice = Field(default_factory=lambda: Advice(**NO_MODEL.as_dict()))
    """Whether to stop labelling, and why."""
