"""A slice view that Slicer's own logic and displayable managers render, with no screen."""

import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

SIZE = (720, 540)


class SliceView:
    def __init__(self, application_logic, name, orientation):
        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application_logic)
        self.logic.SetMRMLScene(application_logic.GetMRMLScene())
        self.node = self.logic.AddSliceNode(name)
        self.node.SetOrientation(orientation)
        self.logic.ResizeSliceNode(*SIZE)
        application_logic.GetSliceLogics().AddItem(self.logic)

    def render(self):
        """The view as rows × columns × RGB, top row first."""
        mapper, actor, renderer = vtk.vtkImageMapper(), vtk.vtkActor2D(), vtk.vtkRenderer()
        mapper.SetColorWindow(255)
        mapper.SetColorLevel(127.5)
        mapper.SetInputConnection(self.logic.GetImageDataConnection())
        actor.SetMapper(mapper)
        actor.GetProperty().SetDisplayLocationToBackground()
        renderer.AddViewProp(actor)
        window, interactor = vtk.vtkRenderWindow(), vtk.vtkRenderWindowInteractor()
        window.SetOffScreenRendering(True)
        window.SetSize(*SIZE)
        window.AddRenderer(renderer)
        interactor.SetRenderWindow(window)
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(self.logic.GetMRMLApplicationLogic())
        if not factory.IsDisplayableManagerRegistered("vtkMRMLColorLegendDisplayableManager"):
            factory.RegisterDisplayableManager("vtkMRMLColorLegendDisplayableManager")
        managers = slicer.vtkMRMLDisplayableManagerGroup()
        managers.SetRenderer(renderer)
        managers.Initialize(factory, renderer)
        managers.SetMRMLDisplayableNode(self.node)
        window.Render()
        picture = vtk.vtkWindowToImageFilter()
        picture.SetInput(window)
        picture.ReadFrontBufferOff()
        picture.Update()
        managers.SetMRMLDisplayableNode(None)
        return vtk_to_numpy(picture.GetOutput().GetPointData().GetScalars()).reshape(*SIZE[::-1], 3)[::-1].copy()

    def pixel_at(self, ras):
        """The row and column that show a point."""
        to_xy = vtk.vtkMatrix4x4()
        vtk.vtkMatrix4x4.Invert(self.node.GetXYToRAS(), to_xy)
        x, y, _, _ = to_xy.MultiplyPoint([*ras, 1])
        return SIZE[1] - 1 - round(y), round(x)
