import numpy as np
import pytest
from sklearn import datasets

from askwell.datasets.sources.bundled import BreastCancer, Diabetes, Digits, Iris, Wine


@pytest.mark.parametrize("source", [Iris(), Wine(), BreastCancer(), Digits(), Diabetes()], ids=str)
def test_a_bundled_data_set_is_what_scikit_learn_loads(source):
    expected, dataset = getattr(datasets, f"load_{source.name}")(), source.load()
    (block,), (target,) = dataset.blocks, dataset.targets
    np.testing.assert_array_equal(block.matrix, expected.data)
    assert list(block.names) == list(expected.feature_names)
    if source.name == "diabetes":
        np.testing.assert_array_equal(target.values, expected.target)
    else:
        spelled = np.asarray(expected.target_names).astype(str)[expected.target]
        assert [target.classes[code] for code in target.values] == spelled.tolist()
