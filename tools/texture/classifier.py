"""Fitting a network with one hidden layer, as ``models/network.py`` applies it."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

HIDDEN = 96
BATCH_SIZE = 512
LEARNING_RATE = 1e-2
ITERATIONS = 6000
AGREEMENT_WEIGHT = 2.0
"""Of the squared difference between the probabilities in two scans of one lung."""


def fit_classifier(
    features: np.ndarray, labels: np.ndarray, weights: tuple[float, ...], seed: int
) -> dict[str, np.ndarray]:
    """``features`` has shape (scan, N, features): the same N places in one scan, or in two that must agree.

    ``labels`` has shape (N,), and ``weights`` has one for each class.
    """
    torch.manual_seed(seed)
    mean, scale = features[0].mean(axis=0, dtype=float), features[0].std(axis=0, dtype=float)
    scale[scale < 1e-6] = np.inf
    inputs = torch.from_numpy((features - mean.astype(np.float32)) / scale.astype(np.float32)).float()
    targets, class_weights = torch.from_numpy(labels).long(), torch.tensor(weights, dtype=torch.float32)
    hidden, output = nn.Linear(features.shape[-1], HIDDEN), nn.Linear(HIDDEN, len(weights))
    optimiser = torch.optim.AdamW([*hidden.parameters(), *output.parameters()], weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, ITERATIONS, pct_start=0.1)
    for _ in range(ITERATIONS):
        some = torch.randint(len(labels), (BATCH_SIZE,))
        scores = output(hidden(inputs[:, some]).relu())
        disagreement = scores.softmax(-1).diff(dim=0).square().sum((0, 2)).mean()
        loss = functional.cross_entropy(scores.flatten(0, 1), targets[some].repeat(len(inputs)), class_weights)
        loss = loss + AGREEMENT_WEIGHT * disagreement
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    first = hidden.weight.detach().numpy().T / scale[:, None]
    arrays = {
        "hidden": first,
        "hidden_bias": hidden.bias.detach().numpy() - mean @ first,
        "output": output.weight.detach().numpy().T,
        "output_bias": output.bias.detach().numpy(),
    }
    return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
