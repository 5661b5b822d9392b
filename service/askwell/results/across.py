"""Comparing the arms across data sets."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from askwell.evaluation.rank_tests import rank_tests
from askwell.results import settings
from askwell.results.inputs import ArmTrials, Question, areas_by_repeat, verdict
from askwell.results.replies import Across, ArmAcross, ComparisonAcross, DatasetResult


def compare(
    datasets: Sequence[DatasetResult], trials: Sequence[list[ArmTrials]], question: Question
) -> Across | None:
    """`trials` has each data set's arms."""
    arms, areas = datasets[0].arms, [areas_by_repeat(one) for one in trials]
    present = [at for at in range(len(arms)) if any(one.arms[at].trials for one in datasets)]
    labels = [arms[at].label for at in present]
    complete = [one[present][:, ~np.isnan(one[present]).any(axis=0)] for one in areas]
    used = [at for at, one in enumerate(complete) if one.size]
    if len(labels) < 2 or len(used) < 2:
        return None

    # Sums taken in another order may differ in the last bits, which must not break a tie.
    means = np.array([complete[at].mean(axis=1) for at in used])
    tests = rank_tests(question.sign * np.char.mod("%.12g", means).astype(float))
    tested = set(labels)
    by_pair = (
        within
        for within in zip(*(datasets[at].comparisons for at in used), strict=True)
        if within[0].a in tested and within[0].b in tested
    )
    comparisons = []
    for within, lead, p_holm, is_decided in zip(
        by_pair, tests.leads, tests.p_holm, tests.is_decided, strict=True
    ):
        counts = Counter([one.verdict for one in within])
        comparisons.append(
            ComparisonAcross(
                a=within[0].a,
                b=within[0].b,
                wins=counts["better"],
                ties=counts["undecided"],
                losses=counts["worse"],
                p_holm=p_holm,
                verdict=verdict(is_decided, lead),
                different_learners=within[0].different_learners,
            )
        )
    order = np.argsort(tests.mean_ranks, kind="stable")
    family = [
        present.index(at)
        for at in settings.family_of(trials[0], present[order[0]])
        if at in present
    ]
    held_out = -settings.held_out(-tests.ranks.T[family]).mean() if len(family) > 1 else None
    return Across(
        datasets=len(used),
        arms=[ArmAcross(label=labels[at], mean_rank=tests.mean_ranks[at]) for at in order],
        friedman_statistic=tests.friedman_statistic,
        friedman_p=tests.friedman_p,
        comparisons=comparisons,
        groups=[[labels[at] for at in group] for group in tests.groups()],
        held_out_rank=held_out,
    )
