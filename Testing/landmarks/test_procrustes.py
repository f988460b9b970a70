import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist, squareform

from craniofacial.errors import Refusal
from craniofacial.landmarks.components import principal_components
from craniofacial.landmarks.distances import distance_coordinates, distance_gram
from craniofacial.landmarks.outliers import OUTLIER_SCORE, outlier_scores
from craniofacial.landmarks.procrustes import (
    align_to,
    centroid_sizes,
    generalised_procrustes,
    procrustes_distances,
    require_complete,
)
from craniofacial.landmarks.spline import spline_warp
from craniofacial.landmarks.summary import summarise
from craniofacial.simulate.scans import random_pose
from craniofacial.surface.mesh import transform_points

seeds = st.integers(0, 2**32 - 1)


def cohort(rng, heads=12, points=9):
    return 30 * rng.normal(size=(points, 3)) + rng.normal(size=(heads, points, 3))


def scattered(shapes, rng):
    return np.array([transform_points(random_pose(rng), shape) for shape in shapes])


@given(seeds, st.booleans())
def test_distances_from_the_mean_ignore_pose(seed, scale):
    rng = np.random.default_rng(seed)
    shapes = cohort(rng)
    moved = scattered(shapes, rng) * (rng.uniform(0.1, 10, (12, 1, 1)) if scale else 1)
    expected = generalised_procrustes(shapes, scale=scale).distances
    assert generalised_procrustes(moved, scale=scale).distances == pytest.approx(expected, rel=1e-6)


@given(seeds)
def test_each_fit_is_scipys_fit_to_the_mean(seed):
    rng = np.random.default_rng(seed)
    shapes = scattered(cohort(rng), rng)
    alignment = generalised_procrustes(shapes)
    expected = np.array([procrustes(alignment.mean, shape)[1] for shape in shapes])
    assert alignment.shapes == pytest.approx(expected, abs=1e-8)
    assert align_to(shapes, alignment.mean) == pytest.approx(expected, abs=1e-8)
    assert procrustes_distances(shapes)[2, 5] ** 2 == pytest.approx(procrustes(shapes[2], shapes[5])[2])


def test_size_is_kept_on_request():
    shapes = cohort(np.random.default_rng(0)) * np.linspace(1, 2, 12)[:, None, None]
    alignment = generalised_procrustes(shapes, scale=False)
    assert centroid_sizes(alignment.shapes) == pytest.approx(centroid_sizes(shapes))
    assert alignment.mean == pytest.approx(alignment.shapes.mean(axis=0))
    twice = procrustes_distances(np.array([shapes[0], 2 * shapes[0]]), scale=False)
    assert twice[0, 1] == pytest.approx(centroid_sizes(shapes[0]))


def test_a_mirror_image_is_not_reflected_into_place():
    shapes = cohort(np.random.default_rng(1))
    shapes[3, :, 0] *= -1
    distances = generalised_procrustes(shapes).distances
    assert distances[3] > 4 * np.delete(distances, 3).max()
    assert procrustes_distances(shapes)[3, 0] > 0.3


def test_missing_points_are_named():
    shapes = np.ones((2, 3, 3))
    shapes[1, 2, 0] = np.nan
    with pytest.raises(Refusal, match="second lacks t_l"):
        require_complete(shapes, ["first", "second"], ["n", "prn", "t_l"])
    with pytest.raises(Refusal, match="shape 2 lacks point 3"):
        generalised_procrustes(shapes)


@pytest.mark.parametrize("points", [3, 96, 97, 230])
def test_the_streamed_gram_matrix_is_that_of_the_full_distances(points):
    shapes = cohort(np.random.default_rng(2), heads=7, points=points)
    full = np.array([pdist(shape) for shape in shapes])
    assert distance_gram(shapes) == pytest.approx((full - full[0]) @ (full - full[0]).T)
    assert squareform(pdist(distance_coordinates(shapes))) == pytest.approx(squareform(pdist(full)))


@pytest.mark.parametrize("size", [(8, 20), (40, 2), (620, 210)])
def test_components_are_the_singular_vectors(size):
    samples = np.random.default_rng(3).normal(size=(*size, 3)) * np.geomspace(9, 1, size[1])[:, None]
    components = principal_components(samples, 4)
    _, values, axes = np.linalg.svd((samples - samples.mean(axis=0)).reshape(size[0], -1), full_matrices=False)
    assert components.shares == pytest.approx(values[:4] ** 2 / np.sum(values**2))
    assert np.abs(components.axes.reshape(4, -1) @ axes[:4].T) == pytest.approx(np.eye(4), abs=1e-6)
    moved = np.linalg.norm(components.shape(0, 3) - components.mean)
    assert moved == pytest.approx(3 * values[0] / np.sqrt(size[0] - 1))


def test_equal_shapes_have_no_components():
    assert len(principal_components(np.tile(cohort(np.random.default_rng(0))[0], (3, 1, 1))).shares) == 0


def test_a_large_cohort_is_summed_up_in_little_more_than_two_copies_of_it():
    shapes = cohort(np.random.default_rng(4), heads=2400, points=1225)
    shapes[2300, :20] += 6
    tracemalloc.start()
    summary = summarise(shapes, scale=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.3 * shapes.nbytes
    assert summary.outlier_scores.argmax() == 2300
    np.testing.assert_allclose(pdist(summary.aligned[-1]), pdist(shapes[-1]), atol=1e-9)


def test_a_small_patch_makes_an_outlier_and_nothing_else_does():
    shapes = cohort(np.random.default_rng(4), heads=60, points=500)
    shapes[7, :10] += 6
    assert np.flatnonzero(outlier_scores(shapes) > OUTLIER_SCORE).tolist() == [7]
    assert np.isnan(outlier_scores(shapes[:5])).all()


@given(seeds)
def test_the_spline_meets_its_landmarks_and_keeps_an_affine_map(seed):
    rng = np.random.default_rng(seed)
    source, target = cohort(rng, heads=2)
    assert spline_warp(source, source, target) == pytest.approx(target, abs=0.01)
    linear, others = rng.normal(size=(3, 3)), 50 * rng.normal(size=(20, 3))
    assert spline_warp(others, source, source @ linear + 5) == pytest.approx(others @ linear + 5, abs=1e-5)
