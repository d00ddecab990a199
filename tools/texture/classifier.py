"""Fitting a network with one hidden layer, as ``models/network.py`` applies it."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

HIDDEN = 96
BATCH_SIZE = 512
LEARNING_RATE = 1e-2
ITERATIONS = 6000


def fit_classifier(
    features: np.ndarray, labels: np.ndarray, weights: tuple[float, ...], seed: int
) -> dict[str, np.ndarray]:
    """``features`` has shape (N, features), and ``labels`` (N,). ``weights`` has one for each class."""
    torch.manual_seed(seed)
    mean, scale = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    scale[scale < 1e-6] = np.inf
    inputs = torch.from_numpy((features - mean.astype(np.float32)) / scale.astype(np.float32)).float()
    targets, class_weights = torch.from_numpy(labels).long(), torch.tensor(weights, dtype=torch.float32)
    hidden, output = nn.Linear(features.shape[1], HIDDEN), nn.Linear(HIDDEN, len(weights))
    optimiser = torch.optim.AdamW([*hidden.parameters(), *output.parameters()], weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, ITERATIONS, pct_start=0.1)
    for _ in range(ITERATIONS):
        some = torch.randint(len(labels), (BATCH_SIZE,))
        loss = functional.cross_entropy(output(hidden(inputs[some]).relu()), targets[some], class_weights)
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
