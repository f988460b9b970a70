"""Turning Slicer's views to a result. All of it goes through the scene, so with no views it does nothing."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import qt
import slicer

from craniofacial.arrays import Floats
from craniofacial.face.found import Face

_FACE_VIEW_MM = 250.0
FRONT, UP = np.array([0.0, 1.0, 0.0]), np.array([0.0, 0.0, 1.0])


def look_at(centre: Floats, span: float, front: Floats = FRONT, up: Floats = UP) -> None:
    """Aim every 3D view at a point from the side `front`, close enough for `span` to fill its height."""
    for node in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        distance = span / 2 / np.tan(np.radians(node.GetViewAngle() / 2))
        with slicer.util.NodeModify(node):
            node.SetFocalPoint(*centre)
            node.SetPosition(*(centre + distance * front / np.linalg.norm(front)))
            node.SetViewUp(*(up / np.linalg.norm(up)))
            node.SetParallelScale(span / 2)
        node.ResetClippingRange()
    for node in slicer.util.getNodesByClass("vtkMRMLViewNode"):
        node.SetBoxVisible(False)
        node.SetAxisLabelsVisible(False)


def look_at_face(face: Face) -> None:
    """Show a face from a little to its left, however it lies."""
    to_world = np.linalg.inv(face.pose)[:3, :3]
    centre = face.to_scan((face.landmarks["se"] + face.landmarks["sn"]) / 2 - [0, 0, 45 * face.size])
    span = _FACE_VIEW_MM * face.size * float(np.linalg.norm(to_world[:, 0]))
    look_at(centre, span, front=to_world @ [0.35, 0.08, 1], up=to_world[:, 1])


def look_at_models(*models: slicer.vtkMRMLModelNode) -> None:
    """Show upright heads from the front."""
    bounds = np.zeros((len(models), 6))
    for model, row in zip(models, bounds, strict=True):
        model.GetRASBounds(row)
    low, high = bounds[:, 0::2].min(axis=0), bounds[:, 1::2].max(axis=0)
    look_at((low + high) / 2, 1.3 * max(high[0] - low[0], high[2] - low[2]))


def show_in_coronal_view(picture: slicer.vtkMRMLScalarVolumeNode) -> None:
    """Show a volume of one slice in the green view."""
    manager: slicer.qSlicerLayoutManager = slicer.app.layoutManager()
    view: slicer.qMRMLSliceWidget = manager and manager.sliceWidget("Green")
    if view:
        view.mrmlSliceCompositeNode().SetBackgroundVolumeID(picture.GetID())
        view.mrmlSliceCompositeNode().SetLabelVolumeID(None)
        view.mrmlSliceNode().SetOrientationToCoronal()
        view.mrmlSliceNode().RotateToVolumePlane(picture)
        view.fitSliceToBackground()


def show_label(label: slicer.vtkMRMLLabelMapVolumeNode | None, but_over: slicer.vtkMRMLVolumeNode | None) -> None:
    """Lay a label map over every slice view, apart from those that show one volume."""
    for layers in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        spared = but_over is not None and layers.GetBackgroundVolumeID() == but_over.GetID()
        layers.SetLabelVolumeID(None if spared or label is None else label.GetID())
        layers.SetLabelOpacity(0.5)


def open_page(path: Path) -> None:
    """Open an HTML file in the user's browser."""
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(path)))
