import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from askwell.core.dataset import Block, BlockKind, Dataset
from askwell.core.learner import View
from askwell.features.matrix import outline, prepare
from askwell.numerics.arrays import dense
from askwell.testing.trials import dataset_of, simulation

FIT = np.arange(30)
PREPROCESSES = ("auto", "standardize", "none")


def rows(seed, count, vocabulary):
    generator = np.random.default_rng(seed)
    return [
        {
            "text": " ".join(generator.choice(vocabulary, 6)),
            "size": "" if at % 7 == 0 else str(generator.normal(seed, 100)),
            "colour": generator.choice(vocabulary[:3]),
            "e": str(generator.normal(seed, size=3).tolist()),
            "label": "ab"[at % 2],
        }
        for at in range(count)
    ]


def tsv(records, columns):
    lines = [columns, *([record[name] for name in columns] for record in records)]
    return "\n".join("\t".join(line) for line in lines)


WORDS = [f"w{at}" for at in range(20)]
TRAIN = rows(0, 30, WORDS)
TESTS = rows(1, 10, WORDS), rows(2, 10, ["aardvark", "w1", "zebra", "w15x"])
COLUMNS = [["text"], ["size"], ["colour", "size"], ["e"], ["text", "size", "colour", "e"]]


@pytest.mark.parametrize("columns", COLUMNS, ids="+".join)
def test_features_are_as_outlined_and_owe_nothing_to_test_rows(read, columns):
    one, other = (read(tsv(TRAIN + test, [*columns, "label"])).dataset for test in TESTS)
    for preprocess in PREPROCESSES:
        for view in View:
            matrix, names, _ = prepare(one, FIT, preprocess, view)
            changed = prepare(other, FIT, preprocess, view)
            np.testing.assert_array_equal(dense(matrix)[FIT], dense(changed.matrix)[FIT])
            assert list(names) == list(changed.names)

            promised = outline(one, preprocess, view)
            assert len(names) == matrix.shape[1] <= promised.dimensions
            assert promised.sparse == sparse.issparse(matrix) == ("text" in columns)
            assert promised.nonnegative == (matrix.min() >= 0)
            assert matrix.dtype == np.float64
            assert np.isfinite(dense(matrix)).all()
            if promised.sparse:
                assert isinstance(matrix, sparse.csr_array)
                assert matrix.has_canonical_format
            else:
                assert matrix.flags.c_contiguous


@pytest.mark.parametrize("learner", ["naive_bayes", "logistic"])
def test_changing_test_rows_changes_no_query_on_a_mixed_table(read, learner):
    split = {"test_rows": list(range(30, 40)), "initial_rows": [0, 1]}
    asked = []
    for test in TESTS:
        dataset = read(tsv(TRAIN + test, [*COLUMNS[-1], "label"])).dataset
        trial = simulation(dataset, "margin", learner=learner, split=split, budget=8)
        asked.append(trial.finish().run.state.evidence.rows.tolist())
    assert asked[0] == asked[1]
    assert len(asked[0]) == 10


def test_tf_idf_equals_scikit_learns(read):
    records = TRAIN + TESTS[1]
    dataset = read(tsv(records, ["text", "label"])).dataset
    texts = [record["text"] for record in records]
    reference = TfidfVectorizer(sublinear_tf=True).fit(texts[:30])
    matrix, names, _ = prepare(dataset, FIT, "auto", View.KERNEL)
    assert names == reference.get_feature_names_out().tolist()
    np.testing.assert_allclose(matrix.toarray(), reference.transform(texts).toarray())
    assert prepare(dataset, FIT, "auto", View.COUNTS).matrix[FIT].sum() == 30 * 6


@pytest.mark.parametrize(("beside", "squared_length"), [(0, 100), (1, 25)])
def test_linear_learners_get_longer_texts(beside, squared_length):
    words = Block(BlockKind.WORDS, sparse.csr_array(np.kron(np.eye(2), np.ones(100))))
    numbers = Block(BlockKind.NUMBERS, np.zeros((2, 1)))
    dataset = Dataset((words, *[numbers] * beside), ())
    for view, expected in [(View.LINEAR, squared_length), (View.KERNEL, 1), (View.RAW, 1)]:
        matrix = prepare(dataset, np.arange(2), "auto", view).matrix
        np.testing.assert_allclose(matrix.multiply(matrix).sum(axis=1), expected)


def test_a_large_vocabulary_is_counted_by_its_common_words():
    # Of the four fitted rows, 10 words are in three, 5,000 in two, and 20 in one.
    uses = np.repeat([1, 3, 2], [20, 10, 5000])
    counts = np.vstack([np.arange(4)[:, None] < uses, uses == 1, uses == 1]).astype(float)
    found = Dataset((Block(BlockKind.WORDS, sparse.csr_array(counts), discovered=True),), ())
    matrix, names, _ = prepare(found, np.arange(4), "auto", View.COUNTS)
    assert names == list(map(str, range(30, 5030)))
    np.testing.assert_array_equal(matrix.toarray(), counts[:, 30:])
    assert outline(found, "auto", View.COUNTS).dimensions == 5000

    given = Dataset((Block(BlockKind.WORDS, sparse.csr_array(counts)),), ())
    for dataset, preprocess in [(found, "none"), (given, "auto")]:
        assert prepare(dataset, np.arange(4), preprocess, View.COUNTS).matrix.shape[1] == 5030


def test_numbers_are_standardized_and_gaps_take_the_mean():
    given = [[1, 0.1, np.nan], [3, 0.1, 4], [2, 0.1, 8], [9, 0.2, np.nan]]
    dataset, fit = dataset_of(given, [0, 1, 0, 1]), np.arange(3)
    scaled = np.array([-1, 1, 0, 7]) / np.sqrt(2 / 3)
    expected = np.column_stack([scaled, [0, 0, 0, 0.1], [0, -1, 1, 0]])
    matrix = prepare(dataset, fit, "standardize", View.RAW).matrix
    np.testing.assert_allclose(matrix, expected, atol=1e-12)
    unscaled = prepare(dataset, fit, "none", View.LINEAR).matrix
    np.testing.assert_array_equal(unscaled, np.nan_to_num(given, nan=6))


def test_vectors_share_one_scale():
    dataset = dataset_of([[0, 0], [2, 14]], [0, 1], BlockKind.VECTORS)
    matrix = prepare(dataset, np.arange(2), "auto", View.KERNEL).matrix
    np.testing.assert_allclose(matrix, [[-0.2, -1.4], [0.2, 1.4]])


def test_sparse_numbers_are_never_centred():
    given = np.array([[0, 0.5, 0, -8], [4, 0, 0, 2], [0, 0, 7, np.nan]])
    dataset, fit = dataset_of(sparse.csr_array(given), [0, 1, 0]), np.arange(2)
    expected = {
        "none": [[0, 0.5, 0, -8], [4, 0, 0, 2], [0, 0, 7, -3]],
        "standardize": [[0, 2, 0, -1.6], [2, 0, 0, 0.4], [0, 0, 7, -0.6]],
        "auto": [[0, 0.5, -1], [1, 0, 0.25], [0, 0, -0.375]],
    }
    for preprocess, values in expected.items():
        np.testing.assert_allclose(
            prepare(dataset, fit, preprocess, View.LINEAR).matrix.toarray(), values
        )


def test_given_counts_keep_their_columns_only_when_left_alone(read):
    dataset = read("1 1:2 1000000:1 / 0 3:1 / 1 7:1", "data.svm").dataset
    fit = np.arange(2)
    assert prepare(dataset, fit, "none", View.LINEAR).matrix.shape == (3, 1_000_000)
    matrix, names, _ = prepare(dataset, fit, "auto", View.KERNEL)
    assert names == ["0", "2", "999999"]
    np.testing.assert_allclose(matrix.multiply(matrix).sum(axis=1), [1, 1, 0])


def test_naive_bayes_is_told_of_negative_numbers_that_stand_alone():
    assert not outline(dataset_of([[-1], [np.nan]], [0, 1]), "auto", View.COUNTS).nonnegative
