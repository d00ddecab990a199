"""Drawing training examples: a piece of a host, with disease or its mimics, through a random scanner."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from LungTextureQuantLib.core.filters import distance_to
from LungTextureQuantLib.core.geometry import Geometry
from LungTextureQuantLib.core.regridding import nearest_onto
from LungTextureQuantLib.core.scan import AIR_HU, TISSUE_HU
from LungTextureQuantLib.core.volume import Volume
from LungTextureQuantLib.features.parenchyma import (
    REFERENCE_RANGE_HU,
    SLAB_MM,
    Parenchyma,
    depth_from,
    read_parenchyma,
    standard_slabs,
)
from LungTextureQuantLib.features.structures import CERTAIN, Structure, find_structures
from LungTextureQuantLib.features.subtype_features import DEEPEST_MM, PIXEL_MM
from LungTextureQuantLib.models.opacities import FITTED_OPACITIES

from . import emphysema, mimics, opacities, patches
from .hosts import CLEAR, CLEAR_SCANS, CYSTS, EMPHYSEMATOUS_SCANS, UNREAD, Host
from .scanners import simulate_scanner
from .section import Section

SIDE = 120
"""Of an example, in pixels of standard slabs."""
KINDS = {
    "clear": 0.05,
    "haze": 0.08,
    "misread": 0.07,
    "unread": 0.02,
    "holes": 0.12,
    "cysts": 0.1,
    "faint cysts": 0.06,
    "read cysts": 0.05,
    "holes and cysts": 0.04,
    "panlobular": 0.025,
    "patches": 0.135,
    "paraseptal patches": 0.025,
    "ground glass": 0.05,
    "fibrosis": 0.07,
    "consolidation": 0.045,
    "holes and opacity": 0.02,
    "read opacity": 0.04,
}
"""The share of examples of each kind. Misread ones are clear lung in which an earlier network saw lesions."""
NETWORK_KINDS = KINDS | {"faint cysts": 0.0, "read cysts": 0.0}
"""A network that is taught minimal cysts takes more streaks for cysts, and finds no more real ones."""
PATCH_SHARES = (0.2, 0, 0.12, 0.16, 0.32, 0.2)
"""Of the quilts, in the order of ``PATTERNS``."""
HEALTHY_RANGE_HU = (-905.0, -735.0)
EMPHYSEMATOUS_RANGE_HU = (-900.0, -780.0)
"""What the breath makes of the host's reference, before anything is planted."""
OTHER_BREATHS = (0.95, 1.15)
"""The tissue content of a rescanned example, against its own."""


@dataclass(frozen=True, eq=False)
class Example:
    """Two standard slabs of ``SIDE`` pixels. Shares run to ``CERTAIN``. ``Section`` explains the attributes.

    ``rescanned`` is the same lung in another breath, through another scanner, with its own reference.
    """

    kind: str
    host: str
    hu: Volume
    rescanned: np.ndarray
    in_plane: bool
    reference_hu: float
    rescanned_reference_hu: float
    lung: np.ndarray
    is_known: np.ndarray
    depth_mm: np.ndarray
    pleural_mm: np.ndarray
    structures: np.ndarray
    opacities: np.ndarray
    panlobular: np.ndarray
    pattern: np.ndarray

    def standing_alone(self) -> "Example":
        """As two single slices, of which the depth is known only in plane."""
        depth_mm = depth_from(~self.lung, in_plane=True)
        return replace(self, in_plane=True, depth_mm=depth_mm, pleural_mm=depth_mm)

    def as_parenchymas(self, found: np.ndarray) -> list[Parenchyma]:
        """Both scans as a model would see them, given the structures that the network has ``found`` in each."""
        scans = (self.hu, self.hu.with_array(self.rescanned.astype(np.float32)))
        references_hu, depth_mm = (self.reference_hu, self.rescanned_reference_hu), self.depth_mm.astype(np.float32)
        return [
            Parenchyma(hu, self.lung, depth_mm, structures, reference_hu, self.in_plane)
            for hu, structures, reference_hu in zip(scans, found, references_hu, strict=True)
        ]


class ReadExample(NamedTuple):
    """``found`` has the structures that a network found in the example's two scans: (scan, structure, z, y, x)."""

    example: Example
    found: np.ndarray

    @classmethod
    def by_network(cls, weights: dict[str, np.ndarray], example: Example) -> "ReadExample":
        scans = (example.hu.array, example.rescanned.astype(np.float32))
        return cls(example, np.stack([find_structures(weights, hu, example.lung) for hu in scans]))


def draw_examples(
    hosts: Sequence[Host],
    labelled: patches.Patches,
    count: int,
    seed: int,
    earlier: dict[str, np.ndarray] | None = None,
    kinds: dict[str, float] = KINDS,
) -> Iterator[Example]:
    """Without the weights of an ``earlier`` network, any clear lung stands in for misread lung."""
    rng = np.random.default_rng(seed)

    def places_in(mask_of: Callable[[Host], np.ndarray], every: int = 1) -> list[tuple[Host, np.ndarray]]:
        found = ((host, np.argwhere((host.lung & mask_of(host))[:-1])[::every]) for host in hosts)
        return [(host, places) for host, places in found if len(places)]

    clear = places_in(lambda host: host.reading == CLEAR, 97)
    special = {
        "read opacity": places_in(lambda host: host.reading > CLEAR),
        "read cysts": places_in(lambda host: host.reading == CYSTS, 7),
        "unread": places_in(lambda host: (host.reading == UNREAD) & (host.name in EMPHYSEMATOUS_SCANS), 97),
        "misread": places_in(lambda host: _find_false_lesions(host, earlier)) if earlier else clear,
    }
    shares = np.array(list(kinds.values())) / sum(kinds.values())
    for _ in range(count):
        kind = str(rng.choice(list(kinds), p=shares))
        choices = special.get(kind, clear)
        weights = np.array([_weight(host, kind, len(places)) for host, places in choices])
        host, places = choices[rng.choice(len(choices), p=weights / weights.sum())]
        section = _cut_section(host, places[rng.integers(len(places))], rng)
        _plant(section, kind, labelled)
        yield _scan(section, host, kind)


def _find_false_lesions(host: Host, weights: dict[str, np.ndarray]) -> np.ndarray:
    native = Geometry.upright(host.hu.shape, host.spacing_mm)
    parenchyma = read_parenchyma(weights, Volume(host.hu, native), host.lung, in_plane=True)
    is_lesion = parenchyma.lesion_probabilities() > CERTAIN // 3
    return nearest_onto(parenchyma.hu.with_array(is_lesion), native) & (host.reading == CLEAR)


def _weight(host: Host, kind: str, places: int) -> float:
    if kind == "read opacity":
        return 1.0 if host.name in CLEAR_SCANS else 6.0
    if kind in ("misread", "read cysts"):
        return float(np.sqrt(places))
    return 0.4 if host.spacing_mm[0] > 4 else 1.0


def _cut_section(host: Host, centre: np.ndarray, rng: np.random.Generator) -> Section:
    scale = rng.uniform(0.87, 1.12)
    pixel_mm = float(host.spacing_mm[1] * scale)
    side = int(np.ceil(SIDE * PIXEL_MM / pixel_mm))
    corner = (centre[1:] + rng.integers(-side // 4, side // 4, 2) - side // 2).clip(
        0, np.array(host.hu.shape[1:]) - side
    )
    box = (slice(centre[0], centre[0] + 2), *(slice(start, start + side) for start in corner))
    step = rng.choice([-1, 1])

    def cut(array: np.ndarray) -> np.ndarray:
        return array[box][:, :, ::step].copy()

    reading = cut(host.reading)
    structures = np.zeros((len(Structure), *reading.shape), np.float32)
    structures[Structure.LUMEN] = cut(host.lumen) & (reading != CYSTS)
    structures[Structure.CYST] = cut(host.cysts)
    structures[Structure.SOLID] = cut(host.solid) & ~cut(host.lumen)
    lung = cut(host.lung) | (cut(host.airways) & (rng.random() < 0.25))
    return Section(
        rng,
        pixel_mm,
        float(host.spacing_mm[0]),
        host.reference_hu,
        hu=cut(host.hu),
        level=cut(host.level),
        lung=lung,
        is_known=reading != UNREAD,
        depth_mm=np.maximum(cut(host.depth_mm), lung),
        fissure_mm=cut(host.fissure_mm),
        airway_mm=distance_to(cut(host.airways), (1, pixel_mm, pixel_mm), 30.0),
        structures=structures * np.isin(reading, (CLEAR, CYSTS)),
        opacities=np.stack([reading == item.value for item in FITTED_OPACITIES]).astype(np.float32),
        panlobular=np.zeros(reading.shape, np.float32),
        pattern=np.full(reading.shape, -1, np.int8),
    )


def _plant(section: Section, kind: str, labelled: patches.Patches) -> None:
    if kind in ("read opacity", "unread"):
        return
    if kind in ("misread", "read cysts"):
        _breathe(section, section.log_uniform(0.95, 1.3) if kind == "misread" else section.log_uniform(0.7, 1.1))
        return
    if kind == "paraseptal patches":
        patches.replace_by_paraseptal(section, labelled)
    elif kind == "patches":
        patches.plant_patches(section, labelled, int(section.rng.choice(len(PATCH_SHARES), p=PATCH_SHARES)))
    if "patches" in kind:
        _breathe(section, section.log_uniform(0.95, 1.6))
        return
    has_emphysema = any(word in kind for word in ("holes", "cysts", "panlobular"))
    if section.happens(0.8) and kind != "haze":
        least, most = np.array(EMPHYSEMATOUS_RANGE_HU if has_emphysema else HEALTHY_RANGE_HU) - AIR_HU
        _breathe(section, section.log_uniform(least, most) / (section.reference_hu - AIR_HU))
    if section.happens(0.3 if kind == "clear" else 0.1):
        mimics.plant_mosaic(section)
    if section.happens(0.3):
        mimics.plant_dependent_haze(section)
    if "holes" in kind:
        emphysema.plant_holes(section)
    if "cysts" in kind:
        emphysema.plant_cysts(section, are_faint="faint" in kind)
    if kind == "panlobular":
        emphysema.plant_panlobular(section)
    planters = {
        "haze": opacities.plant_patchy_haze,
        "ground glass": opacities.plant_ground_glass,
        "fibrosis": opacities.plant_fibrosis,
        "consolidation": opacities.plant_consolidation,
    }
    if kind == "holes and opacity":
        kind = str(section.rng.choice(["ground glass", "consolidation"]))
    if kind in planters:
        planters[kind](section)
    if section.happens(0.35):
        mimics.plant_bronchi(section, np.minimum(section.depth_mm, section.fissure_mm) > 9, 3.0)
    if section.happens(0.25):
        mimics.plant_motion(section)
    if section.happens(0.15):
        mimics.plant_streaks(section)


def _breathe(section: Section, factor: float) -> None:
    mimics.change_density(section, factor)
    tissue = (section.reference_hu - AIR_HU) / (TISSUE_HU - AIR_HU)
    section.reference_hu = AIR_HU + (TISSUE_HU - AIR_HU) * factor * tissue / (1 + (factor - 1) * tissue)


def _scan(section: Section, host: Host, kind: str) -> Example:
    """Quilts are alike in both slices, so they only ever stand alone."""
    in_plane = section.thickness_mm < SLAB_MM or "patches" in kind or section.happens(0.15)
    native = Geometry.upright(section.hu.shape, (section.thickness_mm, section.pixel_mm, section.pixel_mm))

    def scanned(own: Section) -> Volume:
        whole = standard_slabs(Volume(simulate_scanner(own, host.is_sharp), native), in_plane)
        return whole.cropped(np.s_[:, :SIDE, :SIDE])

    slabs, again = scanned(section), replace(section, hu=section.hu.copy())
    _breathe(again, section.log_uniform(*OTHER_BREATHS))

    def resampled(array: np.ndarray) -> np.ndarray:
        return nearest_onto(Volume(array, native), slabs.geometry)

    def shares(stack: np.ndarray) -> np.ndarray:
        return np.stack([np.rint(resampled(layer).clip(0, 1) * CERTAIN).astype(np.uint8) for layer in stack])

    lung = resampled(section.lung)
    depth_mm = depth_from(~lung, in_plane=True)
    if not in_plane:
        depth_mm = np.minimum(depth_mm, resampled(section.depth_mm) + PIXEL_MM / 4)
    has_cysts = section.structures[Structure.CYST].any()
    has_fissures = (not in_plane and section.happens(0.7)) or has_cysts
    pleural_mm = np.minimum(depth_mm, resampled(section.fissure_mm) if has_fissures else DEEPEST_MM)
    section.structures[Structure.PARENCHYMA] = 1 - section.structures.sum(axis=0)
    is_emphysematous = section.structures[Structure.HOLE].mean() > 0.02
    reference_error_hu = section.rng.normal(0, 12) - section.uniform(0, 50) * is_emphysematous
    return Example(
        kind,
        host.name,
        slabs.with_array(np.ascontiguousarray(slabs.array)),
        scanned(again).array.astype(np.float16),
        in_plane,
        float(np.clip(section.reference_hu + reference_error_hu, *REFERENCE_RANGE_HU)),
        float(np.clip(again.reference_hu + reference_error_hu, *REFERENCE_RANGE_HU)),
        lung,
        resampled(section.is_known),
        depth_mm.astype(np.float16),
        pleural_mm.astype(np.float16),
        shares(section.structures),
        shares(section.opacities),
        shares(section.panlobular[None])[0],
        resampled(section.pattern),
    )
