"""The CC BY scans that the models learn from, and what was read in them (model-labelled).

Their lungs count as clear, but for the balls in ``read_regions.csv``.
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from LungTextureQuantLib.anatomy.calibration import Calibration
from LungTextureQuantLib.core.filters import binary_closing, block_mean, distance_to, gaussian, masked_gaussian
from LungTextureQuantLib.core.geometry import Geometry, bounding_box
from LungTextureQuantLib.core.scan import AIR_HU, PARENCHYMA_BELOW_HU
from LungTextureQuantLib.core.volume import Volume
from LungTextureQuantLib.features.parenchyma import SLAB_MM, SLAB_STEP_MM, find_interlobar, measure_reference
from LungTextureQuantLib.io.scans import load_scan
from LungTextureQuantLib.models.opacities import FITTED_OPACITIES
from LungTextureQuantLib.study.analysis import analyze

from .section import ramp

REGION_LIST = Path(__file__).with_name("read_regions.csv")
CYSTS, UNREAD, CLEAR = -2, -1, 0
READINGS = {"cysts": CYSTS, "unread": UNREAD} | {item.key: item.value for item in FITTED_OPACITIES}
CLEAR_SCANS = ("LIDC-IDRI-0001", "LIDC-IDRI-0295", "QIN-LSC-0014", "QIN-LSC-0028", "Lung_Dx-A0001")
SCANS = (*CLEAR_SCANS, "QIN-LSC-0064")
"""The last has emphysema and nodules, so only its listed regions are used."""
EMPHYSEMATOUS_SCANS = ("QIN-LSC-0014", "QIN-LSC-0064")
"""Their unread lung has no truth, and only teaches that another scanner must give the same answer."""
MARGIN_MM = 20.0
DEEPEST_MM = 40.0
SHARP_FROM_HU = 35.0
"""Of noise. Such a scan has a sharp kernel already."""
LEVEL_BLUR_MM = 3.0
SOLID_ABOVE_HU = 170.0
LUMEN_WITHIN_HU = 30.0
"""Both from the parenchyma around."""
WALL_ABOVE_HU = 150.0
WALL_WITHIN_MM = 4.0
MIN_WALLED_RAYS = 7
"""Of eight."""
CYST_LEVEL_BLUR_MM = 7.0
CYST_BELOW = 0.7
"""Of the tissue content of the lung around, in a region that was read as holding cysts."""


@dataclass(frozen=True, eq=False)
class Host:
    """One series at one slice thickness. The arrays have axes (z, y, x).

    Attributes:
        hu: Calibrated.
        level: The HU of the parenchyma around each pixel.
        airways: The connected tree and its wall, where they run within the lung. A user's mask may hold them.
        depth_mm, fissure_mm: From the lung's surface and from the fissures, in three dimensions.
        cysts: The share of real paraseptal cyst in each pixel.
        reading: ``CYSTS``, ``UNREAD``, ``CLEAR`` or the value of an opacity.
    """

    name: str
    spacing_mm: np.ndarray
    is_sharp: bool
    reference_hu: float
    hu: np.ndarray
    level: np.ndarray
    lung: np.ndarray
    airways: np.ndarray
    solid: np.ndarray
    lumen: np.ndarray
    depth_mm: np.ndarray
    fissure_mm: np.ndarray
    cysts: np.ndarray
    reading: np.ndarray


def load_hosts(more: Path) -> Iterator[Host]:
    """Every series of ``SCANS`` in that folder, thin ones also at twice their thickness."""
    for name in SCANS:
        series = sorted({path.parent for path in (more / name).rglob("*.dcm")}) if "Lung_Dx" in name else [more / name]
        for path in series:
            yield from load_series(name, path)


def load_series(name: str, path: Path) -> Iterator[Host]:
    scan = load_scan(path)
    results = analyze(scan, steps="lobes")
    maps = {key: item.volume.turned_towards().array for key, item in results.maps.items()}
    box = bounding_box(maps["lungs"], np.array([4, MARGIN_MM, MARGIN_MM]) / scan.hu.geometry.spacing_mm)
    calibration = Calibration(**results.facts["calibration"])
    lobes = maps.get("lobes", np.zeros_like(maps["lungs"]))
    masks = (maps["lungs"][box] > 0, maps["airways"][box] > 0, lobes[box])
    yield from _make_hosts(name, scan.hu.cropped(box), calibration, *masks)


def _make_hosts(
    name: str, scan: Volume, calibration: Calibration, lung: np.ndarray, airways: np.ndarray, lobes: np.ndarray
) -> Iterator[Host]:
    for factor in (1, 2) if scan.geometry.spacing_mm[0] < SLAB_MM else (1,):
        factors = (factor, 1, 1)
        grid = scan.geometry.scaled(factors)
        hu = block_mean(calibration.applied(scan.array), factors)
        inside, tree = lung[::factor], airways[::factor]
        in_plane = np.array([np.inf, *grid.spacing_mm[1:]])
        smooth = gaussian(hu, 0.9 / in_plane)
        level = _parenchyma_level(smooth, inside, LEVEL_BLUR_MM / in_plane)
        steps = (SLAB_STEP_MM, *in_plane[1:])
        reading, solid = _readings(name, grid), smooth > level + SOLID_ABOVE_HU
        yield Host(
            name,
            grid.spacing_mm,
            is_sharp=(calibration.noise_hu or 0) > SHARP_FROM_HU,
            reference_hu=measure_reference(smooth, inside),
            hu=hu,
            level=level,
            lung=inside,
            airways=binary_closing(inside, in_plane, 8.0) & (distance_to(tree, in_plane, 3.0) < 2.5),
            solid=solid,
            lumen=tree
            | _find_lumina(gaussian(hu, 0.6 / in_plane), inside & (smooth < level + LUMEN_WITHIN_HU), in_plane[1]),
            depth_mm=distance_to(~inside, steps, DEEPEST_MM),
            fissure_mm=distance_to(find_interlobar(lobes[::factor]), steps, DEEPEST_MM),
            cysts=_outline_cysts(smooth, inside & ~solid, in_plane) * (reading == CYSTS),
            reading=reading,
        )


def _parenchyma_level(smooth: np.ndarray, lung: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    level = np.full(smooth.shape, PARENCHYMA_BELOW_HU, np.float32)
    for margin_hu in (0, 70, 35):
        level = masked_gaussian(smooth, lung & (smooth < level + margin_hu), sigma, empty=-800)
    return level


def _outline_cysts(smooth: np.ndarray, parenchyma: np.ndarray, in_plane: np.ndarray) -> np.ndarray:
    around = masked_gaussian(smooth, parenchyma, CYST_LEVEL_BLUR_MM / in_plane, empty=-800)
    tissue_share = (smooth - AIR_HU) / np.maximum(around - AIR_HU, 100)
    return (ramp(CYST_BELOW - tissue_share, 0.2) * parenchyma).astype(np.float16)


def _find_lumina(hu: np.ndarray, is_dark: np.ndarray, pixel_mm: float) -> np.ndarray:
    """A clear lung has no cysts, so its dark pixels with a wall all round are bronchi."""
    places = np.flatnonzero(is_dark)
    values = hu.ravel()
    walled_rays = np.zeros(len(places), np.uint8)
    for angle in np.arange(8) * np.pi / 4:
        peak = values[places]
        for length in np.arange(1, WALL_WITHIN_MM / pixel_mm):
            step = round(length * np.sin(angle)) * hu.shape[2] + round(length * np.cos(angle))
            np.maximum(peak, values.take(places + step, mode="clip"), out=peak)
        walled_rays += peak > values[places] + WALL_ABOVE_HU
    lumina = np.zeros(hu.shape, bool)
    lumina.ravel()[places] = walled_rays >= MIN_WALLED_RAYS
    return lumina


def _readings(name: str, grid: Geometry) -> np.ndarray:
    reading = np.full(grid.shape, UNREAD if name in set(SCANS) - set(CLEAR_SCANS) else CLEAR, np.int8)
    with REGION_LIST.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["scan"] == name:
                centre = grid.indices_at([float(row[f"{axis}_mm"]) for axis in "xyz"])
                offsets = np.ix_(*((np.arange(grid.shape[n]) - centre[n]) * grid.spacing_mm[n] for n in range(3)))
                reading[sum(offset**2 for offset in offsets) < float(row["radius_mm"]) ** 2] = READINGS[row["reading"]]
    return reading
