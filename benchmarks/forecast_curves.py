"""The long learning curves from which `benchmarks.forecast` cuts its pilots."""

from pathlib import Path
from time import process_time

import pandas as pd

import askwell

TUNING = (
    "digits",
    "diabetes.arff",
    "spambase.arff.gz",
    "satimage.parquet",
    "sms_spam.tsv",
    "sonar.csv",
    "letter.arff.gz",
    "webkb.jsonl.gz",
)
HELD_OUT = (
    "banknote.csv",
    "heart_scale.svm",
    "mushroom.arff",
    "pendigits.arff.gz",
    "trec_questions.csv.gz",
    "adult_test.csv.gz",
    "reuters_r8.tsv.gz",
    "movie_review_polarity.jsonl.gz",
)
_ONLY_LOGISTIC = ("letter", "adult", "sms", "webkb", "trec", "reuters", "movie", "sonar")
SPEC = {
    "strategies": ["random", "margin"],
    "encoder": "none",
    "metric": "accuracy",
    "repeats": 5,
    "budget": 800,
    "batch_size": 10,
}


def learners_for(name: str) -> tuple[str, ...]:
    """`auto` is left out where it would take most of the time, and on sonar's 146 rows."""
    return ("logistic",) if name.startswith(_ONLY_LOGISTIC) else ("logistic", "auto")


def curves(folder: Path, name: str, learner: str, cache: Path) -> pd.DataFrame:
    """`accuracy` by `strategy`, `repeat` and `labels`, and a `constant` guess's. It is cached."""
    kept = cache / f"{name}-{learner}.parquet"
    if not kept.exists():
        started = process_time()
        spec = SPEC | {
            "learner": learner,
            "datasets": [name if name == "digits" else folder / name],
        }
        result = askwell.run(spec, workers=1, progress=False)
        cache.mkdir(parents=True, exist_ok=True)
        table = result.curves[["strategy", "repeat", "labels", "accuracy"]]
        table.assign(constant=result.dashboard.datasets[0].constant_score).to_parquet(kept)
        print(f"{name} with {learner}: {process_time() - started:.0f} s of CPU", flush=True)
    return pd.read_parquet(kept)
