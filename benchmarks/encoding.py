"""How fast text is encoded: beside sentence-transformers, and on two workers beside one.

    python -m benchmarks.encoding peer DATA      # needs the torch extra
    python -m benchmarks.encoding workers DATA

DATA is a folder with the files of `SETS`.
"""

import argparse
import time
from datetime import datetime
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

from askwell.core.dataset import Modality
from askwell.datasets.description import ColumnType
from askwell.encoders import models
from askwell.encoders.names import DEFAULT_ENCODERS, MINILM
from askwell.ingest.hints import Hints
from askwell.ingest.pipeline import ingest
from askwell.settings import Settings
from benchmarks import service
from tests.support.processes import wait_until

SETS = {
    "trec_questions.csv.gz": 1000,
    "banking77.csv.gz": 1000,
    "sms_spam.tsv": 640,
    "reuters_r8.tsv.gz": 192,
    "webkb.jsonl.gz": 128,
    "20newsgroups.jsonl.gz": 128,
    "movie_review_polarity.jsonl.gz": 64,
}
"""With the number of texts to draw from each."""
WARM_UP_ROWS = 300
MODEL = DEFAULT_ENCODERS[Modality.TEXT]


def sample(path, count):
    _, description, table = ingest(path, path.name, Hints(), Settings())
    name = next(one.name for one in description.columns if one.type is ColumnType.TEXT)
    rows = np.random.default_rng(0).permutation(len(table))[:count]
    return table[name].take(rows).fill_null("").to_pylist()


def cpu_seconds(work):
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def beside_peer(folder):
    """CPU time on one thread each. The peer has its defaults: sorted batches of 32, 256 tokens."""
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(1)
    ours = models.load(models.pin(MODEL, Modality.TEXT), Modality.TEXT)
    peer = SentenceTransformer(MINILM, device="cpu")
    print("texts a second: ours, peer | ratio | tokens read a text: ours, peer | median cosine")
    ratios = []
    for name, count in SETS.items():
        texts = sample(folder / name, count)
        ours.encode(texts[:8]), peer.encode(texts[:8])
        seconds, views = cpu_seconds(partial(ours.encode, texts))
        peer_seconds, vectors = cpu_seconds(partial(peer.encode, texts))
        tokens = np.mean([sum(map(len, ours.windows(text))) for text in texts])
        peer_tokens = np.mean(
            [len(ids) for ids in peer.tokenizer(texts, truncation=True).input_ids]
        )
        cosine = np.median((views["mean"] * vectors).sum(axis=1))
        ratios.append(peer_seconds / seconds)
        print(
            f"{name:32}{count / seconds:6.0f}{count / peer_seconds:6.0f} |{ratios[-1]:5.1f}x |"
            f"{tokens:5.0f}{peer_tokens:5.0f} | {cosine:.3f}",
            flush=True,
        )
    print(f"geometric mean {geometric_mean(ratios):.2f}x (target 2x)")


def encoding_seconds(content, workers):
    """Wall time from submission until the first trial starts, on Postgres, Redis and Celery."""
    spec = {"strategies": ["random"], "learner": "logistic", "encoder": MODEL, "repeats": 1}
    with service.cluster(workers) as deployment:
        api = deployment.api
        for name, file in (("warm-up", content[:WARM_UP_ROWS]), ("timed", content)):
            api.upload(name, file.to_csv(index=False)).raise_for_status()
            wait_until(lambda: api.fetch("/datasets")["items"][0]["status"] == "ready", 60)
            experiment_id = api.submit(datasets=[name], budget=1, **spec)
            while not (experiment := api.experiment(experiment_id))["finished_at"]:
                time.sleep(1)  # Seldom, as the API shares the workers' cores.
            assert experiment["status"] == "succeeded"
    submitted, started = (
        datetime.fromisoformat(experiment[at]) for at in ("created_at", "started_at")
    )
    return (started - submitted).total_seconds()


def on_workers(folder):
    models.pin(MODEL, Modality.TEXT)
    texts = sample(folder / "reuters_r8.tsv.gz", 4000)
    content = pd.DataFrame({"text": texts, "label": np.arange(len(texts)) % 2})
    one, two = (encoding_seconds(content, workers) for workers in (1, 2))
    print(f"{len(content):,} texts: {one:.1f} s on one worker, {two:.1f} s on two")
    print(f"{one / two:.2f}x (target 1.85x)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["peer", "workers"])
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    (beside_peer if arguments.part == "peer" else on_workers)(arguments.data)


if __name__ == "__main__":
    main()
