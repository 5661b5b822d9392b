"""How fast uploads become ready or are refused, and whether the API answers meanwhile.

    python -m benchmarks.ingest [--text FILE]

`--text` adds a corpus of your own, such as 20 Newsgroups.
"""

import argparse
import gzip
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import httpx
import numpy as np
import psutil
import pyarrow as pa
from pyarrow import csv

from askwell.settings import GIB
from benchmarks.real_data import uploaded
from benchmarks.service import embedded
from benchmarks.timing import duration

ROWS = (100_000, 1_000_000)


def write_table(path, rows):
    """20 columns: 16 of numbers, one of them with gaps, 3 of categories and a label."""
    generator = np.random.default_rng(0)
    columns = {f"x{at}": generator.normal(size=rows).round(6) for at in range(16)}
    columns["x0"] = pa.array(columns["x0"], mask=generator.random(rows) < 0.05)
    for name, count in (("shop", 40), ("colour", 8), ("size", 3), ("label", 5)):
        spellings = pa.array([f"{name}_{at}" for at in range(count)])
        columns[name] = spellings.take(generator.integers(count, size=rows))
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))
    return path


def write_oversized(path):
    with path.open("wb") as file:
        file.truncate(GIB + 2**25)
    return path


def write_gzip(path):
    """A few megabytes that unpack to 5 GiB."""
    path.write_bytes(gzip.compress(b"1,2\n" * 2**22) * 320)
    return path


@contextmanager
def watched(deployment):
    """Yields the slowest answer to /healthz and the service's largest memory, as they grow."""
    worst = {"seconds": 0.0, "bytes": 0}
    server, done = psutil.Process(deployment.server.pid), threading.Event()

    def watch():
        with httpx.Client(trust_env=False, timeout=60) as client:
            while not (worst["bytes"] and done.wait(0.05)):
                started = perf_counter()
                client.get(f"{deployment.api.url}/healthz").raise_for_status()
                worst["seconds"] = max(worst["seconds"], perf_counter() - started)
                with suppress(psutil.NoSuchProcess):
                    processes = [server, *server.children(recursive=True)]
                    held = sum(process.memory_info().rss for process in processes)
                    worst["bytes"] = max(worst["bytes"], held)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield worst
    finally:
        done.set()
        watcher.join()


def outcome_of(api, path):
    try:
        return uploaded(api, path)["status"]
    except httpx.HTTPStatusError as refusal:
        return str(refusal.response.status_code)
    except httpx.TransportError:
        return "connection closed"


def measure(work, path, expected, most_seconds):
    """Print one row, for a fresh service. Returns whether the targets were met."""
    with embedded(workers=1) as deployment, watched(deployment) as worst:
        started = perf_counter()
        outcome = outcome_of(deployment.api, path)
        seconds = perf_counter() - started
    is_met = outcome in expected and seconds <= most_seconds and worst["bytes"] <= 2e9
    target = f"{most_seconds} s, 2 GB{' MISSED' * (not is_met)}"
    size, memory = (f"{count / 1e6:,.0f} MB" for count in (path.stat().st_size, worst["bytes"]))
    cells = work, size, outcome, duration(seconds), memory, duration(worst["seconds"]), target
    print("|", " | ".join(cells), "|", flush=True)
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path)
    text = parser.parse_args().text
    print("| Upload | Size | Outcome | Time | Service's memory | Slowest /healthz | Target |")
    print("|---|--:|---|--:|--:|--:|---|")
    met = [measure(text.name, text, ["ready"], 10)] if text else []
    with TemporaryDirectory() as scratch:
        table, packed = Path(scratch, "table.csv"), Path(scratch, "table.csv.gz")
        for rows in ROWS:
            met.append(
                measure(f"{rows:,} rows, 20 columns", write_table(table, rows), ["ready"], 20)
            )
        met.append(measure("Past the upload limit", write_oversized(table), ["413"], 10))
        met.append(measure("Unpacks to 5 GiB", write_gzip(packed), ["413", "failed"], 10))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
