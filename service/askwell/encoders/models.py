"""Finding a model's files, on Hugging Face or in a folder, and loading them."""

import hashlib
import json
import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple, Protocol

from askwell.core.dataset import Modality
from askwell.encoders.names import DEFAULT_ENCODERS, MINILM, is_folder
from askwell.encoders.text import Views
from askwell.errors import AskwellError

_HUB_TIMEOUT_SECONDS = 4
_ONNX_EXPORTS = {MINILM: DEFAULT_ENCODERS[Modality.TEXT]}
"""Where to find a model for ONNX Runtime, should PyTorch not be installed."""
_ONNX_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_SAFETENSORS = ("model.safetensors", "model.safetensors.index.json")
_INPUT_SETTINGS = {Modality.TEXT: "tokenizer.json", Modality.IMAGE: "preprocessor_config.json"}
_SETTINGS_PATTERNS = ("*.json", "vocab.txt", "merges.txt")
_PICKLES = ("pytorch_model.bin", "adapter_model.bin")
NEEDS_TORCH = "it needs askwell's `torch` extra, which this worker lacks"


class ModelUnavailable(AskwellError):
    """A model cannot be fetched or loaded. The message says why."""


class Encoder(Protocol):
    """A pretrained model that turns texts or images into embeddings."""

    def encode(self, inputs: Sequence[Any], /) -> Views:
        """The views of `Encoding`, for one or more texts or image files."""


class PinnedModel(NamedTuple):
    """Exactly what encodes, so that every worker gives the same vectors."""

    source: str
    """A repository on Hugging Face, or a folder."""
    revision: str
    """The repository's commit, or a hash of the folder's files."""
    runtime: Literal["onnx", "torch"]


def has_torch_extra() -> bool:
    """Whether the packages of `askwell[torch]` are installed."""
    return all(map(find_spec, ("torch", "transformers", "sentence_transformers")))


def pin(name: str, modality: Modality) -> PinnedModel:
    """Fetch a model, unless this machine has it already, and say which version it is."""
    if modality is Modality.IMAGE and not has_torch_extra():
        raise ModelUnavailable(NEEDS_TORCH)
    source = name if has_torch_extra() else _ONNX_EXPORTS.get(name, name)
    runtimes = ["torch"] * has_torch_extra() + ["onnx"] * (modality is Modality.TEXT)
    return _fetch(source, None, modality, runtimes)[1]


def name_of(model: PinnedModel) -> str:
    """A pinned model's name, for `refusal`. Raises if a file has given it a malformed one."""
    if ".." in model.source or not re.fullmatch("[0-9a-f]{40}", model.revision):
        raise ModelUnavailable("the encoder's name or revision is malformed")
    return model.source


def folder_of(model: PinnedModel, modality: Modality) -> Path:
    """Where a pinned model's files are on this machine. They are fetched if need be."""
    if model.runtime == "torch" and not has_torch_extra():
        raise ModelUnavailable(NEEDS_TORCH)
    folder, found = _fetch(model.source, model.revision, modality, [model.runtime])
    if found != model:
        raise ModelUnavailable("its folder has changed, or differs between the workers")
    return folder


@lru_cache(1)
def load(model: PinnedModel, modality: Modality) -> Encoder:
    """The encoder, which this process keeps until it loads another."""
    folder = folder_of(model, modality)
    try:
        if model.runtime == "onnx":
            from askwell.encoders.onnx_text import OnnxTextEncoder

            weights = next(folder / name for name in _ONNX_WEIGHTS if (folder / name).is_file())
            return OnnxTextEncoder(folder, weights)
        from askwell.encoders import pytorch

        is_text = modality is Modality.TEXT
        return pytorch.TorchTextEncoder(folder) if is_text else pytorch.TorchImageEncoder(folder)
    except Exception as error:  # The runtimes raise their own kinds, and plain `Exception`.
        raise ModelUnavailable(f"it cannot be loaded: {_first_line(error)}") from error


def _fetch(
    source: str, revision: str | None, modality: Modality, runtimes: list[str]
) -> tuple[Path, PinnedModel]:
    if not is_folder(source):
        folder, runtime = _cached(source, revision, modality, runtimes) or _download(
            source, revision, modality, runtimes
        )
        return folder, PinnedModel(source, folder.name, runtime)
    folder = Path(source)
    if not folder.is_dir():
        raise ModelUnavailable("this worker has no such folder")
    runtime, files = _needed_files(_files_in(folder), modality, runtimes)
    return folder, PinnedModel(source, _hash_of(folder, files), runtime)


def _cached(
    source: str, revision: str | None, modality: Modality, runtimes: list[str]
) -> tuple[Path, Literal["onnx", "torch"]] | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(source, "config.json", revision=revision)
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    try:
        return folder, _needed_files(_files_in(folder), modality, runtimes)[0]
    except ModelUnavailable:
        return None


def _download(
    source: str, revision: str | None, modality: Modality, runtimes: list[str]
) -> tuple[Path, Literal["onnx", "torch"]]:
    from huggingface_hub import hf_hub_download, model_info
    from huggingface_hub.errors import RepositoryNotFoundError

    try:
        # One brief request comes first, as a download would retry an unreachable hub for minutes.
        listed = model_info(source, revision=revision, timeout=_HUB_TIMEOUT_SECONDS).siblings
        runtime, files = _needed_files([one.rfilename for one in listed or ()], modality, runtimes)
        paths = {name: hf_hub_download(source, name, revision=revision) for name in files}
    except ModelUnavailable:
        raise
    except RepositoryNotFoundError as error:
        raise ModelUnavailable("Hugging Face has no such model, or it needs HF_TOKEN") from error
    except Exception as error:  # Which kinds depends on the hub client's HTTP library.
        message = f"it cannot be fetched from Hugging Face: {_first_line(error)}"
        raise ModelUnavailable(message) from error
    return Path(paths["config.json"]).parent, runtime


def _needed_files(
    files: Collection[str], modality: Modality, runtimes: list[str]
) -> tuple[Literal["onnx", "torch"], list[str]]:
    """The first of `runtimes` that can load the files, and those that it reads.

    The main weights are last, so that a download that has them is complete.
    """
    for required in ("config.json", _INPUT_SETTINGS[modality]):
        if required not in files:
            raise ModelUnavailable(f"it has no {required}, so it is no {modality} model")
    settings = [name for name in files if any(fnmatchcase(name, p) for p in _SETTINGS_PATTERNS)]
    has_safetensors = any(name in files for name in _SAFETENSORS)
    if "torch" in runtimes and has_safetensors:
        for path in map(PurePosixPath, files):
            if path.name in _PICKLES and str(path.with_name(_SAFETENSORS[0])) not in files:
                raise ModelUnavailable(f"{path} is a pickle; save the model as safetensors")
        needed = settings + [name for name in files if name.endswith(".safetensors")]
        return "torch", sorted(needed, key=lambda name: (name in _SAFETENSORS, name))
    if "onnx" in runtimes and (exports := [name for name in _ONNX_WEIGHTS if name in files]):
        external = [name for name in files if name == f"{exports[0]}_data"]
        return "onnx", [*sorted(settings), *external, exports[0]]
    if has_safetensors:
        raise ModelUnavailable(NEEDS_TORCH)
    raise ModelUnavailable("it has no safetensors or ONNX weights, and pickles are never loaded")


def _files_in(folder: Path) -> list[str]:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return [path.as_posix() for path in paths if not path.parts[0].startswith(".")]


def _hash_of(folder: Path, files: list[str]) -> str:
    digests = {}
    for name in files:
        with (folder / name).open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()[:40]


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")
