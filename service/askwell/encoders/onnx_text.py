"""The text encoder of the plain install, on ONNX Runtime."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from askwell.encoders.text import TextEncoder, TokenStates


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

    def _run(self, windows: list[list[int]]) -> Iterator[TokenStates]:
        # One at a time: a quantized model scales its activations by the whole batch's range.
        for window in windows:
            ids = np.array([window], np.int64)
            known = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            yield self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
