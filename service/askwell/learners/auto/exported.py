"""The form in which `auto` is exported."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from askwell.core.exported import ExportedModel, ModelInputs, ModelOutputs
from askwell.learners.auto.features import FeatureMap
from askwell.learners.auto.inputs import Inputs, Layout
from askwell.learners.auto.predictor import Predictor
from askwell.numerics.arrays import Floats, dense


@dataclass(frozen=True, eq=False)
class AutoForm(ExportedModel):
    layout: Layout
    feature_map: FeatureMap
    predictor: Predictor
    sharpness: float | None
    """None for a real target."""
    offsets: Floats
    """Each class's bonus, or a real target's centre."""
    scale: float

    def __post_init__(self) -> None:
        """Ranks are found by compiled code, which checks no bounds."""
        views = self.feature_map.columns
        if views and (
            views.is_number.dtype != bool or len(views.sorted_numbers) != views.is_number.sum()
        ):
            raise ValueError("its ranks do not fit its columns")

    def __call__(self, inputs: ModelInputs) -> ModelOutputs:
        columns = dense(inputs.matrix[:, self.layout.columns])
        words = sparse.csr_array(inputs.matrix[:, self.layout.words])
        features = self.feature_map(Inputs(columns, words, inputs.vectors, inputs.suggestions))
        means = self.predictor(self.predictor.kernel.project(features)).astype(np.float64)
        if self.sharpness is None:
            return ModelOutputs(self.offsets + self.scale * means[:, 0])
        predicted = (means + self.offsets).argmax(axis=1)
        return ModelOutputs(predicted, softmax(self.sharpness * means, axis=1))
