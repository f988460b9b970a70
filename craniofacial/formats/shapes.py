"""A cohort's shapes: a table with a row for each head, a TPS file, MorphoJ's text, or a folder of landmark files."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal, listing
from craniofacial.formats.cells import clean, decimals_for, to_coordinates, to_number
from craniofacial.formats.folders import files_under, unique_ids
from craniofacial.formats.markups import MARKUP_SUFFIXES, Markups, blank_missing, is_other_table, numbered, read_markups
from craniofacial.formats.meshes import LPS_TO_RAS
from craniofacial.formats.output import write_bytes
from craniofacial.formats.reading import reading
from craniofacial.formats.shape_columns import Layout, is_header, layout_of
from craniofacial.formats.tables import (
    MAX_ROWS,
    Row,
    Table,
    csv_line,
    is_workbook,
    separator_of,
    stream_rows,
    write_table,
)
from craniofacial.formats.tps import read_tps, write_tps

SHAPES_FILE = "shapes.csv"
SHAPE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".tps", ".txt")
MAX_SHAPES_BYTES = 16 * 2**30


@dataclass(frozen=True, eq=False)
class ShapeTable:
    """Heads' ids and points (heads, k, 3), NaN where missing; the k labels; and a table's other columns, as text."""

    ids: Sequence[str]
    points: Floats
    labels: Sequence[str]
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)


def _is_total(name: str) -> bool:
    return name.casefold().rstrip(":") in ("total", "totals", "grand total", "sum")


def _read_rows(rows: Iterator[Row], layout: Layout) -> tuple[list[list[str]], np.ndarray]:
    """Each head's text cells, and its coordinates."""
    texts, pick, last = [], itemgetter(*layout.coordinates), max(layout.coordinates)

    def coordinates() -> Iterator[Floats]:
        for line, cells in rows:
            name, *others = (clean(cells[number]) if number < len(cells) else "" for number in layout.texts)
            if not any(cells[1:]) or _is_total(name) or not (name or re.search(r"\d", "".join(cells))):
                continue  # a note, a sum, or a row of units
            if len(cells) <= last:
                raise Refusal(f"line {line} is cut short: it has {len(cells):,} of {len(layout.header):,} cells")
            if any(clean(cell) and to_number(cell) is not None for cell in cells[len(layout.header) :]):
                raise Refusal(f"line {line} has numbers after the last of the {len(layout.header):,} columns")
            if not name:
                raise Refusal(f"line {line} has no id")
            texts.append([name, *others])
            yield to_coordinates(pick(cells), f"line {line}")

    return texts, np.fromiter(coordinates(), np.dtype((float, len(layout.coordinates))))


def _read_plain(path: Path, line: int, layout: Layout) -> tuple[list[list[str]], np.ndarray] | None:
    """The same, three times as fast, for text in which nothing is unusual from this line on; otherwise None."""
    count = len(layout.coordinates)
    before = len(layout.header) - count
    if is_workbook(path) or list(layout.coordinates) != list(range(before, before + count)):
        return None
    kind = np.dtype([("texts", object, (before,)), ("points", float, (count,))])
    options: dict[str, Any] = {"comments": None, "quotechar": '"', "encoding": "utf-8-sig", "ndmin": 1}
    try:
        rows = np.loadtxt(path, kind, delimiter=separator_of(path), skiprows=line - 1, **options)
    except ValueError:
        return None
    texts = [[clean(cells[number]) for number in layout.texts] for cells in rows["texts"].tolist()]
    unusual = any(not name or _is_total(name) or '"' in "".join([name, *others]) for name, *others in texts)
    return None if unusual or len(rows) > MAX_ROWS or np.isinf(rows["points"]).any() else (texts, rows["points"].copy())


def _from_rows(rows: Iterator[Row], path: Path | None = None) -> ShapeTable:
    top = next(rows)
    names = top[1] if is_header(top[1]) else None
    if not (first := next(rows, None) if names else top):
        raise Refusal("it has a header and no rows")
    layout = layout_of(names, first[1])
    texts, values = (path and _read_plain(path, first[0], layout)) or _read_rows(chain([first], rows), layout)
    ids, *others = zip(*texts, strict=True) if texts else [()]
    columns = {layout.header[number]: cells for number, cells in zip(layout.texts[1:], others, strict=False)}
    return ShapeTable(ids, blank_missing(values.reshape(len(ids), len(layout.labels), 3)), layout.labels, columns)


def _is_automatic(labels: Sequence[str]) -> bool:
    """Whether labels are such as Slicer makes up, F-1, F-2, ..., or repeat, and so say nothing of anatomy."""
    stems = {label.rstrip("0123456789") if label[-1].isdigit() else None for label in labels}
    return (len(stems) <= 1 and None not in stems) or len(set(labels)) < len(labels)


def _stacked(ids: Sequence[str], heads: Sequence[Markups]) -> ShapeTable:
    """Heads' points side by side: by label where the labels are names, and else in their order."""
    spellings = Counter(tuple(head.labels) for head in heads)
    usual = spellings.most_common(1)[0][0]
    if len(spellings) == 1 or any(map(_is_automatic, spellings)):
        for name, head in zip(ids, heads, strict=True):
            if len(head.labels) != len(usual):
                raise Refusal(f"{name} has {len(head.labels):,} points, where most have {len(usual):,}")
            if tuple(head.labels) != usual and sorted(head.labels) == sorted(usual):
                raise Refusal(f"{name} has the same numbered points as the others in another order; sort them alike")
        labels = usual if len(spellings) == 1 or not _is_automatic(usual) else numbered(len(usual))
        return ShapeTable(tuple(ids), blank_missing(np.stack([head.points for head in heads])), labels)
    places: dict[str, tuple[int, str]] = {}
    for label in chain(usual, *spellings):
        places.setdefault(label.casefold(), (len(places), label))
    if len(places) > 2 * max(map(len, spellings)):
        raise Refusal("its files give their points different names; name them alike")
    points = np.full((len(heads), len(places), 3), np.nan)
    for row, head in zip(points, heads, strict=True):
        row[[places[label.casefold()][0] for label in head.labels]] = head.points
    return ShapeTable(tuple(ids), points, tuple(label for _, label in places.values()))


def landmark_files(folder: Path) -> list[Path]:
    """A folder's landmark files, without its other tables."""
    return [path for path in files_under(folder, MARKUP_SUFFIXES) if not is_other_table(path)]


def _read_folder(folder: Path) -> ShapeTable:
    files = landmark_files(folder)
    heads = [read_markups(path) for path in files]
    with reading(folder.absolute()):
        if not files:
            raise Refusal(f"it holds neither {SHAPES_FILE} nor landmark files ({' '.join(MARKUP_SUFFIXES)})")
        twice = [
            path.name
            for path, count in Counter(Path(re.sub(r"(?i)(\.mrk)?\.\w+$", "", str(f))) for f in files).items()
            if count > 1
        ]
        if twice:
            raise Refusal(f"it holds the same heads in two formats ({listing(twice)}); keep one")
        table = _stacked(unique_ids(files, MARKUP_SUFFIXES), heads)
    return ShapeTable(table.ids, table.points * LPS_TO_RAS, table.labels)


def read_shapes(path: Path | str) -> ShapeTable:
    """The shapes in a file, as it has them; or in a folder: its shapes.csv, or else its landmark files, in LPS."""
    path = Path(path)
    if (path / SHAPES_FILE).exists():
        path = path / SHAPES_FILE
    elif path.is_dir():
        return _read_folder(path)
    elif path.name.lower().endswith((".mrk.json", ".fcsv")):
        head = read_markups(path)
        return ShapeTable(unique_ids([path], MARKUP_SUFFIXES), head.points[None] * LPS_TO_RAS, head.labels)
    with reading(path):
        if path.suffix.lower() != ".tps":
            return _checked(_from_rows(stream_rows(path, MAX_SHAPES_BYTES), path))
        ids, heads = zip(*read_tps(path), strict=True)
        return _checked(_stacked(ids, [Markups(points, numbered(len(points))) for points in heads]))


def shapes_in(table: Table) -> ShapeTable:
    """The shapes in a table that is already in memory."""
    with reading(Path("the table of shapes")):
        return _checked(_from_rows(enumerate(map(list, (table.header, *table.rows)), 1)))


def _checked(table: ShapeTable) -> ShapeTable:
    if not table.points.size:
        raise Refusal("it has no heads, or no points")
    if repeated := [name for name, count in Counter(table.ids).items() if count > 1]:
        raise Refusal(f"these ids occur more than once: {listing(repeated)}")
    return table


def write_shapes(path: Path | str, table: ShapeTable) -> None:
    """Write shapes to seven digits: CSV, TSV, xlsx, TPS, or for .txt MorphoJ's text, which has no other columns."""
    path = Path(path)
    suffix = path.suffix.lower()
    columns = {} if suffix == ".txt" else table.columns
    header = ["id", *columns, *(f"{label}_{axis}" for label in table.labels for axis in "xyz")]
    heads = zip(zip(table.ids, *columns.values(), strict=True), table.points, strict=True)
    separator, missing = ("\t", "NA") if suffix == ".txt" else ("\t" if suffix == ".tsv" else ",", "")

    def line(texts: Sequence[str], points: Floats) -> bytes:
        decimals = decimals_for(points, 7)
        values = tuple((points.ravel().round(decimals) + 0.0).tolist())  # the sum turns -0 into 0
        numbers = (f"{separator}%.{decimals}f" * len(values) % values).replace("nan", missing)
        return f"{csv_line(texts, separator)}{numbers}\n".encode(errors="replace")

    if suffix == ".tps":
        write_tps(path, zip(table.ids, table.points, strict=True))
    elif suffix == ".xlsx":
        write_table(path, header, ([*texts, *points.ravel().tolist()] for texts, points in heads))
    elif suffix in SHAPE_SUFFIXES:
        write_bytes(path, chain([f"{csv_line(header, separator)}\n".encode()], (line(*head) for head in heads)))
    else:
        raise Refusal(f"Cannot write {path.name}: shapes are written as {' '.join(SHAPE_SUFFIXES)}.")
