"""PseudoLandmarks, clicked through."""

import numpy as np
import pytest

from craniofacial.cli.main import main
from craniofacial.formats.corrections import read_correction
from craniofacial.formats.extraction import read_status
from craniofacial.formats.markups import read_markups
from craniofacial.formats.meshes import write_mesh
from craniofacial.landmarks.extract import extract_shape
from craniofacial.landmarks.recipe import Recipe
from craniofacial.simulate.scans import simulate_scan
from craniofacial.surface.align import affine, rotation
from craniofacial.surface.mesh import Mesh, transform_points
from Testing.in_slicer.host import user

TURN = affine(rotation(np.array([0.4, -0.9, 0.3])), np.array([30.0, -50, 80]))


@pytest.fixture
def panel(open_panel):
    return open_panel("PseudoLandmarks")


def half_a_ball():
    u, v = np.meshgrid(np.linspace(-1.2, 1.2, 30), np.linspace(-1.2, 1.2, 30))
    points = 90 * np.column_stack([(np.sin(u) * np.cos(v)).ravel(), np.sin(v).ravel(), (np.cos(u) * np.cos(v)).ravel()])
    return Mesh(points, Recipe(planes=30, points=30).triangles)


def test_apply_gives_the_librarys_points_and_a_second_apply_replaces_them(scene, panel, scan):
    assert "Choose a model" in user.why_disabled(panel, "applyButton")
    assert "Choose a model" in panel.ui.applyButtonHint.text
    user.click(panel, "sampleButton")
    assert user.click(panel, "applyButton") == "Placed 1225 points on SampleHead."

    face, shape = extract_shape(scan.mesh, Recipe())
    points = user.node("SampleHead points")
    np.testing.assert_allclose(user.world_points(points), face.to_scan(shape.points), atol=0.01)
    assert points.GetNthControlPointLabel(36) == "r02c02"
    assert np.linalg.norm(user.point(user.node("SampleHead landmarks"), "prn") - scan.landmarks["prn"]) < 3
    assert abs(np.dot(user.node("SampleHead symmetry plane").GetNormalWorld(), scan.pose[:3, 0])) > 0.999
    assert user.node("SampleHead cutting planes").GetPolyData().GetNumberOfPolys() == 35
    assert f"Fit quality {face.quality:.2f}" in panel.ui.qualityLabel.text
    assert user.folder_of(points) == user.folder_of(user.node("SampleHead pose")) == "SampleHead PseudoLandmarks"

    before = scene.GetNumberOfNodes()
    panel.ui.planesSpin.value, panel.ui.pointsSpin.value = 15, 9
    user.click(panel, "applyButton")
    assert (scene.GetNumberOfNodes(), points.GetNumberOfControlPoints()) == (before, 15 * 9)
    user.click(panel, "showPlanesCheck")
    assert not user.node("SampleHead cutting planes").GetDisplayVisibility()


@pytest.mark.parametrize("method", ["landmarks", "dense", "mask"])
def test_every_method_lies_on_the_head(panel, scan, method):
    head = user.add_model(scan.mesh)
    user.choose(panel.ui.methodBox, method)
    user.click(panel, "applyButton")
    points = user.world_points(user.node("head points"))
    assert len(points) == len(Recipe(method).labels)
    assert np.median(user.distances_to(head, points[::7])) < 0.1
    assert user.node("head cutting planes") is None


def test_impossible_settings_disable_apply_with_the_reason(panel, scan):
    user.add_model(scan.mesh)
    panel.ui.aboveSpin.value = 30
    assert "above the sellion" in user.why_disabled(panel, "applyButton")


@pytest.mark.parametrize("label", ["se", "pg"])
def test_dragging_a_landmark_moves_its_plane_of_the_grid(panel, scan, label):
    user.add_model(scan.mesh)
    user.click(panel, "applyButton")
    up, landmarks, points = scan.pose[:3, 1], user.node("head landmarks"), user.node("head points")
    middle = 35 * {"se": Recipe().above, "pg": 34}[label] + 17
    automatic, target = user.world_points(points), user.point(landmarks, label) + 5 * up
    user.drag(landmarks, label, target)
    user.settle(panel)
    assert (user.world_points(points)[middle] - automatic[middle]) @ up == pytest.approx(5, abs=0.5)

    user.click(panel, "applyButton")
    np.testing.assert_allclose(user.point(landmarks, label), target)
    user.click(panel, "resetButton")
    np.testing.assert_allclose(user.world_points(user.node("head points")), automatic, atol=1e-6)


def test_a_drag_during_an_update_is_not_lost(panel, scan):
    user.add_model(scan.mesh)
    user.click(panel, "applyButton")
    landmarks = user.node("head landmarks")
    target = user.point(landmarks, "pg") + 6 * scan.pose[:3, 1]
    user.press(panel.ui.applyButton)
    user.drag(landmarks, "pg", target)
    user.settle(panel)
    np.testing.assert_allclose(user.point(landmarks, "pg"), target)
    assert abs((user.world_points(user.node("head points"))[-18] - target) @ scan.pose[:3, 1]) < 0.5


def test_a_turned_symmetry_plane_is_used(panel, scan):
    user.add_model(scan.mesh)
    user.click(panel, "applyButton")
    user.click(panel, "editSymmetryCheck")
    plane = user.node("head symmetry plane")
    normal = rotation(0.06 * scan.pose[:3, 2]) @ plane.GetNormalWorld()
    plane.SetNormalWorld(normal)
    for _ in range(2):
        user.click(panel, "applyButton")
        midline = user.world_points(user.node("head points"))[17::35]
        assert np.ptp(midline @ normal) < 1e-3


@pytest.mark.parametrize("matrix", [TURN, TURN @ np.diag([-0.1, 0.1, 0.1, 1])], ids=["turned", "mirrored in cm"])
def test_results_lie_on_a_transformed_head_follow_it_and_stand_it_upright(panel, scan, matrix):
    head = user.add_model(scan.mesh)
    parent = user.transform(matrix, head)
    user.click(panel, "applyButton")
    points, landmarks, unit = (
        user.node("head points"),
        user.node("head landmarks"),
        abs(np.linalg.det(matrix)) ** (1 / 3),
    )
    assert user.distances_to(head, user.world_points(points)[::9]).max() < 0.01
    plane = user.node("head symmetry plane")
    assert abs((user.point(landmarks, "se") - plane.GetOriginWorld()) @ plane.GetNormalWorld()) < unit
    parent.ApplyTransformMatrix(user.slicer.util.vtkMatrixFromArray(TURN))
    assert user.distances_to(head, user.world_points(points)[::9]).max() < 0.01

    for _ in range(2):
        user.click(panel, "uprightButton")
        right, nose, chin, left = (user.point(landmarks, label) / unit for label in ("ex_r", "prn", "pg", "ex_l"))
        assert right[0] - left[0] > 70
        assert nose[1] > right[1] + 20
        assert nose[2] > chin[2] + 40
        assert user.distances_to(head, user.world_points(points)[::9]).max() < 0.01
        user.click(panel, "applyButton")


@pytest.mark.parametrize("hardened", [[], ["head"], ["head", "head landmarks", "head symmetry plane"]])
def test_a_correction_stays_on_a_head_that_is_moved_alone_or_hardened(panel, scan, hardened):
    from craniofacial.scene.landmarks import corrections_of

    head, nudge = user.add_model(scan.mesh), affine(np.eye(3), 3 * scan.pose[:3, 1])
    if hardened:
        user.transform(nudge, head)
    result = panel.logic.extract(head)
    target = transform_points(nudge, scan.landmarks["pg"])
    result.landmarks.SetNthControlPointPosition(
        result.landmarks.GetControlPointIndexByLabel("pg"), scan.landmarks["pg"]
    )
    panel.logic.extract(head)
    for name in hardened:
        user.node(name).HardenTransform()
    if not hardened:
        user.transform(nudge, head)
    np.testing.assert_allclose(user.point(panel.logic.extract(head).landmarks, "pg"), target, atol=1e-4)
    assert list(corrections_of(head)[0]) == ["pg"]


def test_a_head_under_a_warp_is_measured_as_it_is_seen(scene, panel, scan):
    import vtk

    from craniofacial.scene.nodes import vtk_points

    head, warp = user.add_model(scan.mesh), vtk.vtkThinPlateSplineTransform()
    anchors = np.array(list(scan.landmarks.values()))
    warp.SetBasisToR()
    warp.SetSourceLandmarks(vtk_points(anchors))
    warp.SetTargetLandmarks(vtk_points(anchors + 40 + np.random.default_rng(0).normal(0, 0.5, anchors.shape)))
    parent = scene.AddNewNodeByClass("vtkMRMLTransformNode")
    parent.SetAndObserveTransformToParent(warp)
    head.SetAndObserveTransformNodeID(parent.GetID())
    user.click(panel, "applyButton")
    assert user.distances_to(head, user.world_points(user.node("head points"))[::9]).max() < 0.01
    assert "harden" in user.click_for_error(panel, "uprightButton")


def test_a_volumes_skin_is_measured(panel, head_scan):
    user.transform(TURN, user.add_volume(head_scan.volume))
    user.click(panel, "applyButton")
    assert user.distances_to(user.node("scan skin"), user.world_points(user.node("scan points"))[::9]).max() < 0.01
    truth = transform_points(TURN, head_scan.landmarks["prn"])
    assert np.linalg.norm(user.point(user.node("scan landmarks"), "prn") - truth) < 5


def test_what_is_no_face_is_refused_in_a_sentence(panel):
    user.add_model(half_a_ball(), "ball")
    assert user.click_for_error(panel, "applyButton").startswith("No face was found")
    assert user.node("ball points") is None


def test_three_points_placed_by_hand_start_the_fit(scene, panel, scan):
    user.add_model(scan.mesh)
    user.click(panel, "placeButton")
    landmarks = user.node("head landmarks")
    assert scene.GetNodeByID("vtkMRMLSelectionNodeSingleton").GetActivePlaceNodeID() == landmarks.GetID()
    for index, label in enumerate(("prn", "se", "pg")):
        assert (landmarks.GetNthControlPointLabel(index), user.node("head points")) == (label, None)
        landmarks.SetNthControlPointPositionWorld(index, *scan.landmarks[label])
        user.settle(panel)
    assert user.node("head points").GetNumberOfControlPoints() == 1225
    np.testing.assert_allclose(user.point(landmarks, "se"), scan.landmarks["se"])


def test_settings_results_and_corrections_survive_a_saved_scene(panel, scan, tmp_path):
    from craniofacial.scene.landmarks import corrections_of

    user.add_model(half_a_ball(), "ball")
    head = user.add_model(scan.mesh, 'a "head"; 50%: <b>')
    user.transform(TURN, head)
    panel.ui.inputSelector.setCurrentNode(head)
    panel.ui.planesSpin.value = 21
    user.choose(panel.ui.regionBox, "midface")
    user.click(panel, "applyButton")
    landmarks = user.node(f"{head.GetName()} landmarks")
    user.drag(landmarks, "se", user.point(landmarks, "se") + 3 * (TURN @ scan.pose)[:3, 1])
    user.settle(panel)
    saved, quality = user.world_points(user.node(f"{head.GetName()} points")), panel.ui.qualityLabel.text

    user.save_and_close(tmp_path / "scene.mrb")
    assert (panel.ui.planesSpin.value, panel.ui.regionBox.currentData) == (35, "face")
    assert "Choose a model" in user.why_disabled(panel, "applyButton")
    user.open_scene(tmp_path / "scene.mrb")
    assert (panel.ui.planesSpin.value, panel.ui.regionBox.currentData) == (21, "midface")
    assert (panel.ui.inputSelector.currentNode().GetName(), panel.ui.qualityLabel.text) == (head.GetName(), quality)
    user.click(panel, "applyButton")
    np.testing.assert_allclose(user.world_points(user.node(f"{head.GetName()} points")), saved, atol=0.02)
    points, plane = corrections_of(panel.ui.inputSelector.currentNode())
    assert (list(points), plane) == (["se"], None)


def test_a_folder_is_run_reviewed_worst_first_corrected_and_run_again(panel, scan, tmp_path):
    scans, out = tmp_path / "scans", tmp_path / "out"
    write_mesh(scans / "a.ply", scan.mesh)
    write_mesh(scans / "b.vtk", simulate_scan(np.random.default_rng(5)).mesh)
    (scans / "c.obj").write_text("broken")
    assert "folder of scans" in user.why_disabled(panel, "runButton")
    panel.ui.scansPath.currentPath, panel.ui.outputPath.currentPath = f'"{scans}"', str(out)
    assert "Run the folder first" in user.why_disabled(panel, "reviewButton")
    assert user.click(panel, "runButton") == "3 scans: 2 good, 0 flagged, 1 not measured, 0 excluded."
    user.click(panel, "reportButton")
    assert user.desk.pages == [out / "report.html"]

    panel.ui.planesSpin.value = 11
    assert "c.obj" in user.click(panel, "reviewButton")
    assert panel.ui.reviewLabel.text.startswith("1 of 3: c (")
    assert panel.ui.planesSpin.value == 35
    user.click(panel, "excludeCheck")
    panel.ui.noteEdit.text = "unreadable"
    user.click(panel, "nextButton")
    second, third = sorted(read_status(out)[:2], key=lambda row: row.quality)
    assert not panel.ui.excludeCheck.checked
    shown = user.world_points(user.node(f"{second.id} points"))
    np.testing.assert_allclose(shown, read_markups(out / f"{second.id}.mrk.json").points, atol=0.01)
    landmarks = user.node(f"{second.id} landmarks")
    user.drag(landmarks, "pg", shown[-18 - 70])
    user.settle(panel)
    corrected = user.world_points(user.node(f"{second.id} points"))
    user.click(panel, "nextButton")
    assert (user.node(second.id), user.node(f"{second.id} points")) == (None, None)
    assert "no more" in user.why_disabled(panel, "nextButton")
    user.click(panel, "previousButton")
    np.testing.assert_allclose(user.world_points(user.node(f"{second.id} points")), corrected, atol=0.01)

    assert user.click(panel, "runButton") == "3 scans: 2 good, 0 flagged, 0 not measured, 1 excluded."
    assert list(read_correction(out, second.id).points) == ["pg"]
    assert read_correction(out, "c").note == "unreadable"
    assert not read_correction(out, third.id).moves_points
    np.testing.assert_allclose(read_markups(out / f"{second.id}.mrk.json").points, corrected, atol=0.01)


def test_a_run_does_not_silently_undo_the_commands_mirroring(panel, scan, tmp_path):
    write_mesh(tmp_path / "scans/a.ply", scan.mesh)
    out = tmp_path / "out"
    assert main(["extract", str(tmp_path / "scans"), "-o", str(out), "--mirror", "a"]) == 0
    panel.ui.scansPath.currentPath, panel.ui.outputPath.currentPath = str(tmp_path / "scans"), str(out)
    user.desk.answers.append(False)
    assert user.click(panel, "runButton").startswith("Nothing was changed")
    for button in ("reviewButton", "mirrorCheck", "runButton"):
        user.click(panel, button)
    assert read_status(out)[0].mirrored
    user.click(panel, "mirrorCheck")
    user.desk.answers.append(True)
    user.click(panel, "runButton")
    assert not read_status(out)[0].mirrored
