"""The step that maps gas trapping."""

from functools import partial

import numpy as np

from ...anatomy.regions import Regions
from ...anatomy.tracheal_core import measure_tracheal_core
from ...core.filters import masked_gaussian
from ...core.geometry import bounding_box
from ...core.measures import PRM_FRACTION_SHARE, PRM_SHARE, PRM_TOPOLOGY
from ...core.outputs import Finding, LabelClass, Map, Measure, Outputs, component_maps
from ...core.palette import BLUE, GREEN, RED, YELLOW
from ...core.progress import Progress
from ...core.roles import INSPIRATION, Role
from ...core.scan import FLOOR_HU
from ...core.volume import Volume
from ...features import density, prm
from ...features.kernel_matching import matching_widths, restore_clipped, soften_kernel
from ...features.tissue_curves import CURVE_NAMES
from ...features.topology import class_topology
from ...motion.registration import MaskedScan, warp_moving_scan
from ..context import Context
from ..measures import by_region, class_shares
from ..staleness import Scope
from ..step import Step
from .motion import masked_scan

CLASSES = (
    LabelClass(prm.NORMAL, "normal", "Normal", GREEN),
    LabelClass(prm.FSAD, "fsad", "Gas trapping (fSAD)", YELLOW),
    LabelClass(prm.EMPHYSEMA, "emphysema", "Emphysema", BLUE),
    LabelClass(prm.UNCATEGORISED, "uncategorised", "Uncategorised", "#bbbbbb"),
    LabelClass(prm.DENSE, "other", "Other (dense)", RED),
)
SOFTENING_REACH_MM = 22.0
CORE_DARKENING_HU_PER_MM = 12.5
"""Of the trachea's middle by a sharp kernel, for each millimetre of softening that the kernel needs.

Lung_Dx-A0001's two real kernels give 13. It depends on a kernel's long tail: a simulated one mostly gives under 3.
"""
SOFTENED_AIR_ERROR_HU = 13.0
"""The largest error that was measured in the air value of a softened scan."""
UNCERTAIN_FROM_POINTS = 2.0


def run(context: Context, progress: Progress) -> Outputs:
    covered = context.in_box("motion", "covered") > 0
    regions = context.regions.within(covered)
    outputs, (inspiration, expiration), references = _matched(context, covered)
    progress(0.3)
    cuts = tuple(prm.hu_at(share, *own) for share, own in zip(prm.AIR_FRACTIONS, references, strict=True))
    forms = ((PRM_SHARE, "PRM", prm.THRESHOLDS_HU), (PRM_FRACTION_SHARE, "PRM by air fraction", cuts))
    for family, title, below_hu in forms:
        labels = np.zeros(covered.shape, np.uint8)
        labels[covered] = prm.prm_classes(inspiration, expiration, below_hu)
        outputs.maps[family.map_name] = Map(
            context.hu.with_array(labels), f"Gas trapping ({title})", CLASSES, overlay=True
        )
        outputs.measures += class_shares(regions, labels, family, CLASSES)
    outputs.findings += _uncertain_air(outputs.facts["kernel_matching_mm"], inspiration, expiration, cuts)
    outputs.measures += _trapping_beside_emphysema(context, covered, regions, expiration, inspiration)
    progress(0.6)
    air_hu, blood_hu = references[0]
    outputs.measures += by_region(regions, expiration, lambda hu: {"air_trapping": density.share_below(hu, cuts[1])})
    outputs.measures += by_region(
        regions,
        inspiration,
        lambda hu: {"tissue_fraction_median": 100 * (float(np.median(hu)) - air_hu) / (blood_hu - air_hu)},
    )
    counts = prm.joint_histogram(inspiration, expiration)
    outputs.arrays["prm_histogram"] = {"counts": counts, "edges_hu": prm.HISTOGRAM_EDGES_HU}
    outputs.add(_topology(outputs.maps["prm"].volume, regions))
    return outputs


def _uncertain_air(
    widths_mm: dict[str, float], inspiration: np.ndarray, expiration: np.ndarray, cuts: tuple[float, ...]
) -> list[Finding]:
    """How much the air value of a softened scan matters depends on how much lung lies near its threshold."""
    errors_hu = tuple(SOFTENED_AIR_ERROR_HU * (width > 0) for width in widths_mm.values())
    points = prm.largest_shift(inspiration, expiration, cuts, errors_hu) if any(errors_hu) else 0
    if points < UNCERTAIN_FROM_POINTS:
        return []
    message = (
        "A sharp kernel changes what the trachea reads, so the shares of PRM by air fraction can be wrong by about "
        f"{points:.0f} points. Air trapping and the tissue fraction rest on the trachea too. Use PRM by thresholds, or "
        "reconstruct both scans with one kernel."
    )
    return [Finding("air-fraction-uncertain", message)]


def _trapping_beside_emphysema(
    context: Context, covered: np.ndarray, regions: Regions, expiration: np.ndarray, inspiration: np.ndarray
) -> list[Measure]:
    """fSAD outside the very voxels that ``laa950_normalised`` counts, so that the two can stand side by side."""
    normalised = density.normalised(context.calibrated_hu().array, context.spacing_mm)[covered]
    is_trapped = np.isin(prm.prm_classes(inspiration, expiration), (prm.FSAD, prm.EMPHYSEMA))
    is_trapped &= normalised >= density.EMPHYSEMA_BELOW_HU
    return by_region(regions, is_trapped, lambda own: {"fsad_normalised": 100 * float(own.mean())})


def _matched(context: Context, covered: np.ndarray) -> tuple[Outputs, list[np.ndarray], list[tuple[float, float]]]:
    """The covered voxels of both scans, registered and with one kernel, and what air and blood read."""
    maps = context.outputs_of("motion").maps
    roles = list(context.visit.scans)
    scans = [masked_scan(context, role) for role in roles]
    widths = matching_widths(*((scan.hu, scan.lungs) for scan in scans))
    outputs = Outputs(facts={"kernel_matching_mm": dict(zip(map(str, roles), widths, strict=True))})
    images = []
    airs_hu = []
    for role, scan, width in zip(roles, scans, widths, strict=True):
        near = bounding_box(scan.lungs.array, SOFTENING_REACH_MM / scan.hu.geometry.spacing_mm)
        stored = MaskedScan(*(Volume(volume.array[near], volume.geometry.cropped(near)) for volume in scan))
        hu = restore_clipped(stored.hu, stored.lungs)
        calibration = context.calibration(role)
        if not width:
            air_hu = calibration.trachea_mean_hu if hu is stored.hu else calibration.trachea_hu
            airs_hu.append(air_hu or calibration.air_hu)
        else:
            hu = soften_kernel(hu, width)
            message = f"The {role} is the sharper scan. For gas trapping it was softened to match."
            outputs.findings.append(Finding("kernels-matched", message))
        if role == INSPIRATION:
            box = hu.around(context.hu.geometry)
        elif hu is stored.hu:
            box = maps["registered_expiration"].volume
        else:
            box, seen = warp_moving_scan(stored._replace(hu=hu), maps["displacement"].volume, context.hu.geometry)
            np.copyto(box.array, maps["registered_expiration"].volume.array, where=~seen)  # far outside its mask
        del hu  # a large scan leaves little memory
        scanned = (box.array != FLOOR_HU) | covered  # what lies beyond the expiration's edge is no trapped air
        images.append(masked_gaussian(box.array, scanned, density.NORMALISING_MM / context.spacing_mm)[covered])
    references = [
        (_air_of_softened(context, role, width, airs_hu[0]) if width else air_hu, context.calibration(role).blood_hu)
        for role, width, air_hu in zip(roles, widths, (airs_hu[0], airs_hu[-1]), strict=True)
    ]
    return outputs, images, references


def _air_of_softened(context: Context, role: Role, width_mm: float, other_air_hu: float) -> float:
    """Half way between two estimates that are about equally uncertain.

    The other scan's trachea misses a true difference. The scan's own is shifted by its kernel, more than softening
    can put right.
    """
    core_hu = measure_tracheal_core(context.visit.scans[role], context.volume("lungs", "lungs", role).array)
    return other_air_hu if core_hu is None else (other_air_hu + core_hu + CORE_DARKENING_HU_PER_MM * width_mm) / 2


def _topology(labels: Volume, regions: Regions) -> Outputs:
    outputs = Outputs()
    for item in CLASSES[:3]:
        cubes, lung, local = class_topology(labels, item.value)
        titles = {
            f"tprm_{item.key}_{key}": f"Topological PRM, {item.name}: {name}"
            for key, name in CURVE_NAMES[False].items()
        }
        outputs.maps |= component_maps(local, titles)
        sums = np.concatenate([lung[..., None], cubes.array[..., 1:]], axis=-1)
        kinds = {name: kind for family in PRM_TOPOLOGY for name, kind in family.kinds([item]).items()}
        own_regions = regions.resampled(cubes.geometry).within(lung > 0)
        outputs.measures += by_region(own_regions, sums, partial(_per_millilitre, list(kinds)), kinds)
    return outputs


def _per_millilitre(names: list[str], sums: np.ndarray) -> dict[str, float]:
    lung, *functionals = sums.sum(axis=0, dtype=float)
    return {name: 1000 * total / lung for name, total in zip(names, functionals, strict=True)}


STEP = Step(
    name="prm",
    title="Gas trapping (PRM)",
    activity="Mapping gas trapping",
    run=run,
    cost=3,
    scope=Scope.PAIR,
    needs=("lungs", "regions", "motion"),
    needs_volume=True,
)
