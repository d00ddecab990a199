"""The autoencoder's encoder in numpy, and the form in which both it and torch take their input.

Each convolution's stride is the size of its kernel: 4, 2 and 2. With the cells in nested order, so that each eight
in a row make a cube, such a convolution is a reshape and a matrix product. A CPU does that many times faster.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

CELL_VOXELS = 4**3
"""Under the first kernel."""
CELLS = (8**3, 4**3, 2**3)
"""The places of each convolution."""
WIDTHS = (24, 48, 48)
HIDDEN = 96
OUTPUT_LAYER = len(CELLS) + 1
"""Layers are numbered from 0: the convolutions, the hidden layer, then this one with a unit for each cluster."""


class NetworkInput(NamedTuple):
    """Regions by cell, channel and voxel.

    Attributes:
        values: Of about unit spread. Where there is no lung, they are the mean of the region's lung.
        lung: Where there is.
        weights: For each convolution, what its cells count in a region's mean. Those at the pleura count little.
    """

    values: np.ndarray
    lung: np.ndarray
    weights: list[np.ndarray]


def network_input(regions: np.ndarray) -> NetworkInput:
    """Put uint8 codes of shape (N, channels, 32, 32, 32) into nested order, as (N, cells, channels, voxels)."""
    count, channels = regions.shape[:2]
    rows = np.ascontiguousarray(regions).view(np.uint32).reshape(count, channels, 2, 2, 2, 4, 2, 2, 2, 4, 2, 2, 2)
    nested = rows.transpose(0, 2, 6, 10, 3, 7, 11, 4, 8, 12, 1, 5, 9).copy()  # four voxels move as one number
    codes = nested.view(np.uint8).reshape(count, CELLS[0], channels, CELL_VOXELS)
    lung = codes[:, :, :1] > 0
    counts = np.einsum("rcij->rc", lung.view(np.uint8)).astype(np.float32)
    values = codes.astype(np.float32)
    means = np.einsum("rcij->ri", values) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    np.copyto(values, means[:, None, :, None], where=~lung)
    values -= 128
    values *= 1 / 32
    weights = [np.square(np.square(counts.reshape(count, cells, -1).sum(axis=2))) for cells in CELLS]
    return NetworkInput(values, lung, [own / np.maximum(own.sum(axis=1, keepdims=True), 1) for own in weights])


def reorder_clusters(encoder: dict[str, np.ndarray], order: np.ndarray) -> dict[str, np.ndarray]:
    """The encoder whose cluster ``n`` is this one's cluster ``order[n]``."""
    return encoder | {key: encoder[key][..., order] for key in (f"weights{OUTPUT_LAYER}", f"bias{OUTPUT_LAYER}")}


def activations(encoder: dict[str, np.ndarray], regions: np.ndarray) -> np.ndarray:
    """A row for each region, which sums to one.

    ``regions`` is uint8 codes of shape (N, channels, 32, 32, 32). The result has shape (N, clusters).
    """

    def layer(number: int, inputs: np.ndarray) -> np.ndarray:
        return inputs @ encoder[f"weights{number}"] + encoder[f"bias{number}"]

    features, _, weights = network_input(regions)
    pooled = []
    for number, own in enumerate(weights):
        features = np.maximum(layer(number, features.reshape(own.size, -1)), 0).reshape(*own.shape, -1)
        pooled.append((own[:, None] @ features)[:, 0])
    return softmax(layer(OUTPUT_LAYER, np.maximum(layer(len(CELLS), np.hstack(pooled)), 0)), axis=1)
