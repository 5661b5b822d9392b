"""The oracle that makes no mistakes."""

from typing import Literal

from askwell.core.queries import Answer
from askwell.oracles.simulated import Simulated
from askwell.oracles.subject import Subject


class Perfect(Simulated):
    """Always gives the label that the data set has."""

    name: Literal["perfect"] = "perfect"

    def respond(self, subject: Subject, cost: float) -> Answer:
        return Answer(subject.query, subject.label(), cost)
