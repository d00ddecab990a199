"""The bundled models under masks of unusual shapes."""

import numpy as np
import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.cohort.phantom_cohort import chest
from LungTextureQuantLib.core.geometry import Geometry
from LungTextureQuantLib.features.lesion_features import lesion_features
from LungTextureQuantLib.features.parenchyma import find_interlobar, read_parenchyma
from LungTextureQuantLib.models.model_file import ModelFile

ACCEPT = "mask-position,lung-size,lung-mask"


@pytest.fixture(scope="module")
def lungs():
    return chest({"emphysema": 0.3, "dense": 0.2, "site": "north"}, np.random.default_rng(1))


@pytest.mark.parametrize("first", [0, 1])
def test_a_mask_on_every_fourth_thin_slice_is_measured_in_plane(lungs, first):
    scan, mask = lungs
    grid = Geometry.upright((len(scan.array) * 4, *scan.array.shape[1:]), (0.625, *scan.geometry.spacing_mm[1:]))
    drawn = np.zeros(grid.shape, np.uint8)
    drawn[first::4] = mask.array
    thin = ltq.Volume(scan.array.repeat(4, axis=0), grid)
    results = ltq.analyze(thin, mask=ltq.Volume(drawn, grid), steps="subtypes,tissue", accept=ACCEPT)
    assert np.array_equal(results.maps["subtypes"].volume.array > 0, drawn > 0)
    assert "minkowski_perimeter" in results.maps
    assert 10 < results.measure("rca_normal") < 90


def test_a_mask_too_thin_for_a_window_is_refused(lungs):
    scan, mask = lungs
    nothing = np.zeros(mask.array.shape, bool)
    parenchyma = read_parenchyma(ModelFile.bundled("subtypes").group("structures"), scan, nothing, in_plane=True)
    with pytest.raises(ltq.LungTextureQuantError, match="too thin"):
        lesion_features(parenchyma, parenchyma.depth_mm)


def test_a_sliver_with_nothing_to_measure_does_not_read_as_destroyed():
    sliver = np.zeros((1, 60, 60), bool)
    sliver[:, 10:50, 30:33] = True
    hu = ltq.Volume(np.where(sliver, -880, 40).astype(np.float32), Geometry.upright(sliver.shape, (10, 1.05, 1.05)))
    parenchyma = read_parenchyma(ModelFile.bundled("subtypes").group("structures"), hu, sliver, in_plane=True)
    assert lesion_features(parenchyma, parenchyma.depth_mm)[1].column("tissue_g_l").min() > 100


def test_lobes_of_spaced_slices_meet_only_within_a_slice():
    lobes = np.array([[[4, 4, 5]], [[5, 5, 5]]])
    assert find_interlobar(lobes, in_plane=True).tolist() == [[[False, True, False]], [[False] * 3]]
    assert find_interlobar(lobes)[0, 0, 0]
