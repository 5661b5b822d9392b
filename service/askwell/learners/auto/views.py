"""The views of each kind of input: a table's columns, a text's words and an encoder's vectors.

Each class is fitted on a sample of the pool, holds only arrays, and can then describe any row.
Every view's rows have a length of about 1.
"""

from typing import NamedTuple

import numpy as np

from askwell.learners.auto.embeddings import (
    PrincipalAxes,
    mid_ranks,
    rms_length,
    unit_rows,
    unit_sparse_rows,
)
from askwell.learners.auto.inputs import Inputs, Layout
from askwell.numerics.arrays import Float32s, Floats, Indices, Mask, Matrix

_AXES = 128
_MINOR_AXES = 64
_MOST_COORDINATES = 256
_FEWEST_EMBEDDED = 32
"""A narrower vector is more likely a place or a colour, whose length means something."""
_TOPIC_WORDS = 20_000
_CLIP = 5.0
"""In deviations, so that a wild value cannot outweigh the rest of its row."""
_INDICATOR_SCALE = 0.7
"""Two categories are then as far apart as two numbers that differ by one deviation."""


class Described(NamedTuple):
    views: dict[str, Float32s]
    position: Float32s
    """Coordinates in which distances mean something, for finding neighbours."""


class ColumnViews(NamedTuple):
    """The columns as they are, and with numbers as ranks, which spread out a long tail."""

    centres: Floats
    scales: Floats
    is_number: Mask
    sorted_numbers: Floats
    rank_scales: Floats
    length: float
    principal: PrincipalAxes | None
    """For a wide table, whose distances are measured along these."""
    is_embedding: bool
    """Whether they are all an image's or the user's own vectors, which are compared by angle."""

    @classmethod
    def fit(cls, sample: Inputs, layout: Layout) -> "ColumnViews":
        columns, is_number = sample.columns, layout.is_number
        is_varying = np.ptp(columns, axis=0) > 0
        deviations = np.where(is_varying, columns.std(axis=0), 1)
        is_vector = ~is_number & ~layout.is_indicator
        shared = np.sqrt(np.mean(deviations[is_vector] ** 2)) if is_vector.any() else 1
        scales = 1 / np.select([is_number, is_vector], [deviations, shared], 1 / _INDICATOR_SCALE)
        numbers = _rank_references(columns[:, is_number])
        spreads = mid_ranks(numbers, np.ascontiguousarray(columns[:, is_number])).std(axis=0)
        rank_scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
        centres = columns.mean(axis=0)
        length = rms_length((columns - centres) * scales)
        is_embedding = bool(is_vector.all()) and len(is_vector) >= _FEWEST_EMBEDDED
        views = cls(centres, scales, is_number, numbers, rank_scales, length, None, is_embedding)
        if columns.shape[1] <= _MOST_COORDINATES:
            return views
        axes = _MOST_COORDINATES if is_embedding else _AXES
        return views._replace(principal=PrincipalAxes.fit(views(sample).position, axes))

    def __call__(self, inputs: Inputs) -> Described:
        scaled = (inputs.columns - self.centres) * self.scales
        bounds = np.where(self.is_number, _CLIP, 1e6)
        position = (np.clip(scaled, -bounds, bounds) / self.length).astype(np.float32)
        views = {"columns": position}
        if self.is_number.any():
            numbers = np.ascontiguousarray(inputs.columns[:, self.is_number])
            ranks = mid_ranks(self.sorted_numbers, numbers) - self.sorted_numbers.shape[1] / 2
            views["ranks"] = position.copy()
            views["ranks"][:, self.is_number] = ranks * self.rank_scales / self.length
            position = (position + views["ranks"]) / 2
        position = self.principal(position) if self.principal else position
        return Described(views, unit_rows(position) if self.is_embedding else position)


def _rank_references(columns: Floats) -> Floats:
    """The sorted values among which each column's are ranked, (n_columns, n_rows).

    Half are spread over its distinct values, so that a mass of zeros leaves room for the others.
    """
    count = len(columns)
    references = np.empty(columns.shape[::-1])
    for row, values in zip(references, columns.T, strict=True):
        distinct = np.unique(values)
        spread = distinct[np.arange(count) * len(distinct) // count]
        row[:] = np.sort(np.concatenate([spread, values]))[::2]
    return references


class _Directions(NamedTuple):
    """Principal components, of which the stronger count for more, at unit length."""

    principal: PrincipalAxes
    centre: Float32s

    @classmethod
    def fit(cls, sample: Matrix, count: int) -> "_Directions":
        principal = PrincipalAxes.fit(sample, count)
        return cls(principal, unit_rows(principal(sample) * principal.strengths).mean(axis=0))

    def __call__(self, components: Float32s) -> Float32s:
        return unit_rows(unit_rows(components * self.principal.strengths) - self.centre)

    def of(self, matrix: Matrix) -> Float32s:
        return self(self.principal(matrix))


class WordViews(NamedTuple):
    """Latent semantic analysis of TF-IDF (topics), and of which words occur at all (wording)."""

    common: Indices
    topics: _Directions
    wording: _Directions
    centre: Float32s

    @classmethod
    def fit(cls, sample: Inputs) -> "WordViews | None":
        """None if no word is in two rows of the sample."""
        uses = np.bincount(sample.words.indices, minlength=sample.words.shape[1])
        common = np.sort(np.argsort(-uses, kind="stable")[: min((uses > 1).sum(), _TOPIC_WORDS)])
        if not len(common):
            return None
        weighted, present = _weighted_and_present(sample.words[:, common])
        topics = _Directions.fit(weighted, _AXES)
        centre = unit_rows(topics.principal(weighted)).mean(axis=0)
        return cls(common, topics, _Directions.fit(present, _MINOR_AXES), centre)

    def __call__(self, inputs: Inputs) -> Described:
        weighted, present = _weighted_and_present(inputs.words[:, self.common])
        components = self.topics.principal(weighted)
        views = {"topics": self.topics(components), "wording": self.wording.of(present)}
        return Described(views, unit_rows(unit_rows(components) - self.centre))


def _weighted_and_present(words: Matrix) -> tuple[Matrix, Matrix]:
    return unit_sparse_rows(words), unit_sparse_rows(words.sign())


class VectorViews(NamedTuple):
    """A text's embedding, its first token, and its largest activations."""

    centres: dict[str, Float32s]
    principal: PrincipalAxes
    minor: dict[str, _Directions]

    @classmethod
    def fit(cls, sample: Inputs) -> "VectorViews":
        vectors = _single_precision(sample)
        centres = {name: view.mean(axis=0) for name, view in vectors.items()}
        centred = {name: unit_rows(view - centres[name]) for name, view in vectors.items()}
        principal = PrincipalAxes.fit(centred.pop("mean"), _AXES)
        minor = {name: _Directions.fit(view, _MINOR_AXES) for name, view in centred.items()}
        return cls(centres, principal, minor)

    def __call__(self, inputs: Inputs) -> Described:
        vectors = _single_precision(inputs)
        views = {name: unit_rows(vectors[name] - centre) for name, centre in self.centres.items()}
        views |= {name: directions.of(views[name]) for name, directions in self.minor.items()}
        return Described(views, unit_rows(self.principal(views["mean"])))


def _single_precision(inputs: Inputs) -> dict[str, Float32s]:
    return {name: view.astype(np.float32) for name, view in inputs.vectors.items()}
