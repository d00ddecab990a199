"""Networks with at most one hidden layer, kept as plain arrays."""

import numpy as np
from scipy.special import softmax


def fit_linear(features: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """A network with no hidden layer, that is, logistic regression, which few examples suffice for.

    ``features`` has shape (N, features), and ``labels`` (N,). Each class has the same total weight. The arrays are
    for ``network_probabilities``, and take features that are not standardised.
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
