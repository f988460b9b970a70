"""Training, classifying and comparing."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.model import Model, Predictions
from craniofacial.analysis.settings import Settings
from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.face.found import Face
from craniofacial.formats.cells import clean
from craniofacial.formats.tables import Table, read_table
from craniofacial.landmarks.recipe import Recipe
from craniofacial.scene.jobs.landmarks import measure
from craniofacial.scene.task import report_progress
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.volume import Volume

if TYPE_CHECKING:
    from craniofacial.analysis.intake import Intake
    from craniofacial.analysis.similarity import Ranking
    from craniofacial.analysis.training import Training
    from craniofacial.workflows.cohort import Heads
    from craniofacial.workflows.compare import Comparison


@dataclass(frozen=True)
class SceneTable:
    """A table node's `packed_columns`; for shapes, with their recipe or the file beside which it lies."""

    columns: list[str]
    recipe: dict[str, Any] | None
    file: Path | None


def train(
    shapes: Path | SceneTable,
    labels: Path | SceneTable | None,
    column: str | None,
    subject: str | None,
    settings: Settings,
) -> tuple["Training", "Intake"]:
    """Without `labels`, the classes are a column of the shapes' own table."""
    from craniofacial.analysis import training
    from craniofacial.workflows.cohort import labelled_cohort
    from craniofacial.workflows.parallel import parallel_map

    report_progress(0, 0, "Reading the tables")
    heads = _heads(shapes)
    if labels is None and len(heads.columns.header) < 2:
        raise Refusal("The shapes' table has no column of classes; choose a table of labels.")
    table = heads.columns if labels is None else _table(labels)
    intake = labelled_cohort(
        heads.cohort, table, column=column, subject=subject, adjust=settings.adjust, statuses=heads.statuses
    )
    result = training.train(
        intake.cohort, settings, column=intake.column, mapper=parallel_map, progress=report_progress
    )
    return result, intake


def write_report(training: "Training", intake: "Intake", threshold: float, out: Path) -> None:
    from craniofacial.formats.output import write_text
    from craniofacial.report.training import training_page

    write_text(out, training_page(training, intake, threshold, shareable=False))


def classify(
    model: Model, name: str, scan: Mesh | Volume, labels: Path | SceneTable | None
) -> tuple[Predictions, list[str]]:
    """A head's probabilities, and the reasons to doubt them. Any covariates are read from `labels`, by `name`."""
    from craniofacial.workflows.predict import covariates_for

    if model.covariates and labels is None:
        names = " and ".join(covariate.name for covariate in model.covariates)
        raise Refusal(f"The model adjusts for {names}; choose a table of labels that has a row for {name}.")
    covariates = covariates_for(model, None if labels is None else _table(labels), [name])
    head, flags = _measured(name, scan, model.recipe)
    predictions = model.predict(replace(head, covariates=covariates))
    return predictions, [*filter(None, predictions.flags), *flags]


def similar(shapes: Path | SceneTable, name: str, scan: Mesh | Volume, region: str) -> tuple["Ranking", list[str]]:
    from craniofacial.analysis.similarity import rank_similar

    cohort = _heads(shapes).cohort
    head, flags = _measured(name, scan, cohort.recipe)
    return rank_similar(cohort, head, region=region), flags


def compare(
    scans: Path,
    labels: Path | SceneTable,
    out: Path,
    column: str | None,
    subject: str | None,
    settings: Settings,
    quick: bool,
) -> "Comparison":
    from craniofacial.workflows import compare as workflow

    base = workflow.QUICK if quick else workflow.PAPER
    chosen = replace(base, size=settings.size, adjust=settings.adjust, seed=settings.seed)
    table = labels if isinstance(labels, Path) else _table(labels)
    done = workflow.compare([scans], table, out, chosen, column=column, subject=subject, progress=report_progress)
    return replace(done, outcomes=[])  # which hold every scan's points, by every method


def points_on(scan: Mesh | Volume, recipe: Recipe | None) -> tuple[Face, Floats]:
    """A scan's face, and a recipe's points in its frame."""
    found = measure(scan, _repeatable(recipe))
    return found.face, found.shape.points


def _measured(name: str, scan: Mesh | Volume, recipe: Recipe | None) -> tuple[Cohort, list[str]]:
    from craniofacial.landmarks.extract import table_points

    recipe = _repeatable(recipe)
    found = measure(scan, recipe)
    return Cohort([name], table_points(found.face, found.shape, recipe)[None], recipe=recipe), found.flags


def _repeatable(recipe: Recipe | None) -> Recipe:
    from craniofacial.workflows.scans import require_repeatable

    if recipe is None:
        raise Refusal("The table of shapes had no recipe.json beside it, so a scan cannot be measured in the same way.")
    require_repeatable(recipe)
    return recipe


def _table(source: Path | SceneTable) -> Table:
    if isinstance(source, Path):
        return read_table(source)
    header, *rows = zip(*(column.split("\0") for column in source.columns), strict=True)
    return Table(list(map(clean, header)), list(filter(any, rows)))


def _heads(shapes: Path | SceneTable) -> "Heads":
    from craniofacial.formats.extraction import STATUS, read_status, recipe_beside
    from craniofacial.formats.shapes import shapes_in
    from craniofacial.workflows.cohort import Heads, read_heads

    if isinstance(shapes, Path):
        return read_heads([shapes])
    table, file = shapes_in(_table(shapes)), shapes.file
    beside = recipe_beside(file, table.labels) if file else None
    recipe = Recipe.from_dict(shapes.recipe) if shapes.recipe else beside
    if recipe and recipe.labels != tuple(table.labels):  # the user has added or removed points
        recipe = None
    statuses = read_status(file.parent) if recipe and file and (file.parent / STATUS).is_file() else []
    columns = Table(("id", *table.columns), list(zip(table.ids, *table.columns.values(), strict=True)))
    return Heads(Cohort(table.ids, table.points, point_names=table.labels, recipe=recipe), columns, statuses)
