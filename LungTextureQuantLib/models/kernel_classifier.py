"""Ferraty and Vieu's kernel classifier for curves, on partial-least-squares scores."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GroupKFold, StratifiedKFold

from .kernel_posterior import kernel_posteriors


class FunctionalKernelClassifier(ClassifierMixin, BaseEstimator):
    """A class's posterior is its share of the kernel weights ``K(d / h)`` of the training curves.

    ``d`` is the distance between PLS scores, and ``h`` the distance to the first curve beyond a number of
    neighbours, which is chosen among ``neighbours`` by cross-validated squared error of the posteriors.

    Attributes:
        parameters_: Plain arrays, which ``kernel_posteriors`` applies without scikit-learn.
    """

    def __init__(self, components: int = 6, neighbours: tuple[int, ...] = (8, 16, 32)) -> None:
        self.components = components
        self.neighbours = neighbours

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """``groups`` names each curve's region, since neighbouring windows are not independent."""
        self.classes_, labels = np.unique(y, return_inverse=True)
        truth = np.eye(len(self.classes_))[labels]
        folds = StratifiedKFold(5).split(X, labels) if groups is None else GroupKFold(5).split(X, labels, groups)
        errors = np.zeros(len(self.neighbours))
        for train, test in folds:
            fitted = self._project(X[train], truth[train])
            for index, count in enumerate(self.neighbours):
                posteriors = kernel_posteriors(fitted | {"neighbours": np.array(count)}, X[test])
                errors[index] += np.sum((posteriors - truth[test]) ** 2)
        self.parameters_ = self._project(X, truth) | {"neighbours": np.array(self.neighbours[errors.argmin()])}
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return kernel_posteriors(self.parameters_, X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _project(self, curves: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
        mean, scale = curves.mean(axis=0), curves.std(axis=0)
        scale[scale < 1e-12] = np.inf
        pls = PLSRegression(min(self.components, curves.shape[1]), scale=False).fit((curves - mean) / scale, truth)
        projection = pls.x_rotations_ / scale[:, None]
        arrays = {"mean": mean, "projection": projection, "scores": (curves - mean) @ projection, "truth": truth}
        return {name: array.astype(np.float32) for name, array in arrays.items()}
