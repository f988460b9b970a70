"""How long each panel's main buttons take, and the longest that they hold up Slicer's event loop.

It runs the real panels on the test host of Testing/in_slicer, with no rendering.
"""

import time
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.common import DATA, print_table, scratch
from craniofacial.formats.extraction import write_recipe
from craniofacial.formats.meshes import read_mesh
from craniofacial.formats.shapes import ShapeTable, write_shapes
from craniofacial.landmarks.extract import extract_shape
from craniofacial.landmarks.recipe import Recipe
from craniofacial.surface.mesh import Mesh

application: Any = import_module("Testing.in_slicer.host.application")
user: Any = import_module("Testing.in_slicer.host.user")


def timed_click(widget: Any, button: str, what: str) -> list[Any]:
    """The longest pause is CPU time of the main thread, so that other work on the machine does not count."""
    began, pauses = time.perf_counter(), []
    steps = [lambda: user.press(getattr(widget.ui, button))]
    while steps or widget.panel.busy:
        before = time.thread_time()
        steps.pop()() if steps else application.qt_app.processEvents()
        pauses.append(time.thread_time() - before)
        time.sleep(0.001)
    if application.desk.errors:
        raise SystemExit(application.desk.errors[0])
    return [widget.moduleName, what, f"{time.perf_counter() - began:.2f}", f"{max(pauses):.2f}"]


def finer(mesh: Mesh) -> Mesh:
    """Each triangle split in three."""
    centres = len(mesh.points) + np.arange(len(mesh.faces))
    faces = [np.column_stack([mesh.faces[:, side], mesh.faces[:, side - 2], centres]) for side in range(3)]
    return Mesh(np.concatenate([mesh.points, mesh.points[mesh.faces].mean(axis=1)]), np.concatenate(faces))


def opened(name: str) -> Any:
    user.close_scene()
    return application.open_widget(application.load_module(name))


def main() -> None:
    mesh = large = read_mesh(DATA / "meshes/meshmonk_demo.obj")
    while len(large.points) < 700_000:
        large = finer(large)
    widget = opened("PseudoLandmarks")
    user.add_model(mesh)
    rows = [timed_click(widget, "applyButton", f"Apply, {len(mesh.points):,} vertices, the first time")]
    rows.append(timed_click(widget, "applyButton", "Apply again, or a drag"))
    user.choose(widget.ui.methodBox, "dense")
    rows.append(timed_click(widget, "applyButton", "Apply, dense surface model"))
    user.choose(widget.ui.methodBox, "grid")
    widget.ui.inputSelector.setCurrentNode(user.add_model(large, "large"))
    rows.append(timed_click(widget, "applyButton", f"Apply, {len(large.points):,} vertices"))
    application.close_widget(widget)

    with scratch() as folder:
        widget = opened("LassoClassifier")
        rows.append(timed_click(widget, "sampleButton", "Make a sample cohort"))
        rows.append(timed_click(widget, "trainButton", "Train on the sample"))
        rows.append(timed_click(widget, "classifyButton", "Classify"))
        rng, recipe, groups = np.random.default_rng(0), Recipe(), np.arange(500) % 2
        points = extract_shape(mesh, recipe)[1].points + rng.normal(size=(500, 1225, 3)) + 0.05 * groups[:, None, None]
        ids, columns = [f"head{n}" for n in range(500)], {"group": [f"g{group}" for group in groups]}
        write_shapes(folder / "shapes.csv", ShapeTable(ids, points, recipe.labels, columns))
        write_recipe(folder, recipe)
        widget.ui.shapesSelector.setCurrentNode(user.open_table(folder / "shapes.csv"))
        widget.ui.labelsSelector.setCurrentNode(None)
        rows.append(timed_click(widget, "trainButton", "Train, a table node of 500 × 1,225 points"))
        application.close_widget(widget)

        widget = opened("MinimalDeface")
        user.open_volume(DATA / "mri/t1_ds31.nii.gz")
        rows.append(timed_click(widget, "detectButton", "Detect, a 1 mm T1"))
        rows.append(timed_click(widget, "applyButton", "Apply"))
        application.desk.paths.append(folder / "defaced.nii.gz")
        rows.append(timed_click(widget, "exportButton", "Export"))
        application.close_widget(widget)
    print_table(["Module", "Button", "Wall (s)", "Longest pause (s)"], rows)


if __name__ == "__main__":
    main()
