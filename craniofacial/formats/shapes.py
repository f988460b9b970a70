"""A cohort's shapes: a table with a row for each head, a TPS file, MorphoJ's text, or a folder of landmark files."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter
from pathlib import Path

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal, listing
from craniofacial.formats.cells import clean, decimals_for, to_coordinates, to_number
from craniofacial.formats.folders import files_under, unique_ids
from craniofacial.formats.labels import ID_NAMES, plain_name
from craniofacial.formats.markups import MARKUP_SUFFIXES, Markups, blank_missing, numbered, read_markups
from craniofacial.formats.meshes import LPS_TO_RAS
from craniofacial.formats.output import write_bytes
from craniofacial.formats.reading import reading
from craniofacial.formats.tables import Row, Table, csv_line, stream_rows, write_table
from craniofacial.formats.tps import read_tps, write_tps

SHAPES_FILE = "shapes.csv"
SHAPE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".tps", ".txt")
MAX_SHAPES_BYTES = 16 * 2**30
_TOTALS = ("total", "totals", "grand total", "sum")
_AXIS_LAST = re.compile(r"(?P<point>.*?)(?P<gap>[ _.:-]*)(?P<axis>[xyz])", re.IGNORECASE)
_AXIS_FIRST = re.compile(r"(?P<axis>[xyz])(?P<gap>[ _.:-]*)(?P<point>.+)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class ShapeTable:
    """Heads' ids and points (heads, k, 3), NaN where missing; the k labels; and a table's other columns, as text."""

    ids: Sequence[str]
    points: Floats
    labels: Sequence[str]
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)


def _named_axes(header: list[str], pattern: re.Pattern[str]) -> dict[tuple[str, str, int], dict[str, int]]:
    """The columns of each axis, for each point that has two or three, by its label, spelling and repeat."""
    points: dict[tuple[str, str, int], dict[str, int]] = defaultdict(dict)
    seen: Counter[tuple[str, str, str]] = Counter()
    for number, name in enumerate(header):
        if match := pattern.fullmatch(re.sub(r"\s*[(\[]\w+[)\]]$", "", name)):  # less a unit
            point, gap, axis = match["point"], match["gap"], match["axis"].lower()
            points[point, gap, seen[point, gap, axis]][axis] = number
            seen[point, gap, axis] += 1
    return {key: axes for key, axes in points.items() if len(axes) > 1}


def _coordinate_columns(header: list[str], first_row: list[str]) -> tuple[list[int], Sequence[str]]:
    """The columns of x, y and z of each point in turn, and the points' labels."""
    points = max((_named_axes(header, pattern) for pattern in (_AXIS_LAST, _AXIS_FIRST)), key=len)
    if partial := [key[0] for key, axes in points.items() if len(axes) < 3]:
        raise Refusal(f"each point needs columns for x, y and z, and these have only two: {listing(partial)}")
    if len(points) == 1:
        raise Refusal("it has a row for each point, where a row for each head is expected: id, then x, y, z of each")
    if points:
        columns = [axes[axis] for axes in points.values() for axis in "xyz"]
        return columns, tuple(key[0] or str(number) for number, key in enumerate(points, 1))
    series = defaultdict(list)  # such as V1, V2, ... from R, or ProcCoord1, ... from MorphoJ
    for number, name in enumerate(header[1:], 1):
        if name[-1:].isdigit():
            series[name.rstrip("0123456789")].append(number)
    columns = max(series.values(), key=len, default=[])
    if 2 * len(columns) < len(header):
        columns = [number for number, cell in enumerate(first_row) if number and to_number(cell) is not None]
    if not columns or len(columns) % 3 or columns[-1] - columns[0] != len(columns) - 1:
        raise Refusal(
            f"it has {len(columns):,} columns of numbers after the id, where x, y and z of each point are expected; "
            "name them like n_x, n_y, n_z"
        )
    return columns, numbered(len(columns) // 3)


def _from_rows(rows: Iterator[Row]) -> ShapeTable:
    top, second = next(rows), next(rows, None)
    header, first = [clean(name) for name in top[1]], [second] if second else []
    while len(header) > 1 and not header[-1]:
        header.pop()
    numbers = [to_number(name) for name in header[len(header) // 2 :]]
    if None not in numbers and not (len(numbers) > 1 and (np.diff(np.array(numbers)) == 1).all()):  # no header
        header, first = ["id", *[""] * (len(top[1]) - 1)], [top, *first]
        while len(header) > 1 and not any(cells[len(header) - 1 :][:1] != [""] for _, cells in first):
            header.pop()
    if not first:
        raise Refusal("it has a header and no rows")
    columns, labels = _coordinate_columns(header, first[0][1][: len(header)])
    others = sorted(set(range(len(header))) - set(columns))
    if not others:
        raise Refusal("it has no column of ids")
    names = [plain_name(header[number]) for number in others]
    id_column = others[names.index("id")] if "id" in names else others[0]
    if not header[id_column]:  # the row numbers of R or pandas, unless nothing else looks like an id
        id_column = next((number for number, name in zip(others, names, strict=True) if name in ID_NAMES), id_column)
    in_one_run = columns == list(range(columns[0], columns[0] + len(columns)))
    pick: Callable[[list[str]], Sequence[str]] = itemgetter(
        *([slice(columns[0], columns[-1] + 1)] if in_one_run else columns)
    )
    texts: dict[int, list[str]] = {number: [] for number in others}
    last = max(columns)

    def coordinates() -> Iterator[Floats]:
        for line, cells in chain(first, rows):
            name = clean(cells[id_column]).casefold().rstrip(":") if id_column < len(cells) else ""
            if not any(cells[1:]) or name in _TOTALS or not (name or re.search(r"\d", "".join(cells))):
                continue  # a note, a sum, or a row of units
            if len(cells) <= last:
                raise Refusal(f"line {line} is cut short: it has {len(cells):,} of {len(header):,} cells")
            for number, column in texts.items():
                column.append(clean(cells[number]) if number < len(cells) else "")
            if not texts[id_column][-1]:
                raise Refusal(f"line {line} has no id")
            yield blank_missing(to_coordinates(pick(cells), f"line {line}").reshape(-1, 3))

    points: np.ndarray = np.fromiter(coordinates(), np.dtype((float, (len(labels), 3))))
    ids = tuple(texts.pop(id_column))
    return ShapeTable(ids, points, labels, {header[n]: tuple(cells) for n, cells in texts.items() if header[n]})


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
    """A folder's landmark files. Beside files that can be nothing else, tables are taken for labels and left out."""
    files = list(files_under(folder, MARKUP_SUFFIXES))
    return [path for path in files if path.suffix.lower() not in (".csv", ".tsv")] or files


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
            return _checked(_from_rows(stream_rows(path, MAX_SHAPES_BYTES)))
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
