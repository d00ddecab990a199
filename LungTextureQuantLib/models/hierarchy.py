"""Classifying by windows that grow only where the class is unclear."""

from collections.abc import Callable, Sequence

import numpy as np

from .kernel_posterior import kernel_posteriors
from .network import network_probabilities

CLEAR_FROM = 0.9


def level_features(smallest: np.ndarray, larger: np.ndarray | None = None) -> np.ndarray:
    """One row a window. A larger one keeps the smallest one's curves beside its own, to know what is at its centre.

    The square root evens out the curves' spread, which grows with their height.

    The curves have shape (N, thresholds, functionals).
    """
    curves = smallest if larger is None else np.hstack([smallest, larger])
    rows = curves.reshape(len(curves), np.prod(curves.shape[1:]))
    return np.sign(rows) * np.sqrt(np.abs(rows))


def classify_hierarchically(
    classifiers: Sequence[dict[str, np.ndarray]],
    smallest: np.ndarray,
    larger: Callable[[int, np.ndarray], np.ndarray],
    clear_from: float = CLEAR_FROM,
    surroundings: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The posteriors, and the level at which each window stopped growing.

    Args:
        classifiers: For each level.
        smallest: The curves of level 0, with shape (N, thresholds, functionals).
        larger: Gives those of a level for some of the N.
        clear_from: The posterior at which a window stops.
        surroundings: Shape (N, features). With them the classifiers are networks, and without, kernel classifiers.
    """

    def classify(classifier: dict[str, np.ndarray], features: np.ndarray, some: np.ndarray | slice) -> np.ndarray:
        if surroundings is None:
            return kernel_posteriors(classifier, features)
        return network_probabilities(classifier, np.hstack([features, surroundings[some]]))

    posteriors = classify(classifiers[0], level_features(smallest), slice(None))
    levels = np.zeros(len(smallest), int)
    for level, classifier in enumerate(classifiers[1:], 1):
        unclear = np.flatnonzero(posteriors.max(axis=1) < clear_from)
        posteriors[unclear] = classify(classifier, level_features(smallest[unclear], larger(level, unclear)), unclear)
        levels[unclear] = level
    return posteriors, levels
