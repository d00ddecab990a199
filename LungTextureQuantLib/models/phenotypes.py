"""A cohort's principal components of the multi-scale features, and its classifier (Bragman et al., MICCAI 2014)."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..core.errors import LungTextureQuantError
from ..core.outputs import LabelClass
from .model_file import ModelFile, prefix_arrays

KIND = "phenotypes"
METHOD = "multiscale-pca-1"
EXPLAINED_SHARE = 0.9
MOST_COMPONENTS = 10
FEWEST_POINTS = 10
SCORE_LIMITS = (-3.0, 3.0)
"""Score maps are coloured between these limits in everyone."""
VARIANCE_FLOOR = 1e-6


class Sampling(NamedTuple):
    """How features were measured. Those of different samplings cannot be compared."""

    radii_mm: tuple[float, ...]
    pitch_mm: float
    in_plane: bool

    def __str__(self) -> str:
        radii = ", ".join(f"{radius:g}" for radius in self.radii_mm)
        return f"{'discs' if self.in_plane else 'balls'} of radius {radii} mm, {self.pitch_mm:g} mm apart"


def is_paired(columns: list[str]) -> bool:
    """Whether some of the columns need an expiration."""
    return any(name.startswith("expiration_") for name in columns)


def usable_rows(sampled: dict[str, np.ndarray], columns: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The named columns of ``multiscale.npz``, and its points, where all of them have a value.

    The rows have shape (N, len(columns)), and the points (N, 3).
    """
    names = sampled["names"].tolist()
    rows = sampled["features"][:, [names.index(name) for name in columns]].astype(float)
    is_whole = np.isfinite(rows).all(axis=1)
    return rows[is_whole], sampled["points"][is_whole]


def moments_of(rows: np.ndarray) -> np.ndarray:
    """The count, sums and cross-products in one matrix. Those of several patients add up.

    ``rows`` has shape (N, columns), and the result (1 + columns, 1 + columns).
    """
    padded = np.column_stack([np.ones(len(rows)), rows])
    return padded.T @ padded


class Components(NamedTuple):
    """``loadings`` is columns × components. Each component has its share of the variance, and its SD."""

    centre: np.ndarray
    scale: np.ndarray
    loadings: np.ndarray
    explained: np.ndarray
    deviations: np.ndarray

    @classmethod
    def from_moments(cls, moments: np.ndarray, count: int | None = None) -> "Components":
        """PCA of the standardised rows. A constant column gets no weight, and each largest loading is positive."""
        centre = moments[0, 1:] / moments[0, 0]
        covariance = moments[1:, 1:] / moments[0, 0] - np.outer(centre, centre)
        varies = covariance.diagonal() > 1e-12 * centre**2
        if not varies.any():
            raise LungTextureQuantError("Every multi-scale feature is the same throughout the cohort. Check the scans.")
        scale = np.sqrt(np.where(varies, covariance.diagonal(), 1))
        variances, vectors = np.linalg.eigh(covariance * np.outer(varies / scale, varies / scale))
        explained = variances[::-1] / variances.sum()
        vectors = vectors[:, ::-1] * varies[:, None]
        enough = min(int(np.searchsorted(explained.cumsum(), EXPLAINED_SHARE)) + 1, MOST_COMPONENTS)
        kept = np.arange(min(count or enough, int(np.sum(explained > 1e-9))))
        signs = np.sign(vectors[np.abs(vectors[:, kept]).argmax(axis=0), kept])
        return cls(centre, scale, vectors[:, kept] * signs, explained[kept], np.sqrt(variances[::-1][kept]))

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """In standard deviations of the cohort's points.

        ``rows`` has shape (N, columns), and the result (N, components).
        """
        return (rows - self.centre) @ (self.loadings / self.scale[:, None] / self.deviations)

    def profile(self, rows: np.ndarray) -> np.ndarray:
        """What the classifier sees of a patient: each score's mean, then the logarithm of each one's variance."""
        scores = self.scores(rows)
        return np.concatenate([scores.mean(axis=0), np.log(scores.var(axis=0) + VARIANCE_FLOOR)])


class Logistic(NamedTuple):
    """Logistic regression on standardised inputs."""

    centre: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    intercept: np.ndarray

    def standardised(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs - self.centre) / self.scale

    def probability(self, inputs: np.ndarray) -> np.ndarray:
        """Of the positive class, from inputs of shape (..., inputs) to a result of shape (...)."""
        return expit(self.standardised(inputs) @ self.weights + self.intercept)

    def first(self, count: int) -> "Logistic":
        """With the later inputs held at their means."""
        return Logistic(self.centre[:count], self.scale[:count], self.weights[:count], self.intercept)


class PhenotypeModel(NamedTuple):
    """All that is needed to score a new patient. It holds nothing about any one subject of the cohort."""

    sampling: Sampling
    columns: list[str]
    components: Components
    classifier: Logistic

    def weightiest(self, count: int) -> list[int]:
        """The indices of the components that the classifier rests on most, in their own order."""
        return sorted(np.argsort(-np.hypot(*self.classifier.weights.reshape(2, -1)))[:count].tolist())

    def to_file(self, name: str, provenance: str, classes: tuple[LabelClass, ...]) -> ModelFile:
        arrays = prefix_arrays("sampling", {key: np.array(value) for key, value in self.sampling._asdict().items()})
        arrays |= prefix_arrays("components", self.components._asdict()) | prefix_arrays(
            "classifier", self.classifier._asdict()
        )
        return ModelFile(KIND, METHOD, name, provenance, classes, arrays | {"columns": np.array(self.columns)})

    @classmethod
    def from_file(cls, file: ModelFile) -> "PhenotypeModel":
        radii, pitch, in_plane = (file.group("sampling")[key].tolist() for key in Sampling._fields)
        parts = Components(**file.group("components")), Logistic(**file.group("classifier"))
        return cls(Sampling(tuple(radii), pitch, in_plane), file.arrays["columns"].tolist(), *parts)
