"""A model file as a scikit-learn estimator."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from askwell.core.exported import ModelOutputs
from askwell.ingest.hints import Hints
from askwell.ingest.in_memory import as_table
from askwell.ingest.table import Table
from askwell.models.files import load_pipeline, rows_in
from askwell.models.pipeline import Pipeline, prediction_table
from askwell.numerics.arrays import Floats
from askwell.settings import load_settings


def load_model(source: str | os.PathLike[str] | bytes) -> "Classifier | Regressor":
    """Load a campaign's model from its file's path or content. It needs no service.

    >>> model = askwell.load_model("tickets.askwell")  # doctest: +SKIP
    >>> model.predict(pd.DataFrame({"text": ["My card has not come"]}))  # doctest: +SKIP
    """
    pipeline = load_pipeline(source, load_settings())
    return Classifier(pipeline) if pipeline.classes else Regressor(pipeline)


class _Fitted(BaseEstimator):  # type: ignore[misc]
    """Its methods take raw rows: a DataFrame, a list of dicts or texts, an array or a file's path.

    Columns are found by name, and others are ignored. Like scikit-learn's `FrozenEstimator`, it
    stays as it is when it is fitted or cloned.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._settings = load_settings()

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        about = self.pipeline.about
        return f"<askwell {type(self).__name__}: {about['learner']} on {about['labels']} labels>"

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return np.array(self.pipeline.column_names, object)

    @property
    def n_features_in_(self) -> int:
        return len(self.pipeline.column_names)

    def fit(self, X: Any = None, y: Any = None) -> Self:
        return self

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The columns that a campaign exports: `prediction`, `confidence`, `low` and `high`."""
        table = prediction_table(self._outputs(X), self.pipeline.classes, self.pipeline.half_width)
        frame: pd.DataFrame = table.to_pandas()
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame | pd.Series) else frame

    @contextmanager
    def _reading(self, X: Any) -> Iterator[Table]:
        """The rows as a table. What is doubtful about their cells is warned of afterwards."""
        if isinstance(X, str | os.PathLike):
            with rows_in(X, self.pipeline, Hints(), self._settings) as table:
                yield table
        else:
            yield (table := as_table(X, self.pipeline.schema, self._settings, opens_files=True))
        for message in table.warnings:
            warnings.warn(message, stacklevel=5)

    def _outputs(self, X: Any) -> ModelOutputs:
        with self._reading(X) as table:
            if table.rows:
                return self.pipeline.predict(table, self._settings)
        classes = len(self.pipeline.classes)
        probabilities = np.empty((0, classes)) if self.pipeline.has_probabilities else None
        return ModelOutputs(np.empty(0, int if classes else float), probabilities)


class Classifier(ClassifierMixin, _Fitted):  # type: ignore[misc]
    """A campaign's model of classes, which are strings as the campaign spells them."""

    @property
    def classes_(self) -> NDArray[np.object_]:
        return np.array(self.pipeline.classes, object)

    def predict(self, X: Any) -> NDArray[np.object_]:
        """Each row's class."""
        return self.classes_[self._outputs(X).predicted]

    @available_if(lambda self: self.pipeline.has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Shaped (n_rows, n_classes), in the order of `classes_`."""
        return np.asarray(self._outputs(X).probabilities)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. `y` may hold the class `1` as a number, and `true` as a boolean."""
        loose = {name.lower().removesuffix(".0"): name for name in self.pipeline.classes}
        truth = [
            one if isinstance(one, str) else loose.get(str(one).lower().removesuffix(".0"))
            for one in y
        ]
        return float(np.average(self.predict(X) == np.array(truth, object), weights=sample_weight))


class Regressor(RegressorMixin, _Fitted):  # type: ignore[misc]
    """A campaign's model of a real target."""

    def predict(self, X: Any) -> Floats:
        """Each row's value."""
        return self._outputs(X).predicted

    def predict_interval(self, X: Any) -> Floats:
        """The ends of each row's 95% prediction interval, shaped (n_rows, 2)."""
        return self.predict_table(X)[["low", "high"]].to_numpy()
