"""Time every strategy with each learner that suits it, and every route and command.

    python -m benchmarks.sweep [--seed N] [WORD ...]

Each runs on 1,000 and 10,000 generated rows, dense and sparse. Words choose trials by their titles
(`eer`, `margin+sparse`), or name a part: `trials`, `routes`, `limits`.

askwell's time is the CPU time of a whole trial: splitting, preprocessing, and all metrics at every
round. A peer is timed on up to five of the rounds and scaled, and for EER on 8 of the candidates
too. One that needs over 0.1 s a round on the small input is not run on the large one.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from askwell.execution.process import usable_cores
from benchmarks.sweep.cases import cases
from benchmarks.sweep.journey import time_routes_and_commands
from benchmarks.sweep.limits import time_limits
from benchmarks.sweep.peers import HAS_SMALL_TEXT
from benchmarks.sweep.report import print_runs, runs_of, summarise
from benchmarks.sweep.trials import start_process, time_case

PARTS = ("trials", "routes", "limits")


def time_trials(words: list[str], seed: int, processes: int) -> int:
    if not HAS_SMALL_TEXT:
        print("small-text is not installed, so it is left out.")
    timed = []
    with ProcessPoolExecutor(processes, get_context("spawn"), start_process) as pool:
        arriving = pool.map(time_case, cases(words, seed))
        print_runs("Trials", runs_of(timed.append(one) or one for one in arriving))
    return summarise(timed) if timed else sys.exit("no trial has those words in its title")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", help="by default everything")
    parser.add_argument("--seed", type=int, default=1, help="of the data")
    parser.add_argument("--processes", type=int, default=usable_cores(), help="for the trials")
    given = parser.parse_args()
    asked = given.words or PARTS
    words, status = [word for word in asked if word not in PARTS], 0
    if words or "trials" in asked:
        status |= time_trials(words, given.seed, given.processes)
    if "routes" in asked:
        status |= time_routes_and_commands(given.seed)
    if "limits" in asked:
        status |= time_limits(given.seed)
    return status


if __name__ == "__main__":
    sys.exit(main())
