"""The symmetry plane as a markups plane that the user may turn and shift."""

import numpy as np
import slicer

from craniofacial.arrays import Floats
from craniofacial.face.found import Face
from craniofacial.scene.results import Results, facts_of, store_facts
from craniofacial.scene.source import Source
from craniofacial.surface.mesh import transform_points

Plane = tuple[Floats, Floats]  # a point and a normal
ROLE = "symmetry plane"
_SIZE_MM = (110.0, 190.0)


def moved_plane(source: Source, results: Results) -> Plane | None:
    """The plane in world coordinates, if the user has moved it."""
    node = results.find(ROLE)
    if node is None or not node.GetIsPlaneValid():
        return None
    point, normal = np.array(node.GetOrigin()), np.array(node.GetNormal())
    found = facts_of(node).get("found")
    if found and np.allclose([point, normal], found, rtol=0, atol=1e-6):
        return None
    to_world = source.to_world_of(node)
    return transform_points(to_world, point), normal @ np.linalg.inv(to_world[:3, :3])


def show_plane(source: Source, results: Results, face: Face, is_users: bool) -> None:
    """Draw a face's plane through its profile."""
    to_local = np.linalg.inv(face.pose @ source.to_world)
    centre = (face.landmarks["se"] + face.landmarks["pg"]) / 2 * [0, 1, 1] - [0, 0, 15]
    normal = (face.pose @ source.to_world)[0, :3]
    node = _placed(source, results, transform_points(to_local, centre), normal, up=to_local[:3, 1])
    node.SetSize(*np.multiply(_SIZE_MM, face.size * np.linalg.norm(to_local[:3, 1])))
    store_facts(node, found=None if is_users else [node.GetOrigin(), node.GetNormal()])


def set_users_plane(source: Source, results: Results, plane: Plane) -> None:
    """Start from a plane, in world coordinates, as if the user had put it there."""
    normal = plane[1] @ source.to_world[:3, :3]
    up = np.cross(normal, np.eye(3)[np.argmin(np.abs(normal))])
    store_facts(_placed(source, results, source.to_local(plane[0]), normal, up), found=None)


def _placed(
    source: Source, results: Results, point: Floats, normal: Floats, up: Floats
) -> slicer.vtkMRMLMarkupsPlaneNode:
    is_new = results.find(ROLE) is None
    node = results.node(ROLE, "vtkMRMLMarkupsPlaneNode")
    node.SetAndObserveTransformNodeID(None)
    node.SetSizeMode(node.SizeModeAbsolute)
    node.SetOrigin(point)
    normal, up = normal / np.linalg.norm(normal), up / np.linalg.norm(up)
    node.SetAxes(np.cross(up, normal), up, normal)
    source.carry(node)
    if is_new:
        node.CreateDefaultDisplayNodes()
        display = node.GetDisplayNode()
        display.SetSelectedColor(0.3, 0.75, 0.5)
        display.SetFillOpacity(0.25)
        display.SetGlyphScale(0.5)
        display.SetPropertiesLabelVisibility(False)
        display.SetNormalVisibility(False)
        display.SetHandlesInteractive(False)
        display.SetScaleHandleVisibility(False)
        display.SetRotationHandleVisibility(True)
        display.SetTranslationHandleVisibility(True)
    return node
