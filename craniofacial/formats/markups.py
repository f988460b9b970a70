"""One head's landmarks: Slicer's .mrk.json and .fcsv, a table of x, y and z, or a TPS file of one specimen.

A file that does not name its coordinate system is LPS, as a mesh that does not is; so the two stay together.
"""

import csv
import json
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal, listing
from craniofacial.formats.cells import clean, decimals_for, to_coordinates, to_number, trimmed
from craniofacial.formats.meshes import LPS_TO_RAS
from craniofacial.formats.output import write_text
from craniofacial.formats.reading import reading, text_lines
from craniofacial.formats.tables import stream_rows, write_table
from craniofacial.formats.tps import read_tps, write_tps
from craniofacial.landmarks.names import standard_labels
from craniofacial.surface.mesh import Mesh

MARKUP_SUFFIXES = (".mrk.json", ".fcsv", ".csv", ".tsv", ".tps")
MAX_MARKUPS_BYTES = 2**28
OFF_MESH = 0.03  # of the landmarks' extent: about 5 mm for a face
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_FCSV_STATUS, _FCSV_DEFINED, _FCSV_MISSING = 14, "2", "3"  # Slicer appends this column without naming it
_TO_RAS = {"LPS": LPS_TO_RAS, "1": LPS_TO_RAS, "RAS": np.ones(3), "0": np.ones(3)}
_LABEL_COLUMNS = ("label", "name", "landmark", "point", "id", "")
_FEW_ENOUGH_TO_LABEL = 100


@dataclass(frozen=True, eq=False)
class Markups:
    """Points (k, 3) in RAS, NaN where missing, with their labels and, if any has one, descriptions."""

    points: Floats
    labels: Sequence[str]
    descriptions: Sequence[str] = ()

    def by_label(self) -> dict[str, Floats]:
        """The points that are not missing."""
        return {name: point for name, point in zip(self.labels, self.points, strict=True) if np.isfinite(point).all()}


def numbered(count: int) -> tuple[str, ...]:
    """Labels for points that have none."""
    return tuple(str(number + 1) for number in range(count))


def blank_missing(points: Floats) -> Floats:
    """Make NaN, in place, each point (..., 3) that lacks a coordinate or is ±999 or ±9999 throughout."""
    x, y, z = np.moveaxis(points, -1, 0)
    points[np.isnan(x + y + z) | (x == y) & (y == z) & ((abs(x) == 999) | (abs(x) == 9999))] = np.nan
    return points


def _to_ras(system: Any) -> Floats:
    if str(system).strip().upper() not in _TO_RAS:
        raise Refusal(f"its coordinate system is {str(system)[:20]!r}, not LPS or RAS")
    return _TO_RAS[str(system).strip().upper()]


def _read_json(path: Path) -> Markups:
    with text_lines(path, MAX_MARKUPS_BYTES) as lines:
        text = "".join(lines)
    try:
        lists = json.loads(text)["markups"]
        points, labels, descriptions = [np.empty((0, 3))], [], []
        for markup in lists:
            controls = markup.get("controlPoints", [])
            placed = [c.get("position") if c.get("positionStatus", "defined") == "defined" else None for c in controls]
            positions = np.array([position or [np.nan] * 3 for position in placed], float).reshape(len(controls), 3)
            points.append(positions * _to_ras(markup.get("coordinateSystem", "LPS")))
            labels += [str(control.get("label") or "") for control in controls]
            descriptions += [str(control.get("description") or "") for control in controls]
    except Refusal:
        raise
    except json.JSONDecodeError as error:
        raise Refusal(f"it is cut short or not JSON (line {error.lineno})") from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError, OverflowError):
        raise Refusal("it is not a Slicer markups file with x, y and z for each point") from None
    return Markups(np.concatenate(points), labels, descriptions)


def _read_fcsv(path: Path) -> Markups:
    with text_lines(path, MAX_MARKUPS_BYTES) as file:
        lines = list(file)
    notes = [note for line in lines if (note := re.match(r'"?#\s*(.*?)\s*=\s*(.*?)[\s,"]*$', line))]
    settings = {note[1].lower(): note[2] for note in notes}
    if not settings:
        raise Refusal("it has no # header, as an .fcsv file would")
    columns = [clean(name) for name in settings.get("columns", _FCSV_COLUMNS).split(",")]
    if not {"x", "y", "z"} <= set(columns):
        raise Refusal("its columns line names no x, y and z")
    points, labels, descriptions = [], [], []
    reader = csv.reader("\n" if line.lstrip('"').startswith("#") else line for line in lines)
    try:
        for cells in (cells for cells in reader if any(map(str.strip, cells))):
            row = dict(zip(columns, cells, strict=False))
            if len(cells) < min(len(columns), 12):
                raise Refusal(f"line {reader.line_num} has {len(cells)} of {len(columns)} comma-separated cells")
            placed = len(cells) <= _FCSV_STATUS or cells[_FCSV_STATUS].strip() in (_FCSV_DEFINED, "")
            points.append(
                to_coordinates([row.get(axis, "") if placed else "" for axis in "xyz"], f"line {reader.line_num}")
            )
            labels.append(row.get("label", ""))
            descriptions.append(row.get("desc", ""))
    except csv.Error:
        raise Refusal(f"a quotation mark before line {reader.line_num} is not closed") from None
    system = settings.get("coordinatesystem", "RAS")  # files from before that line are RAS
    return Markups(np.reshape(points, (-1, 3)) * _to_ras(system), labels, descriptions)


def _columns(first_row: list[str]) -> tuple[list[str], str, bool]:
    """The columns' names; the letters of their axes, if they have any; and whether this row is their header."""
    header = [re.sub(r"\s*[(\[].*", "", clean(name)).lower() for name in first_row]  # "X (mm)" is x
    if len(header) in (3, 4) and all(to_number(cell) is not None for cell in header[-3:]):
        return ["label", *"xyz"][-len(header) :], "xyz", False
    return header, next((axes for axes in ("xyz", "lps", "ras") if set(axes) <= set(header)), ""), True


def is_other_table(path: Path) -> bool:
    """Whether a file is a table of something else than landmarks, such as labels."""
    if path.suffix.lower() not in (".csv", ".tsv"):
        return False
    with reading(path), closing(stream_rows(path)) as rows:
        return not _columns(next(rows)[1])[1]


def _read_table(path: Path) -> Markups:
    rows = list(stream_rows(path))
    header, axes, has_header = _columns(rows[0][1])
    if not axes:
        raise Refusal("it has no columns x, y and z (or l, p, s, or r, a, s)")
    label = next((name for name in _LABEL_COLUMNS if name in header), None if header[0] in axes else header[0])
    points, labels = [], []
    for line, cells in rows[has_header:]:
        row = dict(zip(header, cells, strict=False))
        if not set(axes) <= set(row):
            raise Refusal(f"line {line} is cut short")
        placed = clean(row.get("defined", "1")) != "0"
        points.append(to_coordinates([row[axis] if placed else "" for axis in axes], f"line {line}"))
        labels.append(clean(row.get(label, "")) if label is not None else "")
    return Markups(blank_missing(np.reshape(points, (-1, 3))) * _to_ras("RAS" if axes == "ras" else "LPS"), labels)


def _read_tps(path: Path) -> Markups:
    (_, points), *others = read_tps(path)
    if others:
        raise Refusal(f"it holds {len(others) + 1:,} specimens, where one head's landmarks are expected")
    return Markups(blank_missing(points) * LPS_TO_RAS, numbered(len(points)))


def read_markups(path: Path | str) -> Markups:
    """The landmarks in a file, in RAS. Points without a label are numbered from 1."""
    path = Path(path)
    readers = {".json": _read_json, ".fcsv": _read_fcsv, ".tps": _read_tps}
    with reading(path):
        read = readers.get(path.suffix.lower(), _read_table)(path)
        if not len(read.points):
            raise Refusal("it holds no points")
        if np.isinf(read.points).any():
            raise Refusal("a point is at infinity")
    labels = tuple(trimmed(label) or str(number) for number, label in enumerate(read.labels, 1))
    return Markups(blank_missing(read.points), labels, tuple(read.descriptions) if any(read.descriptions) else ())


def read_points(path: Path) -> dict[str, Floats]:
    """One head's landmarks in RAS, under the standard labels where they have one."""
    markups = read_markups(path)
    return Markups(markups.points, standard_labels(markups.labels, path.name)).by_label()


@lru_cache(maxsize=8)
def _quoted(texts: tuple[str, ...]) -> list[str]:
    return [json.dumps(text) for text in texts]


def _json_text(points: Floats, labels: Sequence[str], descriptions: Sequence[str]) -> str:
    """One line a point. Many points are locked and unlabelled, so that Slicer draws them quickly."""
    number = f"%.{decimals_for(points, 8)}f"
    placed = f'"position": [{number}, {number}, {number}]'
    lines = [
        f'{{"label": {label}, '
        + (f'"description": {json.dumps(description)}, ' if description else "")
        + (placed % (x, y, z) if x + y + z == x + y + z else '"positionStatus": "missing"')
        + "}"
        for (x, y, z), label, description in zip(points.tolist(), _quoted(tuple(labels)), descriptions, strict=True)
    ]
    few = len(lines) <= _FEW_ENOUGH_TO_LABEL
    display = json.dumps({"pointLabelsVisibility": few, "glyphScale": 2.0 if few else 0.8})
    return (
        f'{{"@schema": "{_SCHEMA}",\n"markups": [{{"type": "Fiducial", "coordinateSystem": "LPS", '
        f'"locked": {json.dumps(not few)}, "display": {display},\n"controlPoints": [\n' + ",\n".join(lines) + "\n]}]}\n"
    )


def _fcsv_text(points: Floats, labels: Sequence[str], descriptions: Sequence[str]) -> str:
    def quoted(text: str) -> str:
        text = " ".join(text.split())
        return '"' + text.replace('"', '""') + '"' if re.search('[,"]', text) else text

    lines = ["# Markups fiducial file version = 5.0", "# CoordinateSystem = LPS", f"# columns = {_FCSV_COLUMNS}"]
    for number, (point, label, description) in enumerate(zip(points, labels, descriptions, strict=True), 1):
        position = ",".join(f"{value:.9g}" for value in np.nan_to_num(point))
        status = _FCSV_DEFINED if np.isfinite(point).all() else _FCSV_MISSING
        lines.append(f"{number},{position},0,0,0,1,1,1,0,{quoted(label)},{quoted(description)},,{status},0")
    return "\n".join(lines) + "\n"


def write_markups(path: Path | str, markups: Markups) -> None:
    """Write landmarks in LPS, as Slicer does, in the format that the name says."""
    path, points = Path(path), np.asarray(markups.points, float).reshape(-1, 3) * LPS_TO_RAS
    suffix = path.suffix.lower()
    if text := {".json": _json_text, ".fcsv": _fcsv_text}.get(suffix):
        write_text(path, text(points, markups.labels, markups.descriptions or [""] * len(points)))
    elif suffix == ".tps":
        write_tps(path, [(path.stem, points)])
    elif suffix in MARKUP_SUFFIXES:
        rows = ([label, *point] for label, point in zip(markups.labels, points.tolist(), strict=True))
        write_table(path, ["label", *"lps"], rows)
    else:
        raise Refusal(f"Cannot write {path.name}: landmarks are written as {' '.join(MARKUP_SUFFIXES)}.")


def landmarks_off_mesh(markups: Markups, mesh: Mesh) -> str | None:
    """A sentence about the landmarks that do not lie on the mesh, with the cause where one fits; None if all do."""
    from craniofacial.surface.closest import Locator

    placed = np.isfinite(markups.points).all(axis=1)
    points, locator = markups.points[placed], Locator(mesh)
    if not len(points):
        return None
    reach = OFF_MESH * max(np.linalg.norm(np.ptp(points, axis=0)), 0.25 * np.linalg.norm(np.ptp(mesh.points, axis=0)))

    def distances(moved: Floats) -> Floats:
        return locator.closest(moved).distances

    gaps = distances(points)
    if not (off := gaps > reach).any():
        return None
    names = listing(np.array(markups.labels)[placed][off].tolist())
    sentence = f"{off.sum()} of {len(points)} landmarks lie off the mesh, by up to {gaps.max():.3g} ({names})."
    if np.median(distances(points * LPS_TO_RAS)) < min(reach, np.median(gaps)) / 2:
        return (
            f"{sentence} They fit it with x and y negated: one file is LPS and the other RAS, and one does not say so."
        )
    return sentence
