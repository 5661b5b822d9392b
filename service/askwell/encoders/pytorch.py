"""The encoders of the `torch` extra. They use a GPU where there is one."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from askwell.encoders.text import TextEncoder, Views, WindowOutput, unit_length
from askwell.numerics.arrays import blocks

_SAFE_LOADING: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
_WINDOWS_AT_ONCE = 256
_IMAGES_AT_ONCE = {"cpu": 4, "gpu": 64}


def prepare_device() -> str:
    """Keep PyTorch quiet and to one core, as a worker is, and name the device to use."""
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator.type if accelerator else "cpu"


def load_sentence_transformer(folder: Path) -> Any:
    """Any text model as a `SentenceTransformer`; one that names no pooling gets the mean."""
    from sentence_transformers import SentenceTransformer

    weights = {"use_safetensors": True, "dtype": torch.float32}
    return SentenceTransformer(
        str(folder), device=prepare_device(), model_kwargs=weights, **_SAFE_LOADING
    )


class TorchTextEncoder(TextEncoder):
    """Runs a sentence-transformers model, with its own pooling."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.model = load_sentence_transformer(folder).eval()

    def _run(self, windows: list[list[int]]) -> Iterator[WindowOutput]:
        for part in blocks(len(windows), _WINDOWS_AT_ONCE):
            outputs: dict[int, WindowOutput] = {}
            by_length = sorted(range(part.start, part.stop), key=lambda at: len(windows[at]))
            # A batch has windows of one length, so nothing is padded.
            for _, group in groupby(by_length, key=lambda at: len(windows[at])):
                batch = list(group)
                outputs.update(
                    zip(batch, self._forward([windows[at] for at in batch]), strict=True)
                )
            yield from (outputs[at] for at in range(part.start, part.stop))

    def _forward(self, windows: list[list[int]]) -> Iterator[WindowOutput]:
        ids = torch.tensor(windows, device=self.model.device)
        with torch.inference_mode():
            output = self.model({"input_ids": ids, "attention_mask": torch.ones_like(ids)})
        arrays = (output[key].cpu().numpy() for key in ("token_embeddings", "sentence_embedding"))
        return map(WindowOutput, *arrays)


class TorchImageEncoder:
    """Runs a vision model of the transformers library, less its classifier."""

    def __init__(self, folder: Path) -> None:
        self._device = prepare_device()
        # The function's module, since the top-level name is a stub where torchvision is absent.
        from transformers.models.auto.image_processing_auto import AutoImageProcessor

        self._processor = AutoImageProcessor.from_pretrained(folder, backend="pil", **_SAFE_LOADING)
        model, loading = transformers.AutoModel.from_pretrained(
            folder,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
            **_SAFE_LOADING,
        )
        self._model = getattr(model, "vision_model", model).to(self._device).eval()
        # A classifier's checkpoint may have no pooler, which would then have random weights.
        self._has_pooler = not any("pooler" in key for key in loading["missing_keys"])

    def encode(self, files: Sequence[bytes]) -> Views:
        """The `mean` view of `Encoding`, for one or more image files."""
        size = _IMAGES_AT_ONCE["cpu" if self._device == "cpu" else "gpu"]
        parts = [self._forward(files[part]) for part in blocks(len(files), size)]
        return {"mean": unit_length(np.concatenate(parts)).astype(np.float16)}

    def _forward(self, files: Sequence[bytes]) -> Any:
        images = [Image.open(BytesIO(file)).convert("RGB") for file in files]
        pixels = self._processor(images=images, return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            output = self._model(pixel_values=pixels.to(self._device))
        pooled = output.get("pooler_output") if self._has_pooler else None
        vectors = output.last_hidden_state[:, 0] if pooled is None else pooled
        return vectors.flatten(1).cpu().numpy()
