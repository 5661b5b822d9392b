"""A sentence encoder that is fine-tuned on the labels so far."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from typing import Any, Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, PROBABILITIES, TEXTS
from askwell.core.dataset import Modality, Texts
from askwell.core.evidence import Evidence
from askwell.core.exported import ExportedModel, ModelInputs, ModelOutputs
from askwell.core.learner import Learner, Model
from askwell.core.points import PerPoints, Points
from askwell.core.problem_size import ProblemSize
from askwell.encoders import models
from askwell.encoders.names import MINILM, EncoderName
from askwell.encoders.text import TextEncoder
from askwell.errors import AskwellError
from askwell.learners.exported import LinearForm, by_class
from askwell.numerics.arrays import Float32s, Floats, blocks
from askwell.temporary import temporary_folder

_PAIRS_A_STEP = 16
_MAX_TUNING_ROWS = 2000
"""The library lists every pair of rows before it draws some."""
_ROWS_AT_ONCE = 1024
_MODEL_BYTES = 1.5 * 1024**3


class SetFit(Learner):
    """Fine-tune a sentence encoder to bring texts of one class together, then fit logistic
    regression on its vectors (Tunstall and others, 2022).

    Strong where classes are not topics, and slow: every fit starts from the pretrained model, and
    takes minutes on a CPU. Use it with a large `batch_size`, also as `judged_by`, or as a
    campaign's `final_learner`. It needs the `torch` extra on the workers.
    """

    name: Literal["setfit"] = "setfit"
    needs = frozenset({CLASSES, TEXTS})
    provides = frozenset({PROBABILITIES})

    model: EncoderName = MINILM
    """The sentence-transformers model to start from: its name or folder."""
    pairs: int = Field(20, ge=1, le=1000)
    """For each labelled row, the pairs drawn within a class, and as many across classes."""
    max_steps: int = Field(500, ge=1, le=100_000)
    """The most training steps, of 16 pairs each."""
    learning_rate: float = Field(2e-5, gt=0, le=1)
    """The step size of the optimizer that fine-tunes the model."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        from sklearn.linear_model import LogisticRegression

        texts = evidence.problem.texts
        assert texts is not None
        examples = [texts.rows[row] for row in _file_rows(evidence.examples)]
        pinned = self._pinned(texts)
        encoder = self._fine_tune(pinned, examples, evidence)
        vectors = encoder.encode(examples)["mean"].astype(np.float64)
        head = LogisticRegression(C=10, max_iter=1000).fit(vectors, evidence.labels)
        return _FineTuned(self, evidence, pinned, encoder, head)

    def memory_bytes(self, shape: ProblemSize) -> float:
        return _MODEL_BYTES + super().memory_bytes(shape)

    def _pinned(self, texts: Texts) -> models.PinnedModel:
        if revision := texts.revisions.get(self.model):
            return models.PinnedModel(self.model, revision, "torch")
        if not models.has_torch_extra():
            raise AskwellError(f"setfit cannot run: {models.NEEDS_TORCH}")
        return models.pin(self.model, Modality.TEXT)

    def _fine_tune(
        self, pinned: models.PinnedModel, examples: list[str], evidence: Evidence
    ) -> Any:
        try:
            import setfit
            from datasets import Dataset

            from askwell.encoders.pytorch import TorchTextEncoder
        except ImportError as error:
            raise AskwellError(f"setfit cannot run: {models.NEEDS_TORCH}") from error

        encoder = TorchTextEncoder(models.folder_of(pinned, Modality.TEXT))
        generator = evidence.generator()
        chosen = generator.permutation(len(examples))[:_MAX_TUNING_ROWS].tolist()
        rows = {"text": [examples[at] for at in chosen], "label": evidence.labels[chosen].tolist()}
        steps = -(-2 * self.pairs * len(chosen) // _PAIRS_A_STEP)
        with temporary_folder() as scratch, _quietly():
            arguments = setfit.TrainingArguments(
                output_dir=str(scratch),
                batch_size=_PAIRS_A_STEP,
                num_iterations=self.pairs,
                max_steps=min(steps, self.max_steps),
                body_learning_rate=self.learning_rate,
                seed=int(generator.integers(2**31)),
                show_progress_bar=False,
                report_to="none",
                logging_strategy="no",
                save_strategy="no",
            )
            setfit.logging.set_verbosity_error()
            trainer = setfit.Trainer(
                setfit.SetFitModel(encoder.model), arguments, Dataset.from_dict(rows)
            )
            trainer.train_embeddings(rows["text"], rows["label"])
        encoder.model.eval()
        return encoder


class _FineTuned(Model):
    def __init__(
        self,
        learner: SetFit,
        evidence: Evidence,
        pinned: models.PinnedModel,
        encoder: Any,
        head: Any,
    ) -> None:
        super().__init__(learner, evidence)
        self._pinned, self._encoder, self._head = pinned, encoder, head
        self._known = PerPoints(lambda whole: np.full((len(whole), evidence.class_count), np.nan))

    def predict_proba(self, points: Points) -> Floats:
        texts, known = self.evidence.problem.texts, self._known(points.whole)
        assert texts is not None
        new = np.unique(points.rows[np.isnan(known[points.rows, 0])])
        for part in blocks(len(new), _ROWS_AT_ONCE):
            rows = new[part]
            some = [texts.rows[row] for row in _file_rows(points.whole[rows])]
            vectors = self._encoder.encode(some)["mean"].astype(np.float64)
            known[rows] = 0
            known[np.ix_(rows, self._head.classes_)] = self._head.predict_proba(vectors)
        return known[points.rows]

    def export(self) -> "FineTunedForm":
        head, count = self._head, self.evidence.class_count
        weights, intercepts = head.coef_.T, head.intercept_
        if len(head.classes_) == 2:
            weights, intercepts = weights * [0, 1], intercepts * [0, 1]
        intercepts = by_class(intercepts, head.classes_, count, -np.inf)
        linear = LinearForm(by_class(weights, head.classes_, count), intercepts, "softmax")
        tuned = {name: one.cpu().numpy() for name, one in self._encoder.model.state_dict().items()}
        return FineTunedForm(self._pinned, tuned, linear)


@dataclass(frozen=True, eq=False)
class FineTunedForm(ExportedModel):
    """The tuned weights. The architecture and the tokenizer are those of the `pretrained` model."""

    needs_worker = True

    pretrained: models.PinnedModel
    weights: dict[str, Float32s]
    head: LinearForm

    @cached_property
    def _encoder(self) -> TextEncoder:
        folder = models.folder_of(self.pretrained, Modality.TEXT)
        import torch

        from askwell.encoders.pytorch import TorchTextEncoder

        encoder = TorchTextEncoder(folder)
        encoder.model.load_state_dict({key: torch.tensor(at) for key, at in self.weights.items()})
        return encoder

    def __call__(self, inputs: ModelInputs) -> ModelOutputs:
        return self.head(ModelInputs(self._encoder.encode(inputs.texts)["mean"].astype(np.float64)))


@contextmanager
def _quietly() -> Iterator[None]:
    """The trainer prints its progress and timings whatever it is told."""
    sink = StringIO()
    with redirect_stdout(sink), redirect_stderr(sink), warnings.catch_warnings(action="ignore"):
        yield


def _file_rows(points: Points) -> list[int]:
    if points.file_rows is None:
        raise AskwellError("setfit reads each row's text, so it cannot use made-up points")
    return list(points.file_rows[points.rows].tolist())
