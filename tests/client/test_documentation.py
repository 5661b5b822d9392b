"""The examples in the Markdown pages.

JSON and YAML must parse, and validate if they are a specification, a part of one or an arm. Python
must compile. Words after a fence's language ask for more, or less:

- `run`: a page's marked `sh` and `python` blocks run in order, in a folder with the tutorial's
  files and against a service. Python blocks share their names, and adjacent shell blocks a shell.
- `file=NAME`: the block is saved in that folder first.
- `skip`: the block is not checked.
"""

import json
import os
import re
import runpy
import subprocess
import sys
from itertools import groupby
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest
import yaml

from askwell.core.component import registered
from askwell.core.source import DataSource
from askwell.core.strategy import Strategy
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.trials.check import check
from askwell.validation import parse

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^( *)```(\w*)([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
READERS = {"json": json.loads, "yaml": yaml.safe_load, "yml": yaml.safe_load}


class Block(NamedTuple):
    page: str
    line: int
    language: str
    marks: list[str]
    text: str


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    for found in FENCE.finditer(text):
        line, marks = 1 + text.count("\n", 0, found.start()), found[3].split()
        if "skip" not in marks:
            yield Block(page.relative_to(ROOT).as_posix(), line, found[2], marks, dedent(found[4]))


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCKS = [block for page in PAGES for block in blocks_of(page)]


def each_block(*languages):
    chosen = [block for block in BLOCKS if block.language in languages]
    return pytest.mark.parametrize("block", chosen, ids=lambda at: f"{at.page}:{at.line}")


def as_specification(given):
    """The whole specification that a block is, or is a part of; None for any other document."""
    least = {"datasets": ["uploaded"], "strategies": ["random"]}
    if not isinstance(given, dict):
        return None
    if given.get("name") in registered(Strategy) and "strategies" not in given:
        return least | {"strategies": [given]}
    if "strategies" in given or given.keys() <= ExperimentSpec.model_fields.keys():
        return least | given
    return None


@each_block(*READERS)
def test_specifications_are_accepted(block):
    if "skactiveml" in block.text:
        pytest.importorskip("skactiveml")
    if given := as_specification(READERS[block.language](block.text)):
        # A client uploads these, and sends their ids.
        datasets = ["uploaded" if "file" in one else one for one in given["datasets"]]
        spec = parse(ExperimentSpec, given | {"datasets": datasets})
        if all(isinstance(one, DataSource) for one in spec.datasets):
            check(spec, [one.load() for one in spec.datasets], Settings())


@each_block("python")
def test_python_compiles(block):
    compile(block.text, block.page, "exec")


@pytest.mark.parametrize("page", sorted({one.page for one in BLOCKS if "run" in one.marks}))
def test_marked_blocks_run(page, service, tmp_path, monkeypatch, own_registry):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ASKWELL_URL", service.api.url)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for example in ("customers.py", "tickets.py"):
        runpy.run_path(ROOT / "examples" / example)
    blocks, names = [block for block in BLOCKS if block.page == page], {}
    for block in blocks:
        for mark in block.marks:
            if mark.startswith("file="):
                Path(mark.removeprefix("file=")).write_text(block.text, encoding="utf-8")
    marked = (block for block in blocks if "run" in block.marks)
    for language, adjacent in groupby(marked, lambda block: block.language):
        script = "".join(block.text for block in adjacent)
        if language == "python":
            exec(compile(script, page, "exec"), names)
        else:
            subprocess.run(["bash", "-euo", "pipefail", "-c", script], check=True)
