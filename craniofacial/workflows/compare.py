"""`compare`: the paper's Figure 3, from a folder of scans and a table of labels."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.comparison import ROWS, RowResult, judge_row
from craniofacial.analysis.intake import Intake, Note
from craniofacial.analysis.settings import Settings
from craniofacial.analysis.validation import require_classes
from craniofacial.errors import Refusal
from craniofacial.formats.corrections import Correction, correction_path, read_correction
from craniofacial.formats.extraction import RECORD, REPORT, STATUS, ScanStatus, write_status
from craniofacial.formats.output import remove, write_text
from craniofacial.formats.tables import Table, read_table, write_table
from craniofacial.landmarks.extract import extract_shape, table_points
from craniofacial.landmarks.recipe import Recipe
from craniofacial.report.compare import comparison_page, comparison_table
from craniofacial.workflows.batch import Item, Outcome, Record, run_batch
from craniofacial.workflows.cohort import labelled_cohort
from craniofacial.workflows.extract import scan_status
from craniofacial.workflows.extract_scan import facing, measured_status
from craniofacial.workflows.own_landmarks import supplied_points, with_own_landmarks
from craniofacial.workflows.parallel import DEFAULT_RESOURCES, Progress, Resources, parallel_map
from craniofacial.workflows.scans import check_on_mesh, find_scans, flags_of, open_scan

TABLE = "comparison.csv"
PAPER = Settings(folds=10, repeats=10)
QUICK = Settings(folds=5, repeats=1)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each row's result, the heads that all rows share, and what became of each input."""

    rows: list[RowResult]
    intake: Intake
    statuses: list[ScanStatus]
    outcomes: list[Outcome]


def compare(
    scans: Iterable[Path | str],
    labels: Path | str | Table,
    out: Path | str,
    settings: Settings = PAPER,
    *,
    rows: Sequence[str] = tuple(ROWS),
    column: str | None = None,
    subject: str | None = None,
    units: str | None = None,
    landmarks: Path | None = None,
    corrections: Path | None = None,
    resources: Resources = DEFAULT_RESOURCES,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Measure the scans in every way, cross-validate each, and write comparison.csv and report.html into `out`.

    `landmarks` are the user's own, for the rows that start from landmarks. `corrections` is a folder that
    `extract` wrote, whose corrections and exclusions apply here too.
    """
    out = Path(out)
    if out.exists() and not out.is_dir():
        raise Refusal(f"The output {out} is a file; it must be a folder.")
    if not rows or not set(rows) <= set(ROWS):
        raise Refusal(f"Choose rows from {', '.join(ROWS)}.")
    items = find_scans(scans, skip=[out])
    table, read = (labels, []) if isinstance(labels, Table) else (read_table(labels), [Path(labels)])
    join = partial(labelled_cohort, table=table, column=column, subject=subject, adjust=settings.adjust)
    # Faults in the labels are found now, on stand-in shapes, rather than after minutes of measuring.
    stand_ins = np.arange(len(items) * 9.0).reshape(-1, 3, 3)
    require_classes(join(Cohort([item.id for item in items], stand_ins, recipe=Recipe())).cohort)

    recipes = {name: replace(row.recipe, size=settings.size) for name, row in ROWS.items() if name in rows}
    if landmarks:
        items, recipes = _from_own_landmarks(items, recipes, landmarks)
    if corrections:
        items = [replace(item, also=(correction_path(corrections, item.id),)) for item in items]
    stored = {name: recipe.to_dict() for name, recipe in recipes.items()}
    record = Record(out / RECORD, {"command": "compare", "recipes": stored, "units": units})
    outputs = [out / name for name in (TABLE, REPORT, STATUS)]
    record.claim(outputs, [*read, *(item.path for item in items)], overwrite)
    work = partial(_measure, recipes, units, corrections)
    outcomes = run_batch(work, items, record=record, resources=resources, overwrite=overwrite, progress=progress)
    statuses = [scan_status(outcome, corrections) for outcome in outcomes]
    for path in outputs:
        remove(path)
    write_status(out, statuses)
    values = {row.id: outcome.value for row, outcome in zip(statuses, outcomes, strict=True) if row.in_table}
    if not values:
        raise Refusal(f"No scan could be measured; {out / STATUS} gives the reasons.")

    results, notes, mapper = [], [], partial(parallel_map, resources=resources)
    for name, recipe in recipes.items():
        cohort = _cohort(name, recipe, values)
        if missing := [label for label in recipe.labels if label not in cohort.names]:
            notes.append(Note(f"{name} leaves out {', '.join(missing)}, which some scans do not show"))
        intake = join(cohort, statuses=statuses)
        seconds = sum(values[scan_id]["seconds"][name] for scan_id in intake.cohort.ids)
        results.append(judge_row(name, intake.cohort, settings, seconds, mapper=mapper, progress=progress))
    intake = replace(intake, notes=[*intake.notes, *notes])
    write_table(out / TABLE, *comparison_table(results))
    write_text(out / REPORT, comparison_page(results, intake, settings, own_landmarks=bool(landmarks)))
    record.seal()
    return Comparison(results, intake, statuses, outcomes)


def _from_own_landmarks(
    items: Sequence[Item], recipes: Mapping[str, Recipe], source: Path
) -> tuple[list[Item], dict[str, Recipe]]:
    """As in the paper, the grid stays automatic."""
    updated = {
        name: recipe if recipe.method == "grid" else with_own_landmarks(items, source, recipe)[1]
        for name, recipe in recipes.items()
    }
    return with_own_landmarks(items, source, max(updated.values(), key=lambda r: len(r.own_landmarks)))[0], updated


def _measure(recipes: Mapping[str, Recipe], units: str | None, corrections: Path | None, item: Item) -> dict[str, Any]:
    """Find the face once, and measure it by every recipe. Each row's time includes reading and finding."""
    correction = read_correction(corrections, item.id) if corrections else Correction()
    began = time.process_time()
    mesh, found = open_scan(item.path, units=correction.units or units, given=correction.points, plane=correction.plane)
    finding = time.process_time() - began
    check_on_mesh(supplied_points(item), mesh)
    points, seconds, estimated, flags = {}, {}, 0, list[str]()
    for name, recipe in recipes.items():
        began = time.process_time()
        given = {**(supplied_points(item) if recipe.own_landmarks else {}), **correction.points}
        face, given = facing(found, given, recipe, correction.mirror)
        face, shape = extract_shape(mesh, recipe, face, given=given)
        points[name] = table_points(face, shape, recipe).astype(np.float32)
        seconds[name] = finding + time.process_time() - began
        estimated = max(estimated, int(shape.estimated.sum()))
        flags += [flag for flag in flags_of(face, shape, recipe) if flag not in flags]
    status = measured_status(found, estimated, correction.mirror, correction.moves_points)
    return {"points": points, "seconds": seconds, "flags": flags, "status": status}


def _cohort(name: str, recipe: Recipe, values: Mapping[str, Mapping[str, Any]]) -> Cohort:
    """One row's shapes, without the landmarks that any scan lacks."""
    points = np.array([value["points"][name] for value in values.values()], float)
    shown = np.isfinite(points).all(axis=(0, 2))
    if not shown.all():
        recipe = replace(recipe, omit=tuple(np.array(recipe.labels)[~shown].tolist()))
        points = points[:, shown]
    return Cohort(list(values), points, recipe=recipe)
