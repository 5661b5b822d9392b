"""Query by committee, BALD and their forms for regression."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, cast

import numpy as np
from pydantic import Discriminator, Field, StrictInt, Tag, field_validator

from askwell.core.capabilities import (
    CLASSES,
    LINEAR,
    POOL,
    PROBABILITIES,
    REAL_TARGETS,
    Capability,
)
from askwell.core.learner import AnyLearner, Learner, Model
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.state import State
from askwell.core.strategy import Strategy, vectorized
from askwell.core.uncertainty import entropy
from askwell.core.validation_context import ValidationContext
from askwell.learners.ensemble import DRAWS, DrawingModel, bootstrap_models
from askwell.learners.kernel.kernel_cache import kernel_cache_bytes
from askwell.learners.views import rows_as
from askwell.numerics.arrays import Floats, Indices, Labels
from askwell.numerics.compiled import compiled
from askwell.strategies.regression.target_units import InTargetUnits
from askwell.strategies.uncertainty.sampling import scored_rows

MAX_MEMBERS = 200
Size = Annotated[StrictInt, Field(ge=2, le=MAX_MEMBERS)]
Members = Annotated[
    Annotated[Size, Tag("a number")]
    | Annotated[tuple[AnyLearner, ...], Field(min_length=2, max_length=MAX_MEMBERS), Tag("list")],
    Discriminator(lambda given: "list" if isinstance(given, list | tuple) else "a number"),
]


def mean_divergence(members: Iterable[Floats]) -> Floats:
    """The members' mean KL divergence from their mean, given `(rows, classes)` for each."""
    each = iter(members)
    count, total = 1, np.array(next(each))
    entropies = entropy(total)
    for probabilities in each:
        count += 1
        total += probabilities
        entropies += entropy(probabilities)
    return np.asarray(np.maximum(entropy(total / count) - entropies / count, 0))


def vote_entropy(votes: Labels, class_count: int) -> Floats:
    """The entropy of the class codes in each column of `(members, rows)`."""
    shares = np.zeros((class_count, votes.shape[1]))
    _count_votes(np.ascontiguousarray(votes), shares)
    return entropy(shares.T)


@compiled
def _count_votes(votes: Indices, shares: Floats) -> None:
    for label in range(len(shares)):
        line = shares[label]
        for member in range(len(votes)):
            for row in range(len(line)):
                line[row] += votes[member, row] == label
        for row in range(len(line)):
            line[row] /= len(votes)


class Resampling(Strategy):
    """Base class of strategies that score rows with models fitted on bootstraps of the labels."""

    members: Members = 5
    """How many copies of the arm's learner to fit, or a list of learners, one a member."""

    @field_validator("members", mode="before")
    @classmethod
    def _can_disagree(cls, members: object) -> object:
        if (len(members) if isinstance(members, list | tuple) else members) in (0, 1):
            raise ValueError("it takes two to disagree; give at least 2 members")
        return members

    def learners(self, own: Learner) -> tuple[Learner, ...]:
        """The learner of each member, given the arm's `own`."""
        return (own,) * self.members if isinstance(self.members, int) else self.members

    def models(self, state: State) -> list[Model]:
        """This round's fitted members."""
        return bootstrap_models(state, self.learners(state.learner))

    def predictions(self, state: State, candidates: Points) -> Labels:
        """The members' predictions, shaped `(members, candidates)`."""
        return np.array(
            [model.predict(rows) for model, rows in self._models_and_rows(state, candidates)]
        )

    def probabilities(self, state: State, candidates: Points) -> Iterator[Floats]:
        """Each member's class probabilities, shaped `(candidates, classes)`."""
        return (
            model.predict_proba(rows) for model, rows in self._models_and_rows(state, candidates)
        )

    def disagreement(self, state: State, rows: Points) -> Floats:
        """The score of each of `rows`."""
        raise NotImplementedError

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        rows = scored_rows(candidates, all(model.predicts_whole for model in self.models(state)))
        scores = self.disagreement(state, rows)
        return scores if rows is candidates else candidates.pick_from(scores)

    def _models_and_rows(self, state: State, candidates: Points) -> Iterator[tuple[Model, Points]]:
        for model in self.models(state):
            yield model, rows_as(model.learner.view, state, candidates)

    def member_needs(self) -> frozenset[Capability]:
        """What every member must provide."""
        return frozenset()

    def requirements(self) -> frozenset[Capability]:
        of_learner = self.member_needs() if isinstance(self.members, int) else frozenset()
        return super().requirements() | of_learner

    def incompatibility(self, context: ValidationContext) -> str | None:
        for learner in (context.plan.learner,) if isinstance(self.members, int) else self.members:
            for lacking in self.member_needs() - learner.provides:
                return (
                    f"{self.name} needs {lacking.description} from each of its `members`, "
                    f"which {learner.name} does not give; replace that member"
                )
        return None

    def memory_bytes(self, shape: ProblemSize) -> float:
        if isinstance(self.members, int):
            models = 32.0 * self.members * (shape.rows + shape.dimensions) * shape.outputs
        else:
            models = sum(member.memory_bytes(shape) for member in self.members)
        return models + kernel_cache_bytes(shape)


class Committee(Resampling):
    """Prefer the row on which a committee disagrees most (Seung, Opper and Sompolinsky, 1992).

    Each member is fitted on a bootstrap of the labels, drawn within classes (Abe and Mamitsuka,
    1998), and sees the features that suit it. A round costs one fit and one pass
    over the pool for each member.
    """

    name: Literal["committee"] = "committee"
    needs = frozenset({POOL, CLASSES})

    measure: Literal["vote_entropy", "soft_vote_entropy", "mean_kl"] = "vote_entropy"
    """The entropy of the members' votes, the entropy of their mean probabilities, or their mean
    divergence from those. Only the first does without probabilities."""

    def member_needs(self) -> frozenset[Capability]:
        return frozenset() if self.measure == "vote_entropy" else frozenset({PROBABILITIES})

    def disagreement(self, state: State, rows: Points) -> Floats:
        if self.measure == "vote_entropy":
            return vote_entropy(self.predictions(state, rows), state.evidence.class_count)
        probabilities = self.probabilities(state, rows)
        if self.measure == "mean_kl":
            return mean_divergence(probabilities)
        return entropy(np.mean(list(probabilities), axis=0))


class Bald(Resampling):
    """Prefer the row whose label says most about the model (Houlsby and others, 2011).

    The score is the entropy of the draws' mean prediction less their mean entropy.
    `gaussian_process` draws from its posterior and `random_forest` splits its trees into groups, at
    no further fit. Any other learner is fitted on one bootstrap a draw.
    """

    name: Literal["bald"] = "bald"
    needs = frozenset({POOL, CLASSES})

    members: Members = 20
    """How many draws to take from the arm's learner, or a list of learners, one a draw."""

    def member_needs(self) -> frozenset[Capability]:
        return frozenset({PROBABILITIES})

    def _own_draws(self, learner: Learner) -> int:
        return self.members if isinstance(self.members, int) and DRAWS in learner.provides else 0

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        if count := self._own_draws(state.learner):
            return mean_divergence(cast(DrawingModel, state.model).draw_proba(candidates, count))
        return super().score(state, candidates)

    def disagreement(self, state: State, rows: Points) -> Floats:
        return mean_divergence(self.probabilities(state, rows))


class CommitteeVariance(Resampling, InTargetUnits):
    """Prefer the row whose target a committee predicts most variously (Krogh and Vedelsby, 1995).

    Each member is fitted on a bootstrap of the labels. A round costs one fit and one pass over
    the pool for each member.
    """

    name: Literal["committee_variance"] = "committee_variance"

    def disagreement(self, state: State, rows: Points) -> Floats:
        offsets = self.predictions(state, rows)
        offsets -= offsets.sum(axis=0) / len(offsets)
        return np.asarray(np.einsum("ij,ij->j", offsets, offsets) / len(offsets))


class ModelChange(Resampling, InTargetUnits):
    """Prefer the row expected to move a linear model furthest (Cai, Zhang and Zhou, 2013).

    Models fitted on bootstraps stand in for the unknown target. A round costs one fit and one
    pass over the pool for each of them.
    """

    name: Literal["model_change"] = "model_change"
    needs = frozenset({POOL, REAL_TARGETS, LINEAR})

    def disagreement(self, state: State, rows: Points) -> Floats:
        errors = self.predictions(state, rows)
        errors -= state.model.predict(rows)
        lengths = np.sqrt(rows.squared_norms + 1) / len(errors)
        return np.asarray(lengths * np.abs(errors, out=errors).sum(axis=0))
