import numpy as np
import pytest
from scipy import ndimage

from craniofacial.errors import Refusal
from craniofacial.simulate import alterations
from craniofacial.simulate.volumes import MODALITIES, simulate_volume
from craniofacial.surface.mesh import transform_points


@pytest.fixture(scope="module")
def scan():
    return simulate_volume(np.random.default_rng(0), spacing=2.0)


def value_at(scan, point):
    index = transform_points(np.linalg.inv(scan.volume.affine), np.asarray(point))
    return ndimage.map_coordinates(scan.volume.voxels.astype(float), index[:, None], order=1)[0]


def brain_points(scan):
    return transform_points(scan.volume.affine, np.argwhere(scan.brain))


def litres(scan):
    return scan.brain.sum() * scan.volume.spacing.prod() / 1e6


def test_the_head_stands_upright_with_its_landmarks_on_the_skin(scan):
    marks = scan.landmarks
    assert marks["t_r"][0] > marks["t_l"][0] and marks["se"][2] > marks["gn"][2]
    for name in ("prn", "g", "pg"):
        assert value_at(scan, marks[name] + [0, 4, 0]) < 60
        assert value_at(scan, marks[name] - [0, 2.5, 0]) > 350


def test_the_brain_has_an_adults_size_and_place(scan):
    assert 1.2 < litres(scan) < 2.0
    points = brain_points(scan)
    assert 9 < np.linalg.norm(points - scan.landmarks["g"], axis=1).min() < 22
    assert np.linalg.norm(points - scan.landmarks["sto"], axis=1).min() > 55


def test_an_infants_brain_is_smaller_and_nearer_the_skin(scan):
    infant = simulate_volume(np.random.default_rng(0), spacing=2.0, infancy=1.0)
    assert 0.7 < litres(infant) < litres(scan)
    assert np.linalg.norm(brain_points(infant) - infant.landmarks["g"], axis=1).min() < 12


@pytest.mark.parametrize("modality", MODALITIES)
def test_each_modality_has_its_air_and_its_eyes(modality):
    scan = simulate_volume(np.random.default_rng(1), modality, spacing=3.0)
    eye = value_at(scan, (scan.landmarks["en_l"] + scan.landmarks["ex_l"]) / 2 - [0, 11, 0])
    assert (scan.volume.voxels[0, 0, -1] < -900) == (modality == "CT")
    assert (eye > np.median(scan.volume.voxels[scan.brain]) + 100) == (modality == "T2")


def test_an_unknown_modality_is_refused():
    with pytest.raises(Refusal, match="T1, T2"):
        simulate_volume(np.random.default_rng(0), "DWI")


@pytest.mark.parametrize(
    "alter",
    [
        alterations.thick,
        lambda scan: alterations.thick(scan, 6, "right"),
        alterations.oblique,
        alterations.tilted,
        alterations.ghosted,
        lambda scan: alterations.cropped(scan, scan.landmarks["sn"]),
        lambda scan: alterations.wrapped(scan, scan.landmarks["sn"]),
    ],
)
def test_alterations_keep_the_truth_true(scan, alter):
    altered = alter(scan)

    def reach(one):
        return np.linalg.norm(brain_points(one).mean(axis=0) - [one.landmarks[n] for n in ("g", "t_l", "gn")], axis=1)

    assert reach(altered) == pytest.approx(reach(scan), abs=1)
    assert altered.volume.voxels.dtype == np.int16
    assert altered.volume.voxels[altered.brain].mean() == pytest.approx(scan.volume.voxels[scan.brain].mean(), rel=0.03)


def test_a_wrapped_nose_comes_back_behind_the_head(scan):
    at = scan.landmarks["prn"] - [0, 12, 0]
    wrapped = alterations.wrapped(scan, at)
    length = wrapped.volume.voxels.shape[1] * 2.0
    assert value_at(wrapped, scan.landmarks["prn"] - [0, 4 + length, 0]) > 350


def test_bias_and_noise_have_the_strength_asked_for(scan):
    voxels = scan.volume.voxels.astype(float)
    gain = alterations.biased(scan, 4.0, "top").volume.voxels.sum(axis=(0, 1)) / voxels.sum(axis=(0, 1))
    assert gain[len(gain) // 2] == pytest.approx(0.5, abs=0.02)
    added = (alterations.noisy(scan, np.random.default_rng(0), 0.1).volume.voxels - voxels)[scan.brain]
    assert added.std() == pytest.approx(0.1 * voxels[scan.brain].mean(), rel=0.05)
