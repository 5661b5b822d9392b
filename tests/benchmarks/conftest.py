"""Tiny made-up files, and stand-ins that keep the benchmark scripts within one process."""

import gzip
import os
from contextlib import closing, contextmanager
from functools import cache
from types import SimpleNamespace
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, make_classification
from typer.main import get_command
from typer.testing import CliRunner

from askwell import logs
from askwell.encoders import models
from askwell.execution.local_pool import LocalPool
from askwell.settings import Settings
from askwell.store.schema import migrate
from askwell_api.app import create_app
from askwell_cli.http_server import serving
from askwell_cli.main import app as commands
from askwell_cli.server import _listen, api_service
from tests.support import services
from tests.support.reviews import records

ROWS = 240


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A folder with made-up files, under the names of the public ones that the scripts read."""
    folder = tmp_path_factory.mktemp("data")
    features, codes = make_classification(ROWS, 4, flip_y=0.1, random_state=0)
    table = pd.DataFrame(features.round(3)).add_prefix("x").assign(label=np.array([*"ab"])[codes])
    for name in ("banknote.csv", "adult.csv.gz"):
        table.to_csv(folder / name, index=False)
    header = "".join(f"@attribute {name} numeric\n" for name in table.columns[:-1])
    rows = table.to_csv(index=False, header=False)
    arff = f"@relation made_up\n{header}@attribute label {{a,b}}\n@data\n{rows}"
    (folder / "letter.arff.gz").write_bytes(gzip.compress(arff.encode()))
    dump_svmlight_file(features[:40], codes[:40], str(folder / "heart.svm"))
    (folder / "margin_per_seed.csv").write_text("dataset,seed,area\nheart,0,0.8\nheart,1,0.8\n")

    np.savez(folder / "noisy.npz", labels=codes[:40], columns=features[:40])

    titles, abstracts, labels = zip(*records(ROWS, every=4), strict=True)
    texts = pd.DataFrame({"text": abstracts, "label": labels})
    texts.to_json(folder / "20newsgroups.jsonl.gz", orient="records", lines=True)
    texts.to_csv(folder / "reuters_r8.tsv.gz", sep="\t", index=False)
    (folder / "reviews").mkdir()
    review = pd.DataFrame({"title": titles, "abstract": abstracts, "y": texts.label == "yes"})
    review[:60].astype({"y": int}).to_csv(folder / "reviews/zinc.csv", index=False)
    run = '{"first_rows": [3, 0], "loss": 0.1, "cpu_seconds": 1}'
    (folder / "asreview.json").write_text(f'{{"zinc.csv": [{run}]}}')
    return folder


class HashingEncoder:
    def encode(self, texts):
        counts = np.full((len(texts), 16), 0.01, np.float32)
        for row, text in enumerate(texts):
            np.add.at(counts[row], [crc32(word.encode()) % 16 for word in text.split()], 1)
        vectors = counts / np.linalg.norm(counts, axis=1, keepdims=True)
        return dict.fromkeys(("mean", "first", "max"), vectors)


class InProcessDeployment(services.Deployment):
    """A real port, with the server, one worker and the commands in this process."""

    server = SimpleNamespace(pid=os.getpid())

    def serve(self):
        pass

    def run(self, *arguments):
        environment = self.environment | {"ASKWELL_URL": self.api.url}
        ended = CliRunner().invoke(commands, list(map(str, arguments)), env=environment)
        assert ended.exit_code == 0, (ended.output, ended.exception)
        return ended


@contextmanager
def in_process(home, *_, **values):
    with closing(InProcessDeployment(home=home, **values)) as deployment:
        settings = Settings(home=home, **values)
        service = api_service(settings)
        migrate(service.database)
        app = create_app(service, open_on_loopback=True)
        with (
            _listen("127.0.0.1", deployment.port) as listener,
            LocalPool(service, in_thread=True),
            serving(app, listener, settings, 0),
        ):
            yield deployment
        service.database.engine.dispose()


@pytest.fixture
def stand_ins(monkeypatch, auto_by_default, own_registry):
    """No model is downloaded, and `benchmarks.service` starts no process."""
    monkeypatch.setenv("ASKWELL_LOG_LEVEL", "ERROR")
    logs.configure("ERROR")
    monkeypatch.setattr(models, "pin", lambda name, _: models.PinnedModel(name, "0" * 40, "onnx"))
    monkeypatch.setattr(models, "load", lambda *_: HashingEncoder())
    monkeypatch.setattr(services, "embedded", in_process)
    monkeypatch.setattr("typer.testing._get_command", cache(get_command))  # It is slow to build.
