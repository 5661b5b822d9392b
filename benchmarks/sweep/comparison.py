"""Every method that a peer has, with every learner that scikit-learn has, beside that peer.

Both sides run their own whole loop from the same split and initial labels; nothing is scaled. The
peer goes first, and stops at 100 labels or after `--seconds`. askwell then buys as many labels,
and its time also includes splitting, preprocessing and every metric.
"""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from statistics import fmean, geometric_mean, median, stdev
from typing import NamedTuple

from sklearn.base import clone

from benchmarks.sweep.cases import BATCH, BUDGET, Case, accepted, chosen
from benchmarks.sweep.clock import cpu_seconds, on_cores, warm
from benchmarks.sweep.estimators import LEARNERS, SAME_FIT
from benchmarks.sweep.inputs import KINDS
from benchmarks.sweep.peers import INSTALLED, METHODS, Peer, Task, peers_of
from benchmarks.sweep.report import print_head, print_row, times, verdict
from benchmarks.timing import duration

LEAST_RATIO, MEDIAN_RATIO = 8, 25
MOST_BEHIND = 0.01
"""In accuracy: of two models of the same labels, or of a method's mean beyond its noise."""
_IN_BATCHES_TOO = ("margin", "badge", "core_set", "probcover", "typiclust")
_PARAMETERS = {"committee": "measure", "eer": "loss", "greedy_sampling": "distance"}
_EER_CANDIDATES, _SAME_FIT_CANDIDATES = 32, 2
"""On both sides, as the peer refits for each."""
_SLOW_PEERS = {"probcover": 6, "quire": 1}
"""The peer's seconds are multiplied by this. They use no model, so two learners are enough."""
_SHOWN = 15


class Run(NamedTuple):
    case: Case
    rows: int
    labels: int
    seconds: float
    peer: str
    peer_seconds: float
    same_queries: float
    """The share of the peer's queries that askwell asked too."""
    lead: float
    """askwell's accuracy less the peer's, in the mean over the rounds."""
    refit_lead: float
    """askwell's last accuracy, less that of the peer's estimator, converged, on the same labels."""

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def cases(words: list[str]) -> Iterator[Case]:
    for method, kind, learner in product(METHODS, KINDS, LEARNERS):
        name, _, value = method.partition(" ")
        if name in _SLOW_PEERS and learner not in LEARNERS[:2]:
            continue
        arm = {"name": name} | ({_PARAMETERS[name]: value} if value else {})
        if name == "eer":
            arm["candidates"] = _SAME_FIT_CANDIDATES if learner in SAME_FIT else _EER_CANDIDATES
        for batch_size in (1, BATCH) if name in _IN_BATCHES_TOO else (1,):
            for case in accepted(arm, learner, kind, batch_size):
                if peers_of(case) and chosen(words, case.title):
                    yield case


def compare(options: Namespace, case: Case) -> list[Run]:
    """For each size, the run beside the peer that comes closest."""
    # The peer's QUIRE grows with the cube of the rows, and the same fit does not grow with them.
    sizes = options.sizes[:1] if case.method == "quire" or _is_same_fit(case) else options.sizes
    return [
        min((_beside(peer, case, rows, options) for peer in peers_of(case)), key=Run.ratio.fget)
        for rows in sizes
    ]


def _beside(peer: type[Peer], case: Case, rows: int, options: Namespace) -> Run:
    task = Task(case, *case.start(case.spec(rows, options.seed), rows))
    allowed = options.seconds * _SLOW_PEERS.get(case.method, 1) / (1 + 9 * _is_same_fit(case))
    theirs = warm(lambda: peer.run(task, allowed))
    # A stream that the peer saw to its end is seen to its end by askwell too.
    is_whole = theirs.seconds <= allowed or not len(theirs.queries)
    spec = case.spec(rows, options.seed, BUDGET if is_whole else len(theirs.queries))
    seconds, trial = cpu_seconds(lambda: case.start(spec, rows)[1].finish())
    labelled, scores = trial.run.state.evidence.rows, task.scores_of(trial)
    same = fmean(row in labelled for row in theirs.queries) if len(theirs.queries) else 1
    exact = clone(task.estimator).set_params(**{"tol": 1e-9} if case.learner == "logistic" else {})
    refitted = task.score(task.fitted(exact, labelled))
    leads = fmean(scores) - fmean(theirs.scores), scores[-1] - refitted
    return Run(case, rows, len(trial.queries), seconds, peer.name, theirs.seconds, same, *leads)


def _is_same_fit(case: Case) -> bool:
    return case.learner in SAME_FIT


def _points(lead: float) -> str:
    return f"{100 * lead:+.1f}"


def _print_runs(heading: str, runs) -> list[Run]:
    columns = "Trial", "Rows", "Labels", "askwell", "Peer", "Its time", "Ratio", "Same queries"
    print_head(heading, *columns, "Accuracy, points", "On the same labels")
    printed = []
    for run in runs:
        ours = run.case.title, f"{run.rows:,}", run.labels, duration(run.seconds)
        theirs = run.peer, duration(run.peer_seconds), times(run.ratio), f"{run.same_queries:.0%}"
        print_row(*ours, *theirs, _points(run.lead), _points(run.refit_lead))
        printed.append(run)
    return printed


def _print_groups(heading: str, runs: list[Run], key: Callable[[Case], str]) -> list[list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run.case)].append(run)
    columns = "Trials", "Least", "Median", "Geometric mean", "Same queries", "Accuracy, points"
    print_head(heading, "", *columns)
    for name, group in sorted(groups.items(), key=lambda item: _median_ratio(item[1])):
        ratios = [times(of([run.ratio for run in group])) for of in (min, median, geometric_mean)]
        same, (lead, noise) = fmean(run.same_queries for run in group), _lead(group)
        accuracy = f"{_points(lead)} ± {100 * noise:.1f}"
        print_row(f"`{name}`", len(group), *ratios, f"{same:.0%}", accuracy)
    return list(groups.values())


def _median_ratio(runs: list[Run]) -> float:
    return median(run.ratio for run in runs)


def _lead(runs: list[Run]) -> tuple[float, float]:
    """The mean lead, and two standard errors: methods that draw at random ask different rows."""
    leads = [run.lead for run in runs]
    return fmean(leads), 2 * stdev(leads) / len(leads) ** 0.5 if len(leads) > 1 else 0


def summarise(runs: list[Run]) -> int:
    runs = sorted(runs, key=Run.ratio.fget)
    if same_fit := [run for run in runs if _is_same_fit(run.case)]:
        heading = "Apart: both sides sit in the same scikit-learn fit"
        _print_groups(heading, same_fit, lambda case: case.learner)
    if not (own := [run for run in runs if not _is_same_fit(run.case)]):
        return 0
    _print_runs("Worst gaps", own[:_SHOWN])
    _print_groups("By learner", own, lambda case: case.learner)
    methods = _print_groups("By method", own, lambda case: case.arm["name"])
    medians = list(map(_median_ratio, methods))
    ahead = sum(run.ratio >= LEAST_RATIO for run in own)
    level = sum(sum(_lead(group)) >= -MOST_BEHIND for group in methods)
    apart = max(abs(run.refit_lead) for run in own)
    claims = {
        f"At least {LEAST_RATIO}x: {ahead} of {len(own)} trials; the least is "
        f"{times(own[0].ratio)}, the median {times(_median_ratio(own))}.": ahead == len(own),
        f"Of {len(methods)} methods' medians, the least is {times(min(medians))}, the geometric "
        f"mean {times(geometric_mean(medians))} and the median {times(median(medians))} "
        f"(target {MEDIAN_RATIO}x).": median(medians) >= MEDIAN_RATIO,
        f"As accurate as the peer: {level} of {len(methods)} methods.": level == len(methods),
        f"Models of the same labels differ by at most {100 * apart:.1f} points.": (
            apart <= MOST_BEHIND
        ),
    }
    print()
    return max([verdict(claim, holds) for claim, holds in claims.items()])


def compare_with_peers(options: Namespace) -> int:
    """Prints each trial as it ends, then the worst gaps and the verdicts. Returns 1 on a miss."""
    for name in (name for name, is_there in INSTALLED.items() if not is_there):
        print(f"{name} is not installed, so it is left out.")
    by_case = on_cores(partial(compare, options), cases(options.words), options.processes)
    return summarise(_print_runs("Beside the peers", (run for runs in by_case for run in runs)))
