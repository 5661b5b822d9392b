"""Exporting a model that has no form of its own: the file keeps its data, and fits it again."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from askwell.core.capabilities import PROBABILITIES, TEXTS
from askwell.core.component import ByName, registered
from askwell.core.dataset import Texts
from askwell.core.evidence import Evidence
from askwell.core.exported import ExportedModel, ModelInputs, ModelOutputs
from askwell.core.learner import Learner, Model
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.queries import Answer, Kind, Query
from askwell.core.randomness import Randomness
from askwell.datasets.copies import copy_codes
from askwell.errors import AskwellError
from askwell.learners.text.setfit import SetFit
from askwell.numerics.arrays import Indices, Labels, Matrix, is_sparse
from askwell.validation import quoted

_FIRST_NEW_ROW = 2**40


class WordAnswer(NamedTuple):
    kind: str
    features: tuple[int, ...]
    label: Any


@dataclass(frozen=True, eq=False)
class Refitted(ExportedModel):
    """A learner's parameters and what it was fitted on. It is fitted when it first predicts."""

    needs_worker = True

    parameters: dict[str, Any]
    seed: int
    matrix: Matrix
    """The labelled rows' features, or with `has_pool` those of all training rows."""
    has_pool: bool
    file_rows: Indices
    texts: tuple[str, ...]
    rows: Indices
    labels: Labels
    class_count: int
    word_answers: tuple[WordAnswer, ...]

    @classmethod
    def of(cls, model: Model, seed: int, with_pool: bool) -> "Refitted":
        evidence, problem = model.evidence, model.evidence.problem
        kept = problem.points.rows if with_pool else np.unique(evidence.rows)
        file_rows, texts = problem.file_rows[kept], list[str]()
        if problem.texts and TEXTS in model.learner.requirements():
            texts = [problem.texts.rows[row] for row in file_rows.tolist()]
        return cls(
            model.learner.model_dump(mode="json"),
            seed,
            problem.points[kept].matrix,
            with_pool,
            file_rows,
            tuple(texts),
            kept.searchsorted(evidence.rows),
            evidence.labels,
            evidence.class_count,
            tuple(
                WordAnswer(one.query.kind.value, one.query.features, one.label)
                for one in evidence.feature_answers
            ),
        )

    def __post_init__(self) -> None:
        """Compiled learners check no bounds, so a file's indices are checked here."""
        rows, dimensions = self.matrix.shape
        bounded: list[tuple[Any, int]] = [(self.rows, rows)]
        bounded += [(self.labels, self.class_count)] if self.class_count else []
        for answer in self.word_answers:
            classes = () if answer.label is None else answer.label
            bounded += [(answer.features, dimensions), (classes, self.class_count)]
        is_within = all(np.isin(values, np.arange(end)).all() for values, end in bounded)
        if not is_within or self.labels.shape != self.rows.shape or len(self.file_rows) != rows:
            raise ValueError("its labels do not fit its rows")
        if (name := self.parameters["name"]) not in registered(Learner):
            raise AskwellError(f"the model needs the learner {quoted(name)}; install its plug-in")
        if isinstance(ByName(Learner).parse(self.parameters), SetFit):
            raise ValueError("setfit is never fitted from a file")

    @cached_property
    def _texts(self) -> dict[int, str]:
        return dict(zip(self.file_rows.tolist(), self.texts, strict=False))

    @cached_property
    def _model(self) -> Model:
        points, texts = Points(self.matrix, None, self.file_rows), cast(Sequence[str], self._texts)
        known = points, self.file_rows, (self.class_count,), Randomness(self.seed, 0)
        answers = tuple(
            Answer(Query(None, kind=Kind(one.kind), features=one.features), one.label)
            for one in self.word_answers
        )
        problem = Problem(*known, texts=Texts(texts) if self.texts else None)
        evidence = Evidence(problem, self.rows, self.labels, feature_answers=answers)
        return ByName(Learner).parse(self.parameters).fit_or_guess(evidence)

    def __call__(self, inputs: ModelInputs) -> ModelOutputs:
        model, count = self._model, inputs.matrix.shape[0]
        stack = sparse.vstack if is_sparse(self.matrix) else np.vstack
        stack([self.matrix[:1], inputs.matrix[:1]])  # Raises if their widths differ.
        file_rows = _FIRST_NEW_ROW + np.arange(count)
        if self.texts:
            self._texts.update(zip(file_rows.tolist(), inputs.texts, strict=True))
        outputs = outputs_of(model, Points(inputs.matrix, None, file_rows))
        if not self.has_pool or self.texts:
            return outputs
        # A learner on a graph knows more about a training row than about a point beside it.
        codes = copy_codes(stack([self.matrix, inputs.matrix]))
        row_of = np.full(len(codes), -1)
        row_of[codes[:-count]] = np.arange(len(codes) - count)
        rows = row_of[codes[-count:]]
        if (rows >= 0).any():
            own = outputs_of(model, model.evidence.problem.points[rows[rows >= 0]])
            for values, known in zip(outputs, own, strict=True):
                if values is not None:
                    values[rows >= 0] = known
        return outputs


def outputs_of(model: Model, points: Points) -> ModelOutputs:
    """A model's predictions, with probabilities if it gives them."""
    has_probabilities = model.evidence.class_count and PROBABILITIES in model.learner.provides
    probabilities = np.array(model.predict_proba(points)) if has_probabilities else None
    return ModelOutputs(np.array(model.predict(points)), probabilities)
