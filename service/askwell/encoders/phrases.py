"""The phrases that describe classes, from which a learner can start before it has labels."""

import re
from collections.abc import Mapping, Sequence

from askwell.core.dataset import Target


def describable(targets: Sequence[Target]) -> list[str]:
    """The names that `descriptions` may have as keys: the classes, or the tags."""
    if _are_tags(targets):
        return [target.name for target in targets]
    return list(dict.fromkeys(name for target in targets for name in target.classes))


def class_phrases(
    targets: Sequence[Target], descriptions: Mapping[str, str]
) -> list[list[str | None]]:
    """For each target, a phrase for each class. A tag's absence has none."""

    def phrase(name: str) -> str:
        return descriptions.get(name) or in_words(name)

    if _are_tags(targets):
        return [[None, phrase(target.name)] for target in targets]
    return [[phrase(name) for name in target.classes] for target in targets]


def _are_tags(targets: Sequence[Target]) -> bool:
    return len(targets) > 1 and all(len(target.classes) == 2 for target in targets)


def in_words(name: str) -> str:
    """`card_arrival`, `CardArrival` and `card.arrival` all become two words."""
    return re.sub(r"[_./-]+|(?<=[a-z])(?=[A-Z])", " ", name).strip() or name
