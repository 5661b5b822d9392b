"""Ensembles for committee strategies: posterior draws and bootstrap models."""

from collections.abc import Sequence
from typing import Protocol

from askwell.core.capabilities import Capability
from askwell.core.learner import Learner, Model
from askwell.core.points import Points
from askwell.core.state import State
from askwell.learners.views import evidence_as
from askwell.numerics.arrays import Floats

DRAWS = Capability("draws", "draws from a posterior or from its own ensemble")


class DrawingModel(Protocol):
    """The model of a learner that provides `DRAWS`."""

    def draw_proba(self, points: Points, count: int) -> Floats:
        """Shaped `(draws, points, classes)`. Every call on one model uses the same draws."""


def bootstrap_models(state: State, learners: Sequence[Learner]) -> list[Model]:
    """This round's model from each learner, each fitted on its own bootstrap of the labels."""

    def fit(member: int, learner: Learner) -> Model:
        return learner.fit_or_guess(evidence_as(learner.view, state).bootstrap(member))

    return state.this_round(
        ("bootstrap models", *learners),
        lambda: [fit(member, learner) for member, learner in enumerate(learners, start=1)],
    )
