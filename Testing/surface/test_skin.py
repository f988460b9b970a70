import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craniofacial.errors import Refusal
from craniofacial.surface.align import affine, rotation
from craniofacial.surface.skin import find_skin, skin_surface
from craniofacial.surface.volume import Volume


def ball(linear, shape=(44, 46, 48), air=0.0, tissue=100.0):
    """A ball of 25 mm about the origin, with a dark shell under its skin."""
    grid = affine(linear, -linear @ np.array(shape) / 2)
    radius = np.linalg.norm(np.stack(np.indices(shape), axis=-1) @ linear.T + grid[:3, 3], axis=-1)
    share = np.clip(0.5 + (25 - radius) / 2, 0, 1) * (np.abs(radius - 14) > 2)
    return Volume(air + (tissue - air) * share, grid)


@given(st.integers(0, 10**6), st.sampled_from([(0, 100), (-1000, 40), (900, 100), (0, 1e-3)]))
def test_the_skin_is_the_outer_surface_on_any_grid_in_any_contrast(seed, levels):
    rng = np.random.default_rng(seed)
    linear = rotation(rng.normal(size=3)) * rng.uniform(1.5, 3, 3) * rng.choice([-1, 1], 3)
    skin = find_skin(ball(linear, air=levels[0], tissue=levels[1]))
    radii = np.linalg.norm(skin.mesh.points, axis=1)
    assert np.abs(radii - 25).max() < 1.5
    assert (np.sum(skin.cloud.normals * skin.mesh.points, axis=1) > 0.7 * radii).all()
    assert skin.tissue.air == pytest.approx(levels[0], abs=1e-4)
    assert skin.depth(np.array([[0, 19.0, 0], [30, 0, 0]])) == pytest.approx([6, -5], abs=1.5)


def test_padding_and_gaps_are_air():
    volume = ball(2 * np.eye(3), air=-1000, tissue=40)
    volume.voxels[:5] = -3024
    volume.voxels[:, :3] = np.nan
    skin = find_skin(volume)
    assert skin.tissue.air == pytest.approx(-1000)
    assert np.abs(np.linalg.norm(skin.mesh.points, axis=1) - 25).max() < 1


def test_a_cut_off_head_has_no_lid_and_no_inside():
    whole = ball(2 * np.eye(3))
    points = skin_surface(Volume(whole.voxels[:, :, :26], whole.affine)).points
    assert np.linalg.norm(points, axis=1).min() > 23


@pytest.mark.parametrize(
    ("voxels", "step", "reason"),
    [
        (np.zeros((20, 20, 20)), 1, "blank"),
        (np.full((20, 20, 20), np.nan), 1, "no numbers"),
        (np.ones((20, 20, 1)), 1, "4 slices"),
        (np.ones((20, 20, 20)), 0.001, "voxel size"),
        (np.ones((20, 20, 20)), 1000, "voxel size"),
        (np.ones((20, 20, 20)), 0, "no size"),
    ],
)
def test_what_is_no_scan_is_refused(voxels, step, reason):
    with pytest.raises(Refusal, match=reason):
        skin_surface(Volume(voxels, np.diag([step, step, step, 1.0])))
