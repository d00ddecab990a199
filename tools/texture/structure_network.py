"""Fitting the network of ``features/structures.py``."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from LungTextureQuantLib.features.structures import CERTAIN, Structure, fold_pixels, network_inputs

from ..unet import LEARNING_RATE, UNet, train_unet
from .examples import SIDE, Example

WIDTHS = (32, 32, 32)
"""Channels at 2.1, 4.2 and 8.4 mm."""
WEIGHTS = torch.tensor([1.0, 1.0, 1.5, 1.0, 2.0])[:, None] / CERTAIN
"""Of each ``Structure`` in the loss. Lumina and cysts are rare."""
CROP = 64
BATCH_SIZE = 16
REFINING_RATE = 8e-4
AGREEMENT_CELLS = 4
"""Of 2.1 mm."""
AGREEMENT_WEIGHT = 5.0


def make_network() -> UNet:
    return UNet(2, 12, WIDTHS, 4 * len(Structure), first_size=3)


def fit_structures(
    network: UNet, examples: Sequence[Example], iterations: int, seed: int, *, is_refining: bool = False
) -> dict[str, np.ndarray]:
    """While it is refined, the network sees each crop through two scanners, and must find as much lesion in both."""
    rng = np.random.default_rng(seed)
    rate, penalty = (REFINING_RATE, _penalise_disagreement) if is_refining else (LEARNING_RATE, None)
    for iteration, loss in train_unet(
        network, lambda: _draw_batch(examples, rng, is_refining), iterations, rate, penalty
    ):
        print(f"Structures: iteration {iteration} of {iterations}, loss {loss:.4f}", flush=True)
    return network.export_arrays()


def _penalise_disagreement(inputs: torch.Tensor, log_probabilities: torch.Tensor) -> torch.Tensor:
    """Between the roots of the lesion shares of each pair of crops, in squares of ``AGREEMENT_CELLS``."""
    lesions = log_probabilities[[Structure.HOLE, Structure.CYST]].exp().sum(0)
    lung = inputs.movedim(1, -1)[..., 2::3]
    shares = functional.avg_pool2d((lesions.reshape(lung.shape) * lung).mean(-1), AGREEMENT_CELLS)
    roots = (shares + 0.01).sqrt()
    return AGREEMENT_WEIGHT * (roots[::2] - roots[1::2]).square().mean()


def _draw_batch(
    examples: Sequence[Example], rng: np.random.Generator, in_pairs: bool
) -> tuple[torch.Tensor, torch.Tensor]:
    """Crops that are largely lung, turned and mirrored at random."""
    hu = np.empty((BATCH_SIZE, CROP, CROP), np.float32)
    lung = np.empty(hu.shape, bool)
    targets = np.empty((len(Structure), *hu.shape), np.uint8)
    filled = 0
    while filled < BATCH_SIZE:
        example = examples[int(rng.integers(len(examples)))]
        z, (y, x) = rng.integers(2), rng.integers(0, SIDE - CROP + 1, 2)
        box = np.s_[z, y : y + CROP, x : x + CROP]
        counted = example.lung[box] & example.is_known[box]
        if (example.lung[box] if in_pairs else counted).mean() < rng.uniform(0.02, 0.5):
            continue
        down, across, is_turned = *rng.choice([-1, 1], 2), rng.random() < 0.5
        batches: tuple[np.ndarray, ...] = (hu, lung, targets)
        for scanned in (example.hu.array, example.rescanned)[: 1 + in_pairs]:
            sources = (scanned[box], example.lung[box], example.structures[:, *box] * counted)
            for source, batch in zip(sources, batches, strict=True):
                batch[..., filled, :, :] = (source.swapaxes(-1, -2) if is_turned else source)[..., ::down, ::across]
            filled += 1
    folded = fold_pixels(targets.reshape(-1, CROP, CROP, 1)).reshape(len(Structure), -1)
    return torch.from_numpy(network_inputs(hu, lung)).permute(0, 3, 1, 2), torch.from_numpy(folded) * WEIGHTS
