"""From tables of shapes and labels to a cohort: what `train`, `predict`, `similar` and `cluster` share."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from craniofacial.analysis.cohort import Cells, Cohort
from craniofacial.analysis.covariates import Covariate, covariate_columns
from craniofacial.analysis.intake import Intake, Note, shape_notes
from craniofacial.analysis.model import require_alike
from craniofacial.analysis.validation import FEWEST_PEOPLE
from craniofacial.errors import Refusal, listing
from craniofacial.formats.extraction import RECIPE, SHAPES, STATUS, ScanStatus, read_status, recipe_beside
from craniofacial.formats.folders import files_under
from craniofacial.formats.labels import Labels, match_labels
from craniofacial.formats.markups import MARKUP_SUFFIXES
from craniofacial.formats.shapes import SHAPE_SUFFIXES, read_shapes
from craniofacial.formats.tables import Table

_SUBJECT = re.compile(r"(subject|participant|patient|person|individual)[ _-]?(id)?", re.IGNORECASE)
_MOST_OTHERS = 12  # columns; a wider table is not a list of covariates
_NO_CLASS = "(no class)"


@dataclass(frozen=True, eq=False)
class Heads:
    """Unlabelled shapes, the other columns of their tables, and what `extract` said of each input, where it ran."""

    cohort: Cohort
    columns: Table
    statuses: list[ScanStatus]


def read_heads(paths: Sequence[Path]) -> Heads:
    """The shapes of one or more tables or folders, which must all have been made in one way."""
    tables = [read_shapes(path) for path in paths]
    parts = [
        Cohort(table.ids, table.points, point_names=table.labels, recipe=recipe_beside(path, table.labels))
        for path, table in zip(paths, tables, strict=True)
    ]
    first = parts[0]
    for path, part in zip(paths[1:], parts[1:], strict=True):
        if (part.recipe is None) != (first.recipe is None):
            raise Refusal(f"Only one of {paths[0]} and {path} has its {RECIPE} beside it, so they cannot be mixed.")
        require_alike(part, first.recipe, first.names, f"those of {paths[0]}")
    if len(parts) > 1:
        ids = [name for part in parts for name in part.ids]
        first = replace(first, ids=ids, points=np.concatenate([part.points for part in parts]))
    names = [name for name in tables[0].columns if all(name in table.columns for table in tables)]
    rows = [row for table in tables for row in zip(table.ids, *(table.columns[name] for name in names), strict=True)]
    folders = dict.fromkeys(path if path.is_dir() else path.parent for path in paths if first.recipe)
    statuses = [row for folder in folders if (folder / STATUS).is_file() for row in read_status(folder)]
    return Heads(first, Table(("id", *names), rows), statuses)


def holds_scans(path: Path) -> bool:
    """Whether a file or folder holds raw scans rather than shapes."""
    if not path.is_dir():
        return not path.name.lower().endswith((*SHAPE_SUFFIXES, *MARKUP_SUFFIXES))
    if (path / SHAPES).exists():
        return False
    from craniofacial.workflows.scans import SCAN_SUFFIXES

    return any(files_under(path, SCAN_SUFFIXES))


def files_read(paths: Sequence[Path | None]) -> list[Path]:
    """These inputs, and the files of an extraction beside them, none of which an output may replace."""
    given = [path for path in paths if path is not None]
    beside = [(path if path.is_dir() else path.parent) / name for path in given for name in (SHAPES, RECIPE, STATUS)]
    return [*given, *filter(Path.exists, beside)]


def cells_of(labels: Labels, name: str) -> Cells:
    """A covariate's column: numbers if it holds nothing else, or else categories, with "" where it is empty."""
    numbers = labels.numbers(name)
    return [cell or "" for cell in labels.classes(name)] if numbers is None else numbers


def labelled_cohort(
    heads: Cohort,
    table: Table,
    *,
    column: str | None = None,
    subject: str | None = None,
    adjust: Sequence[str] = (),
    statuses: Sequence[ScanStatus] = (),
) -> Intake:
    """Join a table of labels to the heads by id. Heads without a class are left out, and listed.

    Without a `subject`, a column with a name such as subject or patient_id serves as one.
    """
    known = set(heads.ids)
    ids = [*heads.ids, *dict.fromkeys(row.id for row in statuses if row.id not in known)]
    labels, notes = match_labels(table, ids), []
    covariates = [labels.choose(name) for name in adjust]
    if subject is not None:
        subject = labels.choose(subject)
    elif subject := _subject_column(labels, column):
        notes.append(Note(f"Scans with the same value in the column {subject} were taken to be of one person"))
    column = labels.choose(column, besides=[*covariates, *filter(None, [subject])])
    if column in (subject, *covariates):
        raise Refusal(f"The column {column} cannot be both the class and a subject or covariate.")

    classes = labels.classes(column)
    rows = [row for row in range(len(heads.ids)) if classes[row] is not None]
    if not rows:
        raise Refusal(f"No head has a value in the column {column}; the heads' ids are {listing(heads.ids, 3)}.")
    subjects = None if subject is None else _chosen([cell or "" for cell in labels.classes(subject)], rows)
    used = _chosen(ids, rows)
    others = [name for name in labels.names if name not in (column, subject, *covariates)]
    cells = {given: np.asarray(cells_of(labels, name))[rows] for given, name in zip(adjust, covariates, strict=True)}
    cohort = replace(
        heads,
        ids=used,
        points=heads.points if len(rows) == len(heads.ids) else heads.points[rows],
        labels=[str(classes[row]) for row in rows],
        subjects=subjects,
        covariates={**cells, **_other_covariates(labels, others, rows, used)},
    )
    absent = set(labels.unlabelled)
    blank = [name for name, label in zip(heads.ids, classes, strict=False) if label is None and name not in absent]
    nameless = [name for name, person in zip(cohort.ids, subjects or (), strict=False) if not person]
    for sentence, names in (
        ("Heads with no row among the labels, left out", [name for name in heads.ids if name in absent]),
        (f"Heads whose {column} is missing, left out", blank),
        ("Labels that match no head", labels.unused),
        ("Ids with more than one row of labels", labels.duplicates),
        (f"Heads whose {subject} is missing, each taken to be a person apart", nameless),
    ):
        notes += [Note(sentence, list(names))] if names else []
    tally = _tally(dict(zip(ids, classes, strict=True)), set(cohort.ids), statuses)
    return Intake(cohort, column, subject, tally, [*notes, *shape_notes(cohort)])


def _subject_column(labels: Labels, column: str | None) -> str | None:
    """A column that is named like a subject's id, and has too many values to be a diagnosis such as yes and no."""
    named = (name for name in labels.names if _SUBJECT.fullmatch(name) and name != column)
    return next((name for name in named if len(set(labels.text(name))) >= 2 * FEWEST_PEOPLE), None)


def _other_covariates(
    labels: Labels, names: Sequence[str], rows: Sequence[int], ids: Sequence[str]
) -> dict[str, Cells]:
    """Those columns that could be adjusted for as they stand, so that each can be scored alone."""
    usable: dict[str, Cells] = {}
    for name in names if len(names) <= _MOST_OTHERS else ():
        with suppress(Refusal):
            cells = np.asarray(cells_of(labels, name))[rows]
            covariate_columns([Covariate.of(name, cells)], {name: cells}, ids)
            usable[name] = cells
    return usable


def _chosen(cells: Sequence[str], rows: Sequence[int]) -> list[str]:
    return [cells[row] for row in rows]


def _tally(classes: dict[str, str | None], used: set[str], statuses: Sequence[ScanStatus]) -> dict[str, dict[str, int]]:
    """For each class, how many heads met each fate. Those that only `extract` can tell need its statuses."""
    refused = {row.id for row in statuses if row.status in ("refused", "failed")} - used
    fates = {"used": used, "excluded": set(classes) - used - refused}
    if statuses:
        fates["refused"] = refused
        fates["flagged"] = {row.id for row in statuses if row.status == "flagged"}
        fates["partly estimated"] = {row.id for row in statuses if row.estimated}
    names = sorted(set(classes.values()), key=lambda name: (name is None, name))
    return {
        name or _NO_CLASS: {fate: sum(classes[head] == name for head in heads) for fate, heads in fates.items()}
        for name in names
    }
