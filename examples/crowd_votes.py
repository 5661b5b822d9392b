"""Dawid-Skene against majority vote, on people's answers about dog breeds (Zhou and others, 2012).

python examples/crowd_votes.py FOLDER    # which holds crowd_dogs_{answers,truth}.csv
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from askwell.oracles.crowd import majority
from askwell.oracles.dawid_skene import class_beliefs

DRAWS = 20


def accuracies(answers, truth, generator):
    items, questions = pd.factorize(answers["question"])
    annotators, _ = pd.factorize(answers["worker"])
    said, right = answers["answer"].to_numpy(copy=True), truth[questions].to_numpy()
    by_majority = [majority(said[items == item], generator) for item in range(len(questions))]
    inferred = class_beliefs(items, annotators, said, truth.nunique()).argmax(axis=1)
    return np.mean(by_majority == right), np.mean(inferred == right)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    answers = pd.read_csv(folder / "crowd_dogs_answers.csv")
    truth = pd.read_csv(folder / "crowd_dogs_truth.csv", index_col="question")["truth"]
    generator = np.random.default_rng(0)
    print("| Votes a picture | Majority | Dawid-Skene |\n|--:|--:|--:|")
    for votes in (2, 3, 5, 10):
        shuffles = (answers.sample(frac=1, random_state=generator) for _ in range(DRAWS))
        draws = [shuffled.groupby("question").head(votes) for shuffled in shuffles]
        means = np.mean([accuracies(draw, truth, generator) for draw in draws], axis=0)
        print(f"| {votes} | {means[0]:.3f} | {means[1]:.3f} |")


if __name__ == "__main__":
    main()
