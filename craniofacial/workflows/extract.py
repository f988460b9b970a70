"""`extract`: scans in; points, tables and a report out."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from craniofacial.errors import Refusal
from craniofacial.face.found import PAPER_LANDMARKS
from craniofacial.formats.corrections import Correction, correction_path, read_correction
from craniofacial.formats.extraction import (
    COHORT,
    RECIPE,
    RECORD,
    REPORT,
    SHAPES,
    STATUS,
    ScanStatus,
    write_recipe,
    write_status,
)
from craniofacial.formats.labels import match_ids
from craniofacial.formats.output import remove, write_text
from craniofacial.formats.shapes import ShapeTable, write_shapes
from craniofacial.landmarks.recipe import Recipe
from craniofacial.landmarks.summary import summarise
from craniofacial.report.extract import MORE_PAGES, extract_report
from craniofacial.workflows.batch import Item, Outcome, Record, run_batch
from craniofacial.workflows.cohort_files import write_cohort_files
from craniofacial.workflows.extract_scan import ScanJob
from craniofacial.workflows.own_landmarks import read_template, with_own_landmarks
from craniofacial.workflows.parallel import DEFAULT_RESOURCES, Progress, Resources
from craniofacial.workflows.scans import find_scans

DEFAULT_RECIPE = Recipe()
_WHOLE_RUN = (SHAPES, STATUS, RECIPE, REPORT, MORE_PAGES, COHORT)


@dataclass(frozen=True)
class Extraction:
    """A run's full recipe and, for each input, its row of status.csv and how the batch runner left it."""

    recipe: Recipe
    rows: list[ScanStatus]
    outcomes: list[Outcome]

    @property
    def complete(self) -> bool:
        """Whether every input was measured, or excluded by the user."""
        return not any(row.status in ("refused", "failed") for row in self.rows)


def extract(
    inputs: Iterable[Path | str],
    out: Path | str,
    recipe: Recipe = DEFAULT_RECIPE,
    *,
    units: str | None = None,
    mirror: Collection[str] = (),
    landmarks: Path | None = None,
    template: Path | None = None,
    template_landmarks: Path | None = None,
    meshes: bool = False,
    asymmetry_maps: bool = False,
    distances: bool = False,
    resources: Resources = DEFAULT_RESOURCES,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Extraction:
    """Measure meshes, volumes and folders of them by a recipe, into the folder `out`.

    A second run does only what changed, and applies the corrections stored in `out`.

    Parameters
    ----------
    units
        "mm", "cm" or "m" for every mesh; by default told from each face's size.
    mirror
        The ids of the scans to reflect, or patterns with * and ?.
    landmarks
        The user's own landmarks: a folder of files named as the scans, or a table.
    template, template_landmarks
        The user's own mask or base mesh, and landmarks on it.
    meshes, asymmetry_maps, distances
        Also write the cleaned, pose-normalised meshes; the asymmetry maps; the distance matrices' components.
    """
    out = Path(out)
    if out.exists() and not out.is_dir():
        raise Refusal(f"The output {out} is a file; it must be a folder.")
    if (recipe.own_landmarks and not landmarks) or (recipe.template and not template):
        raise Refusal(f"This recipe needs your own landmarks or template again: {recipe.describe()}.")
    own_files = [path for path in (template, template_landmarks, landmarks) if path]
    items = find_scans(inputs, skip=[out])
    own_template = read_template(template, template_landmarks) if template else None
    recipe = replace(recipe, template=own_template.layout) if own_template else recipe
    if landmarks:
        items, recipe = with_own_landmarks(items, landmarks, recipe, own_template)
    if unknown := sorted(set(recipe.omit) - set(recipe.own_landmarks or PAPER_LANDMARKS)):
        raise Refusal(f"There is no landmark {', '.join(unknown)} to omit.")
    if asymmetry_maps and (recipe.mirror is None or recipe.triangles is None):
        raise Refusal(
            "An asymmetry map needs a surface that is laid out symmetrically: a grid with an odd number of points "
            "on a centred region, or a symmetric template."
        )
    job = ScanJob(out, recipe, own_template, units, meshes, asymmetry_maps)
    items = [
        replace(item, outputs=tuple(job.outputs(item.id).values()), also=(*item.also, correction_path(out, item.id)))
        for item in with_mirroring(items, mirror)
    ]
    record = Record(out / RECORD, {"command": "extract", "recipe": recipe.to_dict(), "units": units})
    record.claim([out / name for name in _WHOLE_RUN], [*(item.path for item in items), *own_files], overwrite)
    outcomes = run_batch(job, items, record=record, resources=resources, overwrite=overwrite, progress=progress)
    if progress:
        progress(len(items), len(items), "tables and report")
    rows = _sum_up(out, recipe, outcomes, distances, progress)
    record.seal()
    return Extraction(recipe, rows, outcomes)


def with_mirroring(items: Sequence[Item], wanted: Collection[str]) -> list[Item]:
    """The items, with those named by an id, a file name or a pattern marked to be reflected."""
    ids = [item.id for item in items]
    matches = match_ids(ids, wanted)
    chosen = set(matches)
    for name in sorted(set(wanted) - set(matches.values())):
        if not (alike := [each for each in ids if fnmatchcase(each, name)]):
            raise Refusal(f"There is no scan {name} to mirror; ids look like {ids[0]}.")
        chosen.update(alike)
    return [replace(item, options={**item.options, "mirror": True}) if item.id in chosen else item for item in items]


def scan_status(outcome: Outcome, out: Path | None) -> ScanStatus:
    """An input's row of status.csv, given the folder that holds its corrections."""
    item, value = outcome.item, outcome.value
    try:
        correction = read_correction(out, item.id) if out else Correction()
    except Refusal:  # and so was its scan, for that reason
        correction = Correction()
    row = ScanStatus(item.id, item.path.name, outcome.status, reason=outcome.reason)
    if outcome.status == "done":
        flags = value["flags"] + [
            f"{path.name} has been edited, but the table holds the computed points; store changes as a correction."
            for path in outcome.edited
        ]
        row = replace(row, **value["status"], in_table=value["points"] is not None)
        row = replace(row, status="flagged", reason=" ".join(flags)) if flags else row
    if correction.exclude:
        return replace(row, status="excluded", in_table=False, reason=f"{correction.note} {row.reason}".strip())
    return row


def _sum_up(
    out: Path, recipe: Recipe, outcomes: Sequence[Outcome], distances: bool, progress: Progress | None
) -> list[ScanStatus]:
    """Write the files that describe the whole run."""
    rows = {outcome.item.id: scan_status(outcome, out) for outcome in outcomes}
    values = {outcome.item.id: outcome.value for outcome in outcomes if outcome.status == "done"}
    ids = tuple(name for name, row in rows.items() if row.in_table)
    points = np.array([values[name]["points"] for name in ids]).reshape(len(ids), len(recipe.labels), 3)
    for name in _WHOLE_RUN:  # whatever stops this run, no file of an earlier one is left beside the new
        remove(out / name)
    write_recipe(out, recipe)
    write_shapes(out / SHAPES, ShapeTable(ids, points, recipe.labels))

    summary, whole = None, np.isfinite(points).all(axis=(1, 2))
    if whole.sum() >= 2:
        ids = tuple(name for name, kept in zip(ids, whole, strict=True) if kept)
        summary = summarise(points if whole.all() else points[whole], scale=recipe.size == "remove")
        write_cohort_files(out, recipe, ids, summary, distances, progress)
        for name, distance, score in zip(ids, summary.distances, summary.outlier_scores, strict=True):
            rows[name] = replace(rows[name], procrustes_distance=float(distance), outlier_score=float(score))
    write_status(out, list(rows.values()))
    for name, page in extract_report(recipe, list(rows.values()), values, summary):
        write_text(out / name, page)
    return list(rows.values())
