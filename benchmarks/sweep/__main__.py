"""Time askwell on generated data, small and ten times larger.

    python -m benchmarks.sweep peers [WORD ...]      # beside scikit-activeml and small-text
    python -m benchmarks.sweep methods [WORD ...]    # every strategy and learner
    python -m benchmarks.sweep routes limits         # HTTP, the commands and Python

Without a part, it runs all four. Words choose trials by their titles: `eer`, `margin+sparse`.
"""

import argparse
import sys

from askwell.execution.process import usable_cores
from benchmarks.sweep.comparison import compare_with_peers
from benchmarks.sweep.journey import time_routes_and_commands
from benchmarks.sweep.limits import time_limits
from benchmarks.sweep.methods import time_methods

PARTS = {
    "peers": compare_with_peers,
    "methods": time_methods,
    "routes": time_routes_and_commands,
    "limits": time_limits,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", help="parts, and words of titles")
    parser.add_argument("--seed", type=int, default=1, help="of the data")
    parser.add_argument("--rows", type=int, default=1000, help="of the small input")
    parser.add_argument("--seconds", type=float, default=1, help="after which a peer's trial ends")
    parser.add_argument("--processes", type=int, default=usable_cores(), help="for the trials")
    options = parser.parse_intermixed_args()
    parts = [word for word in options.words if word in PARTS]
    options.words = [word for word in options.words if word not in PARTS]
    options.sizes = options.rows, 10 * options.rows
    parts = parts or (["peers", "methods"] if options.words else PARTS)
    return max([PARTS[part](options) for part in parts])


if __name__ == "__main__":
    sys.exit(main())
