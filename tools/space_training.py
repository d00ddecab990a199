"""The lung-space network in torch, and its training. ``anatomy/space_network.py`` applies the same layers."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from LungTextureQuantLib.anatomy.space_grid import CLASS_COUNT, WINDOWS_HU, apply_windows, fold_blocks

from .space_examples import Examples

WIDTHS = (32, 32, 48, 48)
"""Channels at 8, 16, 32 and 64 mm."""
BATCH_SIZE = 2
LEARNING_RATE = 3e-3
FROZEN_STATISTICS_FROM = 0.6
"""From this share of the training on, batch normalisation uses its running statistics, as it does when applied."""
REPORT_EVERY = 250


def _layer(inputs: int, outputs: int, size: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, size, padding=size // 2, bias=False),
        nn.BatchNorm3d(outputs, momentum=0.03),
        nn.ReLU(inplace=True),
    )


class UNet(nn.Module):
    """A 3D U-Net whose input and output hold blocks of 2 x 2 x 2 voxels as channels."""

    def __init__(self) -> None:
        super().__init__()
        layers = {"down0a": _layer(8 * len(WINDOWS_HU), WIDTHS[0], 1), "down0b": _layer(WIDTHS[0], WIDTHS[0])}
        for level in range(1, len(WIDTHS)):
            layers[f"down{level}a"] = _layer(WIDTHS[level - 1], WIDTHS[level])
            layers[f"down{level}b"] = _layer(WIDTHS[level], WIDTHS[level])
            layers[f"up{level - 1}a"] = _layer(WIDTHS[level], WIDTHS[level - 1])
            layers[f"up{level - 1}b"] = _layer(WIDTHS[level - 1], WIDTHS[level - 1])
        self.layers = nn.ModuleDict(layers)
        self.head = nn.Conv3d(WIDTHS[0], 8 * CLASS_COUNT, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        skipped = []
        for level in range(len(WIDTHS)):
            if level:
                skipped.append(features)
                features = functional.max_pool3d(features, 2)
            features = self.layers[f"down{level}b"](self.layers[f"down{level}a"](features))
        for level in reversed(range(len(WIDTHS) - 1)):
            enlarged = functional.interpolate(self.layers[f"up{level}a"](features), scale_factor=2)
            features = self.layers[f"up{level}b"](enlarged + skipped.pop())
        return self.head(features)

    def export_arrays(self) -> dict[str, np.ndarray]:
        """Each layer's weights as (z, y, x, input, output), and its bias, with the normalisation folded in."""
        state = {name: value.numpy() for name, value in self.state_dict().items()}
        arrays = {"head_weights": state["head.weight"].transpose(2, 3, 4, 1, 0), "head_bias": state["head.bias"]}
        for name in self.layers:
            gain = state[f"layers.{name}.1.weight"] / np.sqrt(state[f"layers.{name}.1.running_var"] + 1e-5)
            arrays[f"{name}_weights"] = state[f"layers.{name}.0.weight"].transpose(2, 3, 4, 1, 0) * gain
            arrays[f"{name}_bias"] = state[f"layers.{name}.1.bias"] - gain * state[f"layers.{name}.1.running_mean"]
        return {name: np.ascontiguousarray(array, np.float16) for name, array in arrays.items()}


def train_network(network: UNet, examples: Examples, iterations: int) -> Iterator[tuple[int, float]]:
    """Train in place. Now and then yields the iteration, and the mean loss since the last time."""
    network.to(memory_format=torch.channels_last_3d)
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, iterations, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    losses = []
    for iteration in range(1, iterations + 1):
        network.train(iteration < FROZEN_STATISTICS_FROM * iterations)
        windows, targets = _draw_batch(examples)
        with torch.autocast("cpu", torch.bfloat16):
            scores = network(windows)
        scores = scores.permute(0, 2, 3, 4, 1).reshape(-1, CLASS_COUNT).float().T.contiguous()
        loss = -(targets * functional.log_softmax(scores, 0)).sum(0).mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if iteration % REPORT_EVERY == 0 or iteration == iterations:
            yield iteration, float(np.mean(losses))
            losses.clear()


def _draw_batch(examples: Examples) -> tuple[torch.Tensor, torch.Tensor]:
    """Folded windows as (example, channel, z, y, x), and the classes' shares as (class, voxel)."""
    windows, targets = [], []
    for _ in range(BATCH_SIZE):
        hu, shares = examples.draw()
        windows.append(fold_blocks(apply_windows(hu)))
        targets.append(fold_blocks(shares).reshape(-1, CLASS_COUNT))
    return torch.from_numpy(np.stack(windows)).permute(0, 4, 1, 2, 3), torch.from_numpy(
        np.concatenate(targets).T.copy()
    )
