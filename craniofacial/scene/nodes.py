"""Nodes to and from the library's types."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from craniofacial.arrays import Bools, Floats
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.polydata import to_polydata
from craniofacial.surface.volume import Volume

Colour = tuple[float, float, float]
SKIN: Colour = (0.87, 0.80, 0.74)


def file_of(node: slicer.vtkMRMLStorableNode) -> Path | None:
    """The file that a node was loaded from or last saved to, if it is still there."""
    storage = node.GetStorageNode()
    name = storage.GetFullNameFromFileName() if storage and storage.GetFileName() else ""
    return Path(name) if name and Path(name).is_file() else None


def vtk_points(points: Floats) -> vtk.vtkPoints:
    converted = vtk.vtkPoints()
    converted.SetData(numpy_to_vtk(np.ascontiguousarray(points, float), deep=True))
    return converted


def add_point_values(surface: vtk.vtkPolyData, name: str, values: Floats) -> None:
    array = numpy_to_vtk(np.ascontiguousarray(values, float), deep=True)
    array.SetName(name)
    surface.GetPointData().AddArray(array)


def smooth_shaded(mesh: Mesh) -> vtk.vtkPolyData:
    """The mesh with normals, and its vertices in their order."""
    normals = vtk.vtkTriangleMeshPointNormals()
    normals.SetInputData(to_polydata(mesh))
    normals.Update()
    return normals.GetOutput()


def set_model(
    node: slicer.vtkMRMLModelNode, surface: vtk.vtkPolyData, colour: Colour = SKIN, opacity: float = 1.0
) -> None:
    """Give a model its surface. Colour and opacity are set once; later they are the user's."""
    node.SetAndObservePolyData(surface)
    if node.GetDisplayNode() is None:
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetColor(colour)
        node.GetDisplayNode().SetOpacity(opacity)


def set_volume(node: slicer.vtkMRMLScalarVolumeNode, volume: Volume) -> None:
    """Give a volume node a copy of these voxels, with `volume.affine` as its own geometry."""
    image = vtk.vtkImageData()
    image.SetDimensions(*volume.voxels.shape)
    image.GetPointData().SetScalars(numpy_to_vtk(volume.voxels.ravel(order="F"), deep=True))
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(volume.affine))
    node.SetAndObserveImageData(image)
    node.CreateDefaultDisplayNodes()


def own_volume(node: slicer.vtkMRMLScalarVolumeNode) -> Volume:
    """A view of a node's voxels, in its own coordinates: before any transform."""
    matrix, image = vtk.vtkMatrix4x4(), node.GetImageData()
    node.GetIJKToRASMatrix(matrix)
    voxels = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions(), order="F")
    return Volume(voxels, slicer.util.arrayFromVTKMatrix(matrix))


def set_points(node: slicer.vtkMRMLMarkupsNode, points: Floats, labels: Sequence[str], estimated: Bools) -> None:
    """Set all control points at once, in the node's own coordinates. A row of NaN is left unplaced.

    Estimated points are unselected, which draws them grey, and described as in the command line's files.
    """
    missing = np.isnan(points[:, 0])
    with slicer.util.NodeModify(node):
        node.SetFixedNumberOfControlPoints(False)
        parent = node.GetTransformNodeID()
        node.SetAndObserveTransformNodeID(None)
        node.SetControlPointPositionsWorld(vtk_points(np.nan_to_num(points)))
        node.SetAndObserveTransformNodeID(parent)
        for index, label in enumerate(labels):
            node.SetNthControlPointLabel(index, label)
            node.SetNthControlPointSelected(index, not estimated[index])
            node.SetNthControlPointDescription(index, "estimated" if estimated[index] else "")
            if missing[index]:
                node.UnsetNthControlPointPosition(index)
        node.SetFixedNumberOfControlPoints(True)


def points_of(node: slicer.vtkMRMLMarkupsNode | None) -> dict[str, Floats]:
    """The placed control points by label, in the node's own coordinates."""
    if node is None:
        return {}
    points = slicer.util.arrayFromMarkupsControlPoints(node)
    return {
        node.GetNthControlPointLabel(index): point
        for index, point in enumerate(points)
        if node.GetNthControlPointPositionStatus(index) == node.PositionDefined
    }


def style_points(node: slicer.vtkMRMLMarkupsNode, colour: Colour, size: float, labelled: bool) -> None:
    """Draw points as balls `size` across, in world units."""
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetSelectedColor(colour)
        display.SetColor(0.5, 0.5, 0.5)
        display.SetUseGlyphScale(False)
        display.SetGlyphSize(size)
        display.SetPointLabelsVisibility(labelled)
        display.SetTextScale(2.2)


def set_table(node: slicer.vtkMRMLTableNode, columns: Mapping[str, Sequence[Any] | Floats]) -> None:
    """Fill a read-only table: arrays become numeric columns, anything else text."""
    table = vtk.vtkTable()
    for name, cells in columns.items():
        if isinstance(cells, np.ndarray):
            column = numpy_to_vtk(np.ascontiguousarray(cells, float), deep=True)
        else:
            column = vtk.vtkStringArray()
            for cell in cells:
                column.InsertNextValue(str(cell))
        column.SetName(name)
        table.AddColumn(column)
    node.SetAndObserveTable(table)
    node.SetUseColumnTitleAsColumnHeader(True)
    node.SetLocked(True)


def packed_columns(node: slicer.vtkMRMLTableNode) -> list[str]:
    """Each column as one text: its name and its cells, parted by NUL. That is far quicker to send than rows."""
    table = node.GetTable()
    rows, columns = range(table.GetNumberOfRows()), map(table.GetColumn, range(table.GetNumberOfColumns()))
    return ["\0".join([column.GetName() or "", *map(str, map(column.GetValue, rows))]) for column in columns]


def colour_by(
    model: slicer.vtkMRMLModelNode, array: str, colours: slicer.vtkMRMLColorNode, limits: tuple[float, float]
) -> None:
    display = model.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetActiveScalar(array, vtk.vtkAssignAttribute.POINT_DATA)
        display.SetAndObserveColorNodeID(colours.GetID())
        display.SetScalarRangeFlag(display.UseManualScalarRange)
        display.SetScalarRange(*limits)
        display.SetScalarVisibility(True)


def set_colour_ramp(node: slicer.vtkMRMLProceduralColorNode, colours: Sequence[Colour]) -> None:
    """An even ramp through these colours, which is saved with the scene."""
    ramp = vtk.vtkColorTransferFunction()
    for position, colour in zip(np.linspace(0, 255, len(colours)), colours, strict=True):
        ramp.AddRGBPoint(position, *colour)
    node.SetAndObserveColorTransferFunction(ramp)
    node.SetHideFromEditors(False)
