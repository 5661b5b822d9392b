from typing import Literal

from askwell.core.log import Answer, Query
from askwell.core.oracle import Oracle, Truth


class Perfect(Oracle):
    """Always gives the label that the data set has."""

    name: Literal["perfect"] = "perfect"

    def answer(self, query: Query, truth: Truth) -> Answer:
        assert query.row is not None
        return Answer(query, truth.label(query.row))
