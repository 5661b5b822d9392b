"""The tables of timed trials, and their verdicts."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import geometric_mean, median

from benchmarks.sweep.peers import PlainLoop
from benchmarks.sweep.trials import Timed, Timing
from benchmarks.timing import duration

LEAST_RATIO, MEAN_RATIO = 5, 20
LINEAR_GROWTH = 20
"""Ten times the rows, and as much again for leaving the processor's cache."""
SAME_FIT = {"gradient_boosting", "mlp", "random_forest"}
_POWERS = {
    # These relate every row to every other, or to a sample that is larger than the small input.
    **dict.fromkeys(("facility_location", "fisher", "harmonic", "hierarchical", "s2"), 2),
    **dict.fromkeys(("information_density", "mcpal", "probcover", "typiclust"), 2),
    # These invert the graph's Laplacian.
    **dict.fromkeys(("harmonic_eer", "tsa"), 3),
}
"""The power of the rows that a method's time must grow with, where that is not 1."""
_SHOWN = 15

Run = tuple[Timed, Timing]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(heading: str, *columns: str) -> None:
    print(f"\n{heading}\n")
    print_row(*columns)
    print("|" + "---|" * len(columns))


def times(ratio: float | None) -> str:
    return "" if not ratio else f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def verdict(claim: str, holds: bool) -> int:
    print(claim + " MISSED" * (not holds), flush=True)
    return int(not holds)


def print_runs(heading: str, runs: Iterable[Run]) -> None:
    columns = ("Trial", "Labels", "Rows", "CPU time", "Growth")
    print_head(heading, *columns, "Peer", "Peer's time", "Ratio")
    for timed, one in runs:
        growth = times(timed.growth) if one is timed.timings[-1] else ""
        ours = duration(one.seconds), growth
        theirs = one.peer, duration(one.peer_seconds) if one.peer else "", times(one.ratio)
        print_row(timed.case.title, timed.case.budget, f"{one.rows:,}", *ours, *theirs)


def runs_of(timed: Iterable[Timed]) -> Iterable[Run]:
    return ((one, timing) for one in timed for timing in one.timings)


def summarise(timed: list[Timed]) -> int:
    """Print the worst gaps first, and then the verdicts. Returns 1 on any miss."""
    runs = list(runs_of(timed))
    compared = sorted((run for run in runs if run[1].peer), key=lambda run: run[1].ratio)
    plain = [run for run in compared if run[1].peer == PlainLoop.name]
    rivalled = [run for run in compared if run[1].peer != PlainLoop.name]
    same_fit = [run for run in rivalled if run[0].case.learner in SAME_FIT]
    rivalled = [run for run in rivalled if run[0].case.learner not in SAME_FIT]
    grown = sorted((one for one in timed if one.growth), key=_excess_growth, reverse=True)
    for heading, worst in {
        "Worst gaps to a peer that has the method": rivalled,
        "Worst gaps where both sides sit in the same scikit-learn fit": same_fit,
        "Dearest beside a plain loop, where no peer has the method": plain,
        "Steepest growth for the method": [(one, one.timings[-1]) for one in grown],
    }.items():
        if worst:
            print_runs(heading, worst[:_SHOWN])
    by_method = _print_groups("Method", rivalled, lambda run: run[0].case.arm["name"])
    by_learner = _print_groups("Same fit", same_fit, lambda run: run[0].case.learner)

    print()
    status = sum(verdict(f"{one.case.title}: {one.failure}", False) for one in timed if one.failure)
    if rivalled:
        ahead = sum(run[1].ratio >= LEAST_RATIO for run in rivalled)
        claim = f"At least {LEAST_RATIO}x the peer: {ahead} of {len(rivalled)} runs."
        status |= verdict(claim, ahead == len(rivalled))
        overall = geometric_mean(map(geometric_mean, by_method))
        claim = f"Geometric mean of {len(by_method)}: {times(overall)} (target {MEAN_RATIO}x)."
        status |= verdict(claim, overall >= MEAN_RATIO)
    if same_fit:
        worst = min(map(median, by_learner))
        claim = f"The same fit: at worst {times(worst)} in the median (target 1x)."
        status |= verdict(claim, worst >= 1)
    steady = sum(_excess_growth(one) <= 1 for one in grown)
    status |= verdict(
        f"Growth that fits the method: {steady} of {len(grown)}.", steady == len(grown)
    )
    return min(1, status)


def _print_groups(column: str, runs: list[Run], key: Callable[[Run], str]) -> list[list[float]]:
    ratios = defaultdict(list)
    for run in runs:
        ratios[key(run)].append(run[1].ratio)
    if ratios:
        print_head(
            "Times faster than the peer", column, "Runs", "Least", "Median", "Geometric mean"
        )
    for name, group in sorted(ratios.items(), key=lambda item: geometric_mean(item[1])):
        print_row(
            f"`{name}`", len(group), *(times(of(group)) for of in (min, median, geometric_mean))
        )
    return list(ratios.values())


def _excess_growth(timed: Timed) -> float:
    power = max(_POWERS.get(name, 1) for name in (timed.case.arm["name"], timed.case.learner))
    return timed.growth / (LINEAR_GROWTH * 10 ** (power - 1))
