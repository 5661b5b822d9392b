"""Several annotators, and repeated labelling."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from askwell.core.capabilities import CLASSES
from askwell.core.oracle import Aggregator
from askwell.core.queries import Answer, Label, Vote
from askwell.core.validation_context import ValidationContext
from askwell.oracles.costs import Price
from askwell.oracles.dawid_skene import revised_labels
from askwell.oracles.noisy import AnnotatorNoise
from askwell.oracles.simulated import Simulated
from askwell.oracles.subject import Subject
from askwell.validation import Name


class Annotator(AnnotatorNoise):
    """One member of a crowd: a name, a price and their label noise."""

    name: Name | None = None
    """As the log shows it. By default `annotator 1`, and so on."""
    price: Price = 1.0
    """The multiple of a label's cost that each of their votes is charged."""


class Crowd(Simulated):
    """Annotators of differing skill and price, several of whom label each row (Sheng et al., 2008).

    Each row goes to annotators drawn at random, the same ones in every arm. With more votes than
    annotators, they answer again independently, unless they abstained. Every vote is charged and
    logged, and the logged answer is their majority, with ties broken at random. A question about
    words gets one answer, as `words` describes.
    """

    name: Literal["crowd"] = "crowd"
    needs = frozenset({CLASSES})

    annotators: tuple[Annotator, ...] = Field(
        tuple(Annotator(flip=flip) for flip in (0.05, 0.1, 0.2, 0.3, 0.4)),
        min_length=1,
        max_length=200,
        validate_default=True,
    )
    """Each has a `name`, a `price`, and the `noisy` oracle's ways of going wrong."""
    votes: int = Field(3, ge=1, le=99)
    """How many answers are bought for each row."""
    combine: Literal["majority", "dawid_skene"] = "majority"
    """`dawid_skene` learns whom to trust, and revises every label after each round."""

    @field_validator("annotators")
    @classmethod
    def _name_each(cls, annotators: tuple[Annotator, ...]) -> tuple[Annotator, ...]:
        named = tuple(
            one.model_copy(update={"name": one.name or f"annotator {number}"})
            for number, one in enumerate(annotators, start=1)
        )
        if len({one.name for one in named}) < len(named):
            raise ValueError("two annotators have one name; give each their own")
        return named

    @property
    def fees(self) -> tuple[float, float]:
        prices = [one.price for one in self.annotators]
        turns, rest = divmod(self.votes, len(prices))
        least = sum(sorted(prices)[:rest]) + turns * sum(prices)
        if turns and any(one.abstain for one in self.annotators):
            least = sum(prices)
        return least, self.votes * sum(prices) / len(prices)

    @property
    def uses_difficulty(self) -> bool:
        return any(one.by_difficulty for one in self.annotators)

    def respond(self, subject: Subject, cost: float) -> Answer:
        generator = subject.generator("crowd")
        order = generator.permutation(len(self.annotators)).tolist()
        votes: list[Vote] = []
        fee = 0.0
        for turn in range(self.votes):
            repetition, place = divmod(turn, len(order))
            annotator = self.annotators[order[place]]
            name = str(annotator.name)
            if Vote(name, None) not in votes:
                own = subject.generator("vote", order[place], repetition)
                votes.append(Vote(name, annotator.noisy_label(subject, own)))
                fee += annotator.price
        label = majority([vote.label for vote in votes], generator)
        return Answer(subject.query, label, fee * cost, tuple(votes))

    def aggregator(self) -> Aggregator | None:
        return revised_labels if self.combine == "dawid_skene" else None

    def incompatibility(self, context: ValidationContext) -> str | None:
        if self.combine == "dawid_skene" and min(self.votes, len(self.annotators)) < 2:
            return "dawid_skene compares annotators, so it needs at least 2 of them and 2 `votes`"
        reasons = (one.noise_incompatibility(context.dataset) for one in self.annotators)
        return next(filter(None, reasons), None) or super().incompatibility(context)


def majority(labels: Sequence[Label], generator: np.random.Generator) -> Label:
    """The majority vote for each task, with ties broken at random. None if all abstained."""
    given = [label for label in labels if label is not None]
    if not given:
        return None
    winners = []
    for codes in np.array(given).reshape(len(given), -1).T.tolist():
        counts = Counter(codes)
        leaders = sorted(code for code, count in counts.items() if count == max(counts.values()))
        winners.append(leaders[generator.integers(len(leaders))])
    winner: Label = tuple(winners) if isinstance(given[0], tuple) else winners[0]
    return winner
