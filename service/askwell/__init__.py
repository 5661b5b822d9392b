"""Find out which active-learning strategy buys the best model for your labelling budget.

`Client` talks to a service, and `run` needs none. To add a method, subclass `Strategy`, `Learner`,
`StoppingRule` or `Metric`; the other names are what those take and declare. Each name is imported
when it is first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from askwell.client.in_process import run
    from askwell.client.remote import Client
    from askwell.client.reproduction import reproduce
    from askwell.client.result import Result
    from askwell.core.capabilities import (
        BAGS,
        CLASSES,
        COUNTS,
        DENSE,
        DEVIATION,
        FIND,
        HYPERPLANE,
        KERNEL,
        LINEAR,
        POOL,
        PROBABILITIES,
        REAL_TARGETS,
        SEVERAL_TASKS,
        TEXTS,
        TWO_CLASSES,
        Capability,
    )
    from askwell.core.evidence import Evidence
    from askwell.core.exported import ExportedModel, ModelInputs, ModelOutputs
    from askwell.core.growth import Growth
    from askwell.core.learner import Learner, Model
    from askwell.core.points import Points
    from askwell.core.problem_size import ProblemSize
    from askwell.core.queries import Query
    from askwell.core.state import State
    from askwell.core.stopping import StoppingRule
    from askwell.core.strategy import Strategy, vectorized
    from askwell.core.view import View
    from askwell.errors import AskwellError
    from askwell.evaluation.metric import Metric, Predictions
    from askwell.learners.estimators import EstimatorLearner
    from askwell.models.estimator import load_model

__all__ = [
    "BAGS",
    "CLASSES",
    "COUNTS",
    "DENSE",
    "DEVIATION",
    "FIND",
    "HYPERPLANE",
    "KERNEL",
    "LINEAR",
    "POOL",
    "PROBABILITIES",
    "REAL_TARGETS",
    "SEVERAL_TASKS",
    "TEXTS",
    "TWO_CLASSES",
    "AskwellError",
    "Capability",
    "Client",
    "EstimatorLearner",
    "Evidence",
    "ExportedModel",
    "Growth",
    "Learner",
    "Metric",
    "Model",
    "ModelInputs",
    "ModelOutputs",
    "Points",
    "Predictions",
    "ProblemSize",
    "Query",
    "Result",
    "State",
    "StoppingRule",
    "Strategy",
    "View",
    "load_model",
    "reproduce",
    "run",
    "vectorized",
]

_HOMES = {
    "run": "askwell.client.in_process",
    "load_model": "askwell.models.estimator",
    "ExportedModel": "askwell.core.exported",
    "ModelInputs": "askwell.core.exported",
    "ModelOutputs": "askwell.core.exported",
    "reproduce": "askwell.client.reproduction",
    "Client": "askwell.client.remote",
    "Result": "askwell.client.result",
    "Evidence": "askwell.core.evidence",
    "Growth": "askwell.core.growth",
    "Learner": "askwell.core.learner",
    "Model": "askwell.core.learner",
    "Points": "askwell.core.points",
    "ProblemSize": "askwell.core.problem_size",
    "Query": "askwell.core.queries",
    "State": "askwell.core.state",
    "StoppingRule": "askwell.core.stopping",
    "Strategy": "askwell.core.strategy",
    "vectorized": "askwell.core.strategy",
    "View": "askwell.core.view",
    "AskwellError": "askwell.errors",
    "Metric": "askwell.evaluation.metric",
    "Predictions": "askwell.evaluation.metric",
    "EstimatorLearner": "askwell.learners.estimators",
}
"""Any other name in `__all__` is a capability."""


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'askwell' has no attribute '{name}'")
    return getattr(import_module(_HOMES.get(name, "askwell.core.capabilities")), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
