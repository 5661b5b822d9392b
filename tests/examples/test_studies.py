"""The two studies, on made-up files of the right shape."""

from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

from askwell.datasets.sources.topics import Topics


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    dataset = Topics(rows=80, classes=2, dimensions=60, topical=0.6).load()
    block, labels = dataset.blocks[0], dataset.targets[0].values
    texts = [
        " ".join(block.names[at].replace("_", "x") for at in row.indices) for row in block.matrix
    ]
    frame = pd.DataFrame({"text": texts, "label": [f"sci.{label}" for label in labels]})
    for name in ("20newsgroups", "webkb"):
        frame.to_json(tmp_path / f"{name}.jsonl.gz", orient="records", lines=True)
    frame.to_csv(tmp_path / "reuters_r8.tsv.gz", sep="\t", index=False)
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    monkeypatch.setattr("sys.argv", ["study", str(tmp_path), "--repeats", "2", "--workers", "1"])
    shared = import_module("text_tasks")
    monkeypatch.setattr(shared, "GROUPS", ["sci"])
    one_task = {"sci": shared.tasks(tmp_path)["sci"]}
    monkeypatch.setattr(shared, "tasks", lambda folder: one_task)

    def run(name):
        import_module(name).main()
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return run


def test_words_and_documents(run_example):
    lines = run_example("words_and_documents")
    final = next(line.split() for line in lines if line.startswith("margin"))
    assert float(final[1]) > 90
    assert final[3:6] == ["+0.0", "±", "0.0"]


def test_the_cluster_tree(run_example):
    lines = run_example("cluster_tree")
    accuracy, labels = (line.split()[4] for line in lines if "as it stopped" in line)
    # The pool is too small for the rule to fire, so the tree buys all of it.
    assert (float(accuracy) > 90, float(labels)) == (True, 40)
