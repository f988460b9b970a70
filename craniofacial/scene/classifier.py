"""The scene's classifier: training it, keeping it, and applying it to a node."""

import json
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import slicer

from craniofacial.analysis.figures import Estimate
from craniofacial.analysis.model import Model, Predictions
from craniofacial.analysis.settings import THRESHOLD, Settings
from craniofacial.errors import Refusal
from craniofacial.face.found import Face
from craniofacial.formats.model import model_from_dict, model_to_dict, read_model, write_model
from craniofacial.formats.output import check_outputs
from craniofacial.scene import charts, weights
from craniofacial.scene.jobs import classifier as jobs
from craniofacial.scene.nodes import file_of, packed_columns, set_table
from craniofacial.scene.results import Results, facts_of, store_facts
from craniofacial.scene.source import Source
from craniofacial.scene.task import Steps

if TYPE_CHECKING:
    from craniofacial.analysis.intake import Intake
    from craniofacial.analysis.similarity import Ranking
    from craniofacial.analysis.training import Training
    from craniofacial.workflows.compare import Comparison

MODULE = "LassoClassifier"
MODEL, FIGURES, HEADS, ANSWER, COMPARISON = "model", "figures", "out-of-fold probabilities", "answer", "comparison"
TableOrPath: TypeAlias = slicer.vtkMRMLTableNode | Path | str
_FIGURES = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "auc": "AUC"}


def results() -> Results:
    return Results(MODULE)


def current_model() -> Model | None:
    """The model that was last trained or loaded. It is kept as text, and so is saved with the scene."""
    node = results().find(MODEL)
    return None if node is None else _parsed(node.GetText())


def require_model() -> Model:
    if (model := current_model()) is None:
        raise Refusal("Train or load a model first.")
    return model


def train(
    shapes: TableOrPath, labels: TableOrPath | None, column: str | None, subject: str | None, settings: Settings
) -> Steps[tuple["Training", "Intake"]]:
    """Train, and replace the scene's model, figures, charts and weights."""
    table = None if labels is None else _sent(labels)
    training, intake = yield partial(jobs.train, _sent(shapes), table, column, subject, settings)
    validation = training.validation
    rows = [("Largest class alone", f"{validation.baseline:.3f}", "")]
    rows += [_figure_row(f"{name.capitalize()} alone", each.accuracy) for name, each in training.alone.items()]
    if validation.p_value is not None:
        rows.append(("p-value", f"{validation.p_value:.3g}", ""))
    _keep(training.model, rows)
    notes = [
        f"{name}: {', '.join(f'{count} {fate}' for fate, count in fates.items() if count)}."
        for name, fates in intake.tally.items()
    ]
    store_facts(results().find(FIGURES), notes=[" ".join(notes), *(note.text(most=10) for note in intake.notes)])
    heads = {"id": list(intake.cohort.ids), "class": list(intake.cohort.labels)}
    heads |= {f"probability_{name}": validation.probabilities[:, code] for code, name in enumerate(validation.classes)}
    set_table(results().node(HEADS, "vtkMRMLTableNode"), heads)
    charts.show_training(results(), training)
    return training, intake


def load_model(path: Path) -> Model:
    _keep(model := read_model(path), [])
    return model


def save_model(path: Path, overwrite: bool = False) -> None:
    if path.suffix.lower() != ".json":
        raise Refusal(f"The model is a JSON file, so its name must end in .json; {path.name} does not.")
    check_outputs([path], [], overwrite)
    write_model(path, require_model())


def show_weights(
    node: slicer.vtkMRMLNode | None, threshold: float
) -> Steps[tuple[slicer.vtkMRMLModelNode, Face | None]]:
    """Move the weighted points to a scan, whose face is given too, or with None to the mean face."""
    model = require_model()
    if node is None:
        return weights.show_on_mean(results(), model, model.mean, threshold), None
    source = Source(node)
    face, points = yield partial(jobs.points_on, source.content(), model.recipe)
    source.check_unchanged()
    return weights.show_on_scan(results(), model, source, face.to_scan(points), threshold), face


def classify(node: slicer.vtkMRMLNode, labels: TableOrPath | None = None) -> Steps[tuple[Predictions, list[str]]]:
    """A scan's probabilities, and the reasons to doubt them."""
    source, model = Source(node), require_model()
    Results(MODULE, node).remove(ANSWER)
    table = _sent(labels) if model.covariates and labels is not None else None
    predictions, flags = yield partial(jobs.classify, model, source.name, source.content(), table)
    source.check_unchanged()
    columns = {model.column: list(model.classes), "probability": np.round(predictions.probabilities[0], 4)}
    _answer(node, columns, flags)
    return predictions, flags


def find_similar(node: slicer.vtkMRMLNode, shapes: TableOrPath, region: str) -> Steps[tuple["Ranking", list[str]]]:
    source = Source(node)
    Results(MODULE, node).remove(ANSWER)
    ranking, flags = yield partial(jobs.similar, _sent(shapes), source.name, source.content(), region)
    source.check_unchanged()
    columns = {"id": ranking.ids, "distance (mm)": np.round(ranking.distances, 2)}
    _answer(node, columns, flags)
    return ranking, flags


def compare(
    scans: Path,
    labels: TableOrPath,
    out: Path,
    column: str | None,
    subject: str | None,
    settings: Settings,
    *,
    quick: bool,
) -> Steps["Comparison"]:
    """Run the comparison with the paper's folds or the quick ones, and put its accuracies in a table."""
    results().remove(COMPARISON)
    comparison = yield partial(jobs.compare, scans, _sent(labels), out, column, subject, settings, quick)
    rows = comparison.rows
    columns = {
        "Method": [row.name for row in rows],
        "On points": [f"{row.points.validation.accuracy.value:.3f}" if row.points else "" for row in rows],
        "On components": [f"{row.components.validation.accuracy.value:.3f}" for row in rows],
    }
    set_table(table := results().node(COMPARISON, "vtkMRMLTableNode"), columns)
    store_facts(table, report=str(out / "report.html"))
    return comparison


def _answer(node: slicer.vtkMRMLNode, columns: dict[str, Any], flags: list[str]) -> None:
    set_table(table := Results(MODULE, node).node(ANSWER, "vtkMRMLTableNode"), columns)
    store_facts(table, flags=flags)


def _sent(table: TableOrPath) -> Path | jobs.SceneTable:
    if isinstance(table, Path | str):
        return Path(table).absolute()
    if not (table.GetNumberOfRows() and table.GetNumberOfColumns()):
        raise Refusal(f"The table {table.GetName()} is empty.")
    return jobs.SceneTable(packed_columns(table), facts_of(table).get("recipe"), file_of(table))


def _keep(model: Model, rows: list[tuple[str, str, str]]) -> None:
    """Make this the scene's model. Nothing that an earlier one said stays beside it."""
    results().remove_all(but=(COMPARISON,))
    for node in slicer.util.getNodesByClass("vtkMRMLDisplayableNode"):
        Results(MODULE, node).remove_all()
    text = results().node(MODEL, "vtkMRMLTextNode")
    text.SetText(json.dumps(model_to_dict(model)))
    rows = [*(_figure_row(title, model.figures[name]) for name, title in _FIGURES.items()), *rows]
    rows.append(("Size", "kept" if model.settings.size == "keep" else "removed", ""))
    rows.append(("Features", "PCA" if model.pca else "points", ""))
    columns = dict(zip(("Figure", "Value", "95% interval"), zip(*rows, strict=True), strict=True))
    set_table(results().node(FIGURES, "vtkMRMLTableNode"), columns)
    weights.show_on_mean(results(), model, model.mean, THRESHOLD)


def _figure_row(title: str, figure: Estimate) -> tuple[str, str, str]:
    return title, f"{figure.value:.3f}", f"{figure.low:.3f} to {figure.high:.3f}"


@lru_cache(maxsize=1)
def _parsed(text: str) -> Model:
    try:
        return model_from_dict(json.loads(text))
    except (ValueError, AttributeError) as cause:
        raise Refusal(f"The scene's model cannot be used: {cause}.") from None
