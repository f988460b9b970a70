"""Writing .vtk and .vtp files."""

from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkStringArray
from vtkmodules.vtkIOLegacy import vtkPolyDataWriter
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

from craniofacial.arrays import Floats, Ints
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.polydata import to_polydata


def vtk_bytes(xml: bool, points: Floats, faces: Ints, colours: Ints | None, scalars: dict[str, Floats]) -> bytes:
    """A .vtp file, or else a .vtk file, tagged LPS as Slicer tags each."""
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
    if not xml:
        writer = vtkPolyDataWriter()
        writer.SetHeader("SPACE=LPS")
        writer.SetFileTypeToBinary()
        writer.SetFileVersion(42)  # which programs older than VTK 9 read too
    else:
        tag = vtkStringArray()
        tag.SetName("SPACE")
        tag.InsertNextValue("LPS")
        surface.GetFieldData().AddArray(tag)
        writer = vtkXMLPolyDataWriter()
    writer.SetInputData(surface)
    writer.WriteToOutputStringOn()
    writer.Write()
    data = writer.GetOutputString() if xml else writer.GetOutputStdString()
    return data.encode() if isinstance(data, str) else bytes(data)  # VTK gives text wherever the bytes are UTF-8
