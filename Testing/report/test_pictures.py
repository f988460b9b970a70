import numpy as np
import pytest

from craniofacial.report.pictures import BLUE, RED, depth_picture, mesh_picture
from craniofacial.surface.mesh import Mesh

SQUARE = Mesh(np.array([[0.0, 0, 0], [10, 0, 0], [10, 10, 0], [0, 10, 0]]), np.array([[0, 1, 2], [0, 3, 2]]))
WINDOW = (-10, 10, -10, 10)


def pixels(picture):
    return np.asarray(picture) / 255


def test_x_runs_right_and_y_up_in_either_winding():
    seen = pixels(mesh_picture(SQUARE, window=WINDOW, size=20)).min(axis=2) < 1
    assert seen[:10, 10:].all()
    assert seen.sum() == 100


def test_vertex_colours_blend_across_triangles():
    red = pixels(
        mesh_picture(SQUARE, vertex_colours=np.outer(SQUARE.points[:, 0] / 10, [1, 0, 0]), window=WINDOW, size=20)
    )
    assert red[5, 10:, 0] == pytest.approx(np.linspace(0.05, 0.95, 10), abs=0.02)


def test_points_behind_the_surface_are_hidden():
    points = np.array([[2.5, 7.5, 0], [7.5, 2.5, -5], [np.nan, 0, 0]])
    picture = pixels(mesh_picture(SQUARE, points=points, window=WINDOW, size=20))
    assert picture[2, 12] == pytest.approx(BLUE, abs=0.01)
    assert picture[7, 17] == pytest.approx(picture[2, 17])


def test_a_depth_map_is_lit_from_above():
    axis = np.arange(21.0) - 10
    dome = -(axis**2 + axis[:, None] ** 2) / 20
    picture = pixels(depth_picture(dome, axis, axis, points=np.array([[8.0, 8]]), point_colours=RED))
    assert picture[3, 10, 0] > picture[17, 10, 0]
    assert picture[2, 18] == pytest.approx(RED, abs=0.01)
