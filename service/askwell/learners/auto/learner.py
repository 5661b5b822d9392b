"""The default learner."""

from typing import Literal

from askwell.core.capabilities import DEVIATION, PROBABILITIES, Capability
from askwell.core.evidence import Evidence
from askwell.core.growth import Growth
from askwell.core.learner import Learner, Model, View
from askwell.core.problem_size import ProblemSize
from askwell.core.validation_context import ValidationContext
from askwell.learners.auto.features import SAMPLE_ROWS
from askwell.learners.auto.inputs import MOST_DENSE_COLUMNS
from askwell.learners.auto.landmarks import MOST_EXACT_LABELS, LandmarkModel, needs_landmarks
from askwell.learners.auto.model import MOST_TRACKED_VALUES, AutoModel
from askwell.learners.auto.priors import guesses_of
from askwell.scenarios.synthesis import SYNTHESIS

POSTERIOR = Capability("posterior", "the covariance between any rows' predictions")

RARITY_POWERS = {"accuracy": 0.0, "macro_f1": 0.5, "balanced_accuracy": 1.0}
"""For each metric, the power of a class's share by which its probability is divided."""

_TEXT_FEATURES = 1000


class Auto(Learner):
    """A Gaussian process that weighs several views of the data by the labels so far.

    It sees a table's columns and their ranks, a text's words, topics and encoded vectors, and
    clusters among the unlabelled rows. It starts from the classes' names or `descriptions` and
    from a `suggestion` column, as far as the labels bear them out. Its probabilities are
    calibrated, and its look-ahead is exact. [More](choosing.md#the-default-learner).
    """

    name: Literal["auto"] = "auto"
    growth = Growth(fit=2)
    needs = frozenset()
    provides = frozenset({PROBABILITIES, DEVIATION, POSTERIOR})
    view = View.ALL

    metric: Literal["accuracy", "balanced_accuracy", "macro_f1"] | None = None
    """What predicted classes should serve. By default the experiment's metric if it is one of
    these, and otherwise `accuracy`. Probabilities do not depend on it."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> AutoModel:
        kind = LandmarkModel if needs_landmarks(evidence) else AutoModel
        earlier = previous if isinstance(previous, kind) and type(previous) is kind else None
        return kind(self, evidence, earlier, RARITY_POWERS[self.metric or "accuracy"])

    def can_fit(self, evidence: Evidence) -> bool:
        return super().can_fit(evidence) or bool(guesses_of(evidence.problem, evidence.task))

    def incompatibility(self, context: ValidationContext) -> str | None:
        if SYNTHESIS in context.available:
            return "auto learns from rows, not from made-up points; use logistic"
        return None

    def memory_bytes(self, shape: ProblemSize) -> float:
        is_text = shape.sparse and shape.dimensions > MOST_DENSE_COLUMNS
        width = _TEXT_FEATURES if is_text else 4 * shape.dimensions + _TEXT_FEATURES * shape.sparse
        each_row = 4 * width + 400 + 24 * shape.row_values * shape.sparse
        sampled = min(shape.rows, SAMPLE_ROWS)
        # Tasks share the features, and each has a posterior, or two while it is being renewed.
        features = (shape.rows * each_row + sampled * (12 * each_row + 4000)) / shape.tasks
        tracked = 8 * min(shape.rows * shape.labelled, MOST_TRACKED_VALUES)
        exact = shape.labelled if shape.sparse else min(shape.labelled, MOST_EXACT_LABELS)
        labelled = 4 * exact**2 + 2 * shape.labelled * each_row
        tuning = 120 * min(shape.labelled, 500) ** 2
        outputs = (40 * shape.rows + 12 * shape.dimensions) * shape.outputs
        return features + tracked + labelled + tuning + outputs
