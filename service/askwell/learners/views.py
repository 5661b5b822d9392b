"""Converting a run's labels and rows to the feature scaling (`View`) of another learner."""

from dataclasses import replace

from askwell.core.evidence import Evidence
from askwell.core.learner import View
from askwell.core.points import Points
from askwell.core.state import State


def evidence_as(view: View, state: State) -> Evidence:
    """`state.evidence`, with the features scaled as `view` requires."""
    if view is state.learner.view:
        return state.evidence
    problem = state.problem.seen_as(view)
    return state.this_round(("evidence", view), lambda: replace(state.evidence, problem=problem))


def rows_as(view: View, state: State, rows: Points) -> Points:
    """The same training `rows`, with the features scaled as `view` requires."""
    return rows if view is state.learner.view else state.problem.seen_as(view).points[rows.rows]
