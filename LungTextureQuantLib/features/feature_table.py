"""Features with the names of their columns, so that nothing depends on a column's position."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """A row for each window, and a named column for each feature.

    Attributes:
        values: Shape (windows, features).
        names: Of the columns, all different.

    Example:
        >>> table = FeatureTable(np.array([[1, 2], [3, 4]]), ("depth_mm", "lung_share"))
        >>> table.column("lung_share").tolist()
        [2, 4]
    """

    values: np.ndarray
    names: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.values.shape[1:] != (len(self.names),):
            raise ValueError(f"{len(self.names)} names do not fit values of shape {self.values.shape}")
        if len(set(self.names)) < len(self.names):
            raise ValueError("Two feature columns have the same name")

    @classmethod
    def from_columns(cls, columns: Mapping[str, np.ndarray]) -> "FeatureTable":
        """Put columns of shape (windows,) side by side, in the mapping's order."""
        return cls(np.column_stack(list(columns.values())), tuple(columns))

    def column(self, name: str) -> np.ndarray:
        """One feature, with shape (windows,). An unknown name raises ``KeyError``."""
        return self.select([name])[:, 0]

    def select(self, names: Sequence[str]) -> np.ndarray:
        """The named features in that order, with shape (windows, len(names)). An unknown name raises ``KeyError``."""
        positions = {name: position for position, name in enumerate(self.names)}
        # Indexing would give column-major order, in which a matrix product rounds differently.
        return self.values.take([positions[name] for name in names], axis=1)
