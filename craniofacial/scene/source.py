"""Model and volume nodes as the library's types, where the user sees them: in world RAS."""

import json

import numpy as np
import slicer
import vtk

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.scene.nodes import own_volume, set_model, smooth_shaded
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.polydata import polydata_arrays
from craniofacial.surface.volume import Volume

_BOUNDS = "Craniofacial.SourceBounds"


class Source:
    """A model or volume node as it was when a job began.

    Results are stored in the node's own coordinates and put under its transform, so that they move with it.
    Under a warping transform, which only a model may have, they are stored in world coordinates.
    """

    def __init__(self, node: slicer.vtkMRMLNode) -> None:
        if node is None or not (node.IsA("vtkMRMLModelNode") or node.IsA("vtkMRMLScalarVolumeNode")):
            raise Refusal("Choose a model or a scalar volume.")
        self.node = node
        self.name: str = node.GetName()
        self.is_volume = bool(node.IsA("vtkMRMLScalarVolumeNode"))
        data = node.GetImageData() if self.is_volume else node.GetMesh()
        if data is None or not data.GetNumberOfPoints():
            raise Refusal(f"{self.name} is empty.")
        if self.is_volume and (data.GetNumberOfScalarComponents() != 1 or not data.GetPointData().GetScalars()):
            raise Refusal(f"{self.name} is not a scalar volume: it has several values in each voxel.")
        parent = node.GetParentTransformNode()
        self.warped = parent is not None and not parent.IsTransformToWorldLinear()
        self.to_world = _to_world(node)
        if not abs(np.linalg.det(self.to_world)) > 0:
            raise Refusal(f"The transform above {self.name} flattens it.")
        self._stamp = self._current_stamp()

    def surface(self) -> Mesh:
        """The model's triangles, not yet tidied."""
        surface = self.node.GetMesh()
        stages = [] if surface.IsA("vtkPolyData") else [vtk.vtkGeometryFilter()]
        if self.warped:
            warp = vtk.vtkGeneralTransform()
            self.node.GetParentTransformNode().GetTransformToWorld(warp)
            stages.append(vtk.vtkTransformPolyDataFilter())
            stages[-1].SetTransform(warp)
        for stage in stages:
            stage.SetInputData(surface)
            stage.Update()
            surface = stage.GetOutput()
        mesh = Mesh(*polydata_arrays(surface))
        if not len(mesh.faces):
            raise Refusal(f"{self.name} has points but no faces; make a surface of it first.")
        return mesh.transformed(self.to_world)

    def volume(self) -> Volume:
        """The volume. Its voxels are a view of the node's."""
        if self.warped:
            raise Refusal(f"{self.name} is under a warping transform; harden or remove that transform first.")
        own = own_volume(self.node)
        return Volume(own.voxels, self.to_world @ own.affine)

    def content(self) -> Mesh | Volume:
        return self.volume() if self.is_volume else self.surface()

    def to_local(self, points: Floats) -> Floats:
        """World points (..., 3) in the coordinates that results are stored in."""
        return transform_points(np.linalg.inv(self.to_world), points)

    def carry(self, result: slicer.vtkMRMLTransformableNode) -> None:
        """Make a result follow this node's transform."""
        result.SetAndObserveTransformNodeID(None if self.warped else self.node.GetTransformNodeID())
        result.SetAttribute(_BOUNDS, json.dumps(self._bounds().tolist()))

    def to_world_of(self, result: slicer.vtkMRMLTransformableNode) -> Floats:
        """The matrix that puts a result's own coordinates on this node.

        That is this node's, even if the user has since put it alone under another transform. But once a
        transform has been hardened into this node, it is the result's.
        """
        now = self._bounds()
        then = json.loads(result.GetAttribute(_BOUNDS) or "null") or now
        return self.to_world if np.allclose(then, now, rtol=0, atol=1e-5 * np.ptp(now)) else _to_world(result)

    def show_surface(self, model: slicer.vtkMRMLModelNode, surface: Mesh) -> None:
        """Give a result a surface that is in world coordinates."""
        set_model(model, smooth_shaded(surface.transformed(np.linalg.inv(self.to_world))))
        self.carry(model)

    def check_unchanged(self) -> None:
        """Refuse to go on if the node was deleted or edited while the child process worked."""
        if not slicer.mrmlScene.IsNodePresent(self.node):
            raise Refusal(f"{self.name} was deleted before the work was done.")
        if self._current_stamp() != self._stamp:
            raise Refusal(f"{self.name} was changed before the work was done. Try again.")

    def _bounds(self) -> Floats:
        self.node.GetBounds(bounds := np.zeros(6))
        return bounds

    def _current_stamp(self) -> object:
        if self.is_volume:
            voxels = self.node.GetImageData() and self.node.GetImageData().GetPointData().GetScalars()
            return voxels and (voxels.GetMTime(), own_volume(self.node).affine.tobytes())
        points = self.node.GetMesh() and self.node.GetMesh().GetPoints()
        return points and points.GetMTime()


def _to_world(node: slicer.vtkMRMLTransformableNode) -> Floats:
    """The identity under a warp."""
    matrix, parent = vtk.vtkMatrix4x4(), node.GetParentTransformNode()
    if parent is not None and parent.IsTransformToWorldLinear():
        parent.GetMatrixTransformToWorld(matrix)
    return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))
