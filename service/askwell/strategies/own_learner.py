"""A base class for strategies that were published together with their own learner."""

from typing import ClassVar

from askwell.core.capabilities import Capability
from askwell.core.learner import Learner
from askwell.core.strategy import Strategy
from askwell.core.validation_context import ValidationContext


class WithOwnLearner(Strategy):
    """A strategy that runs with `own_learner`, or with any learner that provides
    `learner_needs`."""

    own_learner: ClassVar[type[Learner]]
    learner_needs: ClassVar[Capability]
    extends: ClassVar[str | None] = None
    """The name of a plainer learner that `own_learner` replaces, taking over its parameters."""

    def default_learner(self) -> Learner:
        return self.own_learner.model_validate({})

    def adapt(self, learner: Learner) -> Learner:
        if learner.name != self.extends:
            return learner
        return self.own_learner.model_validate(learner.model_dump(exclude={"name"}))

    def incompatibility(self, context: ValidationContext) -> str | None:
        chosen = context.plan.learner
        if self.learner_needs in chosen.provides:
            return None
        own = self.default_learner().name
        return (
            f"{self.name} cannot work with {chosen.name}; write this arm as "
            f'{{"name": "{self.name}", "learner": "{own}"}}, or leave `learner` out'
        )
