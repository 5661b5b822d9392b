"""The dashboard. Intervals are 95% and null with a single repeat."""

from dataclasses import dataclass
from math import inf
from typing import Literal, TypeAlias

from pydantic import ConfigDict, with_config

from askwell.documented import Documented

MOST_PANELS = 24
"""How many data sets one figure holds."""

OWN_RANDOM = "random with the same learner"

Verdict: TypeAlias = Literal["better", "worse", "undecided"]


class Part(Documented):
    """Base class of the dashboard's models."""


class Interval(Part):
    """A mean with its confidence interval."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None


class Band(Part):
    """Parallel lists. All bands of a data set share their `x`; one with no trials is empty."""

    x: list[float] = []
    mean: list[float | None] = []
    low: list[float | None] = []
    high: list[float | None] = []


class Cell(Part):
    text: str
    detail: str = ""
    """A lesser remark, such as the `±` of an interval."""
    is_best: bool = False


class TableColumn(Part):
    title: str
    kind: Literal["rank", "arm", "rule", "verdict", "number"] = "number"


class TableRow(Part):
    arm: str | None
    """Null for a row that is no arm's, such as the whole pool's."""
    rule: str | None = None
    is_best: bool = False
    cells: list[Cell]


class Table(Part):
    """A table in words, as the page, the terminal, Markdown and LaTeX all show it."""

    columns: list[TableColumn] = []
    rows: list[TableRow] = []
    caption: str = ""


class Saving(Part):
    """What an arm spends to reach the baseline's final score, along the chosen axis."""

    target: float
    """The baseline's mean `final` score."""
    baseline_at: float
    """Where the baseline's mean curve first reaches it."""
    reached_at: float | None
    """Where this arm's does; null if not reached."""
    ratio: float | None
    """`reached_at / baseline_at`."""
    saved: float | None
    """`baseline_at - reached_at`."""
    low: float | None
    """With `high`, a bootstrap interval for `saved`. Null where the target may not be reached."""
    high: float | None


class ToTarget(Part):
    """The labels, initial rows included, at which an arm's mean curve reaches `target`."""

    labels: int
    low: int | None
    """With `high`, a 90% interval. Null for what a single repeat was seen to do."""
    high: int | None
    """Null too where the target may never be reached."""
    extrapolated: bool
    """Whether it is a forecast beyond the end of the curve."""
    chance: float | None = None
    """For a forecast, the probability that the target is reached at all: from the curve's trend,
    and at most 0.5 if the whole pool falls short. `labels` and its interval hold only if it is."""


class Selection(Part):
    """The leader's lead in area, where it is the best of several settings of one strategy."""

    settings: int
    versus: str
    """The best arm of another strategy, with the leader's learner if there is one."""
    lead: float
    """Positive where the leader is better. Picking the best inflates it."""
    held_out_lead: float
    """The same, with each repeat scored by the setting that is best on the other repeats."""


class Reference(Interval):
    """The score of a learner trained on every label of the pool."""

    learner: str
    repeats: int
    arms: list[str]
    """The arms that are scored with this learner."""


class SearchSummary(Part):
    """How one arm did at finding a class. Rows read and recall include the initial rows."""

    rows: int
    """All that there are to read."""
    reached_95: int
    """The trials that reached 95% recall."""
    read_to_95: Interval
    """The rows read by then. Null, as is `wss_95`, unless every trial got there."""
    wss_95: Interval
    """The share of rows still unread then, less the 5% of a random order."""
    loss: Interval
    """The area above the recall curve: 0 for the best order, 0.5 at random, 1 for the worst."""
    average_precision: Interval
    """Of the order of reading."""
    recall: Interval
    """At the end."""


class StopSummary(Part):
    """One arm under one stopping rule. A trial in which it never fired counts as run to its end."""

    rule: str | None
    """Null for the trials as they ran, with no watched rule obeyed."""
    watched: bool
    fired: int
    never_fired: int
    labels: Interval
    cost: Interval
    score: Interval
    """Of the model that the rule keeps."""
    given_up: Interval
    """How much better the trial's final score is. Null unless the rule is watched."""
    worst_repeat: int
    """The repeat that gave up most or, unless the rule is watched, scored worst."""
    worst_score: float
    worst_given_up: float | None
    x: float | None
    """With `y`, where to mark the arm's curve: the mean of the stops. Null if it never fired."""
    y: float | None
    net_value: float | None
    """The value of the score less the price of the labels, if both prices were given."""
    missed_target: int | None = None
    """With `recall_target` and the metric `recall`: the trials that stopped short of the target."""


class ArmResult(Part):
    """One arm's results on one data set."""

    label: str
    position: int
    """In the specification's `strategies`."""
    strategy: str
    learner: str
    """The one that is scored, with any parameters that tell it from another arm's."""
    color: str
    dash: int
    """0 for a solid line; counts up each time the colours run out."""
    rank: int | None = None
    """1, plus the number of arms with a better area on the repeats that both have."""
    trials: int
    """Those behind these numbers."""
    failed: int
    missing: int
    """Queued, running or cancelled."""
    undefined: int
    """Finished, but with no value for this metric."""
    undefined_reason: str | None
    error: str | None
    """Of the first trial that failed."""
    curve: Band
    area: Interval
    final: Interval
    baseline: str
    """The label of the arm that it is compared with. A baseline has its own."""
    difference: Band | None = None
    """This arm's curve minus the baseline's, paired. Null for the baseline."""
    versus_baseline: Verdict | None = None
    labels_saved: Saving | None = None
    to_target: ToTarget | None = None
    """Null without `target`, and where `no_target_reason` and the notes say why."""
    no_target_reason: str | None = None
    projection: Band | None = None
    """The forecast curve from its end to an extrapolated target. Its `x` always counts labels."""
    beats_constant: bool | None = None
    """Whether its mean or its final score is clearly better than a constant guess's."""
    reliance: dict[str, float] = {}
    """What its last models relied on, as mean shares by source. Only `auto` says."""
    seconds_per_query: float | None
    """CPU time to choose a query and learn from its answer."""
    stopping: list[StopSummary] = []
    search: SearchSummary | None = None
    """Null without `find`."""


# There can be 100,000 of these, and a dataclass is several times lighter than a model.
@with_config(ConfigDict(use_attribute_docstrings=True))
@dataclass(slots=True)
class Comparison:
    """`a`'s area minus `b`'s, on the repeats that both have. The verdict describes `a`."""

    a: str
    b: str
    pairs: int
    difference: float | None
    low: float | None
    high: float | None
    p_holm: float | None
    verdict: Verdict
    repeats_needed: int | None
    """If undecided, the total for 80% power. Null if there is no difference to find."""
    more_repeats: int | None
    """`repeats_needed - pairs`."""
    different_learners: bool
    """If so, the verdict is about strategy and learner together."""


class BestPair(Part):
    """The arm and stopping rule with the highest net value at the given prices."""

    arm: str
    rule: str | None
    net_value: float
    sentence: str


class DatasetResult(Part):
    """The comparison of all arms on one data set."""

    dataset: str
    """The id."""
    name: str
    predicts: list[str]
    """The label columns."""
    finds: str | None = None
    """The class to find, if the experiment is a search."""
    headline: str = ""
    notes: list[str] = []
    """What limits this verdict, to be shown under the headline."""
    leader: str | None
    settled: bool
    """Whether the leader is better than every other arm with results."""
    unit: str
    """What the axis counts: `labels` too where each label costs 1."""
    arms: list[ArmResult]
    """In the specification's order."""
    comparisons: list[Comparison]
    references: list[Reference]
    constant_score: float | None = None
    """What a guess that ignores the features scores on the same test rows."""
    selection: Selection | None = None
    best_pair: BestPair | None = None
    """Null without prices, and where no arm beats a constant guess."""
    ranking: Table = Table()
    stopping_table: Table | None = None

    @property
    def learned_nothing(self) -> bool:
        """Whether there are results, and none of them is better than a constant guess's."""
        return {arm.beats_constant for arm in self.arms if arm.trials} == {False}

    def baseline_of(self, arm: ArmResult) -> ArmResult:
        return next(one for one in self.arms if one.label == arm.baseline)

    def ranked_arms(self) -> list[ArmResult]:
        """Best first, and those with no results last."""
        return sorted(self.arms, key=lambda arm: arm.rank or len(self.arms) + 1)


class ArmAcross(Part):
    """One arm's mean rank across the data sets."""

    label: str
    mean_rank: float


class ComparisonAcross(Part):
    """Wins, ties and losses count `a`'s verdicts; an undecided data set is a tie."""

    a: str
    b: str
    wins: int
    ties: int
    losses: int
    p_holm: float
    """Of the exact test of the two arms' rank sums or, with two arms in all, of Wilcoxon's."""
    verdict: Verdict
    different_learners: bool


class Across(Part):
    """The comparison of the arms across data sets."""

    datasets: int
    """Those on which all of these arms have a repeat in common."""
    arms: list[ArmAcross]
    """Best first."""
    friedman_statistic: float | None
    friedman_p: float | None
    """Null with two arms."""
    comparisons: list[ComparisonAcross]
    groups: list[list[str]]
    """The longest runs of `arms` within which no pair is told apart."""
    held_out_rank: float | None
    """Where the first arm is one of several settings of its strategy: the mean rank of the setting
    that ranks best on the other data sets."""


class MetricChoice(Part):
    """A metric that the dashboard can show."""

    name: str
    title: str
    higher_is_better: bool


class Dashboard(Part):
    """An experiment's results: its headline, and the comparisons behind it."""

    experiment: str
    name: str
    status: str
    headline: str
    notes: list[str]
    """What limits the verdict: the notes of the design and of every data set."""
    metric: str
    metric_title: str
    higher_is_better: bool
    point: float
    """A point of score: 0.01 where a perfect score is 1, otherwise 1."""
    metrics: list[MetricChoice]
    """What `?metric=` can be."""
    x: str
    axes: list[str]
    """What `?x=` can be. Areas and verdicts are always over cost."""
    baseline: str
    """Where there is a `random` arm for each learner, the first; see each arm's `baseline`."""
    target: float | None
    settings: dict[str, dict[str, str]]
    """By label, each setting in which some arms differ. Empty where only the strategy does."""
    repeats: int
    looks: int
    """How often `repeats: auto` may test. Comparisons' intervals and p-values allow for it."""
    datasets: list[DatasetResult]
    across: Across | None
    """Null unless two data sets have results for two arms."""
    by_dataset: Table | None = None
    """Each arm's area on each data set. Null with one data set."""

    @property
    def baseline_title(self) -> str:
        """The baseline's label, or words for one that depends on the arm."""
        is_shared = all(arm.baseline == self.baseline for arm in self.datasets[0].arms)
        return self.baseline if is_shared else OWN_RANDOM

    def ranked_arms(self) -> list[ArmResult]:
        """The first data set's arms, best first across the data sets."""
        ranks = {arm.label: arm.mean_rank for arm in self.across.arms} if self.across else {}
        return sorted(self.datasets[0].ranked_arms(), key=lambda arm: ranks.get(arm.label, inf))
