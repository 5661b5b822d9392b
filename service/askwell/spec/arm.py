"""An arm: one entry of a specification's `strategies`."""

from typing import Any

from pydantic import GetJsonSchemaHandler, SerializationInfo, model_serializer, model_validator

from askwell.core.component import ByName
from askwell.core.learner import AnyLearner, Learner
from askwell.core.strategy import AnyStrategy, Strategy
from askwell.encoders.names import EncoderName
from askwell.validation import Name, Strict

ARM_KEYS = ("label", "learner", "judged_by", "encoder")


class Arm(Strict):
    """A strategy under comparison: its name, or an object of its parameters and these keys."""

    strategy: AnyStrategy
    label: Name | None = None
    """By default the strategy's name, and whatever tells it from another arm."""
    learner: AnyLearner | None = None
    """In place of the experiment's learner."""
    judged_by: AnyLearner | None = None
    """The learner that is scored on the test rows, if not the one that chooses the queries."""
    encoder: EncoderName | None = None
    """In place of the experiment's encoder."""

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        """Users write the strategy's parameters and the arm's own keys side by side."""
        own = {}
        if isinstance(given, dict):
            own = {key: given[key] for key in ARM_KEYS if key in given}
            given = {key: value for key, value in given.items() if key not in own}
        return {"strategy": ByName(Strategy).parse(given), **own}

    @model_serializer
    def _side_by_side(self, info: SerializationInfo) -> dict[str, Any]:
        learners = {"learner": self.learner, "judged_by": self.judged_by}
        return {
            **self.strategy.model_dump(mode=info.mode),
            "label": self.label,
            **{key: value.model_dump(mode=info.mode) for key, value in learners.items() if value},
            **({"encoder": self.encoder} if self.encoder else {}),
        }

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        by_name = ByName(Strategy).__get_pydantic_json_schema__(schema, handler)
        learner = ByName(Learner).__get_pydantic_json_schema__(schema, handler)
        text = {"type": "string"}
        own = {"label": text, "learner": learner, "judged_by": learner, "encoder": text}
        by_name["anyOf"][1]["properties"] |= {
            key: field | {"description": cls.field_description(key)} for key, field in own.items()
        }
        return by_name | {"description": cls.__doc__}
