"""A generated text data set."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from askwell.core.dataset import Block, BlockKind, Dataset, Target
from askwell.core.placeholder import (
    NumberedNames,
    Placeholder,
    placeholder_block,
    placeholder_target,
)
from askwell.core.source import DataSource
from askwell.numerics.arrays import Floats
from askwell.validation import refuse

_MOST_WORDS = 20_000_000
_TOPIC_SHARE_OF_VOCABULARY = 0.5
_STRAY_SHARE = 0.3
"""This share of a document's topical words comes from any topic."""


class Topics(DataSource):
    """Word counts of made-up documents, each on one topic.

    Half of the vocabulary is common to all, such as `word17`; the rest is shared out among the
    topics, such as `topic2_5`. Within each part, frequencies follow Zipf's law.
    """

    name: Literal["topics"] = "topics"

    rows: int = Field(1000, ge=4, le=1_000_000)
    """How many documents to draw."""
    classes: int = Field(4, ge=2, le=200)
    """How many topics there are."""
    dimensions: int = Field(2000, ge=4, le=1_000_000)
    """The size of the vocabulary."""
    length: int = Field(60, ge=1, le=10_000)
    """The words in a mean document."""
    topical: float = Field(0.15, ge=0, le=1)
    """The share of a document's words that belong to a topic, mostly its own."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Another seed gives other data."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.dimensions < 2 * self.classes:
            refuse({"dimensions": f"{self.classes} topics need at least {2 * self.classes} words"})
        if self.rows < 2 * self.classes:
            refuse({"rows": f"{self.classes} topics need at least {2 * self.classes} rows"})
        if self.rows * self.length > _MOST_WORDS:
            most = _MOST_WORDS // self.length
            refuse({"rows": f"with a length of {self.length}, use at most {most:,} rows"})
        return self

    def load(self) -> Dataset:
        generator = np.random.default_rng(self.seed)
        each = int(_TOPIC_SHARE_OF_VOCABULARY * self.dimensions) // self.classes
        common = self.dimensions - each * self.classes
        labels = generator.permutation(np.arange(self.rows) % self.classes)
        lengths = 1 + generator.poisson(self.length - 1, self.rows)
        documents = np.repeat(np.arange(self.rows, dtype=np.int32), lengths)

        words = generator.choice(common, len(documents), p=_zipf(common)).astype(np.int32)
        topical = np.flatnonzero(generator.random(len(words)) < self.topical)
        strays = generator.integers(self.classes, size=len(topical))
        is_stray = generator.random(len(topical)) < _STRAY_SHARE
        topics = np.where(is_stray, strays, labels[documents[topical]])
        words[topical] = common + each * topics + generator.choice(each, len(topics), p=_zipf(each))

        occurrences = np.ones(len(words)), (documents, words)
        counts = sparse.csr_array(occurrences, shape=(self.rows, self.dimensions))
        classes = self._class_names()
        names = [f"word{rank}" for rank in range(common)]
        names += [f"{topic}_{rank}" for topic in classes for rank in range(each)]
        return Dataset(
            (Block(BlockKind.WORDS, counts, names, discovered=True),),
            (Target("topic", labels, classes),),
            text_lengths=lengths,
        )

    def placeholder(self) -> Placeholder:
        block = placeholder_block(
            BlockKind.WORDS,
            (self.rows, self.dimensions),
            is_nonnegative=True,
            stored_per_row=min(self.length, self.dimensions),
            names=NumberedNames(self.dimensions),
            discovered=True,
        )
        return Placeholder(
            (block,),
            (placeholder_target("topic", self._class_names(), self.rows),),
            text_lengths=np.broadcast_to(self.length, self.rows),
            generate=self._load_rows,
        )

    def _class_names(self) -> tuple[str, ...]:
        digits = len(str(self.classes - 1))
        return tuple(f"topic{topic:0{digits}}" for topic in range(self.classes))


def _zipf(count: int) -> Floats:
    weights = 1 / np.arange(1, count + 1)
    shares: Floats = weights / weights.sum()
    return shares
