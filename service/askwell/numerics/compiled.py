"""The one way in which askwell compiles a function.

numba notices a change to a function's own file only. After editing a compiled function that
another file calls, delete the `__pycache__` folders.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from askwell.settings import Settings

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

if not numba.config.CACHE_DIR and not os.access(Path(__file__).parent, os.W_OK):
    os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = str(Settings().cache / "numba")

# Sums may be reordered, which lets loops vectorise; infinities and NaN keep their meaning.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}


def compiled(function: FunctionT) -> FunctionT:
    """Compile on first use. The GIL is released so that a worker's heartbeat goes on."""
    options = {"error_model": "numpy", "fastmath": _REORDERING, "no_cfunc_wrapper": True}
    jit = numba.njit(cache=True, nogil=True, **options)
    return cast(FunctionT, jit(function))
