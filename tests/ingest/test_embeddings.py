"""An embedding is one, however it was saved."""

import io

import numpy as np
import pandas as pd
import pytest

from askwell.core.dataset import BlockKind
from askwell.core.view import View
from askwell.features.matrix import prepare

LABELS = np.arange(40) % 2
NUMBERS = np.random.default_rng(0).normal(size=(40, 48)) * np.linspace(1, 3, 48)
VECTORS = (NUMBERS / np.linalg.norm(NUMBERS, axis=1, keepdims=True)).round(4)


def npz(matrix):
    np.savez(buffer := io.BytesIO(), X=matrix, y=LABELS)
    return buffer.getvalue()


def columns(matrix, **others):
    frame = pd.DataFrame(matrix).add_prefix("emb_").assign(**others, label=LABELS)
    return frame.to_csv(index=False)


def lists(matrix):
    return pd.DataFrame({"vector": matrix.tolist(), "label": LABELS}).to_parquet()


def kinds(found):
    return [(block.kind, block.matrix.shape[1]) for block in found.dataset.blocks]


@pytest.mark.parametrize("save", [npz, columns, lists])
def test_logistic_gets_the_same_features_from_every_form(read, save):
    matrix = prepare(read(save(VECTORS)).dataset, np.arange(40), "auto", View.PENALIZED).matrix
    centred = VECTORS - VECTORS.mean(axis=0)
    np.testing.assert_allclose(matrix, centred * np.sqrt(10 / centred.var(axis=0).sum()))


def test_other_numbers_stay_beside_an_embedding(read):
    found = read(columns(VECTORS, weight=NUMBERS[:, 0]))
    assert kinds(found) == [(BlockKind.NUMBERS, 1), (BlockKind.VECTORS, 48)]


@pytest.mark.parametrize("save", [npz, columns])
@pytest.mark.parametrize("matrix", [NUMBERS, np.eye(48)[:40]], ids=["measurements", "one-hot"])
def test_other_wide_tables_are_numbers(read, save, matrix):
    assert kinds(read(save(matrix))) == [(BlockKind.NUMBERS, 48)]


def test_a_hint_keeps_them_numbers(read):
    assert kinds(read(columns(VECTORS), number="0:48")) == [(BlockKind.NUMBERS, 48)]
