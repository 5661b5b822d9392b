"""What makes a command start quickly: the libraries that it leaves alone."""

import gc
import json
import subprocess
import sys

import pytest

import askwell

LIST_MODULES = """
import atexit, sys
atexit.register(lambda: print("\\nmodules:", *sys.modules))
from askwell_cli.main import main
main()
"""
NEVER_IN_A_RUN = {
    *("alembic", "celery", "flask", "httpx", "huggingface_hub", "matplotlib", "onnxruntime"),
    *("psycopg", "scipy.optimize", "scipy.stats", "sklearn", "torch"),
}
READERS = {"duckdb", "pandas", "pyarrow", "PIL"}
COMPILER = {"numba.np.linalg"}
"""Among much else, numba imports this when it gets ready to compile."""


def modules_of(*arguments):
    command = [sys.executable, "-c", LIST_MODULES, *map(str, arguments)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return set(output.rpartition("\nmodules:")[2].split())


def test_a_default_run_imports_only_what_it_needs(tmp_path, auto_by_default):
    rows = (f"{row % 7},{row % 11 / 2},{'ab'[row % 7 > 3]}" for row in range(60))
    (tmp_path / "rows.csv").write_text("\n".join(["x,y,label", *rows]))

    def modules_on(dataset):
        spec = {"datasets": [dataset], "strategies": ["recommended"], "repeats": 2, "budget": 3}
        (tmp_path / "spec.json").write_text(json.dumps(spec))
        return modules_of("run", tmp_path / "spec.json", "--workers", 1)

    on_a_file = modules_on("rows.csv")
    assert on_a_file >= {"duckdb"} and not on_a_file & NEVER_IN_A_RUN
    if modules_on("iris") & (unwanted := NEVER_IN_A_RUN | READERS | COMPILER):
        assert not modules_on("iris") & unwanted  # The first may have had to compile.


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("askwell_cli.main", {"numpy", "sqlalchemy", *NEVER_IN_A_RUN}),
        ("askwell.client.remote, askwell_cli.display", {"numpy", "sqlalchemy", "flask"}),
        ("askwell.models.files", {"sqlalchemy", *NEVER_IN_A_RUN}),
    ],
    ids=["help", "talking to a service", "predict"],
)
def test_other_commands_import_only_what_they_need(modules, unwanted):
    command = [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"]
    assert not set(subprocess.check_output(command, text=True).split()) & unwanted


@pytest.mark.parametrize("has_frozen", [False, True])
def test_a_run_leaves_the_garbage_collector_as_it_was(has_frozen):
    gc.freeze() if has_frozen else gc.unfreeze()
    marker = [has_frozen]
    try:
        before = gc.get_threshold(), gc.isenabled()
        askwell.run({"datasets": ["iris"], "strategies": ["random"], "repeats": 2, "budget": 2})
        assert (gc.get_threshold(), gc.isenabled()) == before
        assert any(one is marker for one in gc.get_objects())  # That lists nothing frozen.
        assert (gc.get_freeze_count() > 10_000) == has_frozen
    finally:
        gc.collect()
        gc.freeze()  # As the other tests have it.
