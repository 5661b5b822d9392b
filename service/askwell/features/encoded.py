"""An encoding as a block of features."""

from dataclasses import replace

import numpy as np

from askwell.core.dataset import Block, BlockKind, Dataset, Modality

ENCODED_KINDS = {Modality.TEXT: BlockKind.WORDS, Modality.IMAGE: BlockKind.THUMBNAILS}
"""The block that stands for a row's text or image where there is no encoder."""


def encoded_block(dataset: Dataset) -> int:
    """The position of the block that an encoding replaces."""
    return [block.kind for block in dataset.blocks].index(
        ENCODED_KINDS[dataset.modality or Modality.TEXT]
    )


def with_vectors(dataset: Dataset, is_outline: bool = False) -> Dataset:
    """The data set with its encoding's `mean` view in place of its words or thumbnails.

    For an outline, which needs only shapes and signs, the block takes no memory.
    """
    if dataset.encoding is None:
        return dataset
    replaced = ENCODED_KINDS[dataset.modality or Modality.TEXT]
    mean = dataset.encoding.views["mean"]
    matrix = np.broadcast_to(-1.0, mean.shape) if is_outline else mean.astype(np.float64)
    vectors = Block(BlockKind.VECTORS, matrix)
    others = (block for block in dataset.blocks if block.kind is not replaced)
    return replace(dataset, blocks=(*others, vectors), encoding=None)
