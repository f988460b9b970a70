from dataclasses import replace

import numpy as np
import pytest

from craniofacial.deface.features import FEATURE_POINTS
from craniofacial.deface.gabor import IMPROVED, SHIPPED_FILE, Search, detect_points, find_pixels, shipped_detector
from craniofacial.deface.gabor_bank import ORIENTATIONS, WAVELENGTHS, gabor_space
from craniofacial.deface.gabor_training import error_summary, example_of, leave_one_out, train
from craniofacial.errors import Refusal
from craniofacial.face.found import FACE_TO_RAS
from craniofacial.face.prior import landmarks_of
from craniofacial.simulate.scans import simulate_head, with_bump
from craniofacial.surface.mesh import Mesh


def head(seed):
    mesh = simulate_head(np.random.default_rng(seed)).transformed(FACE_TO_RAS)
    return mesh, landmarks_of(mesh.points)


def mean_error(found, truth):
    return np.mean([np.linalg.norm((point - truth[name])[[0, 2]]) for name, point in found.items()])


@pytest.fixture(scope="module")
def examples():
    return [example_of(*head(seed), str(seed)) for seed in range(4)]


@pytest.mark.parametrize(("scale", "orientation"), [(0, 0), (2, 3), (4, 6)])
def test_each_wavelet_answers_its_own_wave(scale, orientation):
    rows, columns = np.mgrid[:128, :128]
    angle = orientation * np.pi / ORIENTATIONS
    wave = np.cos(2 * np.pi * (columns * np.cos(angle) + rows * np.sin(angle)) / WAVELENGTHS[scale])
    space = gabor_space(0.001 * wave + 50)
    assert space.shape == (128, 128, 80)
    strength = np.abs(space[64, 64].view(np.complex64)).reshape(5, 8) * np.array(WAVELENGTHS)[:, None]
    assert np.unravel_index(strength.argmax(), strength.shape) == (scale, orientation)


def test_the_shipped_detector_is_small_and_finds_a_simulated_face():
    mesh, truth = head(10)
    found = detect_points(mesh)
    assert tuple(found) == FEATURE_POINTS and mean_error(found, truth) < 4
    assert SHIPPED_FILE.stat().st_size < 1e6


@pytest.mark.parametrize(("place", "height", "radius"), [("pg", 40, 14), ("g", 60, 5)])
def test_a_protruding_chin_or_a_spike_misleads_only_the_papers_nose(place, height, radius):
    mesh, truth = head(11)
    mesh = with_bump(mesh, truth[place], height, radius)
    assert mean_error(detect_points(mesh, search=Search()), truth) > 30
    assert mean_error(detect_points(mesh), truth) < 4.5


def test_points_out_of_view_are_left_out():
    mesh, truth = head(12)
    upper = Mesh(mesh.points, mesh.faces[(mesh.points[mesh.faces, 2] > truth["sn"][2] - 8).all(axis=1)])
    found = detect_points(upper)
    assert tuple(found) == FEATURE_POINTS[:7] and mean_error(found, truth) < 4


def test_the_search_stays_in_its_rectangle(examples):
    depths, detector = examples[0].depths, shipped_detector()
    space = gabor_space(depths)
    centres = find_pixels(depths, space, detector, Search(0, 0))
    moves = np.abs(find_pixels(depths, space, detector, Search(2, 30)) - centres).max(axis=0)
    assert moves[0] <= 1 < moves[1] <= 15


def test_the_shape_holds_a_point_whose_network_is_wrong(examples):
    example, detector = examples[0], shipped_detector()
    output = detector.output.copy()
    output[8] *= -0.3
    space, broken = gabor_space(example.depths), replace(detector, output=output)
    alone, together = (
        np.linalg.norm(find_pixels(example.depths, space, broken, search)[8] - example.pixels[8])
        for search in (replace(IMPROVED, as_shape=False), IMPROVED)
    )
    assert together < 6 < alone


def test_leaving_out_is_by_person(examples):
    """No label of a person's, on any of their scans, may change where their points are found."""
    odd = replace(examples[3], pixels=examples[3].pixels + np.array([0, -9]))
    plain, moved = (leave_one_out([*examples, second])["window 20"] for second in (examples[3], odd))
    assert np.array_equal(plain[3], moved[3]) and not np.array_equal(plain[:3], moved[:3])
    assert error_summary(plain)[3] < 3


def test_bad_annotations_are_refused_by_cause(examples):
    mesh, truth = head(0)
    with pytest.raises(Refusal, match="LPS against RAS"):
        example_of(mesh, {name: point * [-1, -1, 1] for name, point in truth.items()}, "a")
    with pytest.raises(Refusal, match="swapped"):
        example_of(mesh, truth | {"ch_r": truth["ch_l"], "ch_l": truth["ch_r"]}, "a")
    with pytest.raises(Refusal, match="must be named"):
        example_of(mesh, {"F-1": truth["sn"]}, "a")
    with pytest.raises(Refusal, match="at least 3 people"):
        train([replace(example, person="a") for example in examples])
