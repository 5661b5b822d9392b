"""Each result in one plain sentence."""

from collections.abc import Sequence

from askwell.results.inputs import Question
from askwell.results.replies import Across, ArmResult, Comparison, DatasetResult, StopSummary

_DIFFERENT_LEARNERS = "these arms use different learners, so this is not about strategy alone"
_SAVED = {"labels": "fewer labels", "cost": "less cost", "seen": "fewer rows seen"}


def of_dataset(result: DatasetResult, question: Question) -> str:
    ranked = [arm for arm in result.ranked_arms() if arm.trials]
    if not ranked:
        return _why_nothing(result.arms, question)
    leader, clauses = ranked[0], []
    rivals = [(arm, _between(result, leader, arm)) for arm in ranked[1:]]
    if not rivals:
        clauses.append(
            f"{leader.label} averages {leader.area.mean:.4g} {question.title} and ends at "
            f"{leader.final.mean:.4g}, with no other arm to compare"
        )
    else:
        closest = next((rival for rival in rivals if rival[1].verdict == "undecided"), rivals[0])
        clauses.append(_lead(leader, *closest, question) + _saving(result, leader, question))
        baseline = result.arms[question.baseline]
        is_unsaid = closest[0] is not baseline and closest[1].p_holm is not None
        if is_unsaid and leader.versus_baseline == "undecided":
            clauses.append(f"{leader.label} is not yet shown to beat {baseline.label}")
        highest = max(ranked, key=lambda arm: question.sign * (arm.final.mean or 0))
        if _ends_apart(highest, leader):
            scores = f"{highest.final.mean:.3g} against {leader.final.mean:.3g}"
            clauses.append(f"the curves cross, and {highest.label} ends best ({scores})")
        decided = [(arm, one) for arm, one in rivals if one.verdict != "undecided"]
        if closest[1].different_learners:
            clauses.append(_DIFFERENT_LEARNERS)
        elif unlike := [arm.label for arm, one in decided if one.different_learners]:
            clauses.append(f"the lead over {_listed(unlike)} is also one between learners")
    if absent := [arm.label for arm in result.arms if not arm.trials]:
        clauses.append(f"there is no result for {_listed(absent)}")
    if failed := sum(arm.failed for arm in result.arms):
        clauses.append(f"{_counted(failed, 'trial')} failed")
    return "; ".join(clauses) + "."


def of_experiment(datasets: Sequence[DatasetResult], across: Across | None) -> str:
    with_results = [one for one in datasets if one.leader is not None]
    if len(datasets) == 1 or not with_results:
        return datasets[0].headline
    if across is None:
        return f"On {with_results[0].name}, {with_results[0].headline}"
    best, second = across.arms[:2]
    own = [one for one in across.comparisons if best.label in (one.a, one.b)]
    wins = sum(one.settled and one.leader == best.label for one in datasets)
    scope = f"across {across.datasets} data sets (mean rank {best.mean_rank:.3g})"
    if best.mean_rank == second.mean_rank:
        sentence = f"{best.label} and {second.label} share the best rank {scope}"
    else:
        sentence = f"{best.label} ranks best {scope} and is the clear winner on {wins or 'none'}"
        if all(one.verdict == ("better" if one.a == best.label else "worse") for one in own):
            sentence += "; its lead over every other arm holds across data sets"
        else:
            sentence += "; these data sets do not show that it leads in general"
    if any(one.different_learners for one in own):
        sentence += f"; {_DIFFERENT_LEARNERS}"
    if failed := sum(arm.failed for one in datasets for arm in one.arms):
        sentence += f"; {_counted(failed, 'trial')} failed"
    return sentence + "."


def of_best_pair(label: str, stop: StopSummary, question: Question) -> str:
    ending = f"stopped by {stop.rule}" if stop.rule else "run to its end"
    spent = f"{stop.labels.mean:,.0f} labels"
    if stop.cost.mean != stop.labels.mean:
        spent += f" that cost {stop.cost.mean:,.5g}"
    return (
        f"At these prices the best choice is {label} {ending}: {stop.score.mean:.4g} "
        f"{question.title} for {spent}."
    )


def _why_nothing(arms: Sequence[ArmResult], question: Question) -> str:
    if reason := next((arm.undefined_reason for arm in arms if arm.undefined), None):
        return f"There is no {question.title} to compare: {reason}."
    if failed := sum(arm.failed for arm in arms):
        return f"No trial has succeeded; {failed:,} failed."
    return "No trial has finished yet."


def _ends_apart(first: ArmResult, second: ArmResult) -> bool:
    one, other = first.final, second.final
    if one.low is None or one.high is None or other.low is None or other.high is None:
        return False
    return one.low > other.high or one.high < other.low


def _between(result: DatasetResult, first: ArmResult, second: ArmResult) -> Comparison:
    return next(one for one in result.comparisons if {one.a, one.b} == {first.label, second.label})


def _lead(leader: ArmResult, rival: ArmResult, comparison: Comparison, question: Question) -> str:
    both = f"{leader.label} and {rival.label}"
    if comparison.difference is None:
        return f"{both} cannot yet be compared, as no repeat has finished for both"
    if comparison.difference == 0:
        return f"{both} do not differ in mean {question.title}"
    size = abs(comparison.difference) / question.point
    amount = f"{size:.3g}" if question.point == 1 else f"{_two_figures(size)} points"
    gap = f"{amount} {'in' if question.point == 1 else 'of'} mean {question.title}"
    if comparison.verdict != "undecided":
        return f"{leader.label} leads, beating {rival.label} by {gap}"
    if comparison.p_holm is None:
        return f"{leader.label} is ahead of {rival.label} by {gap}, but one repeat cannot tell"
    advice = "too little to settle"
    if comparison.more_repeats:
        advice = f"about {_counted(comparison.more_repeats, 'more repeat')} may settle it"
    return f"{both} cannot yet be told apart ({leader.label} is ahead by {gap}; {advice})"


def _saving(result: DatasetResult, leader: ArmResult, question: Question) -> str:
    saving = leader.labels_saved
    if leader.versus_baseline != "better" or saving is None:
        return ""
    baseline = result.arms[question.baseline].label
    if saving.ratio is None or saving.ratio > 0.995:
        return "" if result.settled else f", but {leader.label} beats {baseline}"
    subject = ", and" if result.settled else f", but {leader.label} beats {baseline} and"
    return (
        f"{subject} reaches {baseline}'s final score with {1 - saving.ratio:.0%} "
        f"{_SAVED.get(result.unit, f'less {result.unit}')} "
        f"({_amount(saving.reached_at or 0)} against {_amount(saving.baseline_at)})"
    )


def _two_figures(size: float) -> str:
    return f"{size:.1f}" if size >= 0.95 else f"{size:.2g}"


def _amount(spent: float) -> str:
    return f"{spent:,.1f}".removesuffix(".0")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _listed(names: Sequence[str]) -> str:
    return " or ".join(names) if len(names) <= 2 else f"{len(names)} arms"
