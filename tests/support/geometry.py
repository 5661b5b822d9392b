"""Small data for the tests of distances, clusters and graphs."""

import numpy as np
from scipy import sparse

from askwell.core.queries import Answer
from askwell.core.run import Run
from askwell.testing.trials import state_of


def blobs(rows=90, classes=3, dimensions=4, spread=1.0, seed=0):
    generator = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    centres = 3 * np.eye(max(classes, dimensions))[:classes, :dimensions]
    return centres[labels] + spread * generator.normal(size=(rows, dimensions)), labels


def thinned(features):
    """The same rows with about half their values zeroed, as a sparse matrix."""
    return sparse.csr_array(features * (np.abs(features) > 0.8))


def path_edges(rows):
    return [[row, row + 1] for row in range(rows - 1)]


def asked(features, labels, labelled, strategy, count=1, **spec):
    """The state of a run on exactly these features, and its next `count` queries."""
    spec = {"learner": "parzen", "batch_size": count} | spec
    state = state_of(features, labels, labelled, strategy, **spec)
    return state, state.plan.strategy.ask(state, count)


def rows_of(queries):
    return [query.row for query in queries]


def scores_of(queries):
    return [query.score for query in queries]


def played(features, labels, labelled, strategy, **spec):
    """A run on exactly these features, answered truthfully until it stops."""
    state = state_of(features, labels, labelled, strategy, **{"learner": "parzen"} | spec)
    run = Run(state.plan, state.problem, state.history.initial)
    while queries := run.ask():
        run.tell(Answer(query, int(labels[query.row])) for query in queries)
    return run


def logged(run):
    return [answer.query for answers in run.state.log for answer in answers]
