"""One annotator who makes mistakes."""

from math import isclose
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from askwell.core.capabilities import CLASSES
from askwell.core.dataset import Dataset
from askwell.core.queries import Answer, Label
from askwell.core.validation_context import ValidationContext
from askwell.oracles.simulated import Simulated
from askwell.oracles.subject import Subject
from askwell.validation import Strict, refuse

Probability = Annotated[float, Field(ge=0, le=1)]


class AnnotatorNoise(Strict):
    """The label noise of one annotator: flips, a confusion matrix and abstentions."""

    flip: Probability = 0.1
    """The chance of naming another class, chosen uniformly. By default 0.4 with `by_difficulty`,
    and 0 with `confusion`."""
    confusion: tuple[tuple[Probability, ...], ...] | None = None
    """In place of `flip`: for each true class, the chance of each answer, in the order in which
    the data set lists its classes."""
    abstain: float = Field(0.0, ge=0, lt=1)
    """The chance of giving no label. It is charged, and the row is not asked about again."""
    by_difficulty: bool = False
    """Scale the chances of mistakes and abstentions by `1 - (p1 - p2)` under `pool_model`."""

    @model_validator(mode="before")
    @classmethod
    def _default_flip(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("confusion") is not None:
            return {"flip": 0.0} | given
        if isinstance(given, dict) and given.get("by_difficulty") is True:
            return {"flip": 0.4} | given
        return given

    @model_validator(mode="after")
    def _one_kind_of_mistake(self) -> Self:
        if self.confusion is not None and self.flip:
            refuse({"flip": "`confusion` already gives the chance of each mistake; leave this out"})
        for position, row in enumerate(self.confusion or ()):
            if len(row) != len(self.confusion or ()) or not isclose(sum(row), 1, abs_tol=1e-6):
                message = (
                    f"row {position} must have a chance for each class, and they must sum to 1"
                )
                refuse({"confusion": message})
        return self

    def noisy_label(self, subject: Subject, generator: np.random.Generator) -> Label:
        """The annotator's label, or None to abstain. Each task gets independent noise."""
        truth, class_counts = subject.label(), subject.truth.problem.class_counts
        true_codes = np.atleast_1d(np.array(truth)).tolist()
        scales = subject.difficulties().tolist() if self.by_difficulty else [1.0] * len(true_codes)
        if generator.random() < self.abstain * sum(scales) / len(scales):
            return None
        answered = [
            self._distort(*task, generator)
            for task in zip(true_codes, class_counts, scales, strict=True)
        ]
        return tuple(answered) if isinstance(truth, tuple) else answered[0]

    def _distort(
        self, code: int, classes: int, scale: float, generator: np.random.Generator
    ) -> int:
        chance, draw = generator.random(2).tolist()
        if self.confusion and chance < scale:
            bounds = np.cumsum(self.confusion[code])
            return int(bounds.searchsorted(draw * bounds[-1], "right"))
        if chance < scale * self.flip:
            return (code + 1 + int(draw * (classes - 1))) % classes
        return code

    def noise_incompatibility(self, dataset: Dataset) -> str | None:
        """Why `confusion` does not fit the data set's classes, or None."""
        for target in dataset.targets:
            if self.confusion is not None and len(self.confusion) != len(target.classes):
                return (
                    f"`confusion` needs {len(target.classes)} rows and columns, "
                    f"for these classes in order: {', '.join(target.classes)[:200]}"
                )
        return None


class Noisy(AnnotatorNoise, Simulated):
    """An annotator who flips labels, confuses classes or abstains, perhaps more so on hard rows.

    Mistakes belong to the row and the repeat, so paired arms meet the same ones. They reach the
    initial rows too, and never the test rows. Answers about words take the same `flip` and
    `abstain`, unless `words` has its own.
    """

    name: Literal["noisy"] = "noisy"
    needs = frozenset({CLASSES})

    def model_post_init(self, context: Any, /) -> None:
        unset = {"flip", "abstain"} - self.words.model_fields_set
        words = self.words.model_copy(update={name: getattr(self, name) for name in unset})
        object.__setattr__(self, "words", words)

    @property
    def uses_difficulty(self) -> bool:
        return self.by_difficulty

    def respond(self, subject: Subject, cost: float) -> Answer:
        return Answer(subject.query, self.noisy_label(subject, subject.generator("noise")), cost)

    def incompatibility(self, context: ValidationContext) -> str | None:
        return self.noise_incompatibility(context.dataset) or super().incompatibility(context)
