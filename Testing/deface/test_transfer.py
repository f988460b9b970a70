import numpy as np
import pytest

from craniofacial.deface.job import deface
from craniofacial.deface.motion import measure_motion
from craniofacial.deface.settings import Settings
from craniofacial.deface.transfer import Moved, Reference, transfer
from craniofacial.errors import Refusal
from craniofacial.formats.volumes import read_volume
from craniofacial.simulate.volumes import simulate_volume
from craniofacial.surface.align import affine, rotation
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.morphology import spread
from craniofacial.surface.tissue import find_tissue
from craniofacial.surface.volume import Volume


def scan(modality):
    return simulate_volume(np.random.default_rng(1), modality, spacing=2.0)


@pytest.fixture(scope="module")
def reference():
    volume = scan("T1").volume
    return Reference.of(volume, deface(volume))


@pytest.mark.parametrize(("modality", "air"), [("T2", 0), ("CT", -1000)])
def test_the_cut_follows_a_small_movement_in_any_contrast(reference, modality, air):
    other, move = scan(modality), affine(rotation(np.radians([1.0, 0, 0])), np.array([1.0, 2, -1]))
    result = transfer(reference, Volume(other.volume.voxels, move @ other.volume.affine), Settings())
    assert (
        np.linalg.norm(result.fiducials["nasion"] - transform_points(move, reference.defacing.fiducials["nasion"])) < 1
    )
    assert (result.mask ^ reference.defacing.mask).sum() < 0.1 * result.mask.sum()
    assert not (result.mask & other.brain).any()
    assert result.fill == pytest.approx(air, abs=30)


def test_a_moved_head_and_an_image_of_something_else_are_refused(reference):
    other = scan("T2").volume
    with pytest.raises(Moved, match=r"moved by (11|12)\."):
        transfer(reference, Volume(other.voxels, affine(np.eye(3), np.array([0, 12.0, 0])) @ other.affine), Settings())
    with pytest.raises(Refusal, match="too little"):
        transfer(reference, Volume(other.voxels, affine(np.eye(3), np.array([0, 0, 600.0])) @ other.affine), Settings())
    with pytest.raises(Refusal, match="too poorly"):
        transfer(reference, Volume(np.random.default_rng(0).random(other.voxels.shape), other.affine), Settings())


def test_brain_that_distortion_pushes_into_the_cut_is_spared(reference):
    other = scan("T2")
    points = transform_points(other.volume.affine, np.moveaxis(np.indices(other.brain.shape), 0, -1))
    bulge = np.linalg.norm(points - (other.landmarks["se"] + [0, -22, 22]), axis=-1) < 20
    brain = spread(other.brain, 1) | bulge
    image = Volume(np.where(brain, np.maximum(other.volume.voxels, 600), other.volume.voxels // 8), other.volume.affine)
    settings = Settings(keep=frozenset({"ears"}))
    assert (transfer(reference, image, settings).mask & brain).any()
    assert not (transfer(reference, image, settings, echo_planar=True).mask & brain).any()


def test_a_known_shift_of_a_real_t2_is_recovered_against_its_t1(shared):
    t1, t2 = (read_volume(shared / f"data/mri/{name}_fnndsc.nii.gz").volume for name in ("t1", "t2"))
    head, shift = Reference.of(t1, deface(t1)).head, affine(np.eye(3), np.array([0, 12.0, 9]))
    still, moved = (
        measure_motion(head, find_tissue(Volume(t2.voxels, m @ t2.affine)).image) for m in (np.eye(4), shift)
    )
    assert still.millimetres < 5
    error = transform_points(moved.matrix, head.landmarks) - transform_points(shift @ still.matrix, head.landmarks)
    assert np.linalg.norm(error, axis=1).max() < 1.5
