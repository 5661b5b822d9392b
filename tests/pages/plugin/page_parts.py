"""A plug-in whose components are predictable, so that tests know what the pages must show."""

import time
from typing import Literal

from pydantic import Field

from askwell.core.oracle import Oracle
from askwell.core.queries import Answer, Kind, Query
from askwell.core.stopping import StoppingRule
from askwell.core.strategy import AnyStrategy, Strategy
from askwell.strategies.uncertainty.sampling import Entropy


class Dawdling(Strategy):
    """Wait, then ask what another strategy would."""

    name: Literal["dawdling"] = "dawdling"
    seconds: float = Field(0.0, ge=0, le=1)
    """How long to wait."""
    inner: AnyStrategy = Entropy()

    def ask(self, state, count):
        time.sleep(self.seconds)
        return self.inner.ask(state, count)


class Broken(Strategy):
    """Always fail."""

    name: Literal["broken"] = "broken"

    def ask(self, state, count):
        raise RuntimeError("<b>out of ideas</b>")


class WordByWord(Strategy):
    """Ask about each word of the vocabulary in turn."""

    name: Literal["word_by_word"] = "word_by_word"
    kinds = frozenset({Kind.FEATURE})

    def ask(self, state, count):
        return [Query(kind=Kind.FEATURE, features=(len(state.log),))]


class FirstClassForWords(Oracle):
    """Give every other word to the first class."""

    name: Literal["first_class_for_words"] = "first_class_for_words"

    def answer(self, query, truth):
        if query.kind is Kind.FEATURE:
            return Answer(query, () if query.features[0] % 2 else (0,))
        return Answer(query, truth.label(query.row))


class AfterRounds(StoppingRule):
    """Stop after a fixed number of rounds."""

    name: Literal["after_rounds"] = "after_rounds"
    rounds: int = 5

    def fires(self, state):
        return len(state.log) >= self.rounds
