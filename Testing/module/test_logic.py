import numpy as np
import pytest

from LungTextureQuantLib import LungTextureQuantError
from LungTextureQuantLib.study.phantom import EMPHYSEMA_CENTRE

pytestmark = pytest.mark.slicer


def test_running_again_replaces_the_results_and_a_saved_scene_keeps_them(session, phantom_files, tmp_path):
    from Testing.module.session import hue

    scan = session.load(phantom_files[0])
    session.logic.analyze(scan, steps=["tissue"])
    count = session.scene.GetNumberOfNodes()
    results = session.logic.analyze(scan, steps=["tissue"])
    assert session.scene.GetNumberOfNodes() == count
    assert set(session.logic.resultNodes(scan)) == {"lungs", "airways", "tissue", "measures"}

    assert session.scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    session.scene.Clear(False)
    assert session.scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    session.ui.inspirationSelector.setCurrentNode(session.scene.GetFirstNodeByName("inspiration"))
    session.choose_overlay("Tissue classes")
    assert hue(session.colour_at(EMPHYSEMA_CENTRE)) == "blue"
    assert session.cell("volume", "lungs") == pytest.approx(results.measure("volume"), rel=1e-4)


@pytest.mark.parametrize("kind", ["linear", "warping"])
def test_a_scan_under_a_transform_is_analysed_where_it_is_shown(session, phantom_files, phantom_results, kind):
    import vtk

    from Testing.module.session import LPS_TO_RAS, hue

    shift = np.array([60.0, 24.0, -40.0])
    transform = vtk.vtkTransform()
    transform.Translate(*shift * LPS_TO_RAS)
    if kind == "warping":
        corners = [vtk.vtkPoints(), vtk.vtkPoints()]
        for corner in np.ndindex(2, 2, 2):
            corners[0].InsertNextPoint(np.array(corner) * 400.0 - 200)
        transform.TransformPoints(*corners)
        transform = vtk.vtkThinPlateSplineTransform()
        transform.SetBasisToR()
        transform.SetSourceLandmarks(corners[0])
        transform.SetTargetLandmarks(corners[1])
    parent, scan = session.scene.AddNewNodeByClass("vtkMRMLTransformNode"), session.load(phantom_files[0])
    parent.SetAndObserveTransformToParent(transform)
    scan.SetAndObserveTransformNodeID(parent.GetID())
    results = session.logic.analyze(scan, steps=["tissue", "density"])
    assert scan.GetParentTransformNode() is parent
    assert hue(session.colour_at(EMPHYSEMA_CENTRE + shift)) == "blue"
    for name in ("volume", "laa950"):
        assert results.measure(name) == pytest.approx(phantom_results.measure(name), rel=0.01)


def test_the_console_gets_the_librarys_error(session, phantom_files):
    with pytest.raises(LungTextureQuantError, match="needs an expiration"):
        session.logic.analyze(session.load(phantom_files[0]), steps=["prm"])
    with pytest.raises(LungTextureQuantError, match="no volume"):
        session.logic.analyze(None)
