"""Made-up tables of raw rows, with a `kind` of two or three classes and a real `price`."""

import numpy as np
import pandas as pd

_WORDS = [words.split() for words in ("ant hill six leg", "bee hive wax wing", "cow hay milk horn")]


def customers(rows=90, seed=0, classes=3):
    generator = np.random.default_rng(seed)
    codes = np.arange(rows) % classes
    size = (generator.normal(size=rows) + 1.5 * codes + 9).round(3)
    regions = np.where(generator.random(rows) < 0.7, codes, generator.integers(3, size=rows))
    return pd.DataFrame(
        {
            "size": size,
            "age": np.where(generator.random(rows) < 0.1, np.nan, 20 + 40 * generator.random(rows)),
            "region": np.array(["north", "south", "east"])[regions],
            "kind": np.array(["ant", "bee", "cow"])[codes],
            "price": (3 * size + regions + generator.normal(size=rows)).round(3),
        }
    )


def messages(rows=90, seed=0, classes=3):
    generator = np.random.default_rng(seed)
    codes, common = np.arange(rows) % classes, [f"word{number}" for number in range(30)]
    texts = [" ".join(generator.choice(2 * _WORDS[code] + common, 12)) for code in codes]
    return pd.DataFrame({"text": texts, "kind": np.array(["ant", "bee", "cow"])[codes]})


def partly_labelled(frame, label, known):
    """With only `label` of the two labels, and that only in the first `known` rows."""
    features = frame.drop(columns=["kind", "price"], errors="ignore")
    return features.assign(**{label: frame[label].where(frame.index < known)})
