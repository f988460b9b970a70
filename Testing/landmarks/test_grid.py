import numpy as np
import pytest

from benchmarks import hard_scans
from benchmarks.finder import surviving_share
from craniofacial.errors import Refusal
from craniofacial.face.cleaning import kept, touching
from craniofacial.face.finder import find_face
from craniofacial.landmarks.grid import REGIONS, Grid, sample_grid
from craniofacial.simulate.scans import simulate_head
from craniofacial.surface.closest import Locator
from craniofacial.surface.mesh import Mesh


@pytest.fixture(scope="module")
def head():
    return simulate_head(np.random.default_rng(5))


@pytest.fixture(scope="module")
def face(head):
    return find_face(head)


@pytest.mark.parametrize(
    ("planes", "above", "points"), [(35, None, 35), (15, 2, 9), (65, 0, 45), (10, 1, 8), (3, None, 3)]
)
def test_the_papers_layout(head, face, planes, above, points):
    shape = sample_grid(head, face, Grid(planes, above, points))
    x, y, _ = shape.points.reshape(planes, points, 3).transpose(2, 0, 1)
    above = (planes + 1) // 5 if above is None else above
    assert y[above] == pytest.approx(face.landmarks["se"][1])
    assert y[-1] == pytest.approx(face.landmarks["pg"][1])
    assert np.diff(y, 2, axis=0) == pytest.approx(0, abs=1e-9)
    assert np.diff(x, 2, axis=1) == pytest.approx(0, abs=1e-9)
    assert x[:, points // 2] == pytest.approx(0, abs=1e-9)
    assert not shape.estimated.any()
    assert Locator(head).closest(face.to_scan(shape.points), 48).distances.max() < 1e-6


@pytest.mark.parametrize("region", [*REGIONS, (0.2, 0.9, 0.3, 0.7)])
def test_a_region_lies_on_the_scan_within_its_box(head, face, region):
    grid = Grid(9, None, 9, region)
    shape = sample_grid(head, face, grid)
    heights = (shape.points[:, 1] - face.landmarks["pg"][1]) / (face.landmarks["se"] - face.landmarks["pg"])[1]
    assert (heights.min(), heights.max()) == pytest.approx(grid.box[2:])
    assert not shape.estimated.any()


def test_points_across_a_hole_are_marked_and_not_taken_from_the_back_of_the_head(head, face):
    whole = sample_grid(head, face, Grid())
    holed = kept(head, ~touching(head, np.linalg.norm(head.points - [36, -45, -14], axis=1) < 12))
    shape = sample_grid(holed, face, Grid())
    assert 15 < shape.estimated.sum() < 80
    assert shape.points[~shape.estimated] == pytest.approx(whole.points[~shape.estimated])
    assert np.abs(shape.points - whole.points).max() < 1


def test_too_many_estimated_points_are_refused(head, face):
    with pytest.raises(Refusal, match="no surface at"):
        sample_grid(kept(head, ~touching(head, head.points[:, 0] > 0)), face, Grid())


def test_a_loose_piece_in_front_of_the_face_is_not_measured(head, face):
    piece = np.array([[10, -60, 40.0], [50, -60, 40], [30, -10, 40]])
    both = Mesh(np.vstack([head.points, piece]), np.vstack([head.faces, np.arange(3) + len(head.points)]))
    assert sample_grid(both, face, Grid()).points == pytest.approx(sample_grid(head, face, Grid()).points)


@pytest.mark.parametrize("plant", [hard_scans.bump, *hard_scans.DEFORMITIES])
def test_a_planted_deformity_survives(shared, plant):
    rng = np.random.default_rng(2)
    heads = [hard_scans.draw_head(rng) for _ in range(3)]
    assert np.mean([surviving_share(head, plant(head, rng)) for head in heads]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("settings", [{"planes": 2}, {"above": 30}, {"region": "ear"}, {"region": (1, 0, 0, 1)}])
def test_impossible_grids_are_refused(settings):
    with pytest.raises(Refusal):
        Grid(**settings)
