import numpy as np
import pytest

from askwell.evaluation.rank_tests import rank_tests
from askwell.results.figures import draw
from askwell.results.replies import Dashboard
from askwell.results.settings import held_out
from tests.results.test_dashboard import board

LEARNERS = {"grid": ["logistic", "naive_bayes"]}
NOISE = np.array([0.001, -0.001, 0.002, -0.002])


def densities(*betas):
    return {"name": "information_density", "beta": {"grid": list(betas)}}


@pytest.fixture
def two_learners(stage):
    """Margin gains 5 points with logistic and loses 5 with naive Bayes, which is 30 ahead."""
    levels = {"a": 0.5, "b": 0.8, "c": 0.55 + NOISE, "d": 0.75 + NOISE}
    arms = {key: (level + 0 * NOISE).tolist() for key, level in levels.items()}
    return stage(arms, strategies=["random", "margin"], learner=LEARNERS)


def test_each_arm_is_compared_with_random_under_its_own_learner(api, two_learners):
    reply = board(api, two_learners)
    arms = reply["datasets"][0]["arms"]
    assert [arm["baseline"] for arm in arms] == [arm["label"] for arm in arms[:2]] * 2
    assert [arm["versus_baseline"] for arm in arms] == [None, None, "better", "worse"]
    assert [arm["difference"]["mean"][0] for arm in arms[2:]] == pytest.approx([0.05, -0.05])
    assert reply["settings"][arms[3]["label"]] == {"strategy": "margin", "learner": "naive_bayes"}
    summary = api.get(f"/experiments/{two_learners}/export?table=summary&format=json").json()
    assert all(row["setting_learner"] in row["baseline"] for row in summary)

    named = board(api, two_learners, baseline=arms[0]["label"])["datasets"][0]["arms"]
    assert [arm["versus_baseline"] for arm in named] == [None, "better", "better", "better"]


def test_a_lead_that_comes_of_picking_the_best_setting_is_taken_back(api, stage):
    arms = {"random": [0.6] * 3, "a": [0.72, 0.57, 0.57], "b": [0.55, 0.65, 0.6]}
    reply = board(api, stage(arms, strategies=["random", densities(1, 2)]))
    # Without repeat 0, b is picked and scores 0.55; without either other, a is and scores 0.57.
    assert reply["datasets"][0]["selection"] == {
        "settings": 2,
        "versus": "random",
        "lead": pytest.approx(0.02),
        "held_out_lead": pytest.approx((0.55 + 0.57 + 0.57) / 3 - 0.6),
    }
    assert "best of 2 settings of information_density, it has no lead" in reply["headline"]


def test_among_equal_settings_the_held_out_lead_is_unbiased():
    draws = np.random.default_rng(0).normal(size=(1000, 12, 10))
    assert draws.mean(axis=2).max(axis=1).mean() > 0.45
    assert abs(np.mean([held_out(one) for one in draws])) < 0.05


def test_groups_are_the_longest_runs_with_no_pair_told_apart():
    generator = np.random.default_rng(0)
    for _ in range(30):
        tests = rank_tests(generator.normal(size=(12, 7)) + 3 * generator.normal(size=7))
        order = np.argsort(tests.mean_ranks, kind="stable").tolist()
        apart = np.transpose(np.triu_indices(7, 1))[tests.is_decided].tolist()
        runs = [order[start:end] for start in range(7) for end in range(start + 2, 8)]
        runs = [run for run in runs if not any(set(pair) <= set(run) for pair in apart)]
        assert tests.groups() == [run for run in runs if not any(set(run) < set(o) for o in runs)]


@pytest.fixture
def study(stage):
    """Random scores 0.5. On iris, ours has 0.7 and margin 0.6; on wine both have about 0.8."""

    def trials(iris, wine):
        return np.column_stack([iris + 0 * NOISE, wine + 0 * NOISE]).ravel().tolist()

    arms = {
        "random": trials(0.5, 0.5),
        "margin": trials(0.6 + NOISE, 0.799 + 9 * NOISE),
        "ours": trials(0.7 - NOISE, 0.8),
    }
    return stage(arms, datasets=["iris", "wine"])


def test_the_table_of_data_sets_marks_the_best_and_those_as_good(api, study):
    path = f"/experiments/{study}/table?kind=datasets"
    assert (
        "| ours | **70.0** | **80.0** | **1.00** |\n"
        "| margin | 60.0 | \\*79.9 | 2.00 |\n"
        "| random | 50.0 | 50.0 | 3.00 |"
    ) in api.get(path).text
    assert r"ours & \bfseries 70.0" in api.get(f"{path}&format=latex").text


def test_one_method_against_the_rest(api, study):
    text = api.get(f"/experiments/{study}/table?kind=versus&method=margin").text
    assert "| ours | −5.05 | 0 / 1 / 1 | undecided |" in text
    assert "| random | +19.95 | 2 / 0 / 0 | undecided |" in text
    [axes] = draw(Dashboard(**board(api, study)), "versus").axes
    leads = [dots.get_offsets()[:, 0].tolist() for dots in axes.collections]
    assert leads == [pytest.approx([10, 0.1]), pytest.approx([20, 30])]


def test_the_diagram_of_ranks_joins_what_two_data_sets_cannot_tell_apart(api, study):
    reply = board(api, study)
    assert reply["across"]["groups"] == [["ours", "margin", "random"]]
    [axes] = draw(Dashboard(**reply), "ranks").axes
    assert [text.get_text() for text in axes.texts] == [
        "ours  1.00",
        "margin  2.00",
        "3.00  random",
    ]
    assert list(axes.lines[-1].get_xdata()) == [1, 3]
    assert api.get(f"/experiments/{study}/figure?kind=ranks&format=pdf").content[:4] == b"%PDF"


def test_sixteen_arms_get_small_panels_or_a_few_colours(api, stage):
    arms = {str(at): [0.5 + at / 100] for at in range(16)}
    strategies = ["random", densities(*np.linspace(0.5, 2, 7))]
    experiment = stage(arms, strategies=strategies, learner=LEARNERS)
    reply = Dashboard(**board(api, experiment))

    def bold_lines(**options):
        return [sum(one.get_lw() > 1.5 for one in at.lines) for at in draw(reply, **options).axes]

    assert bold_lines() == [2] * 14
    assert bold_lines(by="learner") == [4, 4]
    first, second = (arm.label for arm in reply.datasets[0].arms[2:4])
    assert bold_lines(highlight=[first]) == [2]
    figure = api.get(f"/experiments/{experiment}/figure", params={"highlight": [first, second]})
    assert all(name in figure.text for name in ("beta=0.5", "logistic)", "bayes)", "other arms"))


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("figure?kind=ranks", "kind"),
        ("figure?by=colour", "by"),
        ("figure?highlight=nobody", "highlight"),
        ("figure?method=margin", "method"),
        ("table?kind=versus&method=nobody", "method"),
    ],
)
def test_what_cannot_be_drawn_is_refused_by_name(api, two_learners, query, field):
    assert api.get(f"/experiments/{two_learners}/{query}").json()["errors"][0]["field"] == field
