"""`predict`: a model and shapes or raw scans in, a table of probabilities out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from craniofacial.analysis.cohort import Cells, Cohort
from craniofacial.analysis.model import Model, Predictions
from craniofacial.errors import Refusal
from craniofacial.formats.labels import match_labels
from craniofacial.formats.model import read_model
from craniofacial.formats.record import Record
from craniofacial.formats.tables import Table, read_table, write_table
from craniofacial.workflows.batch import Item, run_batch
from craniofacial.workflows.cohort import cells_of, files_read, holds_scans, read_heads
from craniofacial.workflows.parallel import DEFAULT_RESOURCES, Progress, Resources


@dataclass(frozen=True)
class Prediction:
    """One input's result. Its `status` is done, flagged, refused or failed; the last two have only a `reason`."""

    id: str
    status: str
    reason: str = ""
    predicted: str = ""
    probabilities: Sequence[float] = ()
    novelty: float | None = None


def predict(
    model_file: Path,
    inputs: Sequence[Path],
    out: Path,
    *,
    covariates: Path | None = None,
    units: str | None = None,
    overwrite: bool = False,
    resources: Resources = DEFAULT_RESOURCES,
    progress: Progress | None = None,
) -> list[Prediction]:
    """Classify tables of shapes, or scans, which are first measured by the model's own recipe.

    A batch of scans resumes from a hidden record beside `out`, which holds probabilities and no shape.
    """
    model = read_model(model_file)
    scans = [holds_scans(path) for path in inputs]
    if any(scans) and not all(scans):
        raise Refusal("Give either scans or tables of shapes, not both.")
    table = None if covariates is None else read_table(covariates)
    settings = {"model": sha256(model_file.read_bytes()).hexdigest(), "units": units}
    record = Record(out.with_name(f".{out.name}.record"), settings)
    record.claim([out], files_read([model_file, *inputs, covariates]), overwrite)
    if all(scans):
        results = _of_scans(model, inputs, table, units, record, overwrite, resources, progress)
    else:
        results = _of_tables(model, inputs, table)
        record.begin([], overwrite)
    header = ["id", "predicted", *(f"probability_{name}" for name in model.classes), "novelty", "status", "reason"]
    rows = []
    for each in results:
        chances = each.probabilities or [np.nan] * len(model.classes)
        rows.append([each.id, each.predicted, *chances, each.novelty, each.status, each.reason])
    write_table(out, header, rows)
    record.seal()
    return results


def _of_tables(model: Model, paths: Sequence[Path], table: Table | None) -> list[Prediction]:
    heads = read_heads(paths)
    cohort = replace(heads.cohort, covariates=covariates_for(model, table or heads.columns, heads.cohort.ids))
    predictions = model.predict(cohort)
    if None in (model.recipe, cohort.recipe) and len(cohort.ids) >= 5 and (predictions.novelty > 1).all():
        raise Refusal(
            "Every one of these shapes is unlike those that the model was trained on, and no recipe shows that they "
            "were made in the same way. Check their method, units and order of points."
        )
    flags = {row.id: [row.reason] for row in heads.statuses if row.status == "flagged"}
    return _results(predictions, flags)


def _of_scans(
    model: Model,
    paths: Sequence[Path],
    table: Table | None,
    units: str | None,
    record: Record,
    overwrite: bool,
    resources: Resources,
    progress: Progress | None,
) -> list[Prediction]:
    from craniofacial.workflows.scans import find_scans, require_repeatable

    if model.recipe is None:
        raise Refusal("The model was trained on a table with no recipe beside it, so it takes such tables, not scans.")
    require_repeatable(model.recipe)
    items = find_scans(paths)
    cells = {
        name: np.asarray(each).tolist() for name, each in covariates_for(model, table, [i.id for i in items]).items()
    }
    items = [replace(item, options={name: each[row] for name, each in cells.items()}) for row, item in enumerate(items)]
    work = partial(_classify_scan, model, units)
    outcomes = run_batch(work, items, record=record, resources=resources, overwrite=overwrite, progress=progress)
    return [
        Prediction(**each.value) if each.value else Prediction(each.item.id, each.status, each.reason)
        for each in outcomes
    ]


def _classify_scan(model: Model, units: str | None, item: Item) -> dict[str, Any]:
    from craniofacial.workflows.scans import measure_scan

    assert model.recipe is not None
    measured = measure_scan(model.recipe, units, item)
    covariates = {name: [cell] for name, cell in item.options.items()}
    head = Cohort([item.id], measured["points"][None], covariates=covariates, recipe=model.recipe)
    return vars(_results(model.predict(head), {item.id: measured["flags"]})[0])


def covariates_for(model: Model, table: Table | None, ids: Sequence[str]) -> dict[str, Cells]:
    """The model's covariates for these heads, from a table of ids and columns."""
    if not model.covariates:
        return {}
    if table is None or len(table.header) < 2:
        names = " and ".join(covariate.name for covariate in model.covariates)
        raise Refusal(f"The model adjusts for {names}; give a table of them with --covariates.")
    labels = match_labels(table, ids)
    return {covariate.name: cells_of(labels, labels.choose(covariate.name)) for covariate in model.covariates}


def _results(predictions: Predictions, flags: Mapping[str, Sequence[str]]) -> list[Prediction]:
    results = []
    for row, (name, flag, label) in enumerate(zip(predictions.ids, predictions.flags, predictions.labels, strict=True)):
        chances, novelty = predictions.probabilities[row].tolist(), float(predictions.novelty[row])
        reason = " ".join(filter(None, [flag, *flags.get(name, ())]))
        results.append(Prediction(name, "flagged" if reason else "done", reason, label, chances, novelty))
    return results
