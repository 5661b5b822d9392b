"""The form in which `screening` is exported."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from askwell.core.exported import ExportedModel, ModelInputs, ModelOutputs
from askwell.learners.auto.inputs import Inputs, Layout
from askwell.learners.screening.features import FeatureMap, term_counts
from askwell.learners.screening.probabilities import Link
from askwell.numerics.arrays import Float32s, dense


@dataclass(frozen=True, eq=False)
class ScreeningForm(ExportedModel):
    layout: Layout
    feature_map: FeatureMap
    term_weights: Float32s
    dense_weights: Float32s
    link: Link

    def __call__(self, inputs: ModelInputs) -> ModelOutputs:
        columns = dense(inputs.matrix[:, self.layout.columns])
        words = sparse.csr_array(inputs.matrix[:, self.layout.words])
        texts = inputs.texts or None
        terms = self.feature_map.weighted_terms(
            term_counts(words, texts, self.feature_map.hash_bits)
        )
        others = self.feature_map.dense(Inputs(columns, None, inputs.vectors, None))
        scores = terms @ self.term_weights + others @ self.dense_weights
        probabilities = self.link(scores.astype(np.float32))
        return ModelOutputs(probabilities.argmax(axis=1), probabilities)
