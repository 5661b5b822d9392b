"""The examples run, on small made-up files that are laid out like the real ones."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import askwell
from examples import exponential_saving

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def folder(tmp_path):
    generator, row = np.random.default_rng(0), np.arange(120)
    numbers = pd.DataFrame(generator.normal(size=(120, 6)))

    shapes = pd.DataFrame({"bag": row // 4, "shape": row}).join(numbers).assign(y=row // 4 % 2)
    shapes.to_csv(tmp_path / "musk1.csv", header=False, index=False)

    kinds = ["numeric"] * 6 + ["{0,1}"] * 6
    header = "".join(f"@attribute a{at} {kind}\n" for at, kind in enumerate(kinds))
    songs = pd.concat([numbers, (numbers > 0).astype(int)], axis=1)
    body = songs.to_csv(header=False, index=False)
    (tmp_path / "emotions.arff").write_text(f"@relation songs\n{header}@data\n{body}")

    openings = ["ham\tsee you at home for dinner", "spam\tclaim your free prize today"]
    lines = [f"{openings[at % 2]} {at}{' now' * (at % 7)}\n" for at in row]
    (tmp_path / "sms_spam.tsv").write_text("".join(lines))

    votes = pd.DataFrame({"question": row // 10, "worker": row % 10, "answer": row // 10 % 4})
    votes.to_csv(tmp_path / "crowd_dogs_answers.csv", index=False)
    truth = votes.groupby("question")["answer"].first().rename("truth")
    truth.to_csv(tmp_path / "crowd_dogs_truth.csv")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("bags", "From the bag labels alone"),
        ("several_tasks", "accuracy:a11"),
        ("cost_by_length", "Cost saved"),
        ("crowd_votes", "| 10 | 1.000 | 1.000 |"),
    ],
)
def test_the_examples_on_files_run(folder, monkeypatch, capsys, name, printed):
    run, brief = askwell.run, {"repeats": 1, "budget": 3}
    monkeypatch.setattr(
        askwell, "run", lambda spec, data, **hints: run(spec | brief, data, workers=1, **hints)
    )
    monkeypatch.setattr("sys.argv", [name, str(folder)])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert printed in capsys.readouterr().out


def test_the_paper_example_writes_its_figures_and_table(tmp_path):
    # In a process of its own, as it adds a strategy to the catalogue.
    brief = "{'datasets': ['iris', 'wine'], 'repeats': 2, 'budget': '5%'}"
    program = (
        "import askwell, runpy; run = askwell.run; "
        f"askwell.run = lambda spec: run(spec | {brief}, workers=1); "
        f"runpy.run_path({str(EXAMPLES / 'paper.py')!r})"
    )
    subprocess.run([sys.executable, "-c", program, "unused"], cwd=tmp_path, check=True)
    assert (tmp_path / "table.tex").read_text().count("impurity") == 10
    assert all((tmp_path / one).read_bytes()[:4] == b"%PDF" for one in ("curves.pdf", "ranks.pdf"))


def test_the_study_counts_a_repeat_that_never_gets_there():
    errors = pd.DataFrame([[0.5, 0.5, 0.5], [0.1, 0.4, 0.5], [0.01, 0.1, 0.5]], index=[0, 10, 20])
    assert exponential_saving.labels_to_reach(errors, 0.1) == "20"
    assert exponential_saving.labels_to_reach(errors, 0.01) == "not reached"
