"""The kinds of thing that an analysis produces."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .volume import Volume

NEGATIONS = {"no", "non", "not", "without"}


class LabelClass(NamedTuple):
    """One class of a label map. ``key`` names it in measures, ``name`` in legends; ``colour`` is ``#rrggbb``."""

    value: int
    key: str
    name: str
    colour: str

    @property
    def is_healthy(self) -> bool:
        words = set(self.key.split("_"))
        return bool(words & {"normal", "healthy"}) and not words & NEGATIONS


class Measure(NamedTuple):
    """A row of ``measures.csv``."""

    region: str
    measure: str
    value: float
    unit: str


class Change(NamedTuple):
    """A row of ``changes.csv``. ``limit`` is the smallest change that counts as real, and infinite if none does."""

    region: str
    measure: str
    baseline: float
    followup: float
    change: float
    limit: float
    unit: str

    @property
    def is_real(self) -> bool:
        return abs(self.change) >= self.limit


class Finding(NamedTuple):
    """Something that a reader must know before trusting the numbers."""

    code: str
    message: str


@dataclass(frozen=True, eq=False)
class Map:
    """An image among the results: a label map if it has classes, and otherwise a continuous one.

    Attributes:
        overlay: Whether reports and Slicer show it in colour over the inspiration.
    """

    volume: Volume
    title: str
    classes: tuple[LabelClass, ...] = ()
    unit: str = ""
    overlay: bool = False


def component_maps(vectors: Volume, titles: dict[str, str]) -> dict[str, Map]:
    """A continuous map for each component, given their names and titles."""
    layers = zip(titles.items(), np.moveaxis(vectors.array, -1, 0), strict=True)
    return {name: Map(vectors.with_array(np.ascontiguousarray(layer)), title) for (name, title), layer in layers}


@dataclass(eq=False)
class Outputs:
    """What one step, or a whole analysis, produced.

    Attributes:
        maps: Each is saved as ``NAME.nrrd``.
        arrays: Each group is saved as ``NAME.npz``.
        pages: Each is saved as ``NAME.html``.
        facts: Values for ``study.json`` that belong to no region.
    """

    maps: dict[str, Map] = field(default_factory=dict)
    arrays: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    pages: dict[str, str] = field(default_factory=dict)
    measures: list[Measure] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)

    def add(self, other: "Outputs") -> None:
        self.maps |= other.maps
        self.arrays |= other.arrays
        self.pages |= other.pages
        self.measures += other.measures
        self.findings += other.findings
        self.facts |= other.facts

    def measure(self, name: str, region: str = "lungs") -> float:
        """One measure's value. Raises ``KeyError`` if it was not measured."""
        return {(row.measure, row.region): row.value for row in self.measures}[name, region]
