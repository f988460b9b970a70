"""Real off-screen 3D and slice views of the scene."""

import numpy as np
import slicer
import vtk
from PIL import Image
from vtkmodules.util.numpy_support import vtk_to_numpy


def _picture(node, factory, managers, app_logic, size, under=None):
    renderer, window, interactor = vtk.vtkRenderer(), vtk.vtkRenderWindow(), vtk.vtkRenderWindowInteractor()
    window.SetOffScreenRendering(True)
    window.SetMultiSamples(0)
    window.SetSize(*size)
    window.AddRenderer(renderer)
    interactor.SetRenderWindow(window)
    if under is not None:
        renderer.AddViewProp(under)
    factory.SetMRMLApplicationLogic(app_logic)
    for manager in managers:
        if not factory.IsDisplayableManagerRegistered(name := f"vtkMRML{manager}DisplayableManager"):
            factory.RegisterDisplayableManager(name)
    group = factory.InstantiateDisplayableManagers(renderer)
    group.SetMRMLDisplayableNode(node)
    if under is None:
        renderer.ResetCameraClippingRange()
    window.Render()
    window.Render()  # labels and legends take their size from the first pass
    pixels = vtk.vtkUnsignedCharArray()
    window.GetPixelData(0, 0, size[0] - 1, size[1] - 1, 0, pixels, 0)
    group.SetMRMLDisplayableNode(None)
    window.Finalize()
    return Image.fromarray(np.flipud(vtk_to_numpy(pixels).reshape(size[1], size[0], 3)).copy())


def picture_of_3d_view(app_logic, size):
    node = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLViewNode")
    factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
    return _picture(node, factory, ["Camera", "View", "Model", "Markups", "ColorLegend"], app_logic, size)


def picture_of_slice(logic, app_logic):
    mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
    mapper.SetInputConnection(logic.GetImageDataConnection())
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    actor.SetMapper(mapper)
    node, factory = logic.GetSliceNode(), slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
    return _picture(node, factory, ["Markups"], app_logic, node.GetDimensions()[:2], actor)
