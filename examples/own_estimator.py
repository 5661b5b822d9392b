"""Compare strategies for your own scikit-learn model and DataFrame, with no service."""

from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import askwell

result = askwell.run(
    {
        "learner": LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.2),
        "strategies": ["random", "margin"],
        "budget": 20,
        "repeats": 8,
    },
    data=load_breast_cancer(as_frame=True).frame,
    name="breast cancer",
    label="target",
)
print(result.headline)
print(result.summary[["strategy", "area", "final", "labels_saved"]])
result.save("curves.svg")
