"""Every registered strategy on 20,000 rows of numbers and on 20 Newsgroups, within 2 GB.

    python -m benchmarks.scale DATA_FOLDER [STRATEGY ...]

The folder holds `letter.arff.gz` and `20newsgroups.jsonl.gz`. Each trial has its own process,
whose peak memory includes the interpreter and the data. A strategy gets the first learner,
scenario and batch size that it accepts; one for regression gets the class codes as its target.
"""

import argparse
import pickle
import resource
import sys
from dataclasses import replace
from itertools import product
from multiprocessing import TimeoutError as TookTooLong
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from askwell.core.capabilities import REAL_TARGETS
from askwell.core.component import ByName, registered
from askwell.core.dataset import Target
from askwell.core.scenario import Scenario
from askwell.core.strategy import Strategy
from askwell.errors import InvalidInput
from askwell.ingest.hints import Hints
from askwell.ingest.pipeline import ingest
from askwell.settings import Settings
from askwell.testing.trials import simulation
from benchmarks.sweep.cases import learners_for

LIMIT_MEGABYTES = 2000
LIMIT_SECONDS = 300
ROUNDS = 3
KINDS = {"letter.arff.gz": "dense", "20newsgroups.jsonl.gz": "sparse"}


class Outcome(NamedTuple):
    text: str
    is_failure: bool = False


def read(source: Path, copy: Path) -> None:
    copy.write_bytes(pickle.dumps(ingest(source, source.name, Hints(), Settings()).dataset))


def measure(strategy: str, copy: Path) -> Outcome:
    dataset = pickle.loads(copy.read_bytes())
    if REAL_TARGETS in registered(Strategy)[strategy].needs:
        codes = Target("code", dataset.targets[0].values.astype(float))
        dataset = replace(dataset, targets=(codes,))
    learners = learners_for(ByName(Strategy).parse(strategy), KINDS[copy.name])
    scenarios = dict.fromkeys(["pool", *registered(Scenario)])
    refusals = []
    for scenario, batch_size, learner in product(scenarios, (5, 1), learners):
        settings = {"scenario": scenario, "batch_size": batch_size, "learner": learner}
        started = process_time()
        try:
            trial = simulation(dataset, strategy, budget=ROUNDS * batch_size, **settings)
        except InvalidInput as refusal:
            refusals.append(refusal.errors[0].message.partition("; ")[0])
            continue
        with threadpool_limits(1):
            trial.finish()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
        text = f"{megabytes:,.0f} MB, {process_time() - started:.1f} s ({learner})"
        return Outcome(text, megabytes > LIMIT_MEGABYTES or not trial.queries)
    return Outcome(f"refused: {refusals[0]}")


def in_own_process(function: Any, *arguments: Any) -> Any:
    with get_context("spawn").Pool(1) as pool:
        return pool.apply_async(function, arguments).get(LIMIT_SECONDS)


def outcome_of(strategy: str, copy: Path) -> Outcome:
    try:
        return in_own_process(measure, strategy, copy)
    except TookTooLong:
        return Outcome(f"no result in {LIMIT_SECONDS} s", True)
    except Exception as failure:
        return Outcome(repr(failure), True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("strategies", nargs="*", help="by default all")
    given = parser.parse_args()
    status = 0
    with TemporaryDirectory() as scratch:
        copies = [Path(scratch, name) for name in KINDS]
        for copy in copies:
            in_own_process(read, given.folder / copy.name, copy)
        print("| Strategy | letter | 20 Newsgroups |\n|---|---|---|")
        for strategy in given.strategies or registered(Strategy):
            outcomes = [outcome_of(strategy, copy) for copy in copies]
            cells = ("FAILED " * outcome.is_failure + outcome.text for outcome in outcomes)
            print(f"| `{strategy}` |", " | ".join(cells), "|", flush=True)
            status |= any(outcome.is_failure for outcome in outcomes)
    return status


if __name__ == "__main__":
    sys.exit(main())
