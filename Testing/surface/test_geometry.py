import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from craniofacial.surface.align import affine, rotation, similarity
from craniofacial.surface.closest import Locator, closest_weights
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.sampling import Sampler

seeds = st.integers(0, 10_000)


@given(seeds)
def test_no_point_of_a_triangle_is_closer_than_the_closest(seed):
    rng = np.random.default_rng(seed)
    corners, query = rng.normal(size=(3, 3)), rng.normal(scale=2, size=3)
    weights = closest_weights(corners[None], query[None])[0]
    others = rng.dirichlet([0.3] * 3, 500) @ corners
    assert weights.min() >= -1e-12
    assert np.linalg.norm(weights @ corners - query) <= np.linalg.norm(others - query, axis=1).min() + 1e-12


def test_a_triangle_without_area_has_a_closest_point():
    line = Mesh(np.array([[0, 0, 0.0], [2, 0, 0], [2, 0, 0]]), np.array([[0, 1, 2]]))
    assert Locator(line).closest(np.array([[1.0, 3, 0]])).points[0] == pytest.approx([1, 0, 0])


@given(seeds)
def test_similarity_recovers_a_pose_and_never_reflects(seed):
    rng = np.random.default_rng(seed)
    vector, points = rng.normal(size=3), rng.normal(size=(6, 3))
    np.testing.assert_allclose(rotation(vector), Rotation.from_rotvec(vector).as_matrix(), atol=1e-12)
    pose = affine(rng.uniform(0.1, 10) * rotation(vector), rng.normal(size=3))
    np.testing.assert_allclose(similarity(points, transform_points(pose, points)), pose, atol=1e-9)
    assert np.linalg.det(similarity(points, points * [-1, 1, 1])) > 0


def test_samples_follow_area_and_not_triangles():
    points = np.array([[0, 0, 0.0], [10, 0, 0], [0, 10, 0], [0, 0, 5], [30, 0, 5], [0, 30, 5]])
    cloud = Sampler(Mesh(points, np.arange(6).reshape(2, 3))).sample(1.0)
    assert np.bincount(cloud.points[:, 2] > 2).tolist() == [50, 450]
    assert cloud.points[50:].mean(axis=0) == pytest.approx([10, 10, 5], abs=0.3)
