"""The convolutional autoencoder, in torch. ``encoder.py`` tells how its convolutions are done, and applies it."""

import numpy as np
import torch
from torch import Tensor, nn

from ..features.pattern_regions import MIN_LUNG_SHARE, SIZE
from .encoder import CELL_VOXELS, CELLS, HIDDEN, WIDTHS, NetworkInput, network_input
from .feature_constructor import FeatureConstructor, confusion, keep_largest

DECODER_WIDTHS = (32, 16, 8)
CUT_FROM_CENTRE = (0.0, 20.0)
"""In voxels: where a mock pleura passes. From 16 on it may miss the region."""
CONTRAST_SPREAD = 0.12
LEVEL_SPREAD = 1.5
"""Of the intensity between two views: as a logarithm, and in codes, of which one is about 2 HU in parenchyma."""


class Autoencoder(nn.Module):
    """The encoder averages each layer's features over the region's lung, so it tells what is there and not where."""

    def __init__(self, channels: int, clusters: int) -> None:
        super().__init__()
        under_kernel = (channels * CELL_VOXELS, *(8 * width for width in WIDTHS[:-1]))
        self.convolutions = nn.ModuleList(map(nn.Linear, under_kernel, WIDTHS))
        self.pooled = nn.BatchNorm1d(sum(WIDTHS), affine=False)
        self.hidden = nn.Linear(sum(WIDTHS), HIDDEN)
        self.embedding = nn.Linear(HIDDEN, clusters)
        self.constructor = FeatureConstructor(clusters)
        widths = (clusters, *DECODER_WIDTHS, channels)
        places = (8, 8, 8, CELL_VOXELS)
        self.deconvolutions = nn.ModuleList(map(_deconvolution, widths[:-1], widths[1:], places))

    def forward(self, given: NetworkInput) -> Tensor:
        """The activations."""
        features = self._tensor(given.values)
        pooled = []
        for convolution, weights in zip(self.convolutions, given.weights, strict=True):
            features = torch.relu(convolution(features.reshape(*weights.shape, -1)))
            pooled.append((self._tensor(weights)[:, None] @ features)[:, 0])
        return self.constructor(self.embedding(torch.relu(self.hidden(self.pooled(torch.cat(pooled, dim=1))))))

    def reconstruction(self, activations: Tensor, part: np.ndarray) -> Tensor:
        """Of some of the regions' cells."""
        features = keep_largest(activations)
        for deconvolution, cells in zip(self.deconvolutions[:-1], CELLS[::-1], strict=True):
            features = torch.relu(deconvolution(features)).reshape(len(features), cells, -1)
        return self.deconvolutions[-1](features[:, part]).unflatten(2, (CELL_VOXELS, -1)).mT

    def losses(self, regions: np.ndarray, rng: np.random.Generator) -> Tensor:
        """The squared error of the reconstruction within the lung, and the confusion of two views of each region."""
        both = network_input(np.concatenate([regions, other_view(regions, rng)]))
        first, second = self(both).chunk(2)
        part = rng.permutation(CELLS[0])[::8]  # an eighth of the cells tells the error as well, in half the time
        target, lung = (self._tensor(array[: len(regions), part]) for array in (both.values, both.lung))
        errors = (self.reconstruction(first, part) - target) * lung
        return torch.stack([errors.square().mean() / lung.mean(), confusion(first, second)])

    @torch.no_grad()
    def encoder_arrays(self) -> dict[str, np.ndarray]:
        """What ``encoder.activations`` takes, with both standardisations folded into the weights."""
        layers = [(layer.weight.T, layer.bias) for layer in self.convolutions]
        hidden = self.hidden.weight.T / torch.sqrt(self.pooled.running_var + self.pooled.eps)[:, None]
        layers += [(hidden, self.hidden.bias - self.pooled.running_mean @ hidden)]
        layers += [self.constructor.folded(self.embedding)]
        return {
            f"{name}{number}": tensor.cpu().numpy().copy()
            for number, layer in enumerate(layers)
            for name, tensor in zip(("weights", "bias"), layer, strict=True)
        }

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.hidden.weight.device, torch.float32)


def _deconvolution(inputs: int, outputs: int, places: int) -> nn.Linear:
    """It starts alike in all places of its kernel. From unrelated weights the decoder idles for 100 iterations."""
    layer = nn.Linear(inputs, places * outputs)
    layer.weight.data = nn.init.kaiming_normal_(torch.empty(outputs, inputs)).repeat(places, 1)
    nn.init.zeros_(layer.bias)
    return layer


def other_view(regions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same lung, turned or mirrored, as if with another kernel, and with a part cut off as if by the pleura."""
    view = np.empty_like(regions)
    offsets = np.arange(SIZE, dtype=np.float32) - (SIZE - 1) / 2
    for region, own in zip(regions, view, strict=True):
        own[:] = np.flip(region, tuple(1 + np.flatnonzero(rng.integers(2, size=3)))).transpose(
            0, *1 + rng.permutation(3)
        )
        mean = own[0].sum(dtype=float) / max(np.count_nonzero(own[0]), 1)
        gain = rng.lognormal(0, CONTRAST_SPREAD)
        codes = np.rint(mean + rng.normal(0, LEVEL_SPREAD) + gain * (np.arange(256) - mean)).clip(1, 255)
        own[0] = np.take(np.r_[0, codes[1:]].astype(np.uint8), own[0])
        normal = rng.standard_normal((3, 1), np.float32)
        z, y, x = normal / np.linalg.norm(normal) * offsets
        cut = own * (z[:, None, None] < rng.uniform(*CUT_FROM_CENTRE) - y[:, None] - x)
        if np.count_nonzero(cut) >= MIN_LUNG_SHARE * cut.size:
            own[:] = cut
    return view
