"""Going on from the log of a trial that had another budget."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from askwell.core.queries import Kind
from askwell.core.state import COST_SLACK
from askwell.core.strategy import Strategy
from askwell.spec import Arm, ExperimentSpec
from askwell.trials.identity import fingerprints_of
from askwell.trials.records import Record
from askwell.trials.simulation import Simulation

_NAMES_OF_THE_BUDGET = {"budget", "remaining"}


def continue_from(
    simulation: Simulation,
    spec: ExperimentSpec,
    arm: Arm,
    queries: Sequence[Record],
    curve: Mapping[str, Sequence[float]],
) -> None:
    """Replay into a new `simulation` the first rounds of a log, as far as no budget shaped them."""
    if not _may_read_budget(spec, arm) and (rounds := _unaffected_rounds(simulation, queries)):
        kept = [query for query in queries if query["round"] <= rounds]
        simulation.replay(kept, {name: values[: rounds + 1] for name, values in curve.items()})


def _may_read_budget(spec: ExperimentSpec, arm: Arm) -> bool:
    """askwell's strategies declare it. A plug-in is taken to, if its code so much as names it."""

    def declares(strategy: Strategy) -> bool:
        parts = (part for part in strategy.parts() if isinstance(part, Strategy))
        return strategy.reads_budget or strategy.kinds != {Kind.ROW} or any(map(declares, parts))

    named = (one.names & _NAMES_OF_THE_BUDGET for one in fingerprints_of(spec, arm))
    return declares(arm.strategy) or any(named)


def _unaffected_rounds(simulation: Simulation, queries: Sequence[Record]) -> int:
    """Count the full rounds that both budgets would have allowed, whichever rows they chose."""
    plan, prices = simulation.run.plan, simulation.run.state.prices
    dearest = prices.by_kind[Kind.ROW] if prices.by_row is None else float(prices.by_row.max())
    # `recommended` predicts unknown prices, as high as the highest that has been paid.
    paid = [answer.cost for answer in simulation.run.state.history.initial]
    dearest = max([dearest, *paid, *(query["cost"] for query in queries)])
    # The other budget was at least what the log spent.
    left = min(plan.budget, sum(query["cost"] for query in queries)) + COST_SLACK / 2
    rounds = 0
    for _, of_round in groupby(queries, itemgetter("round")):
        costs = [query["cost"] for query in of_round]
        if len(costs) != plan.batch_size or dearest * len(costs) > left:
            break
        left -= sum(costs)
        rounds += 1
    return rounds
