"""A PyTorch network as the learner, through skorch. It needs the `torch` extra."""

from typing import Literal

import numpy as np
import torch
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skorch import NeuralNetClassifier

import askwell


class Network(askwell.EstimatorLearner):
    """A network with one hidden layer, trained from scratch in each round."""

    name: Literal["network"] = "network"
    needs = frozenset({askwell.CLASSES, askwell.DENSE})

    units: int = 64
    epochs: int = 40

    def build(self, evidence):
        # PyTorch has no `random_state` for askwell to set, and a trial must be repeatable.
        torch.manual_seed(int(evidence.generator().integers(2**31)))
        layers = torch.nn.Sequential(
            torch.nn.Linear(evidence.examples.dimensions, self.units),
            torch.nn.ReLU(),
            torch.nn.Linear(self.units, evidence.class_count),
        )
        network = NeuralNetClassifier(
            layers,
            criterion=torch.nn.CrossEntropyLoss,
            optimizer=torch.optim.Adam,
            lr=0.01,
            max_epochs=self.epochs,
            train_split=None,
            verbose=0,
        )
        return make_pipeline(FunctionTransformer(np.float32), network)


if __name__ == "__main__":
    spec = {
        "datasets": ["digits"],
        "learner": "network",
        "strategies": ["random", "margin"],
        "budget": 100,
        "batch_size": 20,
        "repeats": 5,
    }
    print(askwell.run(spec).headline)
