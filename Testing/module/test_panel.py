import subprocess
import sys

import numpy as np
import pytest

from LungTextureQuantLib.study.phantom import DENSE_CENTRE, EMPHYSEMA_CENTRE, TRAPPING_CENTRE

pytestmark = pytest.mark.slicer
MIRROR = np.array([-1, 1, 1])


def workers(session):
    listing = subprocess.run(["ps", "-eww", "-o", "pid,args"], capture_output=True, text=True, check=True).stdout
    return [line.split() for line in listing.splitlines() if session.app.temporaryPath in line]


def test_one_button_gives_overlays_legends_and_a_table(session, phantom_files, phantom_results):
    import slicer

    from Testing.module.session import hue

    assert not session.ui.analyzeButton.enabled
    inspiration, expiration = map(session.load, phantom_files)
    file_name = inspiration.GetStorageNode().GetFileName()
    session.press_analyze(inspiration, expiration)
    assert not session.ui.analyzeButton.enabled
    shown = session.wait()

    assert session.ui.statusLabel.text == "Done."
    assert [percent for percent, _ in shown] == sorted(percent for percent, _ in shown)
    assert {"Finding the lungs", "Registering the expiration"} <= {message for _, message in shown}
    assert inspiration.GetStorageNode().GetFileName() == file_name
    assert session.ui.overlayBox.currentText == "Emphysema subtypes"
    for measure, region in (("volume", "left"), ("prm_fsad", "lungs"), ("tissue_emphysema", "right_upper_third")):
        assert session.cell(measure, region) == pytest.approx(phantom_results.measure(measure, region), rel=2e-3)

    session.choose_overlay("Tissue classes")
    places = (EMPHYSEMA_CENTRE, EMPHYSEMA_CENTRE * MIRROR, DENSE_CENTRE, (0, 52, 0))
    assert [hue(session.colour_at(place)) for place in places] == ["blue", "green", "red", "grey"]
    session.choose_overlay("Gas trapping (PRM)")
    assert hue(session.colour_at(TRAPPING_CENTRE)) == "yellow"
    legend_blue = (session.view.render() == (0x56, 0xB4, 0xE9)).all(axis=-1)  # only a legend is opaque
    assert legend_blue.sum() > 100
    colours = session.logic.resultNodes(inspiration)["prm"].GetDisplayNode().GetColorNode()
    assert colours.GetColorName(2) == "Gas trapping (fSAD)"

    slicer.util.setSliceViewerLayers(background=expiration)
    assert session.layers.GetLabelVolumeID() is None
    assert session.ui.overlayBox.currentText == "None"


@pytest.mark.parametrize("how", ["cancel button", "closing the scene"])
def test_cancelling_ends_the_worker_and_leaves_nothing(session, phantom_files, how):
    session.press_analyze(*map(session.load, phantom_files))
    session.wait(until=lambda: session.ui.statusLabel.text == "Finding the lungs")
    assert workers(session)
    session.ui.cancelButton.click() if how == "cancel button" else session.scene.Clear(False)
    assert session.ui.statusLabel.text == "Cancelled."
    assert not workers(session)
    assert not session.leftover_files()
    assert session.scene.GetNumberOfNodesByClass("vtkMRMLLabelMapVolumeNode") == 0


def test_bad_input_is_explained_in_the_panel(session, phantom_files):
    session.press_analyze(*map(session.load, phantom_files[::-1]))
    session.wait()
    assert "seem to be swapped" in session.ui.statusLabel.text
    assert session.ui.analyzeButton.enabled


def test_a_crashed_worker_gives_a_message(session, phantom_files):
    session.press_analyze(session.load(phantom_files[0]))
    session.wait(until=lambda: session.ui.progressBar.value > 0)
    (pid,) = [words[0] for words in workers(session) if words[1] == sys.executable]
    subprocess.run(["kill", "-9", pid], check=True)
    session.wait()
    assert "stopped unexpectedly" in session.ui.statusLabel.text


@pytest.mark.parametrize("agrees", [True, False])
def test_missing_packages_are_installed_only_after_asking(session, phantom_files, monkeypatch, agrees):
    from pathlib import Path

    import slicer
    from LungTextureQuantModule import packages

    calls, real_version = [], packages._version
    monkeypatch.setattr(
        packages, "_version", lambda name: None if name == "numba" and not calls else real_version(name)
    )
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda text: "numba" in text and agrees)
    monkeypatch.setattr(slicer.util, "pip_install", lambda words: calls.append((words, Path(words[3]).read_text())))
    session.press_analyze(session.load(phantom_files[0]))
    if agrees:
        ((words, pins),) = calls
        assert words[:3] + words[4:] == ["--only-binary", ":all:", "--constraint", "numba>=0.60"]
        assert f"numpy=={np.__version__}\n" in pins
    else:
        assert not calls
        assert "packages are missing: numba" in session.ui.statusLabel.text
    assert session.ui.cancelButton.visible == agrees
