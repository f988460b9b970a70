"""The mesh formats that VTK reads and writes for us: legacy VTK, VTP and glTF."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import (
    vtkLogger,
    vtkOutputWindow,
    vtkStringArray,
    vtkStringOutputWindow,
)
from vtkmodules.vtkCommonDataModel import vtkPolyData

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.formats.polygons import StoredMesh, check_counts, joined
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.polydata import polydata_arrays, to_polydata


@contextmanager
def _refusing_complaints() -> Iterator[None]:
    """VTK prints its complaints and goes on with what it has; catch them, and refuse."""
    usual, verbosity, caught = (
        vtkOutputWindow.GetInstance(),
        vtkLogger.GetCurrentVerbosityCutoff(),
        vtkStringOutputWindow(),
    )
    vtkOutputWindow.SetInstance(caught)
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    try:
        yield
    finally:
        vtkOutputWindow.SetInstance(usual)
        vtkLogger.SetStderrVerbosity(verbosity)
    if re.search("ERROR|Error|Unsupported|Unexpected", str(caught.GetOutput() or "")):
        raise Refusal("it is damaged, cut short or of another format")


def read_legacy(data: bytes) -> StoredMesh:
    """The surface in the bytes of a .vtk file of polygons, or of an unstructured grid."""
    from vtkmodules.vtkIOLegacy import vtkPolyDataReader, vtkUnstructuredGridReader

    header = re.match(rb"# vtk DataFile.*\n(.*)\n\s*\w+\s+DATASET\s+(\w+)", data[:1000], re.IGNORECASE)
    if not header:
        raise Refusal("it does not start as a VTK file does")
    readers = {b"POLYDATA": vtkPolyDataReader, b"UNSTRUCTURED_GRID": vtkUnstructuredGridReader}
    if header[2].upper() not in readers:
        raise Refusal("it holds a volume or a grid, not a surface")
    claims = re.findall(rb"\n(POINTS|POLYGONS|TRIANGLE_STRIPS|CELLS|LINES|VERTICES) +(\d{1,30}) *(\d{0,30})", data)
    for what, count, size in claims:
        check_counts(*((int(count), 0) if what == b"POINTS" else (0, int(count))))
        if max(int(count), int(size or 0)) > len(data):
            raise Refusal("it is cut short: its header promises more than it holds")
    reader = readers[header[2].upper()]()
    reader.ReadFromInputStringOn()
    reader.SetBinaryInputString(data, len(data))
    with _refusing_complaints():
        reader.Update()
    surface = reader.GetOutput()
    if not isinstance(surface, vtkPolyData):
        from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter

        skin = vtkGeometryFilter()
        skin.SetInputData(surface)
        skin.Update()
        surface = skin.GetOutput()
    return StoredMesh(*polydata_arrays(surface), header[1])


def read_vtp(path: Path, data: bytes) -> StoredMesh:
    """The surface in a .vtp file."""
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    if b"<VTKFile" not in data[:1000]:
        raise Refusal("it does not start as a VTP file does")
    if b"</VTKFile>" not in data[-1000:]:
        raise Refusal("it is cut short")
    claims = re.findall(rb"""NumberOf(Points|Polys|Strips|Lines|Verts|Tuples)\s*=\s*["']\s*(\d{1,30})""", data)
    vertices = sum(int(count) for what, count in claims if what == b"Points")
    check_counts(vertices, sum(int(count) for _, count in claims) - vertices)
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(path))
    with _refusing_complaints():
        reader.Update()
    space = reader.GetOutput().GetFieldData().GetAbstractArray("SPACE")
    is_ras = isinstance(space, vtkStringArray) and space.GetNumberOfValues() and "RAS" in space.GetValue(0)
    return StoredMesh(*polydata_arrays(reader.GetOutput()), b"SPACE=RAS" if is_ras else b"")


def read_gltf(path: Path) -> StoredMesh:
    """All surfaces of a glTF file's scene, where its nodes place them."""
    from vtkmodules.vtkIOGeometry import vtkGLTFReader

    reader = vtkGLTFReader()
    reader.SetFileName(str(path))
    with _refusing_complaints():
        reader.Update()
    parts, blocks = [], reader.GetOutput().NewIterator()
    while not blocks.IsDoneWithTraversal():
        parts.append(polydata_arrays(blocks.GetCurrentDataObject()))
        blocks.GoToNextItem()
    return joined(parts)


def write_vtk(
    path: Path, points: Floats, faces: Ints, space: str, colours: Ints | None, scalars: dict[str, Floats]
) -> None:
    """Write a .vtk or .vtp file, tagged with its space as Slicer tags each."""
    from vtkmodules.vtkIOLegacy import vtkPolyDataWriter
    from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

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
