"""Which curves go in which panel of a figure, and in what style."""

from collections.abc import Sequence
from typing import NamedTuple

from askwell.errors import InvalidInput
from askwell.results.palette import COLORS, DASHES, color_and_dash
from askwell.results.paper_tables import short_names
from askwell.results.replies import MOST_PANELS, ArmResult, Dashboard, DatasetResult
from askwell.validation import choices, quoted

_BEST_IN_COLOUR = 3
_BASELINE_COLOR = "#222222"


class Style(NamedTuple):
    """A line in colour. Lines with the same `name` share an entry in the legend."""

    order: int
    name: str
    color: str
    dash: int


class Panel(NamedTuple):
    """One pair of axes. Arms that have no style are drawn thin and grey."""

    title: str
    dataset: DatasetResult
    arms: list[ArmResult]
    styles: dict[str, Style]
    """By label."""


def panels(
    board: Dashboard, dataset: str | None, by: str | None, highlight: Sequence[str]
) -> list[Panel]:
    """A panel for each data set or, with `by`, for each value of that setting or for each `arm`."""
    named = zip(short_names(board.datasets), board.datasets, strict=True)
    shown = [(name, one) for name, one in named if dataset in (None, one.dataset, one.name, name)]
    labels = [arm.label for arm in board.datasets[0].arms]
    for label in highlight:
        if label not in labels:
            raise InvalidInput.at(
                "highlight", f"no arm is {quoted(label)}; {choices(label, labels)}"
            )
    known = {"arm", *(key for own in board.settings.values() for key in own)}
    if by is not None and by not in known:
        raise InvalidInput.at("by", f"the arms do not differ in {quoted(by)}; {choices(by, known)}")
    is_crowded = len(COLORS) < len(labels) <= MOST_PANELS
    if by is None and not highlight and len(shown) == 1 and is_crowded:
        by = "arm"
    made = []
    for name, one in shown:
        title = name if len(shown) > 1 else one.name
        if by == "arm":
            made += _by_arm(one, f"{title}: " * (len(shown) > 1), highlight)
        elif by:
            made += _by_setting(board, one, f"{title}: ", by, highlight)
        else:
            ranked = board.ranked_arms() if len(shown) > 1 else one.ranked_arms()
            styles = _styles(ranked, {label: label for label in labels}, highlight)
            made.append(Panel(title, one, one.arms, styles))
    if not 0 < len(made) <= MOST_PANELS:
        if len(shown) == 1:
            raise InvalidInput.at(
                "by", f"a figure holds up to {MOST_PANELS} panels; use `highlight`"
            )
        unit = "panels" if by else "data sets"
        cause = f"a figure holds up to {MOST_PANELS} {unit}" if shown else "no such data set"
        names = ", ".join(one.name for one in board.datasets)
        raise InvalidInput.at("dataset", f"{cause}; choose one of: {names}")
    return made


def _by_arm(dataset: DatasetResult, prefix: str, highlight: Sequence[str]) -> list[Panel]:
    """Each arm beside its baseline, best first."""
    own, baseline = Style(0, "the panel's arm", COLORS[0], 0), Style(1, "", _BASELINE_COLOR, 0)
    rivals = [arm for arm in dataset.ranked_arms() if arm.label != arm.baseline] or dataset.arms
    return [
        Panel(
            prefix + arm.label,
            dataset,
            dataset.arms,
            {arm.baseline: baseline._replace(name="its baseline"), arm.label: own},
        )
        for arm in [arm for arm in dataset.ranked_arms() if arm.label in highlight] or rivals
    ]


def _by_setting(
    board: Dashboard, dataset: DatasetResult, prefix: str, by: str, highlight: Sequence[str]
) -> list[Panel]:
    """Arms that differ only in this setting look alike. Those without it are in every panel."""
    names = {}
    for arm in dataset.arms:
        rest = {key: value for key, value in board.settings[arm.label].items() if key != by}
        details = ", ".join(f"{key}={value}" for key, value in rest.items() if key != "strategy")
        names[arm.label] = arm.strategy + f" ({details})" * bool(details)
    values = {label: own.get(by) for label, own in board.settings.items()}
    if len({(names[label], value) for label, value in values.items()}) < len(values):
        names = {label: label for label in values}
    styles = _styles(board.ranked_arms(), names, highlight)
    made = []
    for value in dict.fromkeys(filter(None, values.values())):
        own = [arm for arm in dataset.arms if values[arm.label] in (None, value)]
        kept = {label for arm in own for label in (arm.label, arm.baseline)}
        title = prefix + (value if by in ("strategy", "learner") else f"{by}={value}")
        made.append(
            Panel(title, dataset, [arm for arm in dataset.arms if arm.label in kept], styles)
        )
    return made


def _styles(
    ranked: Sequence[ArmResult], names: dict[str, str], highlight: Sequence[str]
) -> dict[str, Style]:
    """Every arm in colour while colours last; else the best few, or those chosen.

    Baselines of the arms in colour are then black. `names` are the legend's, by label.
    """
    order = list(dict.fromkeys(names.values()))
    if not highlight and len(order) <= len(COLORS):
        places = {label: order.index(name) for label, name in names.items()}
        return {label: Style(at, names[label], *color_and_dash(at)) for label, at in places.items()}
    rivals = [arm for arm in ranked if arm.label != arm.baseline]
    best_of_each = {arm.strategy: arm for arm in reversed(rivals)}.values()
    usual = [arm for arm in rivals if any(arm is one for one in best_of_each)] + rivals
    chosen = list(dict.fromkeys(names[one] for one in highlight or [arm.label for arm in usual]))
    chosen = chosen if highlight else chosen[:_BEST_IN_COLOUR]
    looks = {name: Style(at, name, *color_and_dash(at)) for at, name in enumerate(chosen)}
    baselines = [names[arm.baseline] for arm in ranked if names[arm.label] in chosen]
    for at, name in enumerate(dict.fromkeys(baselines)):
        looks.setdefault(name, Style(len(chosen) + at, name, _BASELINE_COLOR, at % len(DASHES)))
    return {label: looks[name] for label, name in names.items() if name in looks}
