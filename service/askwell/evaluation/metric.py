"""The interface of a metric, and the predictions that it scores."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from askwell.core.component import Component
from askwell.core.lazy import lazy
from askwell.evaluation import scores
from askwell.evaluation.search import SearchProgress
from askwell.numerics.arrays import Floats, Labels


@dataclass
class Predictions:
    """What one model says of the test rows, for one label column."""

    truth: Labels
    """Shaped `(rows,)`: class codes that index `classes`, or real targets."""
    predicted: Labels
    """Shaped `(rows,)`, coded as `truth` is."""
    probabilities: Floats | None
    """Shaped `(rows, classes)`. Never None for a metric that needs `PROBABILITIES`."""
    classes: tuple[str, ...]
    """The class names; empty for regression."""
    rare_class: int
    """The code of the class with the fewest rows in the data set; among equals, the last."""
    labelled_truth: Labels
    """The true labels of the rows that the model was trained on."""
    search: SearchProgress | None = None
    """With `find`, how the search is going. There are then no test rows."""

    @lazy
    def label_scores(self) -> tuple[float, ...]:
        """Accuracy, balanced accuracy and macro F1."""
        return scores.label_scores(self.truth, self.predicted, len(self.classes))

    @lazy
    def probability_scores(self) -> tuple[float, ...]:
        """ROC AUC, average precision and log loss."""
        assert self.probabilities is not None
        return scores.probability_scores(self.truth, self.probabilities, self.rare_class)

    @lazy
    def regression_scores(self) -> tuple[float, ...]:
        """RMSE and R²."""
        return scores.regression_scores(self.truth, self.predicted)


class Metric(Component):
    """A measure of a model's quality on the test rows. A specification's `metric` names one.

    A subclass gives `name` a default, declares its `needs`, and defines `score`. It has no
    parameters, so that a name means the same in every experiment.
    """

    family: ClassVar[str] = "metric"

    title: ClassVar[str] = ""
    """As it reads within a sentence. By default the name, with spaces for underscores."""
    higher_is_better: ClassVar[bool] = True
    point: ClassVar[float] = 1.0
    """The size of a point of score in verdicts and prices: 0.01 where a perfect score is 1."""
    undefined_when: ClassVar[str | None] = None
    """Why `score` may return NaN."""
    always_recorded: ClassVar[bool] = False
    """Whether every trial that meets its needs records it, not only those that name it."""
    scores_searches: ClassVar[bool] = False
    """Whether it applies with `find`, where it reads `Predictions.search`."""

    @abstractmethod
    def score(self, predictions: Predictions) -> float:
        """The score of one model, or NaN where it is undefined. Called once a round."""

    @property
    def display_name(self) -> str:
        return self.title or self.name.replace("_", " ")
