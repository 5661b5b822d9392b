"""An SVM that scales up the words that the oracle called relevant."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from askwell.core.capabilities import Capability
from askwell.core.evidence import Evidence
from askwell.core.learner import Model
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.learners.exported import KernelForm, LinearForm
from askwell.learners.kernel.svm import SupportVectorMachine, SvmModel
from askwell.learners.text.word_answers import labelled_words
from askwell.numerics.arrays import Floats, Labels

WORD_SCALING = Capability("word_scaling", "a model that scales up relevant words")


class TandemSvm(SupportVectorMachine):
    """An SVM in which words that were called relevant are magnified (Raghavan and others, 2006).

    Their columns are multiplied after normalization, in training and in prediction; which class a
    word was given plays no part. Each round is fitted afresh, at a cost of labels squared. This is
    our reading; the original's details were not available.
    """

    name: Literal["tandem_svm"] = "tandem_svm"  # type: ignore[assignment]
    provides = SupportVectorMachine.provides | {WORD_SCALING}
    warm_starts = False

    kernel: Literal["rbf", "linear"] = "linear"
    """`exp(-gamma·distance²)`, or the dot product, which suits text."""
    multiplier: float = Field(10.0, ge=1, le=1000)
    """What a relevant word's column is multiplied by."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        return _TandemModel(self, evidence)

    def memory_bytes(self, shape: ProblemSize) -> float:
        return super().memory_bytes(shape) + 24 * shape.rows * shape.row_values


class _TandemModel(Model):
    def __init__(self, learner: TandemSvm, evidence: Evidence) -> None:
        super().__init__(learner, evidence)
        self._scales = np.ones(evidence.examples.dimensions)
        self._scales[labelled_words(evidence)[0]] = learner.multiplier
        examples = self._scaled(evidence.examples)
        problem = replace(evidence.problem, points=examples)
        self._svm = SvmModel(
            learner, Evidence(problem, examples.rows, evidence.labels, task=evidence.task), None
        )

    def _scaled(self, points: Points) -> Points:
        matrix = points.matrix
        if not points.is_sparse:
            return Points(matrix * self._scales)
        arrays = matrix.data * self._scales[matrix.indices], matrix.indices, matrix.indptr
        return Points(sparse.csr_array(arrays, shape=matrix.shape))

    def predict(self, points: Points) -> Labels:
        return self._svm.predict(self._scaled(points))

    def export(self) -> LinearForm | KernelForm:
        form = self._svm.export()
        if isinstance(form, KernelForm):
            return replace(form, scales=self._scales)
        return replace(form, weights=form.weights * self._scales[:, None])

    def decision_values(self, points: Points) -> Floats:
        return self._svm.decision_values(self._scaled(points))

    def hyperplane_distances(self, points: Points) -> Floats:
        return self._svm.hyperplane_distances(self._scaled(points))

    def kernel(self, left: Points, right: Points) -> Floats:
        return self._svm.kernel(self._scaled(left), self._scaled(right))
