"""The one way in which askwell compiles a function."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from askwell.numerics.compile_cache import use_dependency_cache
from askwell.settings import Settings

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

if not numba.config.CACHE_DIR and not os.access(Path(__file__).parent, os.W_OK):
    os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = str(Settings().cache / "numba")

# Sums may be reordered, which lets loops vectorise; infinities and NaN keep their meaning.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"nogil": True, "fastmath": _REORDERING, "no_cfunc_wrapper": True}


def compiled(function: FunctionT) -> FunctionT:
    """Compile on first use. The GIL is released so that a worker's heartbeat goes on."""
    return compiled_with(function, _nrt=True, **_OPTIONS)


def compiled_kernel(function: FunctionT) -> FunctionT:
    """As `compiled`, for a function that makes and returns no array: it counts no references."""
    return compiled_with(function, _nrt=False, **_OPTIONS)


def compiled_helper(function: FunctionT) -> FunctionT:
    """As `compiled_kernel`, for a function that only compiled code calls. It compiles faster."""
    return compiled_with(function, _nrt=False, no_cpython_wrapper=True, **_OPTIONS)


def compiled_inline(function: FunctionT) -> FunctionT:
    """As `compiled_helper`, for a few lines that must become part of the caller's loop."""
    return compiled_with(
        function, _nrt=False, no_cpython_wrapper=True, forceinline=True, **_OPTIONS
    )


def compiled_with(function: FunctionT, **options: Any) -> FunctionT:
    """Compile on first use with these options of `numba.njit`, and keep the result on disk."""
    dispatcher = numba.njit(error_model="numpy", **options)(function)
    if not numba.config.DISABLE_JIT:
        use_dependency_cache(dispatcher)
    return cast(FunctionT, dispatcher)
