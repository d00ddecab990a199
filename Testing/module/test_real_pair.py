import matplotlib.image
import numpy as np
import pytest
import SimpleITK as sitk

from Testing.support.data import shared

pytestmark = [pytest.mark.slicer, pytest.mark.real_ct]


def test_the_button_shows_the_real_pairs_overlays(session, simulated, tmp_path):
    from Testing.module.session import LPS_TO_RAS, hue

    files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(shared("data/near-normal-dicom")))
    sitk.WriteImage(sitk.ReadImage(files), str(tmp_path / "near-normal.nrrd"))
    session.press_analyze(session.load(tmp_path / "near-normal.nrrd"), session.load(simulated / "expiration.nrrd"))
    session.wait()
    assert session.ui.statusLabel.text == "Done."

    truth = np.genfromtxt(simulated / "truth.csv", delimiter=",", names=True)
    points = np.column_stack([truth[f"insp_{axis}"] for axis in "xyz"])
    trapped = points[(truth["trapped"] == 1) & (truth["vessel"] == 0)]
    for title, colour in (
        ("Emphysema subtypes", "green"),
        ("Tissue classes", "green"),
        ("Gas trapping (PRM)", "yellow"),
    ):
        session.choose_overlay(title)
        session.view.node.JumpSliceByOffsetting(*trapped.mean(axis=0) * LPS_TO_RAS)
        picture = session.view.render()
        matplotlib.image.imsave(tmp_path / f"{title}.png", picture)
        hues = [hue(picture[session.view.pixel_at(point * LPS_TO_RAS)].astype(int)) for point in trapped]
        assert hues.count(colour) > len(hues) / 2
    session.widget.parent.resize(520, 720)
    assert session.widget.parent.grab().save(str(tmp_path / "panel.png"))
