"""MinimalDeface, clicked through."""

import nibabel
import numpy as np
import pytest

from craniofacial.deface.features import FEATURE_POINTS
from craniofacial.deface.job import deface
from craniofacial.formats.detector import read_detector
from craniofacial.formats.markups import Markups, read_markups, write_markups
from craniofacial.formats.volumes import read_volume, write_volume
from craniofacial.simulate.volumes import simulate_volume
from craniofacial.surface.align import affine, rotation
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.volume import Volume
from Testing.in_slicer.host import user
from Testing.in_slicer.host.user import slicer

TURN = affine(rotation(np.array([0.15, -0.1, 0.2])), np.array([30.0, -50, 80]))


@pytest.fixture
def panel(open_panel):
    return open_panel("MinimalDeface")


def voxels(name):
    return slicer.util.arrayFromVolume(user.node(name)).T


def export(panel, path):
    user.desk.paths.append(path)
    return user.click(panel, "exportButton")


def left_handed(volume):
    """The same head, stored with its first axis reversed if need be."""
    if np.linalg.det(volume.affine) < 0:
        return volume
    flip = affine(np.diag([-1.0, 1, 1]), np.array([volume.voxels.shape[0] - 1.0, 0, 0]))
    return Volume(volume.voxels[::-1], volume.affine @ flip)


def ball():
    return Volume(
        100 * (np.linalg.norm(np.indices((60,) * 3).T - 30, axis=-1) < 26).astype(np.int16), np.diag([3, 3, 3, 1])
    )


def test_detect_previews_and_apply_makes_the_librarys_volume(scene, panel, head_scan):
    assert "Choose a volume" in user.why_disabled(panel, "detectButton")
    user.add_volume(head_scan.volume)
    user.click(panel, "detectButton")
    expected = deface(head_scan.volume)
    np.testing.assert_array_equal(voxels("scan cut"), expected.mask)
    assert (
        max(np.linalg.norm(user.point(user.node("scan features"), k) - head_scan.landmarks[k]) for k in FEATURE_POINTS)
        < 10
    )
    green = slicer.app.layoutManager().sliceWidget("Green").mrmlSliceCompositeNode()
    assert green.GetBackgroundVolumeID() == user.node("scan depth map").GetID()
    assert panel.ui.verdictLabel.text.startswith("Preview only")
    assert user.why_disabled(panel, "exportButton") == "Press Apply first."

    user.click(panel, "applyButton")
    np.testing.assert_array_equal(voxels("scan"), head_scan.volume.voxels)
    np.testing.assert_array_equal(voxels("scan defaced"), expected.apply(head_scan.volume.voxels))
    assert not voxels("scan cut")[head_scan.brain].any()
    assert panel.ui.verdictLabel.text.startswith("Verified")
    before, after = (user.node(f"scan skin {when}").GetPolyData().GetBounds() for when in ("before", "after"))
    assert after[1] < before[0] and after[3] < before[3] - 8
    nasion = user.point(user.node("scan fiducials"), "nasion")
    np.testing.assert_allclose(nasion, expected.fiducials["nasion"], atol=1e-4)
    assert user.folder_of(user.node("scan defaced")) == "scan MinimalDeface"

    count = scene.GetNumberOfNodes()
    user.click(panel, "keepNoseCheck")
    assert "settings have changed" in user.why_disabled(panel, "exportButton")
    user.click(panel, "applyButton")
    assert scene.GetNumberOfNodes() == count
    assert voxels("scan cut").sum() < expected.mask.sum()
    for name in ("keepEyesCheck", "keepMouthCheck"):
        user.click(panel, name)
    assert "whole face" in user.why_disabled(panel, "applyButton")


def test_a_feature_dragged_on_the_depth_map_lands_on_the_skin_and_voids_the_result(panel, head_scan):
    user.transform(TURN, user.add_volume(head_scan.volume))
    user.click(panel, "applyButton")
    features, cut, bounds = user.node("scan features"), voxels("scan cut").copy(), np.zeros(6)
    user.node("scan depth map").GetRASBounds(bounds)
    target = user.point(features, "sto") - [0, 0, 8]
    user.drag(features, "sto", [target[0], bounds[2:4].mean(), target[2]])
    user.settle(panel)
    moved = user.point(features, "sto")
    np.testing.assert_allclose(moved[[0, 2]], target[[0, 2]], atol=1e-3)
    assert user.distances_to(user.node("scan skin before"), [moved]) < 1
    assert (voxels("scan cut") != cut).any()
    assert user.node("scan defaced") is None
    user.click(panel, "resetButton")
    np.testing.assert_array_equal(voxels("scan cut"), cut)


def test_a_protected_label_map_is_kept(scene, panel, head_scan):
    user.add_volume(head_scan.volume)
    centres = transform_points(head_scan.volume.affine, np.indices(head_scan.brain.shape).transpose(1, 2, 3, 0))
    patch = np.linalg.norm(centres - head_scan.landmarks["ch_l"], axis=-1) < 7
    matrix = slicer.util.vtkMatrixFromArray(head_scan.volume.affine)
    mask = slicer.util.addVolumeFromArray(patch.T.astype("u1"), matrix, "keep", "vtkMRMLLabelMapVolumeNode")
    user.click(panel, "detectButton")
    assert voxels("scan cut")[patch].any()
    panel.ui.protectSelector.setCurrentNode(mask)
    user.click(panel, "detectButton")
    assert not voxels("scan cut")[patch].any()


def test_export_cuts_the_source_file_left_handed_scaled_transformed_and_reopened(panel, head_scan, tmp_path):
    source, volume = tmp_path / "Doe.nii.gz", left_handed(head_scan.volume)
    stored = np.rint(volume.voxels).astype(np.int16)
    image = nibabel.Nifti1Image(stored, volume.affine)
    image.header.set_slope_inter(0.5, 0)
    image.header["descrip"] = b"PLANTED"
    image.to_filename(source)
    original = source.read_bytes()
    user.transform(TURN, user.open_volume(source))
    user.click(panel, "applyButton")
    assert "the source file with the cut" in export(panel, tmp_path / "first.nii.gz")

    written = nibabel.load(tmp_path / "first.nii.gz")
    assert (written.get_data_dtype(), written.dataobj.slope, written.header["descrip"]) == (np.int16, 0.5, b"")
    np.testing.assert_allclose(written.affine, volume.affine, atol=1e-4)
    changed = written.dataobj.get_unscaled() != stored
    assert not changed[left_handed(Volume(head_scan.brain, head_scan.volume.affine)).voxels].any()
    under_the_nose_tip = transform_points(np.linalg.inv(volume.affine), head_scan.landmarks["prn"] - [0, 5, 0])
    assert changed[tuple(np.rint(under_the_nose_tip).astype(int))]

    user.desk.paths.append(source)
    assert "is an input" in user.click_for_error(panel, "exportButton")
    assert source.read_bytes() == original
    user.save_and_close(tmp_path / "scene.mrb")
    user.open_scene(tmp_path / "scene.mrb")
    assert panel.ui.verdictLabel.text.startswith("Verified")
    export(panel, tmp_path / "second.nii.gz")
    assert (tmp_path / "second.nii.gz").read_bytes() == (tmp_path / "first.nii.gz").read_bytes()


def test_export_does_not_cut_a_file_that_differs_from_the_scene(panel, head_scan, tmp_path):
    write_volume(source := tmp_path / "scan.nrrd", head_scan.volume)
    user.open_volume(source)
    user.click(panel, "applyButton")
    write_volume(source, Volume(np.roll(head_scan.volume.voxels, 20, axis=2), head_scan.volume.affine))
    assert "from the scene's voxels" in export(panel, tmp_path / "out.nrrd")
    np.testing.assert_array_equal(read_volume(tmp_path / "out.nrrd").volume.voxels, voxels("scan defaced"))


@pytest.mark.parametrize("edited", ["scan defaced", "scan cut"])
def test_an_edited_result_is_not_exported(panel, head_scan, tmp_path, edited):
    user.add_volume(left_handed(head_scan.volume))
    user.click(panel, "applyButton")
    voxels(edited)[...] = voxels("scan") if edited == "scan defaced" else 0
    user.desk.paths.append(tmp_path / "out.nii")
    assert "edited since it was verified" in user.click_for_error(panel, "exportButton")
    assert not list(tmp_path.iterdir())


def test_a_left_handed_node_is_exported_after_a_saved_scene(panel, head_scan, tmp_path):
    volume = left_handed(head_scan.volume)
    user.add_volume(volume)
    user.click(panel, "applyButton")
    removed = voxels("scan defaced").sum(dtype=float)
    user.save_and_close(tmp_path / "scene.mrb")
    user.open_scene(tmp_path / "scene.mrb")
    export(panel, tmp_path / "out.nii")
    assert read_volume(tmp_path / "out.nii").volume.voxels.sum(dtype=float) == pytest.approx(removed)


def test_no_face_means_no_volume_but_a_skin_to_place_points_on(panel):
    user.add_volume(ball())
    assert "face" in user.click_for_error(panel, "applyButton")
    assert (user.node("scan defaced"), user.node("scan cut")) == (None, None)
    assert user.why_disabled(panel, "exportButton") == "Press Apply first."
    user.click(panel, "placeButton")
    assert user.node("scan features").GetNumberOfUndefinedControlPoints() == 3


def test_a_warped_volume_is_refused(scene, panel, head_scan):
    import vtk

    warp = scene.AddNewNodeByClass("vtkMRMLTransformNode")
    warp.SetAndObserveTransformToParent(vtk.vtkThinPlateSplineTransform())
    user.add_volume(head_scan.volume).SetAndObserveTransformNodeID(warp.GetID())
    assert "harden" in user.click_for_error(panel, "applyButton")


def test_a_folder_is_defaced_with_a_review(panel, head_scan, tmp_path):
    write_volume(tmp_path / "in/head.nii.gz", head_scan.volume)
    write_volume(tmp_path / "in/round.nii.gz", ball())
    ui = panel.ui
    ui.scansPath.currentPath, ui.outputPath.currentPath = str(tmp_path / "in"), str(tmp_path / "out")
    ui.reviewPath.currentPath = str(tmp_path / "out/review")
    assert "inside the output" in user.click_for_error(panel, "runButton")
    ui.reviewPath.currentPath = str(tmp_path / "review")
    assert "1 defaced" in user.click(panel, "runButton")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["head.nii.gz"]
    assert [ui.batchView.mrmlTableNode().GetCellText(row, 0) for row in (0, 1)] == ["round.nii.gz", "head.nii.gz"]
    user.click(panel, "reviewButton")
    assert user.desk.pages[0].parent == tmp_path / "review"


def test_heads_are_annotated_and_train_a_detector_that_is_then_used(panel, head_scan, tmp_path):
    heads, notes, ui = tmp_path / "heads", tmp_path / "notes", panel.ui
    for seed in range(3):
        other = simulate_volume(np.random.default_rng(seed), "T1", spacing=3.0)
        write_volume(heads / f"other{seed}.nii", other.volume)
        points = np.array([other.landmarks[label] for label in FEATURE_POINTS])
        write_markups(notes / f"other{seed}.mrk.json", Markups(points, FEATURE_POINTS))
    write_volume(heads / "scan.nii", left_handed(head_scan.volume))
    write_volume(heads / "not annotated.nii", ball())
    user.transform(TURN, user.open_volume(heads / "scan.nii"))
    ui.headsPath.currentPath, ui.annotationsPath.currentPath = str(heads), str(notes)
    user.click(panel, "detectButton")
    user.click(panel, "annotateButton")
    assert "not placed yet" in user.click_for_error(panel, "saveAnnotationButton")
    for index, label in enumerate(FEATURE_POINTS):
        user.node("scan features").SetNthControlPointPositionWorld(
            index, *transform_points(TURN, head_scan.landmarks[label])
        )
    user.settle(panel)
    assert user.click(panel, "saveAnnotationButton") == "Wrote scan.mrk.json."
    saved = read_markups(notes / "scan.mrk.json").by_label()
    np.testing.assert_allclose(
        [saved[k] for k in FEATURE_POINTS], [head_scan.landmarks[k] for k in FEATURE_POINTS], atol=1e-3
    )

    user.desk.paths.append(tmp_path / "mine.json")
    assert user.click(panel, "trainDetectorButton").startswith("Trained on 4 heads")
    assert read_detector(tmp_path / "mine.json")
    assert ui.errorsView.mrmlTableNode().GetNumberOfRows() >= 3
    user.choose(ui.detectorBox, "file")
    user.click(panel, "resetButton")
    assert (
        np.linalg.norm(user.point(user.node("scan features"), "sn") - transform_points(TURN, head_scan.landmarks["sn"]))
        < 10
    )
