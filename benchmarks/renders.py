"""Skin renders for judging, made without the product's own skin finder, as an outsider would make them."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

from craniofacial.arrays import Bools, Floats
from craniofacial.face.found import FACE_TO_RAS
from craniofacial.surface.depth import DepthMap
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.volume import Volume

PIXEL = 0.75  # millimetres
_XS, _YS = np.arange(-110, 110, PIXEL), np.arange(-140, 110, PIXEL)
_SMOOTHING = 0.9  # millimetres


def _smoothed(volume: Volume) -> Floats:
    return ndimage.gaussian_filter(volume.voxels, _SMOOTHING / volume.spacing, output=np.float32, truncate=2.5)


def _largest_piece(mask: Bools) -> Bools:
    pieces = ndimage.label(mask)[0]
    return np.asarray(pieces == np.bincount(pieces[mask]).argmax())


def tissue_mask(volume: Volume, level: float) -> Bools:
    """The head: what is brighter than `level`, with the holes of each slice filled, so bone and eyes count."""
    head = _largest_piece(_smoothed(volume) > level)
    upward = np.abs(volume.affine[2, :3] / volume.spacing).argmax()
    in_plane = ndimage.generate_binary_structure(3, 1)
    np.moveaxis(in_plane, upward, 0)[[0, 2]] = False
    spaces, count = ndimage.label(~head, in_plane)
    is_open = np.zeros(count + 1, bool)
    for axis in {0, 1, 2} - {upward}:
        is_open[spaces.take([0, -1], axis)] = True
    return np.asarray(head | ~is_open[spaces])


def isosurface(volume: Volume, level: float) -> Mesh:
    """The surface at `level`, in RAS, without loose specks, closed where the field of view cuts it."""
    values = _smoothed(volume)
    bright, air = values > level, values.min()
    values[bright & ~_largest_piece(bright)] = air
    values = np.pad(values, 1, constant_values=air)
    image, contour = vtkImageData(), vtkFlyingEdges3D()
    image.SetDimensions(values.shape)
    image.GetPointData().SetScalars(numpy_to_vtk(values.ravel("F"), deep=True))
    contour.SetInputData(image)
    contour.SetValue(0, level)
    contour.ComputeNormalsOff()
    contour.Update()
    surface = contour.GetOutput()
    points = transform_points(volume.affine, vtk_to_numpy(surface.GetPoints().GetData()) - 1)
    return Mesh(points, vtk_to_numpy(surface.GetPolys().GetConnectivityArray()).reshape(-1, 3).copy())


def camera(centre: Floats, turn: Floats | None = None, yaw: float = 0.0, pitch: float = 0.0) -> Floats:
    """4 x 4 from RAS to a view of the point `centre`: after the 3 x 3 `turn` to the face frame, then by degrees."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("yx", [yaw, pitch], degrees=True).as_matrix()
    matrix[:3, :3] = matrix[:3, :3] @ (FACE_TO_RAS[:3, :3] if turn is None else turn)
    matrix[:3, 3] = -matrix[:3, :3] @ centre
    return matrix


def view_depths(skin: Mesh, view: Floats) -> DepthMap:
    return DepthMap.of(skin.transformed(view), _XS, _YS)


def shaded(depths: DepthMap) -> np.ndarray:
    """A grey picture (uint8, top row first) lit from the front and a little above, black where empty."""
    rise, slope = np.gradient(depths.depths, PIXEL)
    light = (0.95 - 0.3 * rise) / np.sqrt(1 + rise**2 + slope**2)
    return np.asarray(np.nan_to_num(30 + 215 * light.clip(0, 1)), np.uint8)[::-1].copy()
