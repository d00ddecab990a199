"""The bundled subtype model: IGMRF texture of the parenchyma, together with the holes and cysts found in it."""

import numpy as np

from ..core.filters import masked_gaussian
from ..core.outputs import LabelClass
from ..core.palette import PINK, SKY_BLUE, YELLOW
from ..core.regridding import nearest_onto
from ..core.volume import Volume
from ..features.faint_cysts import reach_of_cysts
from ..features.lesion_features import CELL, lesion_features
from ..features.parenchyma import Parenchyma, depth_from, find_interlobar
from ..features.structures import CERTAIN, Structure
from ..features.subtype_features import median_parameters
from .class_maps import smooth_probabilities
from .emphysema_grades import confluent_probabilities, grade_probabilities, tissue_shares
from .model_file import ModelFile
from .paraseptal_vote import HOLED, add_faint_cysts, vote_on_paraseptal
from .subtypes import (
    CENTRILOBULAR,
    NORMAL,
    PANLOBULAR,
    PARASEPTAL,
    SubtypeMaps,
    move_deep_paraseptal,
    output_probabilities,
)

METHOD = "igmrf-lesion-network-3"
UNVOTED_METHOD = "igmrf-lesion-network-2"
"""Its models leave each window its own subtype, and let the classifier say which lung is panlobular."""
PLAIN_METHOD = "igmrf-lesion-network-1"
"""Its models take the scan's kernel and the network's lesions as they are, and know no faint cysts."""
LESIONS = (
    LabelClass(1, "hole", "Hole", YELLOW),
    LabelClass(2, "cyst", "Cyst or bulla", PINK),
    LabelClass(3, "bronchus", "Bronchial lumen", SKY_BLUE),
)
CYST = LESIONS[1]
SMOOTHING_MM = 2.5
DIFFUSE = [item.value - 1 for item in (NORMAL, CENTRILOBULAR, PANLOBULAR)]
DIFFUSE_ACROSS_MM = 5.0
"""These classes are judged over as much lung across the slices as within them, or they would lie in stripes."""
BULLA_FROM = 0.3
"""The share of cyst at which a window stays paraseptal however deep it lies."""
LEAST_WEIGHT = 0.002
"""Of a window that is all vessel or bronchus, which so takes the class of the lung around it."""


def lesion_subtype_maps(
    model: ModelFile,
    parenchyma: Parenchyma,
    faint_cysts: np.ndarray,
    lobes: Volume | None,
    smoothing_mm: np.ndarray,
    ring: int,
) -> SubtypeMaps:
    """The maps have shape (z, y, x, components), on the grid of the parenchyma's cells.

    Args:
        faint_cysts: A boolean mask on the parenchyma's grid. The lung around them is paraseptal.
        lobes: Their boundaries count as pleura.
        smoothing_mm: Of the probabilities, along each axis.
        ring: The radius whose IGMRF parameters are mapped.
    """
    pleural_mm = parenchyma.depth_mm
    if lobes is not None and lobes.array.any():
        interlobar = find_interlobar(nearest_onto(lobes, parenchyma.hu.geometry), parenchyma.in_plane)
        pleural_mm = np.minimum(pleural_mm, depth_from(interlobar, parenchyma.in_plane))
    cells, features = lesion_features(parenchyma, pleural_mm)
    grid = parenchyma.hu.geometry.scaled(CELL)
    sigma = smoothing_mm / grid.spacing_mm

    def on_grid(rows: np.ndarray) -> np.ndarray:
        array = np.zeros((*grid.shape, *rows.shape[1:]), np.float32)
        array[cells] = rows
        return array

    keys = [item.key for item in model.classes]
    classes = output_probabilities(model, features)
    remaining = tissue_shares(features.column("tissue_g_l"))
    reach = reach_of_cysts(faint_cysts, parenchyma.lung)[cells]
    add_faint_cysts(classes, reach)
    if model.method == METHOD:
        lesions = np.exp(features.column("lesion_2.5mm")) * features.column("spongy_share")
        classes = vote_on_paraseptal(on_grid(classes), Volume(on_grid(lesions), grid), parenchyma.in_plane)[cells]
        add_faint_cysts(classes, reach)  # they vote, but cannot be outvoted
    is_bulla = features.column("cyst_2.5mm") > np.log(BULLA_FROM)
    move_deep_paraseptal(classes, keys, features.column("pleural_depth_mm") * ~is_bulla)
    if model.method == METHOD:  # the classifier tells these two apart by a texture that noise changes
        confluent = confluent_probabilities(remaining)[:, None]
        classes[:, HOLED] = classes[:, HOLED].sum(axis=1, keepdims=True) * np.hstack([1 - confluent, confluent])
    grades = grade_probabilities(remaining)
    weights = on_grid(features.column("spongy_share") + np.float32(LEAST_WEIGHT))
    parameters = [masked_gaussian(on_grid(column), weights, sigma) for column in median_parameters(features, ring).T]
    smooth = smooth_probabilities(on_grid(classes), weights, sigma)
    if not parenchyma.in_plane:
        deep_sigma = np.hypot(sigma, (DIFFUSE_ACROSS_MM / grid.spacing_mm[0], 0, 0))
        diffuse = smooth_probabilities(on_grid(classes[:, DIFFUSE]), weights, deep_sigma)
        smooth[..., DIFFUSE] = diffuse * smooth[..., DIFFUSE].sum(axis=-1, keepdims=True)
    return SubtypeMaps(
        Volume(smooth, grid),
        Volume(smooth_probabilities(on_grid(grades), weights, sigma), grid),
        Volume(np.stack(parameters, axis=-1), grid),
    )


def lesion_labels(parenchyma: Parenchyma, faint_cysts: np.ndarray, subtypes: Volume) -> Volume:
    """Where each of ``LESIONS`` is more likely than not, as uint8 on the parenchyma's grid.

    A faint cyst is shown only where the label map ``subtypes`` is paraseptal. Most others are specks in one slab.
    """
    holes, cysts, lumina = parenchyma.structures[[Structure.HOLE, Structure.CYST, Structure.LUMEN]]
    is_lesion = parenchyma.lesion_probabilities() > CERTAIN // 2
    labels = is_lesion * (np.uint8(1) + (cysts > holes)) + (~is_lesion & (lumina > CERTAIN // 2)) * np.uint8(3)
    labels[faint_cysts & (nearest_onto(subtypes, parenchyma.hu.geometry) == PARASEPTAL.value)] = CYST.value
    return parenchyma.hu.with_array(labels)
