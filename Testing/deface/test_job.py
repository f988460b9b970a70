from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.hard_volumes import faults
from benchmarks.heads import real_head
from craniofacial.deface.audit import audit
from craniofacial.deface.features import FEATURE_POINTS, feature_points
from craniofacial.deface.job import deface, deface_sighted
from craniofacial.deface.settings import METHODS, Settings
from craniofacial.errors import Refusal
from craniofacial.face.in_volume import NoFace, require_face
from craniofacial.formats.volumes import read_volume
from craniofacial.simulate import alterations
from craniofacial.simulate.volumes import simulate_volume
from craniofacial.surface.skin import find_skin
from craniofacial.surface.tissue import nearest_values, room_in_view
from craniofacial.surface.volume import Volume


@cache
def scan(modality="T1", infancy=0.0):
    return simulate_volume(np.random.default_rng(5), modality, spacing=2.0, infancy=infancy)


@cache
def cut(settings=Settings()):  # noqa: B008
    return deface_sighted(scan().volume, sighting(), settings)


@cache
def sighting():
    return require_face(find_skin(scan().volume))


def is_cut(defacing, volume, point):
    return bool(nearest_values(Volume(defacing.mask, volume.affine), point))


def assert_safe(head, defacing):
    assert not (defacing.mask & head.brain).any()
    points = [head.landmarks[name] for name in (*FEATURE_POINTS, "prn")]
    assert all(is_cut(defacing, head.volume, point) for point in points if room_in_view(head.volume, point) > 2)


def distance_from(point, volume):
    indices = np.stack(np.indices(volume.voxels.shape), axis=-1)
    return np.linalg.norm(indices @ volume.affine[:3, :3].T + volume.affine[:3, 3] - point, axis=-1)


@pytest.mark.parametrize(
    ("modality", "infancy"), [("T2", 0), ("FLAIR", 0.5), ("PD", 0), ("CT", 0), ("PET", 0), ("T1", 1), ("PET", 1)]
)
def test_any_modality_loses_its_face_and_no_brain(modality, infancy):
    head = scan(modality, infancy)
    defacing = deface(head.volume)
    assert_safe(head, defacing)
    assert defacing.fill == pytest.approx(-1000 if modality == "CT" else 0, abs=5 if modality == "CT" else 0)


def with_voxels(head, voxels):
    return replace(head, volume=Volume(voxels, head.volume.affine))


def speckled(head):
    noise = np.random.default_rng(0).uniform(0, 900, head.brain.shape)
    return with_voxels(head, np.where(head.volume.voxels < 70, noise, head.volume.voxels))


@pytest.mark.parametrize(
    "alter",
    [
        lambda head: alterations.tilted(head, 35, 15, 25),
        lambda head: alterations.thick(head, 6),
        lambda head: alterations.noisy(alterations.biased(head, 3), np.random.default_rng(0), 0.1),
        lambda head: alterations.ghosted(head, 0.15),
        lambda head: alterations.cropped(head, head.landmarks["prn"] + [0, 0, 10]),
        lambda head: alterations.cropped(head, head.landmarks["en_r"], "right"),
        lambda head: with_voxels(head, 1000 - head.volume.voxels),
        speckled,
    ],
    ids=["tilted", "thick", "noisy", "ghost", "no mouth", "one eye", "inverted", "speckled air"],
)
def test_ordinary_faults_do_not_stop_it(alter):
    head = alter(scan())
    assert_safe(head, deface(head.volume))


@pytest.mark.parametrize("method", METHODS)
def test_each_method_is_behind_the_guard(method):
    assert_safe(scan(), cut(Settings(method)))


def test_minimal_takes_far_less_than_full():
    assert 60 < cut().removed_cm3 < 0.5 * cut(Settings("full")).removed_cm3


def test_kept_voxels_are_untouched_in_every_frame():
    series = np.stack([scan().volume.voxels, scan().volume.voxels + 7], axis=-1)
    result, mask = cut().apply(series), cut().mask
    assert result.dtype == series.dtype
    assert np.array_equal(result[~mask], series[~mask])
    assert not result[mask].any()


def test_the_eeg_landmarks_are_found_and_kept():
    head, defacing = scan(), cut()
    for name, label, error in (("nasion", "se", 4), ("lpa", "t_l", 12), ("rpa", "t_r", 12)):
        assert np.linalg.norm(defacing.fiducials[name] - head.landmarks[label]) < error
        kept = 2.5 if name == "nasion" else 5
        assert not defacing.mask[distance_from(defacing.fiducials[name], head.volume) <= kept].any()
    assert is_cut(cut(Settings(nasion=False)), head.volume, head.landmarks["se"])


def test_the_ears_go_unless_kept():
    voxels = scan().volume.voxels
    columns = np.flatnonzero((voxels[:, :, 40:] > 200).any(axis=(1, 2)))
    for column in columns[[1, -2]]:  # the outermost tissue is the pinna
        pinna = voxels[column] > 200
        assert cut().mask[column][pinna].mean() > 0.9
        assert not cut(Settings(keep=frozenset({"ears"}))).mask[column][pinna].any()


def test_a_kept_nose_stays_and_a_jaw_goes():
    head = scan()
    nose = cut(Settings(keep=frozenset({"nose"})))
    assert not is_cut(nose, head.volume, head.landmarks["prn"])
    assert is_cut(nose, head.volume, head.landmarks["sto"])
    jaw_line = head.landmarks["gn"] + [35, -35, 8]
    assert is_cut(cut(Settings(jaw=True)), head.volume, jaw_line)
    assert not is_cut(cut(), head.volume, jaw_line)


def test_the_cut_does_not_trace_the_skin():
    sheet, head = cut().cut.sheets["face"], sighting().head
    x, y = np.meshgrid(sheet.xs, sheet.ys)
    skin = np.nan_to_num(head.front.sample(x, y)[0], nan=-50)
    face = (np.abs(x) < 40) & (y < head.landmarks["se"][1]) & (y > head.landmarks["sl"][1])
    left, original = ((depths - ndimage.gaussian_filter(depths, 3))[face] for depths in (sheet.heights, skin))
    assert np.abs(np.polyfit(original, left, 1)[0]) < 0.05


def test_a_wrapped_nose_is_removed_from_behind_the_head():
    head = alterations.wrapped(scan(), scan().landmarks["prn"] - [0, 9, 0])
    defacing = deface(head.volume)
    assert_safe(head, defacing)
    assert head.volume.voxels[:, :2, 25:].max() > 300
    assert defacing.apply(head.volume.voxels)[:, :2, 25:].max() < 100


def test_an_infants_small_wrapped_nose_is_removed_too():
    infant = simulate_volume(np.random.default_rng([4, 4]), "T1", spacing=1.5, infancy=1.0)
    assert faults(infant, "wrapped nose") == {}


def test_a_protected_mask_adds_to_the_guard_but_cannot_keep_a_face():
    volume = scan().volume
    spot = distance_from(scan().landmarks["ch_l"], volume) < 6
    defacing = deface_sighted(volume, sighting(), Settings(), protect=Volume(spot, volume.affine))
    assert np.array_equal(defacing.mask, cut().mask & ~spot)
    with pytest.raises(Refusal, match="can still be seen"):
        deface_sighted(volume, sighting(), Settings(), protect=Volume(np.ones_like(spot), volume.affine))


def test_a_head_without_orientation_is_solved_but_has_no_left():
    head = alterations.tilted(scan(), 90, 0, 180)
    defacing = deface(head.volume, oriented=False)
    assert_safe(head, defacing)
    assert set(defacing.fiducials) == {"nasion"}


def test_given_points_are_used_and_wrong_ones_refused():
    head = scan()
    given = {name: head.landmarks[name] + [0, 0, 1] for name in ("ex_r", "ex_l", "sn")}
    defacing = deface(head.volume, given=given)
    assert_safe(head, defacing)
    assert feature_points(defacing.face)["sn"] == pytest.approx(given["sn"])
    with pytest.raises(Refusal, match="does not look like a face"):
        deface(head.volume, given=given | {"ex_r": given["ex_l"], "ex_l": given["ex_r"]})
    with pytest.raises(Refusal, match="from the skin"):
        deface(head.volume, given={"sn": given["sn"] + [0, 40, 0]})


@pytest.mark.parametrize(("keep", "parts"), [(None, set()), ("eyes", {"left eye", "right eye"}), ("mouth", {"mouth"})])
def test_audit_names_what_is_left(keep, parts):
    volume = scan().volume
    found = audit(Volume(cut(Settings(keep=frozenset({keep} - {None}))).apply(volume.voxels), volume.affine))
    assert found.verdict == ("partial" if parts else "none")
    assert parts <= set(found.parts)


def test_audit_sees_a_whole_face():
    assert audit(scan().volume).verdict == "face"


@pytest.mark.parametrize("name", ["t1_ds31", "t1_child3y", "avg_infant", "t1_xa30_2mm", "t1_thick_side", "t1_seg3d"])
def test_real_heads_lose_their_face_and_keep_2_mm_around_the_brain(shared, name):
    (path,) = (shared / "data/mri").glob(f"{name}.*")
    volume = read_volume(path).volume
    brain = read_volume(shared / f"data/mri/brain/{name}.nii.gz").volume.voxels > 0
    defacing = deface(volume)
    assert min(defacing.gone.values()) > 0.85
    assert not (ndimage.binary_dilation(brain, iterations=round(2 / volume.spacing.min())) & defacing.mask).any()


def test_a_real_brain_just_under_the_scalp_is_kept(shared):
    assert faults(real_head("t1_ds31").scan, "craniectomy") == {}


@pytest.mark.parametrize("name", ["neg_halfdefaced", "ct_headsq"])
def test_part_of_a_real_face_is_defaced(shared, name):
    gone = deface(read_volume(shared / f"data/mri/{name}.nii.gz").volume).gone
    assert min(gone["left eye"], gone["right eye"], gone["nose"]) > 0.9


@pytest.mark.parametrize("name", ["defaced", "fruit", "sphere", "stripped", "stripped_flair", "stripped_fs"])
def test_real_faceless_volumes_have_no_face(shared, name):
    (path,) = (shared / "data/mri").glob(f"neg_{name}.*")
    with pytest.raises(NoFace):
        deface(read_volume(path).volume)


@pytest.mark.parametrize(("axis", "thickness"), [(0, 12), (0, 20), (0, 40), (2, 12)])
def test_a_thin_slab_through_the_face_is_not_cleared(axis, thickness):
    head = scan()
    volume, matrix = head.volume, head.volume.affine.copy()
    along = np.abs(matrix[axis, :3] / volume.spacing).argmax()
    count = round(thickness / volume.spacing[along])
    first = round((np.linalg.inv(matrix) @ [*head.landmarks["prn"], 1])[along] - count / 2)
    matrix[:3, 3] += first * matrix[:3, along]
    assert audit(Volume(volume.voxels.take(range(first, first + count), along), matrix)).verdict != "none"


def test_a_defaced_real_slab_is_cleared(shared):
    volume = read_volume(shared / "data/mri/t2_nv.nii.gz").volume
    assert audit(Volume(deface(volume).apply(volume.voxels), volume.affine)).verdict == "none"
