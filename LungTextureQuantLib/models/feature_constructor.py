"""The layers that turn an embedding into a cluster. They need torch, and know nothing about lungs."""

import math

import torch
from torch import Tensor, nn

SHARPNESS = 3.0
KEPT = 3
BALANCING_ROUNDS = 3


class FeatureConstructor(nn.Module):
    """Makes an embedding's units compete, so that the largest activation names a cluster.

    Each unit is standardised over the batch, which leaves none too weak ever to win.
    """

    def __init__(self, clusters: int) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(clusters, affine=False)

    def forward(self, embedding: Tensor) -> Tensor:
        """Activations that sum to one."""
        return torch.softmax(SHARPNESS * self.standardise(embedding), dim=1)

    def folded(self, last: nn.Linear) -> tuple[Tensor, Tensor]:
        """The weights and bias that do the work of the embedding's layer and of this one, up to the softmax."""
        gain = SHARPNESS / torch.sqrt(self.standardise.running_var + self.standardise.eps)
        return last.weight.T * gain, (last.bias - self.standardise.running_mean) * gain


def keep_largest(activations: Tensor) -> Tensor:
    """What the decoder is given: the few largest activations alone.

    Both have shape (N, clusters), with rows that sum to one.
    """
    kept = activations * (activations >= activations.topk(min(KEPT, activations.shape[1])).values[:, -1:])
    return kept / kept.sum(dim=1, keepdim=True)


def confusion(first: Tensor, second: Tensor) -> Tensor:
    """A loss that keeps every cluster alive, and blind to whatever differs between two views of the inputs.

    Of its terms, the first finds the better clusters. Alone, it leaves many as near twins that chance decides between.

    ``first`` and ``second`` are activations of shape (N, clusters).
    """
    return _missing_information(first, second) + _swapped_cross_entropy(first, second)


def _missing_information(first: Tensor, second: Tensor) -> Tensor:
    """How far the mutual information of the views' clusters falls short of the most possible."""
    joint = (first.T @ second + second.T @ first) / (2 * len(first)) + 1e-9
    use = joint.sum(dim=0)
    return math.log(len(use)) - (joint * torch.log(joint / torch.outer(use, use))).sum()


def _swapped_cross_entropy(first: Tensor, second: Tensor) -> Tensor:
    """Each view foretells the other's activations, sharpened and shared out evenly by Sinkhorn's scaling."""
    both = torch.cat([first, second]) + 1e-12
    targets = both.detach() ** 2
    for _ in range(BALANCING_ROUNDS):
        targets = targets / targets.sum(dim=1, keepdim=True)
        targets = targets / (targets.sum(dim=0) + 1e-6)
    targets = targets / targets.sum(dim=1, keepdim=True)
    return -(targets.roll(len(first), dims=0) * both.log()).sum(dim=1).mean()
