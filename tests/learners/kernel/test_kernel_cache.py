from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from askwell.learners.kernel import kernel_cache
from askwell.testing.trials import state_of

FEATURES = np.random.default_rng(0).poisson(1.0, (40, 6)) * np.linspace(0.5, 1, 40)[:, None]


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("learner", ["parzen", "knn", "gaussian_process"])
def test_members_predict_as_plain_fits_do_when_the_kept_rows_overflow(
    learner, storage, monkeypatch
):
    monkeypatch.setattr(kernel_cache, "_MAX_BYTES", 8 * 40 * 10)
    state = state_of(storage(FEATURES), np.arange(40) % 3, range(18), learner=learner)
    for member, first in enumerate((0, 3, 9, 0), start=1):
        resample = state.evidence.subset(first + np.array([0, 1, 1, 2, 4, 5, 6, 8]), member)
        plain = state.learner.fit(replace(resample, member=0)).predict_proba(state.pool)
        np.testing.assert_allclose(state.learner.fit(resample).predict_proba(state.pool), plain)
