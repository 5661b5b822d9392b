import numpy as np
import pytest
from scipy.stats import hypergeom

from askwell.stopping.recall_target import missed_target_p_value
from askwell.testing.trials import simulation
from tests.support.reviews import review

MANY = [*range(0, 90, 2), 130, 260]


@pytest.mark.parametrize(
    ("finds", "read", "rows", "target", "expected"),
    [
        ([0, 2, 3, 7, 20], 60, 100, 0.95, 0.5063291139240507),
        ([0, 2, 3, 7, 20], 97, 100, 0.95, 0.03797468354430379),
        (MANY, 700, 1000, 0.95, 0.06650287473308578),
        (MANY, 400, 1000, 0.8, 0.054055417712820165),
        ([], 40, 50, 0.95, 0.2),
        ([5, 9, 30], 31, 200, 0.5, 0.9050165152806188),
        ([1, 2, 3], 150, 200, 1.0, 0.25510204081632654),
    ],
)
def test_the_p_value_is_buscarpys(finds, read, rows, target, expected):
    p_value = missed_target_p_value(np.array(finds, np.int64), 0, read, rows, target, 1.0)
    assert p_value == pytest.approx(expected, rel=1e-9)


def least_over_every_sample(is_found, initial, rows, target):
    too_many = np.floor(is_found.sum() / target + 1)
    starts = np.arange(initial, len(is_found))
    before = np.cumsum([0, *is_found])[starts]
    hits, drawn = is_found.sum() - before, len(is_found) - starts
    return np.nan_to_num(hypergeom.cdf(hits, rows - starts, too_many - before, drawn)).min()


@pytest.mark.parametrize("seed", range(20))
def test_no_other_sample_has_a_smaller_p_value(seed):
    generator = np.random.default_rng(seed)
    read, initial = int(generator.integers(10, 120)), seed % 4
    is_found = generator.random(read) < np.linspace(0.6, -0.2 * (seed % 3), read)
    p_value = missed_target_p_value(is_found.nonzero()[0], initial, read, 120, 0.9, 1.0)
    assert p_value == pytest.approx(least_over_every_sample(is_found, initial, 120, 0.9))


def test_a_search_goes_on_past_its_last_find_until_the_rule_first_fires():
    rule = {"name": "recall_target", "recall": 0.8, "confidence": 0.9}
    trial = simulation(review(), "recommended", find="yes", learner="auto", stop_when=rule).finish()
    is_found = trial.run.state.evidence.labels == 1
    assert (trial.run.stop_reason, trial.curve["recall"][-2]) == ("recall_target", 1)
    before, after = (least_over_every_sample(one, 2, 200, 0.8) for one in (is_found[:-1], is_found))
    assert after < 0.1 <= before
