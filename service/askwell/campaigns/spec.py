"""A campaign's specification."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, StrictInt, field_validator

from askwell.core.component import registered
from askwell.core.learner import AnyLearner
from askwell.core.stopping import AnyStoppingRule
from askwell.core.strategy import AnyStrategy, Strategy
from askwell.encoders.names import EncoderName
from askwell.features.matrix import Preprocess
from askwell.features.splits import Row
from askwell.spec import Arm, ClassName, DatasetReference, Descriptions, ExperimentSpec
from askwell.strategies.regression.gaussian_process import Acquisition
from askwell.validation import Name, Strict, parse

MOST_CLASSES = 1000


class CampaignSpec(Strict):
    """What to label, and how to choose the queries."""

    name: Name | None = None
    """What the campaign is called in lists."""
    dataset: DatasetReference
    """The name or id of an upload, whose labels count, or of built-in data, which starts with
    none."""
    classes: tuple[ClassName, ...] = Field((), max_length=MOST_CLASSES)
    """Besides those in the file. Give none to label a real-valued target."""
    find: ClassName | None = None
    """A class whose rows are to be found with the least reading, as in a systematic review. The
    likeliest rows come first, duplicates are asked about once, and there is no audit."""
    learner: AnyLearner | None = None
    """By default `auto`; `logistic` or `ridge` where a method, scenario or size needs one."""
    final_learner: AnyLearner | None = None
    """What makes the exported predictions, if not the learner that chooses the queries. It is
    fitted only for them, so it may be slow, as `setfit` is."""
    encoder: EncoderName | None = None
    """What turns text or images into vectors: `auto`, `none`, or a model's name or folder. By
    default `auto` with the `auto` learner or with images, and otherwise `none`."""
    descriptions: Descriptions = Field(default_factory=dict)
    """A phrase for each class, from which the `auto` learner starts. By default its name."""
    strategy: AnyStrategy = Field("recommended", validate_default=True)
    """What picks the rows to label."""
    seed: StrictInt = Field(0, ge=0, lt=2**63)
    """Random choices are those of an experiment's first repeat with this seed."""
    batch_size: StrictInt = Field(1, ge=1, le=10_000)
    """Answers that are collected before the model learns from them."""
    preprocess: Preprocess = "auto"
    """`auto` suits each learner: scaled numbers and TF-IDF, or plain counts for naive Bayes."""
    exclude_rows: tuple[Row, ...] = ()
    """Rows that are never asked about or learned from."""
    audit: (
        Annotated[StrictInt, Field(ge=0, le=10_000)] | Annotated[float, Field(gt=0, lt=1)] | None
    ) = None
    """Random rows kept out of training to measure accuracy: a count, or a share of the
    unlabelled rows. By default a tenth, and at most 200; with a `score_target`, a fifth and 500;
    none if it seeks a high target."""
    repeats: StrictInt = Field(1, ge=1, le=99)
    """How many annotators answer each query. The majority counts."""
    expire_seconds: float = Field(600, gt=0, le=30 * 86400)
    """How long an unanswered query is kept for the annotator who was handed it."""
    watch: tuple[AnyStoppingRule, ...] | None = None
    """Stopping rules whose opinion is shown. By default all that apply. A `score_target` among them
    decides the advice, or with `find` a `recall_target`."""

    @field_validator("classes")
    @classmethod
    def _distinct(cls, classes: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(classes)) < len(classes):
            raise ValueError("a class is listed twice")
        return classes

    def as_experiment(self) -> ExperimentSpec:
        """The experiment whose first trial would ask the same queries, given the same answers."""
        shared = ("learner", "encoder", "descriptions", "seed", "batch_size", "preprocess")
        arm = Arm.model_validate(self.strategy)
        keys = {
            "datasets": (self.dataset,),
            "strategies": (arm.model_copy(update={"judged_by": self.final_learner}),),
            "budget": 10**12,
            "watch": self.watch or (),
        }
        experiment = parse(ExperimentSpec, keys | {name: getattr(self, name) for name in shared})
        # An experiment that searches has no use for a final learner, and would refuse one.
        return experiment.model_copy(update={"find": self.find})


def seeks_high_target(strategy: Mapping[str, Any]) -> bool:
    """Whether a stored strategy, or one that it wraps, looks for the rows with the top values."""
    wrapped = (value for value in strategy.values() if isinstance(value, Mapping))
    kind = registered(Strategy).get(strategy.get("name", ""), Strategy)
    return issubclass(kind, Acquisition) or any(map(seeks_high_target, wrapped))
