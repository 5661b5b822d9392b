"""The text encoder of the plain install, on ONNX Runtime."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from askwell.encoders.text import TextEncoder, WindowOutput


class OnnxTextEncoder(TextEncoder):
    """Runs an exported transformer on one core."""

    def __init__(self, folder: Path, weights: Path) -> None:
        import onnxruntime

        super().__init__(folder)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]
        pooling = folder / "1_Pooling" / "config.json"
        modes = json.loads(pooling.read_bytes()) if pooling.exists() else {}
        self._pools_first = (
            modes.get("pooling_mode_cls_token") or modes.get("pooling_mode") == "cls"
        )

    def _run(self, windows: list[list[int]]) -> Iterator[WindowOutput]:
        # One at a time: a quantized model scales its activations by the whole batch's range.
        for window in windows:
            ids = np.array([window], np.int64)
            known = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            tokens = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
            yield WindowOutput(tokens, tokens[0] if self._pools_first else tokens.mean(axis=0))
