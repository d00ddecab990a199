"""Training the autoencoder so that it can be stopped at any moment and still end the same."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch

from ..core.progress import Progress
from ..io.atomic import atomic_file
from .autoencoder import Autoencoder

BATCH = 64
LEARNING_RATE = 3e-3
WARM_UP_ITERATIONS = 20
CHECKPOINT_SECONDS = 15.0
Draw = Callable[[int, np.random.Generator], np.ndarray]
"""Gives so many random regions."""


def fit_autoencoder(
    draw: Draw, channels: int, clusters: int, iterations: int, seed: int, checkpoint: Path, progress: Progress
) -> tuple[Autoencoder, np.ndarray]:
    """The network, and each iteration's two losses. ``checkpoint`` must be a name that only this very training uses."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = Autoencoder(channels, clusters).to("cuda" if torch.cuda.is_available() else "cpu")
    optimiser = torch.optim.Adam(network.parameters())
    losses = _restore(checkpoint, network, optimiser)
    saved = time.monotonic()
    for iteration in range(len(losses), iterations):
        progress(iteration / iterations)
        rng = np.random.default_rng([seed, iteration])  # so no generator's state has to be kept
        rate = LEARNING_RATE * min(
            (iteration + 1) / WARM_UP_ITERATIONS, (1 + math.cos(math.pi * iteration / iterations)) / 2
        )
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        both = network.losses(draw(BATCH, rng), rng)
        both.sum().backward()
        optimiser.step()
        losses.append(both.tolist())
        if iteration == iterations - 1 or time.monotonic() >= saved + CHECKPOINT_SECONDS:
            _save(checkpoint, network, optimiser, losses)
            saved = time.monotonic()
    return network.eval(), np.array(losses)


def _save(checkpoint: Path, network: Autoencoder, optimiser: torch.optim.Adam, losses: list[list[float]]) -> None:
    tensors = dict(network.state_dict())
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{number}.{name}": tensor for name, tensor in state.items()}
    with atomic_file(checkpoint) as path, path.open("wb") as file:
        np.savez(file, losses=losses, **{name: tensor.cpu().numpy() for name, tensor in tensors.items()})


def _restore(checkpoint: Path, network: Autoencoder, optimiser: torch.optim.Adam) -> list[list[float]]:
    """The losses so far. Without a whole checkpoint there are none, and the training starts afresh."""
    try:
        with np.load(checkpoint, allow_pickle=False) as archive:
            tensors = {name: torch.from_numpy(array) for name, array in archive.items()}
        weights = {name: tensors[name] for name in network.state_dict()}
        state = optimiser.state_dict()
        for number in state["param_groups"][0]["params"]:
            state["state"][number] = {name: tensors[f"{number}.{name}"] for name in ("step", "exp_avg", "exp_avg_sq")}
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return []
    network.load_state_dict(weights)
    optimiser.load_state_dict(state)
    return tensors["losses"].tolist()
