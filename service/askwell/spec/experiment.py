"""The fields of an experiment's specification, and the checks between them."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    StrictBool,
    StrictInt,
    Tag,
    field_serializer,
    field_validator,
    model_validator,
)
from pydantic_core import to_jsonable_python

from askwell.catalog import load_components
from askwell.core.component import ByName, registered
from askwell.core.dataset import Dataset
from askwell.core.learner import AnyLearner
from askwell.core.oracle import AnyOracle
from askwell.core.randomness import Randomness
from askwell.core.scenario import AnyScenario
from askwell.core.source import AnyDataSource, DataSource
from askwell.core.stopping import AnyStoppingRule, StoppingRule
from askwell.datasets.openml import OpenmlSet, number_in
from askwell.encoders.names import EncoderName
from askwell.errors import FieldError
from askwell.evaluation.metrics import METRICS
from askwell.features.matrix import Preprocess
from askwell.features.splits import DrawnSplit, ExplicitSplit, Split
from askwell.oracles.perfect import Perfect
from askwell.scenarios.pool import Pool
from askwell.spec import grids
from askwell.spec.arm import Arm
from askwell.spec.arm_grids import expand_arms
from askwell.spec.arm_labels import with_labels
from askwell.validation import Name, Strict, choices, quoted, refuse
from askwell.validation_messages import described

load_components()

Repeats = Annotated[StrictInt, Field(ge=1, le=10**9)]
DEFAULT_QUEUE = "askwell"
_QUEUE_NAME = described(
    r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$",
    "a letter or digit, then up to 63 letters, digits, '_', '.' or '-'",
)
DEFAULT_MAX_REPEATS = 200
_BUDGET_RANGE = Field(gt=0, le=10**12)
_SHARE = described(
    r"^(100|[1-9][0-9]?(\.[0-9]{1,6})?|0\.[0-9]{0,5}[1-9]0{0,5}) ?%$",
    "a number, or a share of the pool above 0% and up to 100%",
)
Budget = (
    Annotated[StrictInt, _BUDGET_RANGE]
    | Annotated[float, _BUDGET_RANGE]
    | Annotated[str, Field(pattern=_SHARE)]
)


def _as_string(given: Any) -> Any:
    """Classes are strings, but a program may well send 0 and 1 as numbers."""
    return str(given) if isinstance(given, int | float) else given


ClassName = Annotated[Name, BeforeValidator(_as_string)]
Descriptions = Annotated[
    dict[ClassName, Annotated[str, Field(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]],
    Field(max_length=10_000),
]


def _source_if_reserved(name: str) -> str | DataSource:
    return ByName(DataSource).parse(name) if name in registered(DataSource) else name


def _dataset_form(given: object) -> str:
    if isinstance(given, str):
        return "uploaded"
    return "openml" if isinstance(given, dict) and given.get("name") == "openml" else "built in"


def _dataset_as_json(dataset: str | DataSource) -> Any:
    if isinstance(dataset, str):
        return OpenmlSet(id=number).model_dump() if (number := number_in(dataset)) else dataset
    dumped = dataset.model_dump(mode="json")
    return dumped["name"] if len(dumped) == 1 else dumped


# A set of OpenML is stored like an upload, so once it is parsed it goes by its id.
DatasetReference: TypeAlias = str | DataSource
if not TYPE_CHECKING:
    DatasetReference = Annotated[
        Annotated[Name, AfterValidator(_source_if_reserved), Tag("uploaded")]
        | Annotated[AnyDataSource, Tag("built in")]
        | Annotated[OpenmlSet, AfterValidator(lambda given: given.dataset_id), Tag("openml")],
        Discriminator(_dataset_form),
    ]


def _split_form(given: object) -> str:
    if isinstance(given, list | tuple):
        return "one a repeat"
    names_rows = isinstance(given, dict) and {"test_rows", "initial_rows"} & given.keys()
    return "explicit" if names_rows or isinstance(given, ExplicitSplit) else "drawn"


AnySplit = Annotated[
    Annotated[DrawnSplit, Tag("drawn")]
    | Annotated[ExplicitSplit, Tag("explicit")]
    | Annotated[tuple[ExplicitSplit, ...], Field(min_length=1), Tag("one a repeat")],
    Discriminator(_split_form),
]


class ExperimentSpec(Strict):
    """What to compare, on which data, within what budget."""

    name: Name | None = None
    """By default the arms' labels."""
    datasets: tuple[DatasetReference, ...] = Field(min_length=1, max_length=200)
    """Names or ids of uploads, built-in data sets, or sets of OpenML."""
    strategies: tuple[Arm, ...] = Field(min_length=1, max_length=grids.MOST_ARMS)
    """The arms to compare."""
    find: ClassName | None = None
    """A class whose rows are to be found with the least reading, as in a systematic review. The
    verdict is then about how soon they are found, and there are no test rows."""
    learner: AnyLearner | None = None
    """By default `auto`; `logistic` or `ridge` where a method, scenario or size needs one."""
    encoder: EncoderName | None = None
    """What turns text or images into vectors: `auto`, `none`, or a model's name or folder. By
    default `auto` with the `auto` learner or with images, and otherwise `none`."""
    descriptions: Descriptions = Field(default_factory=dict)
    """A phrase for each class, from which the `auto` learner starts. By default its name."""
    repeats: Repeats | Literal["auto"] | None = None
    """Runs of each strategy, each on another random split. By default 20, or one for each listed
    split. `auto` adds repeats until one strategy leads."""
    max_repeats: Repeats = DEFAULT_MAX_REPEATS
    """Where `repeats: auto` gives up."""
    seed: StrictInt = Field(0, ge=0, lt=2**63)
    """Every split and random choice follows from it."""
    budget: Budget | None = 100
    """Labels to ask for after the initial ones, or a share of the training rows such as `20%`. If
    the oracle sets prices, it is a cost. With `find`, the default, null, is every row."""
    batch_size: StrictInt = Field(1, ge=1, le=10**9)
    """Labels to ask for at a time, before the model learns from them."""
    split: AnySplit = DrawnSplit()
    """Which rows are for testing, and which are labelled at the start."""
    preprocess: Preprocess = "auto"
    """`auto` suits each learner: scaled numbers and TF-IDF, or plain counts for naive Bayes."""
    metric: str | None = None
    """What the verdict is about. By default `accuracy`; `balanced_accuracy` where one class
    has three quarters of the rows; `rmse` for regression; `recall` with `find`."""
    scenario: AnyScenario = Pool()
    """What may be asked: rows of a pool or a stream, made-up points, or rows of bags."""
    oracle: AnyOracle = Perfect()
    """Who answers, how well and at what cost."""
    stop_when: tuple[AnyStoppingRule, ...] = ()
    """Rules that end a trial."""
    watch: tuple[AnyStoppingRule, ...] = ()
    """Rules that are only recorded."""
    queue: str = Field(DEFAULT_QUEUE, pattern=_QUEUE_NAME)
    """The Celery queue for its trials. Only workers that serve this queue run them."""
    priority: Literal["low", "normal", "high"] = "normal"
    """Trials of a higher priority go first."""
    reuse: StrictBool = True
    """Whether to copy a trial that has run with the same data, arm, split, seed and code."""
    _written_at: dict[str, str] = PrivateAttr(default_factory=dict)
    """With grids: each expanded arm's position, mapped to its entry's in `strategies`."""
    _shared_grids: dict[str, Any] = PrivateAttr(default_factory=dict)

    @model_validator(mode="wrap")
    @classmethod
    def _expand_grids(cls, given: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(given, dict):
            return handler(given)
        shared = {key: given[key] for key in ("learner", "encoder") if key in given}
        entries = given.get("strategies", ())
        if not isinstance(entries, list | tuple) or not grids.has_grid([shared, entries]):
            return handler(given)
        arms = expand_arms(entries, shared)
        first = grids.expanded(shared)[0]
        spec = handler(given | first | {"strategies": [arm for _, arm in arms]})
        spec._written_at = {str(at): str(entry) for at, (entry, _) in enumerate(arms)}
        spec._shared_grids = {key: one for key, one in shared.items() if grids.has_grid(one)}
        return spec

    @model_validator(mode="before")
    @classmethod
    def _whole_pool_to_find(cls, given: Any) -> Any:
        is_search = isinstance(given, dict) and given.get("find") is not None
        return {"budget": None} | given if is_search else given

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, metric: str | None) -> str | None:
        if metric is not None and metric not in METRICS:
            raise ValueError(f"no metric is named {quoted(metric)}; {choices(metric, METRICS)}")
        return metric

    @field_validator("stop_when", "watch", mode="before")
    @classmethod
    def _one_or_several(cls, rules: object) -> object:
        return [rules] if isinstance(rules, str | dict | StoppingRule) else rules

    @field_validator("strategies")
    @classmethod
    def _label_arms(cls, arms: tuple[Arm, ...]) -> tuple[Arm, ...]:
        return with_labels(arms)

    @field_serializer("datasets")
    def _names_where_enough(self, datasets: tuple[str | DataSource, ...]) -> list[Any]:
        return list(map(_dataset_as_json, datasets))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if isinstance(self.split, tuple) and self.repeats not in (None, len(self.split)):
            count = len(self.split)
            refuse({"repeats": f"`split` lists {count}, one a repeat; use {count} or leave it out"})
        if self.repeats != "auto" and self.max_repeats != DEFAULT_MAX_REPEATS:
            refuse({"max_repeats": "it applies only with `repeats: auto`"})
        for name, count in Counter(rule.name for rule in self.stop_when + self.watch).items():
            if count > 1:
                refuse({"watch" if self.watch else "stop_when": f"'{name}' is listed twice"})
        if refusals := dict(self._find_conflicts()):
            refuse(refusals)
        return self

    def _find_conflicts(self) -> Iterator[tuple[str, str]]:
        is_listed, is_search = isinstance(self.split, tuple), self.find is not None
        for at, split in enumerate(self.split if isinstance(self.split, tuple) else [self.split]):
            is_drawn = isinstance(split, DrawnSplit)
            key = "test" if is_drawn else "test_rows"
            field = f"split.{at}.{key}" if is_listed else f"split.{key}"
            if is_search and getattr(split, key):
                yield field, "with `find` there are no test rows; leave it out"
            elif not (is_search or is_drawn or getattr(split, key)):
                yield field, "name at least one row; only `find` does without test rows"
        if not is_search:
            if self.budget is None:
                yield "budget", "give a number; only `find` may read the whole pool"
            return
        for at, arm in enumerate(self.strategies):
            if arm.judged_by:
                yield f"strategies.{at}.judged_by", "with `find` no model is scored; leave it out"

    @property
    def labels(self) -> list[str]:
        """Each arm's label."""
        return [arm.label or arm.strategy.name for arm in self.strategies]

    @property
    def default_name(self) -> str:
        """The arms' labels joined by "vs", without the values of any grids."""
        names = [label.partition(" (")[0] if self._written_at else label for label in self.labels]
        return " vs ".join(dict.fromkeys(names))[:200]

    @property
    def budget_share(self) -> float | None:
        """The share of the pool, from 0 to 1, if the budget is a percentage."""
        return float(self.budget[:-1]) / 100 if isinstance(self.budget, str) else None

    def as_submitted(self) -> dict[str, Any]:
        """As JSON, keeping any grid of learners or encoders so that arms added later share it."""
        shared: dict[str, Any] = to_jsonable_python(self._shared_grids, fallback=repr)
        return self.model_dump(mode="json") | shared

    def as_written(self, error: FieldError) -> FieldError:
        """An error about an arm, moved to the entry of `strategies` whose grid made that arm."""
        path = error.field.split(".")
        if path[0] == "strategies" and path[1:]:
            path[1] = self._written_at.get(path[1], path[1])
        return FieldError(".".join(path), error.message)

    def split_for(self, repeat: int) -> DrawnSplit | ExplicitSplit:
        """How one repeat's rows are split."""
        return self.split[repeat] if isinstance(self.split, tuple) else self.split

    def draw_split(self, dataset: Dataset, repeat: int) -> Split:
        """The rows of one repeat. Raises `InvalidInput` if the data set cannot give them."""
        randomness = Randomness(self.seed, repeat)
        return self.split_for(repeat).draw(dataset, randomness, dataset.code_of(self.find))
