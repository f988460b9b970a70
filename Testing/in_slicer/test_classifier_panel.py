"""LassoClassifier, clicked through."""

import json

import numpy as np
import pytest

from craniofacial.cli.main import main
from craniofacial.formats.extraction import write_recipe
from craniofacial.formats.meshes import write_mesh
from craniofacial.formats.model import read_model
from craniofacial.formats.shapes import ShapeTable, write_shapes
from craniofacial.formats.tables import read_table, write_table
from craniofacial.landmarks.extract import extract_shape
from craniofacial.landmarks.recipe import Recipe
from craniofacial.simulate.cohort import simulate_cohort
from craniofacial.surface.align import affine, rotation
from Testing.in_slicer.host import user
from Testing.in_slicer.host.user import slicer

RECIPE = Recipe(planes=11, points=7)


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(np.random.default_rng(0), 16)


@pytest.fixture(scope="module")
def study(cohort, tmp_path_factory):
    """shapes.csv and labels.csv, as a user would have them."""
    folder = tmp_path_factory.mktemp("study")
    ids = [f"{number:03}" for number in range(len(cohort))]
    points = np.array([extract_shape(scan.mesh, RECIPE)[1].points for _, _, scan in cohort])
    write_shapes(folder / "shapes.csv", ShapeTable(ids, points, RECIPE.labels))
    write_recipe(folder, RECIPE)
    rows = [(name, head[1], "ab"[number // 2 % 2]) for number, (name, head) in enumerate(zip(ids, cohort, strict=True))]
    write_table(folder / "labels.csv", ["id", "group", "site"], [*reversed(rows), ("999", "case", "a")])
    return folder


@pytest.fixture
def panel(open_panel, study):
    widget = open_panel("LassoClassifier")
    assert "Choose a table of shapes" in user.why_disabled(widget, "trainButton")
    widget.ui.shapesPath.currentPath = str(study / "shapes.csv")
    widget.ui.labelsPath.currentPath = str(study / "labels.csv")
    widget.ui.foldsSpin.value = 3
    user.choose(widget.ui.featuresBox, "pca")
    user.settle(widget)
    user.choose(widget.ui.columnBox, "group")
    return widget


@pytest.fixture(scope="module")
def model_file(study):
    arguments = ["--labels", str(study / "labels.csv"), "--column", "group", "--pca", "--folds", "3"]
    assert main(["train", str(study / "shapes.csv"), *arguments, "-o", str(study / "model.json")]) == 0
    return study / "model.json"


@pytest.fixture
def loaded(panel, model_file):
    user.desk.paths.append(model_file)
    user.click(panel, "loadButton")
    return panel


def rows_of(view):
    table = view.mrmlTableNode()
    return {table.GetCellText(row, 0): table.GetCellText(row, 1) for row in range(table.GetNumberOfRows())}


def balls_shown():
    weighted = user.node("Weighted points")
    pipeline = weighted.GetDisplayNode().GetOutputMeshConnection().GetProducer()
    pipeline.Update()
    cells = pipeline.GetOutputDataObject(0).GetNumberOfCells()
    return cells * len(RECIPE.labels) / weighted.GetPolyData().GetNumberOfCells()


@pytest.mark.parametrize("from_nodes", [False, True])
def test_train_gives_the_command_lines_model(scene, panel, study, model_file, tmp_path, from_nodes):
    if from_nodes:
        panel.ui.shapesSelector.setCurrentNode(user.open_table(study / "shapes.csv"))
        panel.ui.labelsSelector.setCurrentNode(user.open_table(study / "labels.csv"))
    assert "on 16 heads" in user.click(panel, "trainButton")
    user.desk.paths.append(tmp_path / "model.json")
    user.click(panel, "saveButton")
    ours, theirs = read_model(tmp_path / "model.json"), read_model(model_file)
    assert (ours.recipe, ours.figures) == (RECIPE, theirs.figures)
    np.testing.assert_allclose(ours.weights, theirs.weights, atol=1e-9)
    assert rows_of(panel.ui.figuresView)["Accuracy"] == f"{theirs.figures['accuracy'].value:.3f}"
    assert "Labels that match no head (1): 999" in panel.ui.notesLabel.text
    assert user.folder_of(user.node("Figures")) == "LassoClassifier"


def test_charts_report_and_a_second_training(scene, panel, tmp_path):
    assert user.why_disabled(panel, "rocButton") == "Train a model first."
    user.click(panel, "trainButton")
    selection = scene.GetNodeByID("vtkMRMLSelectionNodeSingleton")
    for button, name in (("pathButton", "Penalty path"), ("rocButton", "Out-of-fold ROC curve")):
        user.click(panel, button)
        assert selection.GetActivePlotChartID() == user.node(name).GetID()
    curve = user.node("Out-of-fold ROC curve").GetNthPlotSeriesNode(0)
    xs, ys = (
        slicer.util.arrayFromTableColumn(curve.GetTableNode(), name)
        for name in (curve.GetXColumnName(), curve.GetYColumnName())
    )
    assert np.trapezoid(ys, xs) == pytest.approx(float(rows_of(panel.ui.figuresView)["AUC"]), abs=1e-3)
    user.desk.paths.append(tmp_path / "report.html")
    user.click(panel, "reportButton")
    assert "group" in user.desk.pages[0].read_text()

    count = scene.GetNumberOfNodes()
    user.choose(panel.ui.columnBox, "site")
    user.click(panel, "trainButton")
    assert scene.GetNumberOfNodes() == count
    assert (panel.ui.fromBox.currentData, panel.ui.toBox.currentData) == ("a", "b")


def test_a_mistake_in_the_labels_is_a_sentence(panel):
    panel.ui.adjustEdit.text = "height"
    assert "no column 'height'" in user.click_for_error(panel, "trainButton")


def test_the_sliders_are_live_and_survive_a_saved_scene(loaded, model_file, tmp_path):
    model, ui = read_model(model_file), loaded.ui
    assert slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(user.node("Weighted points")).GetVisibility()
    for threshold in (0.0, round(float(np.median(model.strength)), 4)):
        ui.thresholdSlider.value = threshold
        user.settle(loaded)
        assert balls_shown() == len(model.points_above(threshold))
    assert 0 < (shown := balls_shown()) < len(model.mean)
    for amount, shape in ((-1.0, model.pushed("case")), (3.0, model.pushed("control", 3))):
        ui.morphSlider.value = amount
        user.settle(loaded)
        np.testing.assert_allclose(
            slicer.util.arrayFromModelPoints(user.node("Mean face")), shape[:, [0, 2, 1]] * [-1, 1, 1]
        )

    user.save_and_close(tmp_path / "scene.mrb")
    assert "Train or load" in user.why_disabled(loaded, "saveButton")
    user.open_scene(tmp_path / "scene.mrb")
    user.settle(loaded)
    assert (ui.thresholdSlider.value, ui.morphSlider.value, ui.columnBox.currentData) == (threshold, 3.0, "group")
    assert balls_shown() == shown
    assert user.node("Weighted points").GetDisplayNode().GetColorNode() is user.node("Weight colours")
    user.desk.paths.append(tmp_path / "again.json")
    user.click(loaded, "saveButton")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(model_file.read_text())


def test_a_transformed_head_gets_the_weights_a_class_and_its_likes(loaded, cohort, model_file, tmp_path):
    head, ui = user.add_model(cohort[3][2].mesh), loaded.ui
    user.transform(affine(rotation(np.array([1.0, 2, 0])), np.full(3, 40.0)), head)
    ui.surfaceSelector.setCurrentNode(head)
    user.click(loaded, "showButton")
    weighted = user.node("Weighted points")
    assert weighted.GetParentTransformNode() is head.GetParentTransformNode()
    centres = slicer.util.arrayFromModelPoints(weighted).reshape(len(RECIPE.labels), -1, 3).mean(axis=1)
    assert user.distances_to(user.add_model(cohort[3][2].mesh, "unmoved"), centres).max() < 0.05
    assert not ui.morphSlider.enabled

    ui.headSelector.setCurrentNode(head)
    said = user.click(loaded, "classifyButton")
    write_mesh(tmp_path / "head.ply", cohort[3][2].mesh)
    assert main(["predict", str(model_file), str(tmp_path / "head.ply"), "-o", str(tmp_path / "out.csv")]) == 0
    expected = float(read_table(tmp_path / "out.csv").column("probability_case")[0])
    assert said.startswith(f"head: {read_table(tmp_path / 'out.csv').column('predicted')[0]}, with probability")
    assert float(rows_of(ui.headView)["case"]) == pytest.approx(expected, abs=0.02)
    assert user.click(loaded, "similarButton") == "The head most like head is 003."
    assert len(rows_of(ui.headView)) == 16


def test_a_newer_model_is_refused_by_name(panel, model_file, tmp_path):
    (newer := tmp_path / "newer.json").write_text(json.dumps(json.loads(model_file.read_text()) | {"version": 99}))
    user.desk.paths.append(newer)
    assert "version 99" in user.click_for_error(panel, "loadButton")


def test_the_comparison_runs_from_a_table_node(panel, cohort, study, tmp_path):
    for number, (_, _, scan) in enumerate(cohort[:6]):
        write_mesh(tmp_path / f"scans/{number:03}.ply", scan.mesh)
    ui = panel.ui
    ui.labelsSelector.setCurrentNode(user.open_table(study / "labels.csv"))
    ui.scansPath.currentPath, ui.outputPath.currentPath = str(tmp_path / "scans"), str(tmp_path / "out")
    assert user.click(panel, "compareButton").startswith("Compared 8 methods on 6 of 6 scans.")
    written = read_table(tmp_path / "out/comparison.csv")
    assert list(rows_of(ui.comparisonView)) == written.column("method")
    assert float(rows_of(ui.comparisonView)["P35"]) == pytest.approx(
        float(written.column("points_accuracy")[1]), abs=1e-3
    )
    user.click(panel, "comparisonReportButton")
    assert user.desk.pages == [tmp_path / "out/report.html"]


def test_a_table_from_elsewhere_with_its_own_three_classes(panel, scan, tmp_path):
    rng, kinds = np.random.default_rng(0), ["<b>", "=2+2", "chance"] * 4
    points = rng.normal(0, 30, (5, 3)) + rng.normal(0, 1, (12, 5, 3))
    points[:, 0, 0] += [20 * (number % 3) for number in range(12)]
    columns = {"kind": kinds, "site": ["a", "b"] * 6}
    write_shapes(tmp_path / "own.csv", ShapeTable([f"s{n}" for n in range(12)], points, list("abcde"), columns))
    ui = panel.ui
    ui.shapesPath.currentPath, ui.labelsPath.currentPath = str(tmp_path / "own.csv"), "~half-typed"
    user.settle(panel)
    assert [ui.columnBox.itemText(row) for row in range(ui.columnBox.count)] == ["Automatic", "id", "kind", "site"]
    user.choose(ui.columnBox, "kind")
    user.click(panel, "trainButton")
    assert user.node("Out-of-fold ROC curve").GetNumberOfPlotSeriesNodes() == 4
    assert not ui.morphSlider.enabled  # the mean of four people is not kept
    ui.headSelector.setCurrentNode(user.add_model(scan.mesh))
    assert "no recipe.json" in user.click_for_error(panel, "classifyButton")


def test_an_adjusted_model_reads_a_heads_covariates_from_the_labels(panel, cohort):
    panel.ui.adjustEdit.text = "site"
    user.click(panel, "trainButton")
    panel.ui.headSelector.setCurrentNode(head := user.add_model(cohort[3][2].mesh, "stranger"))
    assert "stranger" in user.click_for_error(panel, "classifyButton")
    head.SetName("003")
    assert "with probability" in user.click(panel, "classifyButton")
