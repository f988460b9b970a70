"""Meshes to and from VTK."""

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

from craniofacial.arrays import Floats, Ints
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.triangles import fan_triangles, strip_triangles


def to_polydata(mesh: Mesh) -> vtkPolyData:
    """A copy of the mesh."""
    points, cells, polydata = vtkPoints(), vtkCellArray(), vtkPolyData()
    points.SetData(numpy_to_vtk(np.ascontiguousarray(mesh.points), deep=True))
    cells.SetData(3, numpy_to_vtkIdTypeArray(mesh.faces.astype(np.int64).ravel(), deep=True))
    polydata.SetPoints(points)
    polydata.SetPolys(cells)
    return polydata


def polydata_arrays(polydata: vtkPolyData) -> tuple[Floats, Ints]:
    """A copy of the vertices (n, 3), as they are, and the triangles (m, 3) of the polygons and strips."""
    faces: list[Ints] = [np.empty((0, 3), np.int64)]
    if not polydata.GetNumberOfPoints():
        return np.empty((0, 3)), faces[0]
    for cells, triangles in ((polydata.GetPolys(), fan_triangles), (polydata.GetStrips(), strip_triangles)):
        if cells.GetNumberOfCells():
            sizes = np.diff(vtk_to_numpy(cells.GetOffsetsArray()))
            faces.append(triangles(vtk_to_numpy(cells.GetConnectivityArray()), sizes))
    return vtk_to_numpy(polydata.GetPoints().GetData()).astype(float), np.concatenate(faces)
