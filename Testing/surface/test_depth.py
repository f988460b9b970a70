import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craniofacial.surface.depth import DepthMap, depth_map, row_depths, visible_triangles
from craniofacial.surface.mesh import Mesh

SQUARE = Mesh(np.array([[0, 0, 1.0], [10, 0, 2], [10, 10, 4], [0, 10, 3]]), np.array([[0, 1, 2], [0, 2, 3]]))


def one_ray(mesh, x, y):
    depths = [np.nan]
    for corners in mesh.points[mesh.faces]:
        weights = np.linalg.solve(np.vstack([corners[:, :2].T, np.ones(3)]), [x, y, 1])
        if weights.min() >= 0:
            depths.append(weights @ corners[:, 2])
    return np.fmax.reduce(depths)


@given(st.integers(0, 10_000))
def test_equals_one_ray_for_each_point(seed):
    rng = np.random.default_rng(seed)
    mesh = Mesh(rng.uniform(-6, 6, (18, 3)), np.arange(18).reshape(-1, 3))
    ys = np.linspace(4, -5, 7)
    xs = np.outer(rng.uniform(1, 5, 7), np.linspace(-1, 1, 6))
    expected = [[one_ray(mesh, x, y) for x in row] for row, y in zip(xs, ys, strict=True)]
    np.testing.assert_allclose(row_depths(mesh, xs, ys), expected, atol=1e-9)


def test_samples_on_edges_and_corners_are_hit():
    axis = np.arange(11.0)
    np.testing.assert_allclose(depth_map(SQUARE, axis, axis), 1 + 0.1 * axis + 0.2 * axis[:, None])


def test_a_map_larger_than_one_chunk_is_whole():
    axis = np.linspace(0, 10, 700)
    np.testing.assert_allclose(depth_map(SQUARE, axis, axis), 1 + 0.1 * axis + 0.2 * axis[:, None])


def test_names_the_triangle_in_front():
    depths, triangles = visible_triangles(SQUARE, np.array([2.0, 8, 14]), np.array([5.0]))
    assert triangles.tolist() == [[1, 0, -1]]
    assert np.isnan(depths[0, 2])


def test_reads_depth_and_slopes_between_nodes():
    depths = DepthMap.of(SQUARE, np.arange(0, 11, 2.0), np.arange(0, 11, 2.0))
    z, across, up = depths.sample(np.array([3.3, 30]), np.array([4.1, 0]))
    assert (z[0], across[0], up[0]) == pytest.approx((2.15, 0.1, 0.2))
    assert np.isnan(z[1])
