"""The disk cache of compiled code follows changes in other files."""

import importlib
import sys

import pytest

CALLEE = """
from typing import NamedTuple
from askwell.numerics.compiled import compiled
SHIFT = 1
class Pair(NamedTuple):
    first: int; second: int
@compiled
def shifted(x):
    return x + SHIFT
@compiled
def unrelated(x):
    return x * 7
"""
CALLER = """
import cached_callee
from askwell.numerics.compiled import compiled
@compiled
def doubled(pair):
    return 2 * cached_callee.shifted(pair.first)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Imports both files afresh, and gives the result and whether the cache had the caller."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "cached_caller.py").write_text(CALLER)

    def run_with(callee):
        (tmp_path / "cached_callee.py").write_text(callee)
        importlib.invalidate_caches()
        caller = importlib.import_module("cached_caller")
        result = caller.doubled(caller.cached_callee.Pair(first=10, second=100))
        del sys.modules["cached_caller"], sys.modules["cached_callee"]
        return result, bool(caller.doubled.stats.cache_hits)

    assert run_with(CALLEE) == (22, False)
    return run_with


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("x + SHIFT", "x - SHIFT", (18, False)),
        ("SHIFT = 1", "SHIFT = 5", (30, False)),
        ("first: int; second: int", "second: int; first: int", (22, False)),
        ("x * 7", "x * 8", (22, True)),
        ("SHIFT = 1", "# A comment moves every line.\nSHIFT = 1", (22, True)),
    ],
)
def test_a_caller_is_compiled_again_only_when_what_it_uses_changes(run, old, new, expected):
    assert run(CALLEE.replace(old, new)) == expected


def test_a_damaged_file_is_compiled_again(run, tmp_path):
    (stored,) = tmp_path.glob("__pycache__/*doubled*")
    stored.write_bytes(stored.read_bytes()[:-100])
    assert run(CALLEE) == (22, False)
    assert run(CALLEE) == (22, True)
