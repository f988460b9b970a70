"""Pseudo-landmarks on a node of the scene."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import slicer
import vtk

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.face.found import FACE_TO_RAS, Face
from craniofacial.landmarks.recipe import Recipe
from craniofacial.landmarks.shape import Shape
from craniofacial.scene import symmetry
from craniofacial.scene.handles import Handles, Points
from craniofacial.scene.jobs.landmarks import measure
from craniofacial.scene.nodes import set_model, set_points, style_points, vtk_points
from craniofacial.scene.results import Results, facts_of, store_facts
from craniofacial.scene.source import Source
from craniofacial.scene.task import Steps
from craniofacial.surface.align import affine, scale_of

MODULE = "PseudoLandmarks"
POINTS, LANDMARKS, PLANES, POSE, SKIN = "points", "landmarks", "cutting planes", "pose", "skin"
BY_HAND = ("prn", "se", "pg")


@dataclass(frozen=True, eq=False)
class Measurement:
    """A scan's results.

    Attributes
    ----------
    points, landmarks
        Point lists: the method's points, and the named landmarks.
    pose
        A transform that stands the scan upright when made its parent.
    face, shape
        What the library found, from world coordinates. `shape.points` are in the face's own frame.
    flags
        Reasons to doubt the result.
    """

    points: slicer.vtkMRMLMarkupsFiducialNode
    landmarks: slicer.vtkMRMLMarkupsFiducialNode
    pose: slicer.vtkMRMLLinearTransformNode
    face: Face
    shape: Shape
    flags: list[str]


def handles_of(source: Source) -> Handles:
    return Handles(source, Results(MODULE, source.node), LANDMARKS)


def extract(node: slicer.vtkMRMLNode, recipe: Recipe, units: str | None = None) -> Steps[Measurement]:
    """Measure a model or a volume's skin, with the user's corrections, and replace its results."""
    source, results = Source(node), Results(MODULE, node)
    handles, plane = handles_of(source), symmetry.moved_plane(source, results)
    scan, units = source.content(), facts_of(node).get("units") or units
    try:
        given, found = yield from handles.settle(lambda given: partial(measure, scan, recipe, units, given, plane))
    except Refusal:
        results.remove(POINTS, PLANES)  # they would pass for the answer
        raise
    face, shape = found.face, found.shape
    millimetre = face.size / scale_of(face.pose)
    if found.skin is not None:
        source.show_surface(results.node(SKIN, "vtkMRMLModelNode"), found.skin)

    points = results.node(POINTS, "vtkMRMLMarkupsFiducialNode")
    style_points(points, (0.1, 0.35, 0.9), millimetre * min(2.5, 55 / len(shape.points) ** 0.5), labelled=False)
    set_points(points, source.to_local(face.to_scan(shape.points)), shape.labels, estimated=shape.estimated)
    points.SetLocked(True)
    source.carry(points)
    store_facts(points, quality=face.quality, flags=found.flags, units=face.units, estimated=int(shape.estimated.sum()))

    named = {label: face.to_scan(point) for label, point in face.landmarks.items()}
    handles.show(named, given, face.unseen, millimetre)
    symmetry.show_plane(source, results, face, is_users=plane is not None)
    if recipe.method == "grid":
        rows = shape.points.reshape(recipe.planes, recipe.points, 3)
        planes = results.node(PLANES, "vtkMRMLModelNode")
        set_model(planes, _cutting_planes(rows, face, source), (0.1, 0.35, 0.9), opacity=0.2)
        planes.GetDisplayNode().SetLighting(False)
        planes.SetSelectable(False)  # or dragged landmarks would land on the planes
        source.carry(planes)
    else:
        results.remove(PLANES)

    pose = results.node(POSE, "vtkMRMLLinearTransformNode")
    rigid = affine(np.eye(3) / scale_of(face.pose)) @ face.pose
    slicer.util.updateTransformMatrixFromArray(pose, FACE_TO_RAS @ rigid @ source.to_world)
    return Measurement(points, handles.node, pose, face, shape, found.flags)


def stand_upright(node: slicer.vtkMRMLNode) -> None:
    """Put a measured scan and its results under their pose, in place of any transform that they had."""
    source, results = Source(node), Results(MODULE, node).nodes()
    if POSE not in results:
        raise Refusal(f"{source.name} has not been measured yet.")
    if source.warped:
        raise Refusal(f"{source.name} is under a warping transform; harden that transform first.")
    pose = results.pop(POSE)
    for each in (node, *results.values()):
        each.SetAndObserveTransformNodeID(pose.GetID())


def forget_corrections(node: slicer.vtkMRMLNode) -> None:
    Results(MODULE, node).remove(LANDMARKS, symmetry.ROLE, POINTS, PLANES)


def corrections_of(node: slicer.vtkMRMLNode) -> tuple[Points, symmetry.Plane | None]:
    """The landmarks and the plane that the user has set, in the node's own coordinates."""
    source = Source(node)
    points = {label: source.to_local(point) for label, point in handles_of(source).moved().items()}
    plane = symmetry.moved_plane(source, Results(MODULE, node))
    return points, plane and (source.to_local(plane[0]), plane[1] @ source.to_world[:3, :3])


def _cutting_planes(rows: Floats, face: Face, source: Source) -> vtk.vtkPolyData:
    """For each row (planes, points, 3) of the face frame, a rectangle that just holds it, and a line through it."""
    low, high = rows.min(axis=1) - np.array([3, 0, 0]), rows.max(axis=1) + np.array([3, 0, 3])
    corners = np.stack([np.where(far, high, low) for far in ([0, 0, 0], [1, 0, 0], [1, 0, 1], [0, 0, 1])], axis=1)
    points = np.concatenate([corners, rows], axis=1)
    rectangles, lines, surface = vtk.vtkCellArray(), vtk.vtkCellArray(), vtk.vtkPolyData()
    for row in map(list, np.arange(points.size // 3).reshape(len(rows), -1)):
        rectangles.InsertNextCell(4, row[:4])
        lines.InsertNextCell(len(row) - 4, row[4:])
    surface.SetPoints(vtk_points(source.to_local(face.to_scan(points.reshape(-1, 3)))))
    surface.SetPolys(rectangles)
    surface.SetLines(lines)
    return surface
