"""Find out which active-learning strategy buys the best model for your labelling budget.

`Client` talks to a service, and `run` needs none. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from askwell.client.in_process import run
    from askwell.client.remote import Client
    from askwell.client.result import Result
    from askwell.errors import AskwellError

__all__ = ["AskwellError", "Client", "Result", "run"]

_HOMES = {
    "AskwellError": "askwell.errors",
    "Client": "askwell.client.remote",
    "Result": "askwell.client.result",
    "run": "askwell.client.in_process",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'askwell' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
