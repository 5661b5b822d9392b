import csv
import io
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pandas as pd
import pyarrow as pa
import pytest
from markdown_it import MarkdownIt

from askwell.errors import NotFound
from askwell.results import formats
from askwell.results.palette import DASHES, GUIDE_DASH, color_and_dash
from askwell.usecases import exports
from askwell.usecases.dashboard import ExportQuery

NAMES = ["<script>", "=1+1", "50%_&", "_$x^$|*a*\\"]
SMALL = {"datasets": ["iris"], "strategies": ["random", "margin"], "budget": 4, "repeats": 3}


def download(api, experiment, path="export", **query):
    return api.get(f"/experiments/{experiment}/{path}", params=query).raise_for_status()


@pytest.fixture
def awkward(api):
    """An experiment whose data set, classes and arms have names that mean something elsewhere."""
    classes = [*NAMES[:3], "-1", "@x"]
    lines = [f"{row % 5 + row / 100},{row % 7},{classes[row % 5]}" for row in range(50)]
    dataset = api.upload("a.csv", "\n".join(["u,v,label", *lines]), name="=1+1 <b>50%_&").json()
    arms = [{"name": "random", "label": name} for name in NAMES]
    return api.finish(datasets=[dataset["id"]], strategies=arms, budget=20, repeats=2)


def test_every_format_holds_what_the_trials_hold(any_api, monkeypatch):
    monkeypatch.setattr(exports, "_ROUNDS_AT_ONCE", 25)
    experiment = any_api.finish(**SMALL)
    tables = {}
    for table in ("curves", "queries", "trials", "summary"):
        files = {
            kind: io.BytesIO(download(any_api, experiment, table=table, format=kind).content)
            for kind in ("csv", "parquet", "json")
        }
        tables[table] = rows = json.load(files["json"])
        filled = pd.DataFrame(rows).dropna(axis=1)
        as_text = pd.read_csv(files["csv"], dtype={"answer": str})
        for frame in (as_text, pd.read_parquet(files["parquet"])):
            pd.testing.assert_frame_equal(
                frame[filled.columns], filled, check_dtype=False, rtol=1e-12
            )
    for trial in any_api.trials(experiment):
        key = trial["strategy"], trial["repeat"]
        curve, queries, (own,) = (
            [row for row in tables[table] if (row["strategy"], row["repeat"]) == key]
            for table in ("curves", "queries", "trials")
        )
        assert {name: [row[name] for row in curve] for name in trial["curve"]} == trial["curve"]
        assert [{at: row[at] for at in trial["queries"][0]} for row in queries] == trial["queries"]
        assert (own["id"], own["accuracy_final"]) == (trial["id"], trial["curve"]["accuracy"][-1])
    areas = pd.DataFrame(tables["trials"]).groupby("strategy")["accuracy_area"].mean()
    assert {row["strategy"]: row["area"] for row in tables["summary"]} == pytest.approx(dict(areas))


def test_votes_real_targets_and_metrics_that_one_arm_lacks(api):
    arms = ["margin", {"name": "random", "learner": "svm"}]
    crowd = api.finish(**SMALL | {"strategies": arms, "oracle": "crowd", "budget": 9})
    assert json.loads(download(api, crowd, table="queries", format="json").json()[0]["votes"])
    curves = download(api, crowd, format="json").json()
    assert {row["strategy"] for row in curves if row["log_loss"] is None} == {"random"}
    real = api.finish(**SMALL | {"datasets": ["diabetes"], "strategies": ["random"]})
    assert download(api, real, table="queries", format="json").json()[0]["answer"] > 20
    assert api.get(f"/experiments/{real}/export?metric=r2").status_code == 422


def test_a_stream_holds_no_connection_and_breaks_if_its_experiment_goes(any_api, monkeypatch):
    monkeypatch.setattr(exports, "_ROUNDS_AT_ONCE", 1)
    experiment = any_api.finish(**SMALL)
    chunks = exports.stream(any_api.service, experiment, ExportQuery())
    assert b"random" in next(chunks)
    assert any_api.service.database.engine.pool.checkedout() == 0
    any_api.delete(f"/experiments/{experiment}").raise_for_status()
    with pytest.raises(NotFound):
        list(chunks)
    assert any_api.get(f"/experiments/{experiment}/export").status_code == 404


def test_names_stay_text_in_a_spreadsheet(api, awkward):
    rows = list(csv.DictReader(io.StringIO(download(api, awkward, table="queries").text)))
    assert {row["answer"] for row in rows} == {"<script>", "'=1+1", "50%_&", "-1", "'@x"}
    assert {row["strategy"] for row in rows} == {"'=1+1", *NAMES} - {"=1+1"}
    assert rows[0]["dataset_name"] == "'=1+1 <b>50%_&"
    plain = download(api, awkward, table="queries", format="json").json()
    assert {row["strategy"] for row in plain} == set(NAMES)


def test_csv_takes_any_column_of_a_users_table():
    texts = [pa.array(["=1"], kind) for kind in (pa.large_string(), pa.string_view())]
    columns = [*texts, pa.array(["@x"]).dictionary_encode(), [[1.5, 2]], [{"a": 1}], [b"\xff"]]
    table = pa.table(columns, ["=name", *"bcdef"])
    written = b"".join(formats.encode(table.schema, [table], "csv")).decode()
    assert list(csv.reader(io.StringIO(written))) == [
        ["'=name", *"bcdef"],
        ["'=1", "'=1", "'@x", "[1.5,2.0]", '{"a":1}', '"_w=="'],
    ]


def test_names_stay_text_in_markdown_and_latex(api, awkward):
    tokens = MarkdownIt("commonmark").enable("table").parse(download(api, awkward, "table").text)
    parts = [part for token in tokens for part in token.children or ()]
    assert {part.type for part in parts} == {"text"}
    assert {*NAMES} <= {part.content for part in parts}
    latex = download(api, awkward, "table", format="latex").text
    assert r"& \textless{}script\textgreater{} &" in latex
    assert r"& 50\%\_\& &" in latex
    assert r"\_\$x\textasciicircum{}\$\textbar{}{*}a{*}\textbackslash{}" in latex
    assert latex.isascii()


def test_names_stay_text_in_figures_drawn_at_once(api, awkward):
    def figure(file_format):
        return download(api, awkward, "figure", format=file_format).content

    with ThreadPoolExecutor(4) as threads:
        svg, again, pdf, png = threads.map(figure, ["svg", "svg", "pdf", "png"])
    assert (svg, pdf[:4], png[1:4]) == (again, b"%PDF", b"PNG")
    texts = {element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")}
    assert {*NAMES, "=1+1 <b>50%_&"} <= texts
    for arm in download(api, awkward, "dashboard").json()["datasets"][0]["arms"]:
        assert arm["color"].lower().encode() in svg
    assert "(baseline)" in download(api, awkward, "figure", kind="difference").text
    assert api.get(f"/experiments/{awkward}/figure?dataset=other").status_code == 422


def test_documents_carry_prices_net_values_and_learners(api, stage):
    strategies = ["random", {"name": "margin", "learner": "parzen"}]
    experiment = stage({"random": [0.6] * 2, "margin": [0.8] * 2}, strategies=strategies)
    for kind in ("markdown", "latex"):
        text = download(api, experiment, "table", format=kind, label_price=2, point_value=3).text
        assert "Net value is 3 for each 0.01 of accuracy, less 2 for each unit of cost." in text
        for part in ("parzen", "random (logistic)", f" {3 * 80 - 2 * 12} "):
            assert part in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page(api, stage, tmp_path):
    labels = [*NAMES, "β=0.5 Ωμέγα", "étude ą ß 中文 🙂", "W" * 120, "a_long_name " * 12]
    labels += [f"margin (learner=logistic C={at})" for at in range(40)]
    arms = {label: [1482170.0 + 9999 * at, 2.0e6] * 2 for at, label in enumerate(labels)}
    large = stage(arms, datasets=["diabetes"], metric="rmse")
    rules = ["stable_predictions", "overall_uncertainty"]
    spec = SMALL | {"datasets": ["iris", "wine"], "oracle": {"name": "perfect", "cost": 1.5}}
    prices = {"label_price": 0.5, "point_value": 1200}
    tables = [
        download(api, experiment, "table", format="latex", **prices).text
        for experiment in (large, api.finish(**spec, watch=rules))
    ]
    assert r"$\beta$" in tables[0]
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text("\n".join([preamble, *tables, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "a.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace", check=False)
    assert run.returncode == 0, run.stdout
    assert "Overfull" not in run.stdout
    assert "Float too large" not in run.stdout


def test_a_hundred_arms_and_the_references_all_have_their_own_line():
    styles = {(color, DASHES[dash]) for color, dash in map(color_and_dash, range(100))}
    assert len(styles) == 100
    assert GUIDE_DASH not in DASHES
