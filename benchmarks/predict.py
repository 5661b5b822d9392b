"""How long `/predict` takes for one row: `python -m benchmarks.predict DATA_FOLDER`.

Each campaign has the default learner and encoder, 3,000 rows and 300 labels. The rows that are sent
are not among its own. The API's CPU time is shown too, as it holds on a busy machine.
"""

import csv
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
import psutil

from askwell import Client
from benchmarks.service import embedded
from benchmarks.timing import duration

ROWS, LABELS, REQUESTS = 3000, 300, 200


def tables(folder):
    """Each with its label last."""
    yield "adult", pd.read_csv(folder / "adult.csv.gz", header=None).add_prefix("field ")
    yield "wine quality", pd.read_csv(folder / "winequality-red.csv", sep=None, engine="python")
    yield "banking77", pd.read_csv(folder / "banking77.csv.gz").iloc[:, :2]
    sms = pd.read_csv(folder / "sms_spam.tsv", sep="\t", header=None, quoting=csv.QUOTE_NONE)
    yield "SMS spam", pd.DataFrame({"text": sms[1], "label": sms[0]})


def measure(deployment, client, name, frame):
    frame = frame.sample(frac=1, random_state=0, ignore_index=True)
    label, own, new = frame.columns[-1], frame[:-REQUESTS][:ROWS].copy(), frame[-REQUESTS:]
    own[label] = own[label].where(own.index < LABELS)
    campaign = client.start_campaign(client.upload(own, label=label), annotator="benchmark")
    status, rows, times = campaign.fit(), new.drop(columns=label).to_dict("records"), []
    campaign.predict(rows[:1])
    server = psutil.Process(deployment.server.pid)
    before = sum(server.cpu_times()[:2])
    for row in rows:
        started = perf_counter()
        campaign.predict([row])
        times.append(perf_counter() - started)
    cpu = (sum(server.cpu_times()[:2]) - before) / len(rows)
    figures = map(duration, [*np.percentile(times, [50, 95]), cpu])
    print("|", " | ".join([name, *figures, f"{status['bytes'] / 1e6:.1f} MB"]), "|", flush=True)


def main():
    print("| Data | Median | 95% | The API's CPU | File |\n|---|--:|--:|--:|--:|")
    with embedded(workers=1) as laptop, Client(laptop.api.url, progress=False) as connected:
        for title, table in tables(Path(sys.argv[1])):
            measure(laptop, connected, title, table)


if __name__ == "__main__":
    main()
