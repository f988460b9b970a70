import pickle
from dataclasses import replace

import numpy as np
import pytest

from craniofacial.errors import Refusal
from craniofacial.face.cleaning import kept, touching
from craniofacial.face.finder import find_face
from craniofacial.face.prior import landmarks_of
from craniofacial.formats.meshes import read_mesh
from craniofacial.landmarks.asymmetry import asymmetry_of
from craniofacial.landmarks.extract import extract_shape, table_points
from craniofacial.landmarks.mirror import mirrored_face, swap_sides
from craniofacial.landmarks.recipe import METHODS, Recipe
from craniofacial.landmarks.template import own_template
from craniofacial.simulate.scans import random_pose, simulate_head, with_bump
from craniofacial.surface.closest import Locator
from craniofacial.surface.mesh import Mesh

SURFACES = ("grid", "dense", "mask")


@pytest.fixture(scope="module")
def head():
    return simulate_head(np.random.default_rng(5))


@pytest.fixture(scope="module")
def face(head):
    return find_face(head)


@pytest.fixture(scope="module")
def cheek(head):
    return Locator(head).closest((landmarks_of(head.points)["al_l"] + [20, 0, 0])[None]).points[0]


def on_scan(mesh, method, face=None, **options):
    face, shape = extract_shape(mesh, Recipe(method), face, **options)
    return face.to_scan(shape.points), shape.estimated


def gaps(mesh, points):
    return Locator(mesh).closest(points, 32).distances


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["menpo_scan.obj", "vtk_fran.vtk"])
def test_measured_points_lie_on_real_scans(shared, name, method):
    mesh = read_mesh(shared / "data/meshes" / name)
    face, shape = extract_shape(mesh, Recipe(method))
    assert shape.estimated.mean() < 0.2
    assert gaps(mesh.transformed(face.pose), shape.points[~shape.estimated]).max() < 0.3


@pytest.mark.parametrize("method", METHODS)
def test_a_bump_survives(head, cheek, method):
    centre = landmarks_of(head.points)["prn"] if method == "landmarks" else cheek
    points, _ = on_scan(with_bump(head, centre, 3, 7), method)
    assert gaps(head, points).max() > 2.7


@pytest.mark.parametrize("method", ["dense", "mask"])
def test_the_template_goes_to_the_bottom_of_a_pit(head, method):
    lip = landmarks_of(head.points)["cph_l"] + [3, 4, 0]
    cleft = with_bump(head, lip, -10, 4)
    points, estimated = on_scan(cleft, method)
    assert gaps(head, points).max() > 0.9 * gaps(head, cleft.points).max()
    assert not estimated.any()


@pytest.mark.parametrize("method", ["dense", "mask"])
def test_pose_unit_and_winding_change_nothing(head, face, method):
    moved = head.transformed(np.diag([1e-3, 1e-3, 1e-3, 1]) @ random_pose(np.random.default_rng(0)))
    _, shape = extract_shape(Mesh(moved.points, moved.faces[:, ::-1]), Recipe(method))
    assert np.linalg.norm(shape.points - extract_shape(head, Recipe(method), face)[1].points, axis=1).mean() < 0.5


@pytest.mark.parametrize("method", ["dense", "mask"])
def test_points_across_a_hole_are_marked_and_near_the_lost_skin(head, cheek, method):
    holed = kept(head, ~touching(head, np.linalg.norm(head.points - cheek, axis=1) < 10))
    points, estimated = on_scan(holed, method)
    assert estimated[np.linalg.norm(points - cheek, axis=1) < 9].all()
    assert estimated.sum() > 40
    assert np.linalg.norm(points[estimated] - cheek, axis=1).max() < 14
    assert gaps(head, points[estimated]).mean() < 1


@pytest.mark.parametrize("method", ["dense", "mask"])
def test_too_little_surface_is_refused(head, face, method):
    with pytest.raises(Refusal, match="no surface for"):
        extract_shape(kept(head, touching(head, head.points[:, 0] > 0)), Recipe(method), face)


@pytest.mark.parametrize("method", ["dense", "mask"])
def test_the_inner_side_of_a_shell_catches_no_points(head, face, method):
    inner = Mesh(head.points - [0, 0, 1.5], head.faces[:, ::-1])
    shell = Mesh(np.vstack([head.points, inner.points]), np.vstack([head.faces, inner.faces + len(head.points)]))
    points, _ = on_scan(shell, method, face)
    assert np.mean(gaps(head, points) > 0.5) < 0.02


@pytest.mark.parametrize("method", METHODS)
def test_mirroring_gives_the_shape_of_the_mirror_image(head, cheek, method):
    swollen = with_bump(head, cheek, 5, 9)
    _, mirrored = extract_shape(swollen, Recipe(method), mirrored_face(find_face(swollen)))
    _, expected = extract_shape(swollen.transformed(np.diag([-1.0, 1, 1, 1])), Recipe(method))
    assert np.linalg.norm(mirrored.points - expected.points, axis=1).mean() < 0.6


@pytest.mark.parametrize("method", SURFACES)
def test_the_asymmetry_map_shows_a_swelling_where_it_is(method):
    from craniofacial.face.prior import load_prior

    even, recipe, centre = load_prior().head(), Recipe(method), np.array([38, -45, -12])
    centre = Locator(even).closest(centre[None]).points[0]
    maps = []
    for mesh in (even, with_bump(even, centre, 4, 9)):
        face, shape = extract_shape(mesh, recipe)
        maps.append(asymmetry_of(shape.points, recipe.mirror, recipe.triangles, shape.estimated))
    assert maps[0].score < 0.15 < 0.4 < maps[1].score
    assert maps[1].values.max() == pytest.approx(4, abs=0.4)
    assert np.linalg.norm(face.to_scan(shape.points)[maps[1].values.argmax()] - centre) < 7


def test_a_landmark_that_the_scan_lacks_is_missing_from_the_table(head):
    recipe = Recipe("landmarks")
    face, shape = extract_shape(kept(head, touching(head, head.points[:, 2] > -60)), recipe)
    missing = np.isnan(table_points(face, shape, recipe)).any(axis=1)
    assert np.array(recipe.labels)[missing].tolist() == ["t_r", "t_l"]


def test_an_unrecognised_ear_gives_a_flagged_point_on_the_skin(head, face):
    guess = {**face.landmarks, "t_l": face.landmarks["t_l"] + [3, 0, 0]}
    doubtful, shape = extract_shape(head, Recipe("landmarks"), replace(face, landmarks=guess, unseen={"t_l"}))
    assert not shape.estimated.any()
    assert gaps(head, face.to_scan(shape.points[-1:]))[0] < 0.01
    assert "t_l" in doubtful.flags[-1]


def test_a_scan_of_no_unit_joins_only_a_table_without_size(head, face):
    odd, shape = extract_shape(Mesh(head.points * 0.03, head.faces), Recipe())
    with pytest.raises(Refusal, match="fits none"):
        table_points(odd, shape, Recipe())
    recipe = Recipe(size="remove")
    expected = table_points(*extract_shape(head, recipe, face), recipe)
    assert np.linalg.norm(table_points(odd, shape, recipe) - expected, axis=1).mean() < 0.7


@pytest.mark.parametrize("method", ["dense", "mask"])
def test_the_template_follows_a_landmark_that_the_user_moved(head, face, method):
    before, _ = on_scan(head, method, face)
    corner = face.to_scan(face.landmarks["ch_l"])
    moved = Locator(head).closest((corner + np.array([5, 0, -3]))[None]).points[0]
    after, _ = on_scan(head, method, face, given={"ch_l": moved})
    nearest = np.linalg.norm(before - corner, axis=1).argmin()
    assert np.linalg.norm((after - before)[nearest] - (moved - corner)) < 2


def test_own_landmarks_must_be_complete_and_on_the_right_sides(head, face):
    true = {label: landmarks_of(head.points)[label] for label in ("prn", "en_l", "en_r")}
    recipe = Recipe("landmarks", own_landmarks=tuple(true))
    _, shape = extract_shape(head, recipe, face, given=true)
    assert face.to_scan(shape.points) == pytest.approx(np.array([true[label] for label in shape.labels]))
    with pytest.raises(Refusal, match="lacks en_r, en_l"):
        extract_shape(head, recipe, face, given={"prn": true["prn"]})
    with pytest.raises(Refusal, match="swapped at en_l"):
        extract_shape(head, recipe, face, given=swap_sides(true))


@pytest.mark.parametrize("method", ["dense", "mask"])
def test_a_users_template_lands_on_the_same_anatomy(head, face, method):
    other = simulate_head(np.random.default_rng(6))
    inside = touching(other, np.linalg.norm(other.points - [0, -40, 0], axis=1) < 62)
    mask = kept(other, inside).transformed(np.diag([0.1, 0.1, 0.1, 1]) @ random_pose(np.random.default_rng(1)))
    template = own_template(mask, find_face(mask))
    recipe = replace(Recipe(method), template=template.layout)
    extract_shape(head, recipe, face, template=template)
    _, shape = extract_shape(head, recipe, face, template=pickle.loads(pickle.dumps(template)))
    assert np.linalg.norm(face.to_scan(shape.points) - kept(head, inside).points, axis=1).mean() < 2
    assert "points" not in recipe.to_dict()["template"]
    with pytest.raises(Refusal, match="need the template"):
        extract_shape(head, recipe, face)
