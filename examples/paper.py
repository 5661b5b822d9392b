"""From a new strategy to a paper's figures and table: `python examples/paper.py DATA_FOLDER`."""

import sys
from pathlib import Path
from typing import Literal

import askwell


class Impurity(askwell.Strategy):
    """Prefer the row whose class probabilities are most mixed (Tsallis, 1988)."""

    name: Literal["impurity"] = "impurity"
    needs = frozenset({askwell.POOL, askwell.CLASSES, askwell.PROBABILITIES})
    power: float = 2.0

    def score(self, state, candidates):
        return 1 - (state.model.predict_proba(candidates) ** self.power).sum(axis=1)


files = ["sonar.csv", "banknote.csv", "diabetes.arff", "heart_scale.svm"]
datasets = ["iris", "wine", "breast_cancer", "digits", *(Path(sys.argv[1], one) for one in files)]
arms = ["random", "margin", "core_set", {"name": "impurity", "power": {"grid": [1.5, 2, 3, 5, 9]}}]
spec = {"datasets": datasets, "strategies": arms, "learner": {"grid": ["logistic", "parzen"]}}
result = askwell.run(spec | {"budget": "20%", "batch_size": 5, "repeats": 10})
print(result.headline)
result.save("curves.pdf")
result.save("ranks.pdf", kind="ranks")
result.save("table.tex", kind="datasets")
