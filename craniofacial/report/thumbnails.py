"""A small picture of a scan with its points, to judge a fit by."""

import numpy as np

from craniofacial.face.cleaning import touching
from craniofacial.face.found import Face
from craniofacial.landmarks.shape import Shape
from craniofacial.report.pictures import BLUE, ORANGE, RED, depth_picture, jpeg_bytes, pixel_centres
from craniofacial.surface.depth import depth_map
from craniofacial.surface.mesh import Mesh

WIDTH, HEIGHT = 168, 200
_GUIDES = ("se", "prn", "pg", "ex_r", "en_r", "en_l", "ex_l", "ch_r", "ch_l")
_MOST_DOTS = 1300
_DEPTH = 80.0  # mm behind the sellion; drawing the rest of the head would take as long again


def scan_thumbnail(mesh: Mesh, face: Face, shape: Shape) -> bytes:
    """A frontal JPEG: measured points in blue, estimated ones in orange, the main landmarks in red."""
    half_height = 98 * face.size
    half_width, middle = half_height * WIDTH / HEIGHT, face.landmarks["se"][1] - 38 * face.size
    xs, ys = pixel_centres((-half_width, half_width, middle - half_height, middle + half_height), HEIGHT)
    few = len(shape.points) < 100
    shown = np.sort(np.random.default_rng(0).permutation(len(shape.points))[:_MOST_DOTS])
    guides = np.array([face.landmarks[label] for label in _GUIDES if not few]).reshape(-1, 3)
    colours = np.where(shape.estimated[shown, None], ORANGE, BLUE)
    points = mesh.transformed(face.pose).points.astype(np.float32)
    back = min(face.landmarks["se"][2] - _DEPTH * face.size, shape.points[:, 2].min() - _DEPTH / 4)
    front = mesh.faces.compress(touching(mesh, points[:, 2] > back), axis=0)
    picture = depth_picture(
        depth_map(Mesh(points, front), xs.astype(np.float32), ys.astype(np.float32)),
        xs,
        ys,
        points=np.vstack([shape.points[shown], guides])[:, :2],
        point_colours=np.vstack([colours, np.tile(RED, (len(guides), 1))]),
        point_radii=np.append(np.full(len(shown), 1.8 if few else 0.6), np.full(len(guides), 2.0)),
    )
    return jpeg_bytes(picture)
