import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from craniofacial.deface.cut import SHEET_STEP, Cut, Sheet
from craniofacial.deface.smooth import draped
from craniofacial.surface.align import affine, rotation
from craniofacial.surface.mesh import transform_points


@given(st.integers(0, 10**6))
def test_a_sheet_removes_the_same_place_from_any_grid(seed):
    rng = np.random.default_rng(seed)
    xs = np.arange(-30, 31, SHEET_STEP)
    x, y = np.meshgrid(xs, xs)
    pose = affine(rotation(rng.normal(size=3)), rng.normal(size=3))
    linear = rotation(rng.normal(size=3)) * rng.uniform(1, 4, 3) * rng.choice([-1, 1], 3)
    grid = affine(linear, -linear @ [15, 16, 17])
    mask = Cut({"disc": Sheet(pose, xs, xs, 0.3 * x, 20 - np.hypot(x, y))}).mask((30, 32, 34), grid)

    x, y, z = np.moveaxis(transform_points(pose @ grid, np.stack(np.indices(mask.shape), axis=-1)), -1, 0)
    inside = np.minimum(z - 0.3 * x, 20 - np.hypot(x, y))
    assert mask[inside > 0.6].all()
    assert not mask[inside < -0.6].any()


@given(st.integers(0, 10**6))
def test_a_draped_sheet_is_never_behind_its_limit(seed):
    heights, limit = np.random.default_rng(seed).normal(scale=5, size=(2, 20, 25))
    limit[:5] = -np.inf
    assert (draped(heights, limit) >= np.maximum(heights, limit) - 1e-9).all()
