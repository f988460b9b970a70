"""The part of a scan that is the face, or the head."""

from functools import cache

import numpy as np

from craniofacial.arrays import Bools, Floats, Ints
from craniofacial.face.found import Face
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.surface.depth import DepthMap
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import area_vectors

_BEHIND = 32.0  # millimetres behind a face: deeper than a cleft, nearer than the neck seen through a hole
_TOUCHING = 4.0


def kept(mesh: Mesh, triangles: Bools) -> Mesh:
    """These triangles and the vertices that they use."""
    faces = mesh.faces.compress(triangles, axis=0)
    used = np.zeros(len(mesh.points), bool)
    used[faces] = True
    return Mesh(mesh.points.compress(used, axis=0), (np.cumsum(used) - 1)[faces])


def touching(mesh: Mesh, vertices: Bools) -> Bools:
    """The triangles with a corner among these vertices."""
    a, b, c = mesh.faces.T
    return vertices[a] | vertices[b] | vertices[c]


@cache
def _front_triangles() -> Ints:
    mean = load_prior().head()
    return mean.faces[touching(mean, mean.points[:, 2] > -75)]


def fitted_depths(fitted: Floats) -> DepthMap:
    """A coarse frontal depth map of a fitted head."""
    front = Mesh(fitted, _front_triangles())
    low, high = fitted.min(axis=0), fitted.max(axis=0)
    return DepthMap.of(front, np.arange(low[0], high[0], 3.0), np.arange(low[1], high[1], 3.0))


def frontal_surface(scan: Mesh, fitted: Floats) -> Mesh:
    """What of a scan in the face frame is the face: not the back of the head, nor loose pieces in front."""
    low, high = fitted[load_prior().face_region].min(axis=0) - 15, fitted.max(axis=0) + 15
    x, y, z = scan.points.T
    front = kept(scan, touching(scan, (np.abs(x) < -low[0]) & (y > low[1]) & (y < high[1]) & (z > low[2])))
    depths, across, up = fitted_depths(fitted).sample(front.points[:, 0], front.points[:, 1])
    ahead = front.points[:, 2] - depths
    if np.any((ahead > _TOUCHING * (1.5 + np.hypot(across, up))) & (depths > low[2] + 15)):
        ahead[~_joined_to(front, np.abs(ahead) < _TOUCHING)] = -np.inf
    return Mesh(front.points, front.faces.compress(touching(front, ~(ahead < -_BEHIND)), axis=0))


def cleaned_head(mesh: Mesh, face: Face) -> Mesh:
    """The head in the face frame and wound outward, without shoulders or loose pieces. No vertex is moved."""
    scan = mesh.transformed(face.pose)
    x, y, z = scan.points.T
    ahead = z - fitted_depths(face.fitted).sample(x, y)[0]
    on_face = (np.abs(ahead) < _TOUCHING) & (np.hypot(x, y + 40 * face.size) < 65 * face.size)
    chin = landmarks_of(face.fitted)["gn"][1]
    head = Mesh(scan.points, scan.faces[touching(scan, (y > chin - 30 * face.size) & (np.abs(x) < 130 * face.size))])
    head = Mesh(head.points, head.faces[touching(head, _joined_to(head, on_face))])
    if area_vectors(head)[touching(head, on_face), 2].sum() < 0:
        head = Mesh(head.points, head.faces[:, ::-1])
    return kept(head, np.ones(len(head.faces), bool))


def _joined_to(mesh: Mesh, seeds: Bools) -> Bools:
    """The vertices of every connected piece that holds a seed."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    a, b, c = mesh.faces.T
    links = coo_array((np.ones(2 * len(a), bool), (np.r_[a, a], np.r_[b, c])), shape=(len(seeds), len(seeds)))
    count, pieces = connected_components(links, directed=False)
    return np.asarray(np.bincount(pieces[seeds], minlength=count) > 0)[pieces]
