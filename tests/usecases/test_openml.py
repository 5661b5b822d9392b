"""OpenML's data sets, against a stand-in on loopback."""

import json
import threading
from hashlib import md5
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from sklearn.datasets import _openml

import askwell

SPEC = {"strategies": ["random"], "repeats": 1, "budget": 3}
ROWS = range(60)
COLUMNS = {"size": "numeric", "zone": "{1,2,3}", "class": "{0,1}"}
DENSE = [f"{row * 7 % 13 / 2},{1 + row % 3},{row % 2}" for row in ROWS]
SPARSE = [f"{{0 {1 + row % 5}, 2 {row % 2}}}" for row in ROWS]


def documents(base, number, columns, lines, file_format):
    header = [f"@attribute {name} {kind}" for name, kind in columns.items()]
    arff = "\n".join(["@relation made_up", *header, "@data", *lines]).encode()
    description = {"id": str(number), "name": "made-up", "version": "1", "status": "active"}
    description |= {"format": file_format, "description": "", "url": f"{base}/arff/{number}"}
    description["md5_checksum"] = md5(arff).hexdigest()
    features = [
        {"index": str(at), "name": name, "data_type": "nominal" if "{" in kind else "numeric"}
        | {"is_target": str(name == "class").lower(), "number_of_missing_values": "0"}
        | {"is_ignore": "false", "is_row_identifier": "false"}
        for at, (name, kind) in enumerate(columns.items())
    ]
    qualities = [{"name": "NumberOfInstances", "value": str(len(lines))}]
    replies = {
        "info": {"data_set_description": description},
        "features": {"data_features": {"feature": features}},
        "qualities": {"data_qualities": {"quality": qualities}},
    }
    served = {f"/{kind}/{number}": json.dumps(one).encode() for kind, one in replies.items()}
    return served | {f"/arff/{number}": arff}


@pytest.fixture
def requested(monkeypatch):
    """The paths that were asked of the stand-in. Nothing else can be reached."""
    paths, served = [], {}

    class StandIn(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(200 if self.path in served else 412)  # As OpenML says "unknown".
            self.end_headers()
            self.wfile.write(served.get(self.path, b""))

        def log_message(self, *_):
            pass

    def only_loopback(request):
        assert request.full_url.startswith(f"{base}/")
        return open_url(request)

    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        base, open_url = f"http://127.0.0.1:{server.server_port}", _openml.urlopen
        served |= documents(base, 31, COLUMNS, DENSE, "ARFF")
        served |= documents(base, 32, COLUMNS | {"zone": "numeric"}, SPARSE, "Sparse_ARFF")
        for kind in ("info", "features", "qualities"):
            monkeypatch.setattr(_openml, f"_DATA_{kind.upper()}", f"{base}/{kind}/{{}}")
        monkeypatch.setattr(_openml, "urlopen", only_loopback)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield paths
        server.shutdown()


def test_a_worker_fetches_it_once_and_it_is_then_like_an_upload(any_api, requested):
    spec = SPEC | {"datasets": [{"name": "openml", "id": 31}]}
    early = any_api.post("/experiments", json=spec)
    assert "still being fetched" in early.json()["detail"] and not requested
    any_api.work()
    dataset = any_api.post("/datasets/openml", json={"id": 31}).json()
    assert (dataset["name"], dataset["rows"]) == ("made-up (OpenML 31)", 60)
    assert dataset["classes"] == {"0": 30, "1": 30}
    assert [one["type"] for one in dataset["columns"][:2]] == ["number", "category"]

    requested.clear()
    experiment_id = any_api.finish(**spec)
    assert any_api.experiment(experiment_id)["spec"]["datasets"] == spec["datasets"]
    assert not requested
    reading = any_api.post(f"/datasets/{dataset['id']}/readings", json={"label": "zone"})
    assert len(reading.json()["classes"]) == 3


def test_a_run_fetches_dense_and_sparse_sets_and_its_bundle_reproduces(requested, tmp_path):
    datasets = [{"name": "openml", "id": number} for number in (31, 32)]
    options = {"workers": 1, "progress": False}
    result = askwell.run(SPEC | {"datasets": datasets}, store=tmp_path, **options)
    for has_data, fetches in ((True, 1), (False, 2)):
        result.save(tmp_path / "b.zip", data=has_data)
        report = askwell.reproduce(tmp_path / "b.zip", **options)
        assert (report.is_same, report.compared, report.changes) == (True, 2, [])
        assert requested.count("/arff/32") == fetches


def test_an_unknown_id_is_named_and_may_be_tried_again(api, requested):
    for _ in range(2):
        assert api.post("/datasets/openml", json={"id": 9}).status_code == 202
        api.work()
        assert "OpenML did not give the data set 9" in api.fetch("/datasets/openml-9")["error"]
    bad = api.post("/experiments", json=SPEC | {"datasets": [{"name": "openml", "id": "x"}]})
    assert bad.json()["errors"][0]["field"] == "datasets.0.id"
