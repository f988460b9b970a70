"""What `extract` writes beside its table: the recipe, and the status of every input."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from craniofacial.errors import Refusal
from craniofacial.formats.output import write_json
from craniofacial.formats.reading import reading, text_lines
from craniofacial.formats.tables import read_table, write_table
from craniofacial.formats.versioned import read_object
from craniofacial.landmarks.recipe import Recipe

SHAPES, STATUS, RECIPE, REPORT = "shapes.csv", "status.csv", "recipe.json", "report.html"
RECORD = ".record"
COHORT, NORMALISED, ASYMMETRY = MESH_FOLDERS = ("cohort", "normalised", "asymmetry")
STATUSES = ("failed", "refused", "flagged", "done", "excluded")  # in the order that they need attention
_LONGEST_LIST = 2**26


@dataclass(frozen=True)
class ScanStatus:
    """One row of status.csv; docs/reference/extract.md explains each column. A number that is not known is NaN."""

    id: str
    file: str
    status: str
    in_table: bool = False
    units: str = ""
    size: float = math.nan
    centroid_size: float = math.nan
    quality: float = math.nan
    estimated: int = 0
    mirrored: bool = False
    corrected: bool = False
    asymmetry: float = math.nan
    procrustes_distance: float = math.nan
    outlier_score: float = math.nan
    reason: str = ""


def worst_first(rows: Iterable[ScanStatus]) -> list[ScanStatus]:
    """Failed, refused and flagged scans, then the others from the poorest fit up; excluded ones last."""
    return sorted(rows, key=lambda row: (STATUSES.index(row.status), 0 if math.isnan(row.quality) else row.quality))


def write_status(out: Path, rows: Sequence[ScanStatus]) -> None:
    names = [column.name for column in fields(ScanStatus)]
    write_table(out / STATUS, names, [[_cell(getattr(row, name)) for name in names] for row in rows])


def read_status(out: Path) -> list[ScanStatus]:
    """The rows of a folder's status.csv."""
    path = Path(out) / STATUS
    table = read_table(path)
    parsers: dict[Any, Any] = {str: str, int: int, bool: "yes".__eq__, float: lambda cell: float(cell or "nan")}
    with reading(path):
        try:
            columns = [(table.header.index(column.name), parsers[column.type]) for column in fields(ScanStatus)]
            return [ScanStatus(*(parse(row[index]) for index, parse in columns)) for row in table.rows]
        except ValueError:
            raise Refusal("it is not as extract wrote it; run extract again") from None


def write_recipe(out: Path, recipe: Recipe) -> None:
    write_json(out / RECIPE, recipe.to_dict())


def read_recipe(path: Path) -> Recipe:
    with reading(path):
        stored = read_object(path)
    return Recipe.from_dict(stored)


def recipe_beside(shapes: Path, labels: Sequence[str]) -> Recipe | None:
    """The recipe of a table, or of the folder that holds it, whose points have these labels; None if it has none."""
    shapes = Path(shapes)
    path = (shapes if shapes.is_dir() else shapes.parent) / RECIPE
    recipe = read_recipe(path) if path.is_file() else None
    return recipe if recipe and recipe.labels == tuple(labels) else None


def read_ids(path: Path) -> list[str]:
    """The ids in a file of one a line, under the heading "id" or none."""
    with reading(path), text_lines(path, _LONGEST_LIST) as lines:
        ids = [name for line in lines if (name := line.strip(' \t\n,;"'))]
        if any(separator in name for name in ids for separator in ",;\t"):
            raise Refusal("it has more than one column; list only the chosen ids, one a line")
    return ids[1:] if ids and ids[0].lower() == "id" else ids


def _cell(value: str | float) -> str | float:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if math.isnan(value) else float(f"{value:.6g}")
    return value
