"""Writing .vtk and .vtp files."""

from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkStringArray
from vtkmodules.vtkIOLegacy import vtkPolyDataWriter
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

from craniofacial.arrays import Floats, Ints
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.polydata import to_polydata


def write_vtk(
    path: Path, points: Floats, faces: Ints, space: str, colours: Ints | None, scalars: dict[str, Floats]
) -> None:
    """Write a .vtk or .vtp file, tagged with its space as Slicer tags each."""
    surface = to_polydata(Mesh(points, faces))
    arrays: dict[str, np.ndarray] = {name: np.asarray(values, float) for name, values in scalars.items()}
    if colours is not None:
        arrays["RGB"] = colours.astype(np.uint8)
    for name, values in arrays.items():
        array = numpy_to_vtk(values, deep=True)
        array.SetName(name)
        surface.GetPointData().AddArray(array)
    if arrays:
        surface.GetPointData().SetActiveScalars(next(iter(arrays)))
    writer: Any
    if path.suffix.lower() == ".vtk":
        writer = vtkPolyDataWriter()
        writer.SetHeader(f"SPACE={space}")
        writer.SetFileTypeToBinary()
        writer.SetFileVersion(42)  # which programs older than VTK 9 read too
    else:
        tag = vtkStringArray()
        tag.SetName("SPACE")
        tag.InsertNextValue(space)
        surface.GetFieldData().AddArray(tag)
        writer = vtkXMLPolyDataWriter()
    writer.SetInputData(surface)
    writer.SetFileName(str(path))
    if not writer.Write() or writer.GetErrorCode():
        raise OSError(f"{path.name} could not be written; the disk may be full.")
