"""Applying a small U-Net (Ronneberger et al., MICCAI 2015) without torch. ``tools/unet.py`` trains the same layers."""

from collections.abc import Mapping
from functools import reduce

import numpy as np

from .convolution import add_frame, convolve, within_frame


def apply_unet(features: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """From (z, y, x, input) to the scores, (z, y, x, output).

    Args:
        features: Each length that the network halves is a multiple of all its halvings.
        weights: For each layer, ``LAYER_weights`` as (z, y, x, input, output) and ``LAYER_bias``. A network whose
            kernels are one slice deep sees each slice alone.
    """
    level_count = sum(name.startswith("down") and name.endswith("a_bias") for name in weights)
    has_depth = len(weights["down0b_weights"]) > 1
    frame = (int(has_depth), 1, 1)

    def apply_layer(name: str, inputs: np.ndarray, floor: float = 0.0) -> np.ndarray:
        return convolve(inputs, frame, weights[f"{name}_weights"], weights[f"{name}_bias"], floor)

    def as_blocks(framed: np.ndarray) -> np.ndarray:
        """A view, with an axis for the two halves after each of z, y and x."""
        inner = within_frame(framed, frame)
        _, height, width, channels = inner.shape
        return inner.reshape(-1, 1 + has_depth, height // 2, 2, width // 2, 2, channels)

    framed = add_frame(features, frame)
    skipped = []
    for level in range(level_count):
        if level:
            skipped.append(framed)
            framed = add_frame(_pool(as_blocks(framed)), frame)
        framed = apply_layer(f"down{level}b", apply_layer(f"down{level}a", framed))
    for level in reversed(range(level_count - 1)):
        coarse = within_frame(apply_layer(f"up{level}a", framed), frame)
        framed = skipped.pop()
        blocks = as_blocks(framed)
        blocks += coarse.repeat(2, axis=2).reshape(len(blocks), 1, -1, 1, *blocks.shape[4:])
        framed = apply_layer(f"up{level}b", framed)
    return within_frame(apply_layer("head", framed, -np.inf), frame)


def _pool(blocks: np.ndarray) -> np.ndarray:
    """The greatest of each block, sooner than ``max`` finds it."""
    for axis in (3, 4, 1):
        blocks = reduce(np.maximum, np.moveaxis(blocks, axis, 0))
    return blocks
