"""A small neural network, fitted by scikit-learn and kept as plain arrays."""

import warnings

import numpy as np
from scipy.special import softmax


def fit_network(features: np.ndarray, labels: np.ndarray, *, seed: int, members: int = 3) -> dict[str, np.ndarray]:
    """Fit a few one-layer networks for three or more classes, and merge them into one that averages their logits.

    ``features`` has shape (N, features), and ``labels`` (N,). The arrays are for ``network_probabilities``, and
    take features that are not standardised.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    mean = features.mean(axis=0)
    scale = features.std(axis=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopping early is intended
        networks = [
            MLPClassifier(
                (48,), alpha=0.07, batch_size=256, learning_rate_init=2e-3, max_iter=20, random_state=seed + n
            ).fit((features - mean) / scale, labels)
            for n in range(members)
        ]
    hidden = np.hstack([network.coefs_[0] for network in networks]) / scale[:, None]
    arrays = {
        "hidden": hidden,
        "hidden_bias": np.concatenate([network.intercepts_[0] for network in networks]) - mean @ hidden,
        "output": np.vstack([network.coefs_[1] for network in networks]) / members,
        "output_bias": np.mean([network.intercepts_[1] for network in networks], axis=0),
    }
    return {name: array.astype(np.float32) for name, array in arrays.items()}


def fit_linear(features: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """A network with no hidden layer, that is, logistic regression, which few examples suffice for.

    Shapes and result are as for ``fit_network``. Each class has the same total weight.
    """
    from sklearn.linear_model import LogisticRegression

    mean = features.mean(axis=0)
    scale = features.std(axis=0) + 1e-6
    fitted = LogisticRegression(C=0.3, class_weight="balanced", max_iter=3000).fit((features - mean) / scale, labels)
    weights = fitted.coef_.T / scale[:, None]
    bias = fitted.intercept_
    if len(bias) == 1:  # of two classes, scikit-learn keeps only the second's score
        weights = weights * [0, 1]
        bias = bias * [0, 1]
    return {"output": weights.astype(np.float32), "output_bias": (bias - mean @ weights).astype(np.float32)}


def network_probabilities(network: dict[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    """From features of shape (N, features), in the order of the fit, to probabilities of shape (N, classes)."""
    if "hidden" in network:
        features = np.maximum(features @ network["hidden"] + network["hidden_bias"], 0)
    return softmax(features @ network["output"] + network["output_bias"], axis=1)
