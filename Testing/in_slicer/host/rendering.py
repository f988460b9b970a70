"""Real off-screen 3D and slice views of the scene. Like the application's, they must exist before the data does."""

import numpy as np
import slicer
import vtk
from PIL import Image
from vtkmodules.util.numpy_support import vtk_to_numpy

from Testing.in_slicer.host.application import app_logic


class View:
    def __init__(self, node, factory, managers, under=None, size=(580, 620)):
        self._renderer, self._window = vtk.vtkRenderer(), vtk.vtkRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.SetSize(*size)
        self._window.AddRenderer(self._renderer)
        self._interactor = vtk.vtkRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        if under is not None:
            self._renderer.AddViewProp(under)
        factory.SetMRMLApplicationLogic(app_logic)
        for manager in managers:
            factory.RegisterDisplayableManager(f"vtkMRML{manager}DisplayableManager")
        self._managers = factory.InstantiateDisplayableManagers(self._renderer)
        self._managers.SetMRMLDisplayableNode(node)

    def picture(self, width, height):
        self._window.SetSize(width, height)
        for _ in range(2):  # labels take their size from the first pass
            self._window.Render()
        pixels = vtk.vtkUnsignedCharArray()
        self._window.GetPixelData(0, 0, width - 1, height - 1, 0, pixels, 0)
        return Image.fromarray(np.flipud(vtk_to_numpy(pixels).reshape(height, width, 3)).copy())


def view_3d():
    node = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLViewNode")
    factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
    return View(node, factory, ["Camera", "View", "Model", "Markups", "ColorLegend"])


def picture_of_slice(name, width, height):
    logic = slicer.app.layoutManager().sliceWidget(name).sliceLogic()
    logic.ResizeSliceNode(width, height)
    logic.FitSliceToBackground()
    mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
    mapper.SetInputConnection(logic.GetImageDataConnection())
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    actor.SetMapper(mapper)
    factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
    return View(logic.GetSliceNode(), factory, ["Markups"], actor, (width, height)).picture(width, height)
