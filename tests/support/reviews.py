"""A made-up systematic review, in which the included records are about one subject."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from askwell.core.dataset import Block, BlockKind, Dataset, Target, Texts
from askwell.ingest.columns.words import count_words

SUBJECT = ["zinc", "lozenges", "shorten", "colds", "placebo", "rhinovirus"]


def records(count=200, every=10):
    """Titles, abstracts and labels. Every tenth record is included."""
    generator, words = np.random.default_rng(0), [f"term{at}" for at in range(150)]
    made = []
    for row in range(count):
        is_included = row % every == 3
        text = [*generator.choice(words, 25), *generator.choice(SUBJECT, 4 if is_included else 1)]
        generator.shuffle(text)
        made.append((" ".join(text[:8]), " ".join(text[8:]), "yes" if is_included else "no"))
    return made


def review(count=200):
    titles, abstracts, labels = zip(*records(count), strict=True)
    texts = [f"{title}\n{abstract}" for title, abstract in zip(titles, abstracts, strict=True)]
    counts, words = count_words(pa.array(texts, pa.large_string()))
    target = Target("included", (np.array(labels) == "yes").astype(np.int64), ("no", "yes"))
    dataset = Dataset((Block(BlockKind.WORDS, counts, words, discovered=True),), (target,))
    return replace(dataset, texts=Texts(texts))


def as_csv(count=200):
    return "\n".join(["title,abstract,included", *map(",".join, records(count))])


def as_ris(count=200, copied=()):
    """Unlabelled. The `copied` records come again at the end, in capitals and with no abstract."""
    made = records(count)
    entries = [
        f"TY  - JOUR\nTI  - {title}\nAU  - Doe, J.\nAU  - Roe, R.\nAB  - {abstract}\n"
        f"DO  - 10.1000/{row}\nER  - \n"
        for row, (title, abstract, _) in enumerate(made)
    ]
    entries += [f"TY  - JOUR\nTI  - {made[row][0].upper()}.\nER  - \n" for row in copied]
    return "\n".join(entries)
