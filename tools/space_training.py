"""The shape of the lung-space network, and its batches of examples."""

import numpy as np
import torch

from LungTextureQuantLib.anatomy.space_grid import CLASS_COUNT, WINDOWS_HU, apply_windows, fold_blocks

from .space_examples import Examples
from .unet import UNet

WIDTHS = (32, 32, 48, 48)
"""Channels at 8, 16, 32 and 64 mm."""
BATCH_SIZE = 2


def make_network() -> UNet:
    """Its input and output hold blocks of 2 x 2 x 2 voxels as channels."""
    return UNet(3, 8 * len(WINDOWS_HU), WIDTHS, 8 * CLASS_COUNT, first_size=1)


def draw_batch(examples: Examples) -> tuple[torch.Tensor, torch.Tensor]:
    """Folded windows as (example, channel, z, y, x), and the classes' shares as (class, voxel)."""
    windows, targets = [], []
    for _ in range(BATCH_SIZE):
        hu, shares = examples.draw()
        windows.append(fold_blocks(apply_windows(hu)))
        targets.append(fold_blocks(shares).reshape(-1, CLASS_COUNT))
    return torch.from_numpy(np.stack(windows)).permute(0, 4, 1, 2, 3), torch.from_numpy(
        np.concatenate(targets).T.copy()
    )
