"""Every learner's file predicts as its own fitted model does."""

from io import BytesIO

import numpy as np
import pytest

from askwell.campaigns import fitting
from askwell.campaigns.labelling import Labelling
from askwell.campaigns.spec import CampaignSpec
from askwell.catalog import load_components
from askwell.core.component import registered
from askwell.core.learner import Learner
from askwell.ingest import in_memory
from askwell.ingest.hints import Hints
from askwell.ingest.pipeline import ingest
from askwell.learners.refitted import Refitted
from askwell.models import archive
from askwell.models.pipeline import Pipeline
from askwell.settings import Settings
from askwell.validation import parse
from tests.support.tables import customers, messages, partly_labelled

SMALL = [
    {"name": "random_forest", "trees": 10},
    {"name": "gradient_boosting", "stages": 10},
    {"name": "mlp", "units": 8, "steps": 20},
]
OF_ANYTHING = ["auto", "knn", "gaussian_process", *SMALL]
ON_THE_POOL = ["harmonic", "cluster_tree"]
OF_CLASSES = [*OF_ANYTHING, *ON_THE_POOL, "logistic", "parzen", "svm", "naive_bayes"]
OF_WORDS = ["naive_bayes_em", "co_em", "dualist_bayes", "synthesized_bayes", "pooling_multinomials"]
OF_WORDS += [
    "tandem_svm",
    {"name": "tandem_svm", "kernel": "rbf"},
    {"name": "svm", "kernel": "linear"},
]
OF_TWO = [*SMALL, "logistic", "svm", "perceptron", "threshold"]
CASES = [
    *((learner, customers(), "kind") for learner in OF_CLASSES),
    *((learner, messages(), "kind") for learner in OF_CLASSES + OF_WORDS),
    *((learner, customers(classes=2), "kind") for learner in OF_TWO),
    *((learner, customers(), "price") for learner in [*OF_ANYTHING, "ridge"]),
    *(("screening", frame, "kind") for frame in (customers(), messages())),
]


def name_of(learner):
    return learner if isinstance(learner, str) else learner["name"]


@pytest.mark.parametrize(
    "learner, frame, label", CASES, ids=[f"{name_of(c[0])}-{c[1].columns[0]}-{c[2]}" for c in CASES]
)
def test_the_file_predicts_as_the_learner_does(learner, frame, label, tmp_path):
    load_components()
    rows, settings = partly_labelled(frame, label, 40), Settings()
    path, _ = in_memory.write(rows, tmp_path)
    dataset = ingest(path, path.name, Hints(label=label), settings).dataset
    keys = {"learner": learner, "strategy": "random", "encoder": "none", "audit": 10}
    keys["find"] = dataset.targets[0].classes[0] if learner == "screening" else None
    spec = parse(CampaignSpec, {"dataset": "rows", **keys})
    labelling = Labelling(spec, dataset)
    if learner in OF_WORDS:
        word = {"kind": "feature", "row": None, "score": None, "features": [0], "words": ["wax"]}
        labelling.tell([word | {"round": 1, "answer": ["bee"]}])

    fitted = fitting.fit(labelling, spec, dataset.schema, None, False, None)
    pipeline = Pipeline.load(BytesIO(archive.dumps(fitted.pipeline)), settings)
    table = in_memory.as_table(
        rows.drop(columns=label), pipeline.schema, settings, opens_files=False
    )
    found, expected = pipeline.predict(table, settings), fitting.own_outputs(labelling)

    assert isinstance(pipeline.model, Refitted) == (learner in ON_THE_POOL)
    np.testing.assert_allclose(found.predicted, expected.predicted, rtol=1e-5)
    assert (found.probabilities is None) == (expected.probabilities is None)
    if found.probabilities is not None:
        np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-4)


def test_no_learner_is_left_out():
    load_components()
    own = {
        name for name, one in registered(Learner).items() if one.__module__.startswith("askwell.")
    }
    # A campaign refuses the first, and the second is tested with the torch extra.
    assert own - {name_of(case[0]) for case in CASES} == {"multiple_instance", "setfit"}
