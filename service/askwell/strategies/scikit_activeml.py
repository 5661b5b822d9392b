"""scikit-activeml's pool strategies as arms, where that package is installed."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from askwell.core.capabilities import CLASSES, DENSE, POOL, PROBABILITIES, REAL_TARGETS, Capability
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State, row_queries
from askwell.core.strategy import Strategy, sample_size
from askwell.validation import choices, quoted

_CLASSIFIER = frozenset({CLASSES, PROBABILITIES})
_REGRESSOR = frozenset({REAL_TARGETS})
_MEMBERS = 5


@dataclass(frozen=True)
class _Method:
    needs: frozenset[Capability] = frozenset()
    arguments: Mapping[str, Any] = field(default_factory=dict)
    sample: int = 2048
    """The pool rows that it is shown by default."""


# A key is a class of `skactiveml.pool`, and after any colon the variant.
METHODS = {
    "Badge": _Method(_CLASSIFIER),
    "BatchBALD": _Method(_CLASSIFIER),
    "Clue": _Method(_CLASSIFIER),
    "ContrastiveAL": _Method(_CLASSIFIER),
    "CoreSet": _Method(),
    "DropQuery": _Method(_CLASSIFIER),
    "ExpectedModelChangeMaximization": _Method(_REGRESSOR),
    "Falcun": _Method(_CLASSIFIER),
    "GreedyBALD": _Method(_CLASSIFIER),
    "GreedySamplingTarget": _Method(_REGRESSOR),
    "GreedySamplingX": _Method(),
    "MaxHerding": _Method(),
    "MonteCarloEER": _Method(_CLASSIFIER, sample=128),
    "ProbCover": _Method(frozenset({CLASSES})),
    "ProbabilisticAL": _Method(_CLASSIFIER, {"metric": "rbf"}, sample=512),
    "QueryByCommittee": _Method(_CLASSIFIER),
    "QueryByCommittee:variation_ratios": _Method(_CLASSIFIER, {"method": "variation_ratios"}),
    "QueryByCommittee:vote_entropy": _Method(_CLASSIFIER, {"method": "vote_entropy"}),
    "Quire": _Method(frozenset({CLASSES}), sample=256),
    "RandomSampling": _Method(),
    "TypiClust": _Method(),
    "UncertaintySampling": _Method(_CLASSIFIER),
    "UncertaintySampling:entropy": _Method(_CLASSIFIER, {"method": "entropy"}),
    "UncertaintySampling:margin_sampling": _Method(_CLASSIFIER, {"method": "margin_sampling"}),
}


class _Adapter(Strategy):
    needs = frozenset({POOL, DENSE})

    method: str = Field("UncertaintySampling", json_schema_extra={"enum": list(METHODS)})
    """The strategy's class, with its default parameters; a colon adds a variant."""
    sample: int | None = Field(None, ge=1, le=20_000)
    """How many pool rows it is shown each round. By default 2,048, or fewer for the slowest."""

    @field_validator("method")
    @classmethod
    def _is_offered(cls, method: str) -> str:
        if method not in METHODS:
            raise ValueError(f"{quoted(method)} is not offered; {choices(method, METHODS)}")
        return method

    def requirements(self) -> frozenset[Capability]:
        return self.needs | METHODS[self.method].needs

    def _shown(self, batch_size: int) -> int:
        return max(self.sample or METHODS[self.method].sample, batch_size)

    def ask(self, state: State, count: int) -> list[Query]:
        evidence, sample = state.evidence, state.sample_pool(self._shown(count), "candidates")
        rows = np.concatenate([evidence.rows, sample.rows])
        labels = np.concatenate([evidence.labels, np.full(len(sample), np.nan)])
        strategy = self._build(state)
        chosen, scores = strategy.query(
            state.problem.points[rows].matrix,
            labels,
            batch_size=min(count, len(sample)),
            return_utilities=True,
            **_accepted(strategy.query, _models(state)),
        )
        return row_queries(rows[chosen], scores[np.arange(len(chosen)), chosen])

    def _build(self, state: State) -> Any:
        import skactiveml.pool

        kind = getattr(skactiveml.pool, self.method.partition(":")[0])
        class_count = state.evidence.class_count
        facts: dict[str, Any] = {"classes": list(range(class_count)), "n_classes": class_count}
        seed = int(state.generator("skactiveml").integers(2**31))
        # A strategy does not pass its own seed on to its k-means.
        facts["cluster_algo_dict"] = {"random_state": seed}
        return kind(random_state=seed, **METHODS[self.method].arguments, **_accepted(kind, facts))

    def memory_bytes(self, shape: ProblemSize) -> float:
        # Several of them hold square matrices over all the rows that they are shown.
        return 32.0 * sample_size(shape.labelled + self._shown(shape.batch_size), shape.rows) ** 2


def _models(state: State) -> dict[str, Any]:
    """The arm's learner, under each name by which a `query` method may ask for a model."""
    from askwell.skactiveml_models import Classifier, Regressor

    classes = list(range(state.evidence.class_count)) or None
    own, *members = (
        (Classifier if classes else Regressor)(state.learner, classes, state.problem.randomness, at)
        for at in range(1 + _MEMBERS)
    )
    return {"clf": own, "reg": own, "estimator": own, "ensemble": members}


def _accepted(function: Any, offered: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in parameters}


if find_spec("skactiveml"):

    class ScikitActiveml(_Adapter):
        """Ask as one of scikit-activeml's pool strategies would (Kottke and others, 2021).

        It is in the catalogue when the `skactiveml` extra is installed. The strategy is given
        the labelled rows and a fresh sample of the pool each round, and the arm's learner as its
        model, or five bootstraps of it as its committee. It needs dense features, and its cost is
        that library's.
        """

        name: Literal["skactiveml"] = "skactiveml"
        libraries = ("scikit-activeml",)
