"""Strategies that are one half of a method, whose other half is a learner."""

from typing import ClassVar

from askwell.core.learner import Learner
from askwell.core.strategy import Strategy
from askwell.core.validation_context import ValidationContext


class WithOwnLearner(Strategy):
    learners: ClassVar[tuple[type[Learner], ...]]
    """Those that it can work with; the first is its default."""
    extends: ClassVar[type[Learner] | None] = None
    """The plain learner that the default is a form of, and whose parameters it takes over."""

    def default_learner(self) -> Learner:
        return self.learners[0].model_validate({})

    def adapt(self, learner: Learner) -> Learner:
        if type(learner) is not self.extends:
            return learner
        return self.learners[0].model_validate(learner.model_dump(exclude={"name"}))

    def incompatibility(self, setting: ValidationContext) -> str | None:
        chosen = setting.plan.learner
        if isinstance(chosen, self.learners):
            return None
        own = self.default_learner().name
        return (
            f"{self.name} cannot work with {chosen.name}; write this arm as "
            f'{{"name": "{self.name}", "learner": "{own}"}}, or leave `learner` out'
        )
