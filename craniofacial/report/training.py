"""The page that `train` writes."""

from typing import Any

import numpy as np

from craniofacial.analysis.cohort import SMALL_GROUP
from craniofacial.analysis.intake import Intake
from craniofacial.analysis.model import Model
from craniofacial.analysis.training import Training
from craniofacial.arrays import Floats
from craniofacial.report import plots
from craniofacial.report.methods import methods_paragraph, unit_of
from craniofacial.report.page import render_page
from craniofacial.report.pictures import BLUE, RED, colour_bar, diverging_colours, mesh_picture, sequential_colours
from craniofacial.report.shapes import outward, points_chart, shape_pictures
from craniofacial.surface.mesh import Mesh

PUSH = 3.0  # times the way from the mean to a class's mean
_MOST_POINTS = 20
_MOST_HEADS = 50
_MOST_ARROWS = 60
_DIRECTIONS = (("right", "left"), ("down", "up"), ("back", "forward"))


def training_page(training: Training, intake: Intake, threshold: float, shareable: bool) -> str:
    """One self-contained page. It shows no individual face; unless `shareable`, it names heads."""
    model, validation = training.model, training.validation
    unit, charts = unit_of(model), {"roc": plots.roc_chart(validation.roc_curves())}
    charts["scatter"] = plots.scatter_chart(training.scatter, validation.codes, model.classes)
    if training.path is not None:
        total = model.l1_penalty + model.group_penalty
        charts["path"] = plots.path_chart(training.path, total, "components" if model.pca else "points")
    if len(validation.shuffled):
        real = validation.balanced_accuracy.value
        charts["shuffled"] = plots.histogram_chart(validation.shuffled, "Balanced accuracy", "Shufflings", real)
    own = validation.probabilities[np.arange(len(validation.codes)), validation.codes]
    hardest = [
        (intake.cohort.ids[row], model.classes[validation.codes[row]], own[row])
        for row in np.argsort(own, kind="stable")[: 0 if shareable else _MOST_HEADS]
    ]
    return render_page(
        "training.html",
        title=f"Classifier of {model.column}",
        model=model,
        validation=validation,
        alone=training.alone,
        tally=intake.tally,
        notes=[note.text(with_ids=not shareable) for note in intake.notes],
        unit=unit,
        threshold=threshold,
        above=len(model.points_above(threshold)),
        weights=[(name, weight_pictures(model, row, threshold)) for row, name in enumerate(model.rows)],
        frequency=shape_pictures(model.mean, model.triangles, sequential_colours(model.frequency, 1), (0, 40)),
        frequency_bar=colour_bar(1, diverging=False),
        points=_point_rows(model, threshold),
        pushed=_pushed(model, unit),
        arrows=_MOST_ARROWS,
        push=PUSH,
        small_group=SMALL_GROUP,
        charts=charts,
        hardest=hardest,
        methods=methods_paragraph(training, intake.subject, threshold),
    )


def weight_pictures(model: Model, row: int, threshold: float) -> list[Any]:
    """One row's weights above the threshold: as discs on the mean face, if it is a surface, and as arrows."""
    weights = model.weights[row]
    lengths = np.linalg.norm(weights, axis=1)
    shown = lengths > threshold
    drawn = shown & (lengths >= np.sort(lengths)[-_MOST_ARROWS:][0])
    arrows = points_chart(model.mean, arrows=weights * drawn[:, None], names=model.point_names)
    if model.triangles is None:
        return [arrows]
    colours = np.where(outward(model.mean, model.triangles, weights)[shown, None] > 0, RED, BLUE)
    largest = np.clip(50 / np.sqrt(shown.sum() + 1), 2.5, 7)
    radii = np.maximum(1.2, largest * np.sqrt(lengths[shown] / (lengths.max() or 1)))
    face = Mesh(model.mean, model.triangles)
    style: dict[str, Any] = {"points": model.mean[shown], "point_colours": colours, "point_radii": radii, "size": 340}
    return [mesh_picture(face, **style), mesh_picture(face, yaw=40, **style), arrows]


def _point_rows(model: Model, threshold: float) -> list[dict[str, Any]]:
    rows, strength = [], model.strength
    for point in model.points_above(threshold)[:_MOST_POINTS]:
        row = np.linalg.norm(model.weights[:, point], axis=1).argmax()
        rows.append(
            {
                "name": model.point_names[point],
                "weight": strength[point],
                "direction": _in_words(model.weights[row, point] / strength[point], model.recipe is not None),
                "toward": model.rows[row],
                "frequency": model.frequency[point],
            }
        )
    return rows


def _in_words(direction: Floats, on_face: bool) -> str:
    words = _DIRECTIONS if on_face else [(f"−{axis}", f"+{axis}") for axis in "xyz"]
    axes = [axis for axis in np.argsort(-np.abs(direction)) if abs(direction[axis]) > 0.4]
    return ", ".join(words[axis][int(direction[axis] > 0)] for axis in axes)


def _pushed(model: Model, unit: str) -> dict[str, Any] | None:
    if model.shifts is None:
        return None
    reach = np.array([outward(model.mean, model.triangles, shift) for shift in model.shifts])
    limit = float(np.abs(reach).max())
    faces = {
        name: shape_pictures(model.pushed(name, PUSH), model.triangles, diverging_colours(each, limit), (0, 60), 260)
        for name, each in zip(model.classes, reach, strict=True)
    }
    return {"faces": faces, "bar": colour_bar(limit, diverging=True, unit=unit if model.recipe else "")}
