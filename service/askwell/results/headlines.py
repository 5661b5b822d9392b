"""Each result in one plain sentence."""

from collections.abc import Sequence

from askwell.results import finding
from askwell.results.inputs import Question
from askwell.results.replies import (
    Across,
    ArmResult,
    Comparison,
    DatasetResult,
    Selection,
    StopSummary,
)
from askwell.results.wording import amount, counted, listed, rounded

_DIFFERENT_LEARNERS = (
    "these arms use different learners or encoders, so this is not about strategy alone"
)
_MOST_REPEATS_TO_ADVISE = 200
_SAVED = {"labels": "fewer labels", "cost": "less cost", "seen": "fewer rows seen"}


def of_dataset(result: DatasetResult, question: Question) -> str:
    """The headline for one data set."""
    ranked = [arm for arm in result.ranked_arms() if arm.trials]
    if not ranked:
        return _why_nothing(result.arms, question)
    leader, clauses = ranked[0], []
    against = {
        one.b if one.a == leader.label else one.a: one
        for one in result.comparisons
        if leader.label in (one.a, one.b)
    }
    rivals = [(arm, against[arm.label]) for arm in ranked[1:]]
    highest = max(ranked, key=lambda arm: question.sign * (arm.final.mean or 0))
    if leader.search:
        clauses.append(finding.clause(leader, result.baseline_of(leader)))
    if result.learned_nothing:
        is_ahead = question.sign * ((highest.final.mean or 0) - (result.constant_score or 0)) > 1e-3
        clauses.append(
            f"no arm beats a constant guess, which scores {rounded(result.constant_score, 3)} "
            f"{question.title}; the best ends at {rounded(highest.final.mean, 3)}"
            + (", which may be luck" if is_ahead else "")
        )
    elif leader.search and not rivals:
        pass
    elif not rivals:
        clauses.append(
            f"{leader.label} averages {rounded(leader.area.mean)} {question.title} and ends at "
            f"{rounded(leader.final.mean)}, with no other arm to compare"
        )
    else:
        closest = next((rival for rival in rivals if rival[1].verdict == "undecided"), rivals[0])
        lead, saving = _lead(leader, *closest, question), _saving(result, leader)
        baseline = result.baseline_of(leader)
        if result.settled:
            clauses.append(f"{lead}, and {saving}" if saving else lead)
        elif leader.versus_baseline == "better" and not leader.search:
            # What is shown comes before what is still open.
            beats = f"{leader.label} beats {baseline.label}"
            clauses += [f"{beats} and {saving}" if saving else beats, lead]
        else:
            is_unsaid = closest[0] is not baseline and closest[1].p_holm is not None
            if is_unsaid and leader.versus_baseline == "undecided":
                unshown = f"{leader.label} is not yet shown to beat {baseline.label}"
                clauses.append(f"{unshown} ({_advice(against[baseline.label])})")
            clauses.append(lead)
        if result.selection:
            clauses.append(_best_of_many(leader, result.selection, question))
        if _ends_apart(highest, leader):
            scores = f"{rounded(highest.final.mean, 3)} against {rounded(leader.final.mean, 3)}"
            clauses.append(f"the curves cross, and {highest.label} ends best ({scores})")
        decided = [(arm, one) for arm, one in rivals if one.verdict != "undecided"]
        if closest[1].different_learners:
            clauses.append(_DIFFERENT_LEARNERS)
        elif unlike := [(arm, one) for arm, one in decided if one.different_learners]:
            least = _in_points(min(abs(one.difference or 0) for _, one in unlike), question)
            clauses.append(
                f"{leader.label} is {'at least ' * (len(unlike) > 1)}{least} ahead of "
                f"{_arms([arm.label for arm, _ in unlike], 'and')}, with another learner or encoder"
            )
    if absent := [arm.label for arm in result.arms if not arm.trials]:
        clauses.append(f"there is no result for {_arms(absent, 'or')}")
    if failed := sum(arm.failed for arm in result.arms):
        clauses.append(f"{counted(failed, 'trial')} failed")
    return _verdict([result], clauses)


def of_experiment(
    datasets: Sequence[DatasetResult], across: Across | None, question: Question
) -> str:
    """The headline for all of an experiment's data sets."""
    with_results = [one for one in datasets if one.leader is not None]
    if len(datasets) == 1 or not with_results:
        return datasets[0].headline
    if all(one.learned_nothing for one in with_results):
        clauses = [f"no arm beats a constant guess in {question.title} on any data set"]
    elif across is None:
        first = with_results[0]
        return f"On {first.name}, {first.headline[0].lower()}{first.headline[1:]}"
    else:
        clauses = _across(datasets, across)
    if failed := sum(arm.failed for one in datasets for arm in one.arms):
        clauses.append(f"{counted(failed, 'trial')} failed")
    return _verdict(with_results, clauses)


def _across(datasets: Sequence[DatasetResult], across: Across) -> list[str]:
    best, second, last = (across.arms[at] for at in (0, 1, -1))
    wins = [
        (one.a, one.b) if one.verdict == "better" else (one.b, one.a)
        for one in across.comparisons
        if one.verdict != "undecided"
    ]
    beaten = [loser for winner, loser in wins if winner == best.label]
    scope = f"across {across.datasets} data sets (mean rank {rounded(best.mean_rank, 3)})"
    if best.mean_rank == second.mean_rank:
        clauses = [f"{best.label} and {second.label} share the best rank {scope}"]
    else:
        clear = sum(one.settled and one.leader == best.label for one in datasets)
        clauses = [f"{best.label} ranks best {scope} and is the clear winner on {clear or 'none'}"]
        if len(beaten) == len(across.arms) - 1:
            clauses.append("its lead over every other arm holds across data sets")
        elif beaten:
            clauses.append(f"only its lead over {listed(beaten)} holds across data sets")
        else:
            clauses.append("these data sets do not show that it leads in general")
    if (fair := across.held_out_rank) and fair - best.mean_rank > 0.005:
        clauses.append(
            f"allowing for picking the best setting, its mean rank is {rounded(fair, 3)}"
        )
    ahead = [winner for winner, loser in wins if loser == last.label]
    if ahead and (ahead != [best.label] or best.mean_rank == second.mean_rank):
        clauses.append(f"{last.label} ranks last, clearly behind {listed(ahead)}")
    if any(one.different_learners for one in across.comparisons if best.label in (one.a, one.b)):
        clauses.append(_DIFFERENT_LEARNERS)
    return clauses


def _verdict(datasets: Sequence[DatasetResult], clauses: Sequence[str]) -> str:
    """It names the label columns, so that a wrongly guessed one cannot pass unseen."""
    columns = dict.fromkeys(f"'{name}'" for one in datasets for name in one.predicts)
    task = "Predicting" if datasets[0].finds is None else f"Finding '{datasets[0].finds}' in"
    return f"{task} {listed(list(columns))}: {'; '.join(clauses)}."


def of_best_pair(label: str, stop: StopSummary, question: Question) -> str:
    """The sentence that names the best arm and stopping rule at the given prices."""
    ending = f"stopped by {stop.rule}" if stop.rule else "run to its end"
    spent = f"{stop.labels.mean:,.0f} labels"
    if stop.cost.mean != stop.labels.mean:
        spent += f" that cost {rounded(stop.cost.mean, 5)}"
    return (
        f"At these prices the best choice is {label} {ending}: {rounded(stop.score.mean)} "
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


def _lead(leader: ArmResult, rival: ArmResult, comparison: Comparison, question: Question) -> str:
    both = f"{leader.label} and {rival.label}"
    if comparison.difference is None:
        return f"{both} cannot yet be compared, as no repeat has finished for both"
    if comparison.difference == 0:
        return f"{both} do not differ in mean {question.title}"
    written = _in_points(abs(comparison.difference), question)
    gap = f"{written} {'in' if question.point == 1 else 'of'} mean {question.title}"
    if comparison.verdict != "undecided":
        return f"{leader.label} leads, beating {rival.label} by {gap}"
    if comparison.p_holm is None:
        return f"{leader.label} is ahead of {rival.label} by {gap}, but one repeat cannot tell"
    advice = _advice(comparison)
    return f"{both} cannot yet be told apart ({leader.label} is ahead by {gap}; {advice})"


def _advice(undecided: Comparison) -> str:
    if undecided.more_repeats and undecided.more_repeats <= _MOST_REPEATS_TO_ADVISE:
        return f"about {counted(undecided.more_repeats, 'more repeat')} may settle it"
    return "too little to settle"


def _in_points(lead: float, question: Question) -> str:
    size = lead / question.point
    return rounded(size, 3) if question.point == 1 else f"{_two_figures(size)} points"


def _best_of_many(leader: ArmResult, picked: Selection, question: Question) -> str:
    opening = f"allowing for picking the best of {picked.settings} settings of {leader.strategy}"
    seen, fair = (_in_points(abs(one), question) for one in (picked.lead, picked.held_out_lead))
    if picked.held_out_lead <= 0:
        return f"{opening}, it has no lead over {picked.versus}"
    change = f"still {fair}" if fair == seen else f"{fair}, not {seen}"
    return f"{opening}, its lead over {picked.versus} is {change}"


def _saving(result: DatasetResult, leader: ArmResult) -> str:
    saving = leader.labels_saved
    if leader.versus_baseline != "better" or saving is None or leader.search:
        return ""
    if saving.ratio is None or saving.ratio > 0.995:
        return ""
    return (
        f"reaches {leader.baseline}'s final score with {1 - saving.ratio:.0%} "
        f"{_SAVED.get(result.unit, f'less {result.unit}')} "
        f"({amount(saving.reached_at or 0)} against {amount(saving.baseline_at)})"
    )


def _two_figures(size: float) -> str:
    return f"{size:,.1f}" if size >= 0.95 else rounded(size, 2)


def _arms(names: Sequence[str], joined_by: str) -> str:
    return f" {joined_by} ".join(names) if len(names) <= 2 else f"{len(names)} arms"
