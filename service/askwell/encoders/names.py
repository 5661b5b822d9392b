"""How encoders are named in a specification, and which of them the operator allows."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Annotated

from pydantic import AfterValidator

from askwell.core.dataset import Modality
from askwell.validation import Name, quoted

AUTO = "auto"
NONE = "none"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_ENCODERS = {
    Modality.TEXT: "Xenova/all-MiniLM-L6-v2",
    Modality.IMAGE: "facebook/dinov2-small",
}


def is_folder(name: str) -> bool:
    """Whether a model's name is a local folder, not a Hugging Face repository."""
    return PurePath(name).is_absolute()


def _well_formed(name: str) -> str:
    if name == MINILM.partition("/")[2]:
        return DEFAULT_ENCODERS[Modality.TEXT]
    is_repository = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII)
    if (name in (AUTO, NONE) or is_repository or is_folder(name)) and ".." not in name:
        return name
    raise ValueError(
        f"{quoted(name)} is no encoder; give `auto`, `none`, a model's full name on Hugging Face "
        f"such as {MINILM}, or a folder's absolute path"
    )


EncoderName = Annotated[Name, AfterValidator(_well_formed)]


def refusal(name: str, allowed: Sequence[str]) -> str | None:
    """Why a model may not be used, if it may not.

    `allowed` has patterns of names, such as `intfloat/*`, and folders, each of which allows all
    that is below it. No pattern of names allows a folder.
    """
    if is_folder(name):
        if any(is_folder(root) and PurePath(name).is_relative_to(root) for root in allowed):
            return None
    elif any(fnmatchcase(name.lower(), pattern.lower()) for pattern in allowed):
        return None
    listed = ", ".join(allowed) or "none"
    return f"the model {quoted(name)} is not among those allowed (ASKWELL_ENCODERS): {listed}"
