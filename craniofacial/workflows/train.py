"""`train`: tables of shapes and labels in; a model, its report and its weights on the face out."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from craniofacial.analysis import training
from craniofacial.analysis.intake import Intake
from craniofacial.analysis.settings import THRESHOLD, Settings
from craniofacial.analysis.validation import Validation, require_classes
from craniofacial.errors import Refusal
from craniofacial.formats.model import write_model
from craniofacial.formats.output import check_outputs, write_text
from craniofacial.formats.tables import read_table, write_table
from craniofacial.formats.weights import shape_suffix, write_point_table, write_shape, write_weighted_points
from craniofacial.report.pictures import sequential_colours
from craniofacial.report.training import PUSH, training_page
from craniofacial.workflows.cohort import files_read, labelled_cohort, read_heads
from craniofacial.workflows.parallel import DEFAULT_RESOURCES, Progress, Resources, parallel_map


@dataclass(frozen=True, eq=False)
class Trained:
    """What `train` found, who it was found in, and the page that shows it."""

    training: training.Training
    intake: Intake
    report: Path

    def summary(self, *, with_ids: bool = True) -> dict[str, Any]:
        """The figures as JSON values; fractions run from 0 to 1."""
        model, validation = self.training.model, self.training.validation
        return {
            **_figures(validation),
            "baseline": validation.baseline,
            "p_value": validation.p_value,
            "column": model.column,
            "classes": list(model.classes),
            "confusion": validation.confusion.tolist(),
            "size": model.settings.size,
            "aligned": model.aligned,
            "pca": model.pca,
            "l1_penalty": model.l1_penalty,
            "group_penalty": model.group_penalty,
            "folds": validation.fold_count,
            "alone": {name: _figures(result) for name, result in self.training.alone.items()},
            "heads": self.intake.tally,
            "notes": [{"note": note.sentence, "ids": list(note.ids) if with_ids else []} for note in self.intake.notes],
            "settings": asdict(model.settings),
        }


def train(
    shapes: Sequence[Path],
    labels: Path | None,
    out: Path,
    settings: Settings = Settings(),  # noqa: B008
    *,
    column: str | None = None,
    subject: str | None = None,
    threshold: float = THRESHOLD,
    shareable: bool = False,
    overwrite: bool = False,
    resources: Resources = DEFAULT_RESOURCES,
    progress: Progress | None = None,
) -> Trained:
    """Write the model to `out`, and beside it the files that start with its name.

    Without `labels`, the classes are a column of the shapes' own table. With `shareable`, no file names a head.
    """
    if out.suffix.lower() != ".json":
        raise Refusal(f"The model is a JSON file, so its name must end in .json; {out.name} does not.")
    heads = read_heads(shapes)
    if labels is None and len(heads.columns.header) < 2:
        raise Refusal("The shapes' table has no column of classes; give a table of labels with --labels.")
    table = heads.columns if labels is None else read_table(labels)
    intake = labelled_cohort(
        heads.cohort, table, column=column, subject=subject, adjust=settings.adjust, statuses=heads.statuses
    )
    require_classes(intake.cohort)
    paths = _outputs(out, intake)
    check_outputs([out, *paths.values()], files_read([*shapes, labels]), overwrite)

    mapper = partial(parallel_map, resources=resources)
    result = training.train(intake.cohort, settings, column=intake.column, mapper=mapper, progress=progress)
    page, model = training_page(result, intake, threshold, shareable), result.model
    write_point_table(paths["points"], model, threshold)
    write_weighted_points(paths["weighted"], model, threshold)
    colours = (255 * sequential_colours(model.strength * (model.strength > threshold), model.strength.max())).round()
    scalars = {"weight": model.strength, "frequency": model.frequency}
    write_shape(
        paths["mean"], model.mean, model.point_names, model.recipe, colours=colours.astype("u1"), scalars=scalars
    )
    for code, name in enumerate(model.classes):
        if model.shifts is None:
            paths[f"toward {code}"].unlink(missing_ok=True)
        else:
            write_shape(paths[f"toward {code}"], model.pushed(name, PUSH), model.point_names, model.recipe)
    if shareable:
        paths["heads"].unlink(missing_ok=True)
    else:
        _write_heads(paths["heads"], intake, result.validation)
    write_text(paths["report"], page)
    write_model(out, model)
    return Trained(result, intake, paths["report"])


def _outputs(out: Path, intake: Intake) -> dict[str, Path]:
    shape = shape_suffix(intake.cohort.recipe)
    endings = {"report": "report.html", "points": "points.csv", "weighted": "weighted.mrk.json"}
    endings |= {"heads": "heads.csv", "mean": f"mean{shape}"}
    for code, name in enumerate(intake.cohort.classes):
        safe = re.sub(r"\W+", "_", name)[:30]
        endings[f"toward {code}"] = f"toward-{code + 1}-{safe}{shape}"
    return {key: out.with_name(f"{out.stem}.{ending}") for key, ending in endings.items()}


def _write_heads(path: Path, intake: Intake, validation: Validation) -> None:
    cohort, classes = intake.cohort, validation.classes
    rows = [
        [name, label, classes[chances.argmax()], fold + 1, *chances]
        for name, label, fold, chances in zip(
            cohort.ids, cohort.labels, validation.folds[0], validation.probabilities, strict=True
        )
    ]
    write_table(path, ["id", "class", "predicted", "fold", *(f"probability_{name}" for name in classes)], rows)


def _figures(validation: Validation) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name in ("accuracy", "balanced_accuracy", "auc"):
        estimate = getattr(validation, name)
        figures |= {name: estimate.value, f"{name}_interval": [estimate.low, estimate.high]}
    return figures
