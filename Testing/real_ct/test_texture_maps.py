"""The subtype and tissue maps of whole scans that no bundled model was fitted on. Readings are model-labelled."""

from functools import cache

import numpy as np
import pytest
from scipy import ndimage

import LungTextureQuantLib as ltq
from LungTextureQuantLib.anatomy.calibration import Calibration
from LungTextureQuantLib.core.filters import block_mean, distance_to, gaussian
from LungTextureQuantLib.core.scan import TISSUE_HU
from LungTextureQuantLib.io.scans import load_scan
from Testing.support import planted_lesions
from Testing.support.breathing import simulate, with_noise, with_sharp_kernel
from Testing.support.data import further_scan, shared
from Testing.support.phantoms import emphysema_share
from Testing.support.tissue_points import labels_at

pytestmark = pytest.mark.real_ct
STEPS = "density,subtypes,tissue"
EMPHYSEMA_SUBTYPES = (2, 3, 4)
SHARED_SCANS = {"LIDC-IDRI-0002": "data/near-normal-dicom", "LIDC-IDRI-0028": "data/emphysema.nii.gz"}
RIDER, SEVERE = "RIDER-1129164940", "QIN-LSC-0003"
LOBE_LABELS = "1=right_upper_lobe,2=right_middle_lobe,3=right_lower_lobe,4=left_upper_lobe,5=left_lower_lobe"


def path_of(name):
    return shared(SHARED_SCANS[name]) if name in SHARED_SCANS else further_scan(name)


@pytest.fixture(scope="module")
def analysed(common_steps):
    return cache(lambda name: ltq.analyze(path_of(name), steps=STEPS, cache=common_steps))


def shares(results):
    prefixes = ("rca_", "cle_", "tissue_", "opacity_")
    return {r.measure: r.value for r in results.measures if r.region == "lungs" and r.measure.startswith(prefixes)}


def assert_no_emphysema(results, most_percent=3):
    assert emphysema_share(results) <= most_percent
    assert results.measure("rca_paraseptal") <= 0.5
    assert results.measure("tissue_emphysema") <= 1


@pytest.mark.guards("Subtypes and tissue classes of lungs with no emphysema")
@pytest.mark.parametrize("name", ["LIDC-IDRI-0002", "LIDC-IDRI-0003", "RICORD-001012"])
def test_lungs_with_no_emphysema_are_not_painted(analysed, name):
    assert_no_emphysema(analysed(name))


@pytest.mark.guards("Emphysema in lung that planted haze spares")
def test_little_of_the_lung_that_haze_spares_is_emphysema(analysed):
    box = np.s_[120:144, :, :]
    hu = load_scan(path_of("LIDC-IDRI-0002")).hu.cropped(box)
    lungs = analysed("LIDC-IDRI-0002").maps["lungs"].volume.turned_towards().cropped(box)
    for added_hu in (100, 150):
        hazy = planted_lesions.plant_haze(hu, lungs.array > 0, added_hu)
        assert_no_emphysema(ltq.analyze(hazy, mask=lungs, steps="subtypes,tissue"), most_percent=2)


@pytest.mark.guards("Emphysema in lung that planted haze spares")
@pytest.mark.parametrize("name", ["LIDC-IDRI-0002", "LIDC-IDRI-0003"])
def test_whole_lungs_with_patchy_haze_keep_within_the_limits_for_clear_ones(analysed, name):
    lungs = analysed(name).maps["lungs"].volume.turned_towards()
    hazy = planted_lesions.plant_haze(load_scan(path_of(name)).hu, lungs.array > 0, 100)
    assert_no_emphysema(ltq.analyze(hazy, mask=lungs, steps="subtypes,tissue"))


def test_holes_are_still_found_in_patchy_haze(analysed):
    lungs = analysed("LIDC-IDRI-0028").maps["lungs"].volume.turned_towards()
    upper = int(np.quantile(np.flatnonzero(lungs.array.any(axis=(1, 2))), 0.7))
    box = np.s_[upper : upper + 12, :, :]
    hu, lungs = load_scan(path_of("LIDC-IDRI-0028")).hu.cropped(box), lungs.cropped(box)
    hazy = planted_lesions.plant_haze(hu, lungs.array > 0, 100)
    assert emphysema_share(ltq.analyze(hazy, mask=lungs, steps="subtypes")) > 85


def test_lobes_with_no_opacity_are_not_dense(analysed):
    results = analysed("LIDC-IDRI-0002")  # its lower lobes hold a nodule of ground glass, and bands of atelectasis
    assert all(results.measure("tissue_dense", f"{side}_upper_lobe") <= 0.2 for side in ("right", "left"))
    assert analysed("LIDC-IDRI-0028").measure("tissue_dense") <= 0.2


@pytest.mark.guards("Opacities at model-labelled points of real scans")
def test_ground_glass_and_consolidation_are_found(analysed):
    def found(reading):
        return labels_at(analysed("RICORD-001012"), "opacities", "RICORD-001012", reading)

    assert not found("healthy").any()
    assert np.all(found("consolidation") == 2)
    assert np.mean(found("ground_glass") == 1) > 0.8


@pytest.mark.guards("Opacities at model-labelled points of real scans")
def test_fibrosis_its_bronchi_and_bullae_are_told_apart(analysed):
    def found(name, reading):
        return labels_at(analysed("OSIC"), name, "OSIC", reading)

    assert not found("opacities", "healthy").any()
    assert np.mean(found("opacities", "fibrotic")[found("lungs", "fibrotic") > 0] == 1) >= 0.55
    assert not np.isin(found("subtypes", "bronchus"), EMPHYSEMA_SUBTYPES).any()
    assert not np.any(found("tissue", "bronchus") == 3)
    assert np.all(found("subtypes", "bulla") == 3)


@pytest.mark.guards("Subtypes and tissue classes of lungs with emphysema")
@pytest.mark.parametrize(
    ("name", "region", "least"),
    [("LIDC-IDRI-0028", "left_upper_lobe", 50), (RIDER, "right_upper_lobe", 30), (SEVERE, "lungs", 80)],
)
def test_emphysema_is_found_and_both_maps_agree_on_where(analysed, name, region, least):
    results = analysed(name)
    subtypes, tissue = (results.maps[key].volume.array for key in ("subtypes", "tissue"))
    assert 100 - results.measure("rca_normal", region) - results.measure("rca_other", region) > least
    assert np.isin(subtypes[tissue == 3], EMPHYSEMA_SUBTYPES).mean() >= 0.9


def test_vessels_take_the_class_of_the_lung_around_them(analysed):
    maps = {key: item.volume.array for key, item in analysed("LIDC-IDRI-0028").maps.items()}
    vessels = maps["vessels"] > 0
    assert np.mean(maps["tissue"][vessels] == 2) < 0.01
    assert np.mean(maps["subtypes"][vessels] == 5) < 0.01


def test_paraseptal_and_centrilobular_do_not_alternate_along_a_fissure(analysed):
    labels = analysed("LIDC-IDRI-0028").maps["subtypes"].volume.array
    is_paraseptal = labels == 3
    gaps = ndimage.binary_closing(is_paraseptal, np.ones((8, 1, 1))) & (labels == 2)
    assert np.count_nonzero(gaps) < 0.05 * np.count_nonzero(is_paraseptal)


def test_subtypes_lie_in_no_stripes(analysed):
    labels = analysed("LIDC-IDRI-0028").maps["subtypes"].volume.array
    below, own, above = labels[:-2], labels[1:-1], labels[2:]
    assert np.mean((own != above)[(own > 0) & (above > 0) & (below == above)]) < 0.002


@pytest.mark.guards("Planted paraseptal cysts and bronchi")
def test_planted_cysts_are_paraseptal_and_planted_bronchi_are_no_holes(analysed):
    hu = load_scan(path_of("LIDC-IDRI-0002")).hu
    lobes, spacing_mm = analysed("LIDC-IDRI-0002").maps["lobes"].volume.turned_towards(), hu.geometry.spacing_mm
    cysts = {}
    for place, candidates in planted_lesions.places_of_left_lung(lobes.array, spacing_mm).items():
        centres = planted_lesions.spaced_points(candidates, spacing_mm, 8, 14)
        hu, cysts[place] = planted_lesions.plant_cysts(hu, lobes.array == 4, centres)
    deep = distance_to(lobes.array != 3, spacing_mm, 20.0) > 14
    hu, lumina = planted_lesions.plant_bronchi(hu, planted_lesions.spaced_points(deep, spacing_mm, 22, 12))
    maps = ltq.analyze(hu, mask=lobes, mask_labels=LOBE_LABELS, steps="subtypes").maps
    subtypes, lesions = (maps[key].volume.array for key in ("subtypes", "lesions"))
    for place in planted_lesions.PLACES:
        assert np.mean(subtypes[cysts[place]] == 3) > 0.9, place
    assert np.isin(subtypes[lumina], EMPHYSEMA_SUBTYPES).mean() < 0.05
    bronchi, count = ndimage.label(lumina)
    assert count >= 12
    assert np.mean(ndimage.mean(lesions == 3, bronchi, range(1, count + 1)) > 0.1) >= 0.75


def with_thick_slices(hu):
    return ltq.Volume(block_mean(hu.array, (2, 1, 1)).round(), hu.geometry.scaled((2, 1, 1)))


@pytest.mark.guards("The sensitivity of subtypes and tissue classes to kernel, noise, slice thickness and breath")
@pytest.mark.parametrize("name", [RIDER, "LIDC-IDRI-0028", SEVERE])
def test_the_protocol_and_the_breath_move_the_shares_little(analysed, name, tmp_path):
    hu = load_scan(path_of(name)).hu
    others = {"noise": with_noise(hu), "breath": simulate(path_of(name), tmp_path, depth=0.25)[0]}
    others |= {"slices": with_thick_slices(hu)} if name == RIDER else {"kernel": with_sharp_kernel(hu)}
    for change, other in others.items():
        for measure, share in shares(ltq.analyze(other, steps=STEPS)).items():
            misses_the_goal = (name, change) == (SEVERE, "breath") and measure.startswith("tissue_")
            limit = 9 if misses_the_goal else 3
            assert share == pytest.approx(analysed(name).measure(measure), abs=limit), (change, measure)


@pytest.mark.guards("The sensitivity of subtypes and tissue classes to kernel, noise, slice thickness and breath")
def test_the_breath_alone_moves_severe_emphysema_little(analysed):
    """The simulated breath above also blurs the scan within and across its slices, and adds noise."""
    hu, results = load_scan(path_of(SEVERE)).hu, analysed(SEVERE)
    air_hu = Calibration(**results.facts["calibration"]).air_hu
    tissue = ((gaussian(hu.array, (0, 1, 1)) - air_hu) / (TISSUE_HU - air_hu)).clip(0, 1)
    gained = (tissue / (0.9 + 0.1 * tissue) - tissue) * (results.maps["lungs"].volume.turned_towards().array > 0)
    denser = hu.with_array(np.rint(hu.array + gained * (TISSUE_HU - air_hu)).astype(np.int16))
    assert shares(ltq.analyze(denser, steps=STEPS)) == pytest.approx(shares(results), abs=3)
