import re

import numpy as np
import pytest
import SimpleITK as sitk

import LungTextureQuantLib as ltq
from LungTextureQuantLib.cli.main import main
from LungTextureQuantLib.core.scan import Acquisition, Identity
from LungTextureQuantLib.io.dicom_concerns import SLAB
from LungTextureQuantLib.io.scans import WithHeader
from LungTextureQuantLib.study.phantom import DENSE_CENTRE, EMPHYSEMA_CENTRE, make_phantom
from LungTextureQuantLib.training.from_regions import train_model
from Testing.support.phantoms import TEST_SPACING_MM, ball, share

NAMES = {1: "Healthy", 2: "Fibrotic", 3: "<b>Emphysema"}
SPOTS = {
    1: [(60, 0, 30), (-70, -20, -20), (70, -20, 0)],
    2: [DENSE_CENTRE + step for step in ((9, 0, 4), (-9, 0, -4))],
    3: [EMPHYSEMA_CENTRE + step for step in ((10, 0, 7), (-10, 0, -7))],
}


def painted(scan, one_slice=False):
    """Balls, or the disc in the middle of each."""
    labels = np.zeros(scan.array.shape, np.uint8)
    for value, centres in SPOTS.items():
        for centre in centres:
            spot = ball(scan, centre, 8 if one_slice else 5)
            if one_slice:
                spot[np.arange(len(spot)) != round(scan.geometry.indices_at(centre)[0])] = False
            labels[spot] = value
    return scan.with_array(labels)


def errors(model):
    return [float(number) for number in re.findall(r"(\d+\.\d) %", model.provenance)]


def test_a_users_regions_give_the_papers_three_classes(phantom, phantom_files, tmp_path, capsys):
    regions, model = str(tmp_path / "regions.nrrd"), tmp_path / "mine.npz"
    sitk.WriteImage(painted(phantom.inspiration).to_image(), regions)
    command = ["train", "tissue", "--scan", phantom_files[0], "--regions", regions, "--out", str(model)]
    command += ["--names", "1=Normal lung,2=Fibrosis,3=Upper emphysema"]
    assert main(command) == 0
    assert re.search("With whole regions left out, its error is .* densitometry alone", capsys.readouterr().out)
    assert "data:image/png" in (tmp_path / "mine.npz.html").read_text(encoding="utf-8")
    assert main(command) == 2
    other = make_phantom(TEST_SPACING_MM, seed=2).inspiration
    tissue = ltq.analyze(other, steps="tissue", models=[model]).maps["tissue"]
    assert [item.colour for item in tissue.classes] == ["#009e73", "#d55e00", "#0072b2"]
    for centre, radius, value in (
        (EMPHYSEMA_CENTRE * (-1, 1, 1), 15, 1),
        (DENSE_CENTRE, 8, 2),
        (EMPHYSEMA_CENTRE, 12, 3),
    ):
        assert share(tissue.volume, centre, radius, value) > 0.85


def test_a_check_that_stops_training_can_be_overruled(phantom, tmp_path, capsys):
    scan = WithHeader(phantom.inspiration, Acquisition(), Identity(), (SLAB,))
    inputs = "tissue", [scan], [painted(phantom.inspiration)]
    with pytest.raises(ltq.LungTextureQuantError, match='accept="slab"'):
        train_model(*inputs, names=NAMES)
    assert len(train_model(*inputs, names=NAMES, accept="slab").model.classes) == 3
    file = str(tmp_path / "scan.nrrd")
    sitk.WriteImage(phantom.inspiration.to_image(), file)
    sitk.WriteImage(painted(phantom.inspiration).to_image(), tmp_path / "regions.nrrd")
    command = ["train", "tissue", "--scan", file, "--regions", str(tmp_path / "regions.nrrd")]
    assert main([*command, "--accept", "all", "--out", str(tmp_path / "mine.npz")]) == 2
    assert "--accept knows no check all" in capsys.readouterr().err


@pytest.mark.slow
def test_regions_painted_on_single_slices_of_a_thin_scan_all_count():
    scan = make_phantom((1.0, 2.0, 2.0)).inspiration
    for kind in ("tissue", "subtypes"):
        model, page = train_model(kind, [scan], [painted(scan, one_slice=True)], names=NAMES)
        assert {item.name for item in model.classes} >= set(NAMES.values())
        assert "<b>" not in page


@pytest.mark.slow
def test_a_model_from_spaced_slices_serves_a_whole_scan(phantom, tmp_path):
    spaced = np.s_[:: round(8 / TEST_SPACING_MM[0] + 0.5), :, :]
    regions = [painted(phantom.inspiration).cropped(spaced)] * 2
    model, _ = train_model("tissue", [phantom.inspiration.cropped(spaced)] * 2, regions, names=NAMES)
    assert "whole scans left out" in model.provenance
    model.save(tmp_path / "model")
    results = ltq.analyze(phantom.inspiration, steps="tissue", models=[tmp_path / "model"])
    assert "minkowski_perimeter" in results.maps
    assert results.measure("tissue_healthy", "left") > 80


@pytest.mark.slow
@pytest.mark.parametrize(("method", "period", "least"), [("paper", 5, 25), ("hierarchy", 9, 10)])
def test_two_textures_with_one_histogram_are_told_apart_and_densitometry_cannot(method, period, least):
    """Stripes and spots, which hold the same values in every window, and vary in contrast from slice to slice.

    The hierarchy blurs first, which turns a little of the texture into density.
    """
    scan, rng = make_phantom((2.5, 1.0, 1.0)).inspiration, np.random.default_rng(0)
    y, x = np.cos(2 * np.pi * np.indices((period, period)) / period)
    spots = (x + y) / 2
    stripes = np.sort(spots.ravel())[np.argsort(np.argsort(x.ravel(), kind="stable"))].reshape(spots.shape)
    lungs = ltq.analyze(scan, steps="lungs").maps["lungs"].volume
    hu, labels = scan.array.copy(), np.zeros_like(lungs.array)
    contrast, level = rng.uniform(70, 130, (len(hu), 1, 1)), rng.uniform(-870, -830, (len(hu), 1, 1))
    for value, cell in ((1, stripes), (2, spots)):
        texture = np.tile(cell, np.array(hu.shape[1:]) // period + 1)[: hu.shape[1], : hu.shape[2]]
        hu[lungs.array == value] = (level + contrast * texture + rng.normal(0, 10, hu.shape))[lungs.array == value]
        for height, depth in zip(range(-40, 41, 20), (10, -10) * 3, strict=False):  # so that no two are one region
            labels[ball(scan, (70 * (2 * value - 3), depth, height), 8) & (lungs.array == value)] = value
    scans, regions = [scan.with_array(hu)], [scan.with_array(labels)]
    names = {1: "stripes", 2: "spots"}
    accept = "slab"  # these lungs have no vessels
    model, _ = train_model("tissue", scans, regions, masks=[lungs], names=names, method=method, accept=accept)
    ours, densitometry = errors(model)
    assert ours < 5
    assert densitometry > least


def test_regions_that_cannot_teach_are_refused(phantom):
    scan, labels = phantom.inspiration, painted(phantom.inspiration).array
    outside, lone = labels.copy(), labels * ~ball(scan, SPOTS[2][0], 6)
    outside[0, :3, :3] = 4
    for regions, message in (
        (outside, "No region of Air lies in the lungs"),
        (lone, "Fibrotic has only one region"),
        (
            labels * ~ball(scan, SPOTS[2][0], 6) * (np.arange(len(labels)) % 2).astype(np.uint8)[:, None, None],
            "only one region",
        ),
        (0 * labels, "No region lies in scan 1"),
    ):
        with pytest.raises(ltq.LungTextureQuantError, match=message):
            train_model("tissue", [scan], [scan.with_array(regions)], names=NAMES | {4: "Air"})


def test_names_that_differ_only_in_signs_are_not_merged(phantom):
    names = {1: "LAA <5%", 2: "Dense", 3: "LAA >5%"}
    with pytest.raises(ltq.LungTextureQuantError, match="differ only in signs"):
        train_model("tissue", [phantom.inspiration], [painted(phantom.inspiration)], names=names)


@pytest.mark.slow
def test_a_users_dense_subtype_is_not_overruled(phantom, tmp_path):
    train_model("subtypes", [phantom.inspiration], [painted(phantom.inspiration)], names=NAMES).model.save(
        tmp_path / "m"
    )
    subtypes = ltq.analyze(phantom.inspiration, steps="subtypes", models=[tmp_path / "m"]).maps["subtypes"]
    assert (
        share(subtypes.volume, DENSE_CENTRE, 8, {item.key: item.value for item in subtypes.classes}["fibrotic"]) > 0.9
    )
