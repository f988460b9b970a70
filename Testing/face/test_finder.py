import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import hard_scans
from benchmarks.finder import real_heads
from benchmarks.meshmonk_peer import SEVEN
from craniofacial.errors import Refusal
from craniofacial.face.cleaning import cleaned_head, kept, touching
from craniofacial.face.finder import find_face
from craniofacial.face.found import MILLIMETRES_PER_UNIT
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.formats.meshes import read_mesh
from craniofacial.simulate.scans import random_pose, simulate_head, simulate_scan, with_bump
from craniofacial.surface.closest import Locator
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import area_vectors, unit

REAL_UNITS = {
    **dict.fromkeys(["meshmonk_demo", "menpo_scan", "rvcg_humface", "rvcg_dummy", "face3d_a", "face3d_c"], "mm"),
    **dict.fromkeys(["face3d_e", "craniumpy_test", "mesh2hrtf_head", "bust_laurana", "facefuns_f26"], "mm"),
    **{"facefuns_m26": "mm", "vtk_fran": "m", "infinite_head": None, "nricp_source": None},
}


def error(face, truth):
    return np.mean([np.linalg.norm(face.to_scan(face.landmarks[k]) - truth[k]) for k in SEVEN if k in truth])


@pytest.fixture(scope="module")
def scan():
    return simulate_scan(np.random.default_rng(3))


@pytest.mark.parametrize("name", REAL_UNITS)
def test_a_real_scan_gives_the_same_face_in_another_pose(shared, name):
    head = real_heads()[name]
    face = find_face(head.mesh)
    turned = find_face(head.mesh.transformed(random_pose(np.random.default_rng(len(name)))))
    assert face.units == turned.units == REAL_UNITS[name]
    assert np.mean([np.linalg.norm(face.landmarks[k] - turned.landmarks[k]) for k in SEVEN]) < 1
    if head.landmarks:
        assert error(face, head.landmarks) < 3.1


@pytest.mark.parametrize("seed", range(12))
def test_finds_degraded_and_deformed_heads(shared, seed):
    head, millimetres, _ = hard_scans.hard_scan(np.random.default_rng(seed))
    face = find_face(head.mesh)
    assert MILLIMETRES_PER_UNIT[face.units] == millimetres
    assert error(face, head.landmarks) * millimetres < 3


@settings(max_examples=8)
@given(st.integers(0, 1000), st.floats(0, 1), st.sampled_from(list(MILLIMETRES_PER_UNIT)), st.sampled_from([1, -1]))
def test_any_pose_age_unit_and_winding(seed, infancy, units, winding):
    rng = np.random.default_rng(seed)
    scan, factor = simulate_scan(rng, simulate_head(rng, infancy)), MILLIMETRES_PER_UNIT[units]
    face = find_face(Mesh(scan.mesh.points / factor, scan.mesh.faces[:, ::winding]))
    assert face.units == units
    assert error(face, {label: point / factor for label, point in scan.landmarks.items()}) * factor < 2
    assert abs(face.symmetry_plane[1] @ scan.pose[:3, 0]) > np.cos(np.radians(3))


def test_a_scan_in_inches_is_found_and_flagged(scan):
    face = find_face(Mesh(scan.mesh.points / 25.4, scan.mesh.faces))
    assert face.units is None
    assert "fits none" in face.flags[0]
    assert error(face, {label: point / 25.4 for label, point in scan.landmarks.items()}) * 25.4 < 2


def test_a_wrong_unit_is_obeyed_and_flagged(scan):
    face = find_face(scan.mesh, units="cm")
    assert face.size == pytest.approx(10, rel=0.15)
    assert "check the unit" in face.flags[0]


def test_seen_landmarks_lie_on_the_scan(scan):
    face = find_face(scan.mesh)
    points = np.array([point for label, point in face.landmarks.items() if label not in face.unseen])
    assert len(points) == 27
    assert Locator(scan.mesh).closest(face.to_scan(points), 32).distances.max() < 1e-6


def test_a_landmark_over_a_hole_is_unseen(scan):
    hole = np.linalg.norm(scan.mesh.points - scan.landmarks["ch_l"], axis=1) < 8
    assert find_face(kept(scan.mesh, ~touching(scan.mesh, hole))).unseen == {"ch_l"}


def test_a_bent_nose_keeps_its_tip_and_leaves_the_plane(shared):
    rng = np.random.default_rng(0)
    plain = hard_scans.draw_head(rng)
    bent = plain.warped(hard_scans.deviated_nose(plain, rng))
    before, after = find_face(plain.mesh), find_face(bent.mesh)
    planted = bent.landmarks["prn"][0] - plain.landmarks["prn"][0]
    assert (after.landmarks["prn"][0] - before.landmarks["prn"][0]) / planted == pytest.approx(1, abs=0.15)


def test_a_receding_chin_has_a_tip_that_moves_smoothly():
    head = load_prior().head()
    below = np.clip((-85 - head.points[:, 1]) / 35, 0, 1)[:, None] * [0, 0, -1]
    heights = [find_face(Mesh(head.points + mm * below, head.faces)).landmarks["pg"][1] for mm in range(0, 16, 2)]
    assert np.abs(np.diff(heights)).max() < 1.5
    assert np.abs(np.array(heights) - landmarks_of(head.points)["pg"][1]).max() < 5


def sphere():
    head = load_prior().head()
    return Mesh(80 * unit(head.points - [0, -55, -80]), head.faces)


def faceless():
    head = load_prior().head()
    return kept(head, ~touching(head, np.linalg.norm(head.points - [0, -40, 0], axis=1) < 85))


@pytest.mark.parametrize(
    "make",
    [
        sphere,
        faceless,
        lambda: with_bump(sphere(), np.array([0, 0, 80]), 25, 10),
        lambda: Mesh(100 * np.eye(3), np.array([[0, 1, 2]])),
    ],
    ids=["sphere", "faceless head", "sphere with a nose", "triangle"],
)
def test_what_is_no_face_is_refused(make):
    with pytest.raises(Refusal, match="No face was found"):
        find_face(make())


def test_a_mesh_without_area_is_refused():
    with pytest.raises(Refusal, match="no surface"):
        find_face(Mesh(np.zeros((3, 3)), np.array([[0, 1, 2]])))


def test_given_points_and_plane_replace_the_found_ones(scan):
    chin, normal = scan.landmarks["gn"], scan.pose[:3, :3] @ unit(np.array([1, 0.05, 0.03]))
    face = find_face(scan.mesh, given={"pg": chin}, plane=(scan.landmarks["en_l"], -normal))
    assert face.to_scan(face.landmarks["pg"]) == pytest.approx(chin)
    point, found = face.symmetry_plane
    assert found == pytest.approx(normal)
    assert (point - scan.landmarks["en_l"]) @ normal == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("labels", [["prn"], ["prn", "se", "pg"]])
@pytest.mark.parametrize("side", [0, 1])
def test_given_points_choose_between_two_faces(labels, side):
    head = load_prior().head()
    shifts = np.array([[0, 0, 0], [260, 0, 0]])
    both = Mesh(np.concatenate(head.points + shifts[:, None]), np.vstack([head.faces, head.faces + len(head.points)]))
    truth = landmarks_of(head.points + shifts[side])
    assert error(find_face(both, given={label: truth[label] for label in labels}), truth) < 2


def test_two_faces_are_flagged():
    head = load_prior().head()
    both = Mesh(
        np.vstack([head.points, head.points + [260, 0, 0]]), np.vstack([head.faces, head.faces + len(head.points)])
    )
    assert any("more than one face" in flag for flag in find_face(both).flags)


def test_given_points_off_the_mesh_are_refused(scan):
    mirrored = {label: scan.landmarks[label] * [-1, -1, 1] + 900 for label in ("prn", "se", "pg")}
    with pytest.raises(Refusal, match="lie on this mesh"):
        find_face(scan.mesh, given=mirrored)


def test_one_given_point_far_off_the_mesh_is_refused(scan):
    points = {label: scan.landmarks[label] for label in ("prn", "se")}
    with pytest.raises(Refusal, match="pg"):
        find_face(scan.mesh, given={**points, "pg": scan.landmarks["pg"] + 40 * scan.pose[:3, 2]})


def test_cleaning_drops_loose_pieces_and_winds_outward(shared):
    mesh = read_mesh(shared / "data/meshes/face3d_e.ply")
    inside_out = Mesh(mesh.points, mesh.faces[:, ::-1])
    face = find_face(inside_out)
    head = cleaned_head(inside_out, face)
    assert head.points[:, 1].max() < 110 < mesh.transformed(face.pose).points[:, 1].max()
    assert area_vectors(head)[:, 2].sum() > 10_000


def test_a_stray_vertex_does_not_hide_the_face(scan):
    points = scan.mesh.points.copy()
    points[np.linalg.norm(points - scan.landmarks["prn"], axis=1).argmax()] = [3e5, 1e5, -2e5]
    assert error(find_face(Mesh(points, scan.mesh.faces)), scan.landmarks) < 2


def test_the_size_of_a_scan_without_a_unit_does_not_depend_on_its_pose(shared):
    mesh, rng = real_heads()["infinite_head"].mesh, np.random.default_rng(0)
    scales = [np.linalg.norm(find_face(mesh.transformed(random_pose(rng))).pose[0, :3]) for _ in range(6)]
    assert np.ptp(scales) < 0.01 * np.mean(scales)


def test_an_adult_face_of_a_babys_size_is_flagged(scan):
    assert "check the unit" in find_face(Mesh(scan.mesh.points * 0.62, scan.mesh.faces)).flags[0]
