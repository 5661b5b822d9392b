"""Upload public data sets without hints, check what was read, and run an experiment on each.

    python -m benchmarks.real_data FOLDER

Files that the folder lacks are skipped.
"""

import argparse
import sys
from pathlib import Path
from time import perf_counter

from benchmarks.service import embedded
from benchmarks.timing import duration
from tests.support.processes import wait_until

# Rows and classes as their publishers give them. Regression has no classes.
PUBLISHED = {
    "20newsgroups.jsonl.gz": (18_846, 20),
    "reuters_r8.tsv.gz": (7674, 8),
    "webkb.jsonl.gz": (4199, 4),
    "movie_review_polarity.jsonl.gz": (2000, 2),
    "sms_spam.tsv": (5574, 2),
    "news20_test.svm.gz": (3993, 20),
    "letter.arff.gz": (20_000, 26),
    "pendigits.arff.gz": (10_992, 10),
    "pendigits.npz": (10_992, 10),
    "spambase.arff.gz": (4601, 2),
    "mushroom.arff": (8124, 2),
    "diabetes.arff": (768, 2),
    "adult.csv.gz": (32_561, 2),
    "adult_test.csv.gz": (16_281, 2),
    "sonar.csv": (208, 2),
    "banknote.csv": (1372, 2),
    "heart_scale.svm": (270, 2),
    "satimage.parquet": (6435, 6),
    "musk1.csv": (476, 2),
    "crowd_dogs_answers.csv": (8070, 4),
    "crowd_dogs_truth.csv": (807, 4),
    "emotions.arff": (593, 6),
    "concrete.xlsx": (1030, 0),
    "winequality-red.csv": (1599, 0),
    "gb1_mutants.csv.gz": (149_361, 0),
}


def uploaded(api, path):
    with path.open("rb") as file:
        reply = api.upload(path.name, file).raise_for_status()
    address = f"/datasets/{reply.json()['id']}"
    wait_until(lambda: api.fetch(address)["status"] != "processing")
    return api.fetch(address)


def final_score(api, dataset):
    """The default learner's score after 20 random labels."""
    experiment = api.finish(datasets=[dataset["id"]], strategies=["random"], repeats=1, budget=20)
    metric = "rmse" if dataset["task"] == "regression" else "accuracy"
    return f"{metric} {api.trials(experiment)[0]['curve'][metric][-1]:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    paths = [folder / name for name in PUBLISHED if (folder / name).exists()]
    if not paths:
        parser.error(f"{folder} has none of: {', '.join(PUBLISHED)}")
    print("| File | Task | Rows | Classes | Features | Ready in | After 20 labels | As published |")
    print("|---|---|--:|--:|--:|--:|---|---|")
    status = 0
    with embedded(workers=1) as deployment:
        for path in paths:
            started = perf_counter()
            dataset = uploaded(deployment.api, path)
            seconds = perf_counter() - started
            counts = dataset["rows"], len(dataset["classes"])
            is_right = counts == PUBLISHED[path.name]
            sizes = (f"{count:,}" for count in (*counts, dataset["features"]))
            score = final_score(deployment.api, dataset)
            cells = path.name, dataset["task"], *sizes, duration(seconds), score
            print("|", " | ".join(cells), "|", "yes" if is_right else "NO", "|", flush=True)
            status |= not is_right
    return status


if __name__ == "__main__":
    sys.exit(main())
