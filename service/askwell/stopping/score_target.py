"""Stop a campaign once its audit shows that a score has been reached."""

from typing import Literal, Self

from pydantic import Field, model_validator

from askwell.core.state import State
from askwell.core.stopping import StoppingRule
from askwell.core.validation_context import ValidationContext
from askwell.validation import Name, refuse


class ScoreTarget(StoppingRule):
    """For campaigns: stop once the audit shows that the model's score is at least `score`.

    It compares an exact binomial lower bound with the target each time the answers have grown by
    a fifth. All those checks share one chance of error, so checking again and again is safe.
    """

    name: Literal["score_target"] = "score_target"

    score: float = Field(0.9, gt=0, lt=1)
    """The target, as a share: 0.9 for 90%."""
    confidence: float = Field(0.95, ge=0.5, lt=1)
    """It stops below the target in at most 1 - `confidence` of campaigns."""
    metric: Literal["accuracy", "recall", "precision"] = "accuracy"
    """What is scored. Where a class is rare, accuracy says little of it."""
    of: Name | None = None
    """The class whose recall or precision is meant."""
    tolerance: float | None = Field(None, gt=0)
    """For a real-valued target: a prediction is accurate if it is off by at most this."""

    @model_validator(mode="after")
    def _names_a_class_if_needed(self) -> Self:
        if self.metric == "accuracy" and self.of is not None:
            refuse({"metric": "with `of`, choose recall or precision"})
        if self.metric != "accuracy" and self.of is None:
            refuse({"of": f"name the class whose {self.metric} is meant"})
        return self

    def incompatibility(self, setting: ValidationContext) -> str:
        return (
            "score_target needs a campaign's audit; for an experiment, the dashboard's `target` "
            "gives the labels that reach a score"
        )

    def fires(self, state: State) -> bool:
        """Never: a run cannot see the audit. `campaigns/target.py` decides."""
        return False
