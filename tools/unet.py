"""The U-Net in torch, and its training. ``core/unet.py`` applies the same layers."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

LEARNING_RATE = 3e-3
FROZEN_STATISTICS_FROM = 0.6
"""From this share of the training on, batch normalisation uses its running statistics, as it does when applied."""
REPORT_EVERY = 250


class UNet(nn.Module):
    """In two or three dimensions, with ``widths`` channels at each level. Its first kernel has ``first_size``."""

    def __init__(self, dimensions: int, inputs: int, widths: Sequence[int], outputs: int, first_size: int) -> None:
        super().__init__()
        convolution = nn.Conv3d if dimensions == 3 else nn.Conv2d
        normalisation = nn.BatchNorm3d if dimensions == 3 else nn.BatchNorm2d

        def layer(before: int, after: int, size: int = 3) -> nn.Sequential:
            return nn.Sequential(
                convolution(before, after, size, padding=size // 2, bias=False),
                normalisation(after, momentum=0.03),
                nn.ReLU(inplace=True),
            )

        layers = {"down0a": layer(inputs, widths[0], first_size), "down0b": layer(widths[0], widths[0])}
        for level in range(1, len(widths)):
            layers[f"down{level}a"] = layer(widths[level - 1], widths[level])
            layers[f"down{level}b"] = layer(widths[level], widths[level])
            layers[f"up{level - 1}a"] = layer(widths[level], widths[level - 1])
            layers[f"up{level - 1}b"] = layer(widths[level - 1], widths[level - 1])
        self.layers = nn.ModuleDict(layers)
        self.head = convolution(widths[0], outputs, 1)
        self.level_count = len(widths)
        self.halve = nn.MaxPool3d(2) if dimensions == 3 else nn.MaxPool2d(2)
        self.memory_format = torch.channels_last_3d if dimensions == 3 else torch.channels_last

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        skipped = []
        for level in range(self.level_count):
            if level:
                skipped.append(features)
                features = self.halve(features)
            features = self.layers[f"down{level}b"](self.layers[f"down{level}a"](features))
        for level in reversed(range(self.level_count - 1)):
            enlarged = functional.interpolate(self.layers[f"up{level}a"](features), scale_factor=2)
            features = self.layers[f"up{level}b"](enlarged + skipped.pop())
        return self.head(features)

    def export_arrays(self) -> dict[str, np.ndarray]:
        """Each layer's weights as (z, y, x, input, output), and its bias, with the normalisation folded in."""
        state = {name: value.numpy() for name, value in self.state_dict().items()}

        def reorder(weights: np.ndarray) -> np.ndarray:
            return (weights if weights.ndim == 5 else weights[:, :, None]).transpose(2, 3, 4, 1, 0)

        arrays = {"head_weights": reorder(state["head.weight"]), "head_bias": state["head.bias"]}
        for name in self.layers:
            gain = state[f"layers.{name}.1.weight"] / np.sqrt(state[f"layers.{name}.1.running_var"] + 1e-5)
            arrays[f"{name}_weights"] = reorder(state[f"layers.{name}.0.weight"]) * gain
            arrays[f"{name}_bias"] = state[f"layers.{name}.1.bias"] - gain * state[f"layers.{name}.1.running_mean"]
        return {name: np.ascontiguousarray(array, np.float16) for name, array in arrays.items()}


def train_unet(
    network: UNet,
    draw_batch: Callable[[], tuple[torch.Tensor, torch.Tensor]],
    iterations: int,
    learning_rate: float = LEARNING_RATE,
    penalty: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] | None = None,
) -> Iterator[tuple[int, float]]:
    """Train in place. Now and then yields the iteration, and the mean loss since the last time.

    Args:
        draw_batch: Gives inputs as (example, channel, ...), and the classes' weighted shares as (class, voxel).
        penalty: Is added to the loss, from the inputs and the log probabilities, which are (class, voxel).
    """
    network.to(memory_format=network.memory_format)
    optimiser = torch.optim.AdamW(network.parameters(), learning_rate, weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, iterations, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    has_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))  # emulating it is slower than float32
    losses = []
    for iteration in range(1, iterations + 1):
        network.train(iteration < FROZEN_STATISTICS_FROM * iterations)
        inputs, targets = draw_batch()
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
            scores = network(inputs)
        scores = scores.movedim(1, -1).reshape(-1, len(targets)).float().T.contiguous()
        log_probabilities = functional.log_softmax(scores, 0)
        loss = -(targets * log_probabilities).sum(0).mean()
        if penalty:
            loss = loss + penalty(inputs, log_probabilities)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if iteration % REPORT_EVERY == 0 or iteration == iterations:
            yield iteration, float(np.mean(losses))
            losses.clear()
