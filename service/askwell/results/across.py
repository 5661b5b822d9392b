"""Comparing the arms across data sets (Demšar, 2006)."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from askwell.evaluation.statistics import LEVEL, differences, holm
from askwell.numerics.arrays import Floats
from askwell.results.inputs import Question, verdict
from askwell.results.replies import Across, ArmAcross, ComparisonAcross, DatasetResult


def compare(
    datasets: Sequence[DatasetResult], areas: Sequence[Floats], question: Question
) -> Across | None:
    """`areas` has an array for each data set, shaped `(arms, repeats)`."""
    labels = [arm.label for arm in datasets[0].arms]
    present = [at for at in range(len(labels)) if any(one.arms[at].trials for one in datasets)]
    labels = [labels[at] for at in present]
    complete = [one[present][:, ~np.isnan(one[present]).any(axis=0)] for one in areas]
    used = [at for at, one in enumerate(complete) if one.size]
    if len(labels) < 2 or len(used) < 2:
        return None
    from scipy import stats

    # Sums taken in another order may differ in the last bits, which must not break a tie.
    means = np.array([complete[at].mean(axis=1) for at in used])
    scores = question.sign * np.char.mod("%.12g", means).astype(float)
    mean_ranks = stats.rankdata(-scores, axis=1).mean(axis=0)
    statistic = friedman_p = None
    if len(labels) > 2:
        all_tied = not np.ptp(scores, axis=1).any()
        statistic, friedman_p = (0.0, 1.0) if all_tied else stats.friedmanchisquare(*scores.T)

    pairs = list(combinations(range(len(labels)), 2))
    gaps = [differences(scores[:, first], scores[:, second]) for first, second in pairs]
    tested = [stats.wilcoxon(one[one != 0]).pvalue if one.any() else 1.0 for one in gaps]
    by_dataset = [{(one.a, one.b): one for one in datasets[at].comparisons} for at in used]
    comparisons = []
    for (first, second), gap, p_holm in zip(pairs, gaps, holm(np.array(tested)), strict=True):
        within = [found[labels[first], labels[second]] for found in by_dataset]
        counts = Counter(one.verdict for one in within)
        is_decided = p_holm < LEVEL and (friedman_p is None or friedman_p < LEVEL)
        comparisons.append(
            ComparisonAcross(
                a=labels[first],
                b=labels[second],
                wins=counts["better"],
                ties=counts["undecided"],
                losses=counts["worse"],
                p_holm=p_holm,
                verdict=verdict(is_decided, np.sign(gap) @ stats.rankdata(np.abs(gap))),
                different_learners=within[0].different_learners,
            )
        )
    order = np.argsort(mean_ranks, kind="stable")
    return Across(
        datasets=len(used),
        arms=[ArmAcross(label=labels[at], mean_rank=mean_ranks[at]) for at in order],
        friedman_statistic=statistic,
        friedman_p=friedman_p,
        comparisons=comparisons,
    )
