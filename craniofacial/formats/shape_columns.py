"""Which columns of a table of shapes hold the ids, and which the x, y and z of each point."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from craniofacial.errors import Refusal, listing
from craniofacial.formats.cells import clean, to_number
from craniofacial.formats.labels import ID_NAMES, plain_name
from craniofacial.formats.markups import numbered

_AXIS_LAST = re.compile(r"(?P<point>.*?)(?P<gap>[ _.:-]*)(?P<axis>[xyz])", re.IGNORECASE)
_AXIS_FIRST = re.compile(r"(?P<axis>[xyz])(?P<gap>[ _.:-]*)(?P<point>.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The columns' names; those of x, y and z of each point in turn; the points' labels; the rest, the ids first."""

    header: Sequence[str]
    coordinates: Sequence[int]
    labels: Sequence[str]
    texts: Sequence[int]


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


def is_header(cells: Sequence[str]) -> bool:
    """Whether a first row names columns, even as 0, 1, 2, ..., or is already a head, as MorphoJ allows."""
    filled = [cell for cell in cells if clean(cell)]
    numbers = [to_number(cell) for cell in filled[len(filled) // 2 :]]
    return None in numbers or (len(numbers) > 1 and bool((np.diff(np.array(numbers)) == 1).all()))


def layout_of(names: Sequence[str] | None, first_row: list[str]) -> Layout:
    """The layout of a table with this header, or none, and this first head."""
    header = [clean(name) for name in names or first_row]
    while len(header) > 1 and not header[-1]:
        header.pop()
    header = header if names else ["id", *[""] * (len(header) - 1)]
    coordinates, labels = _coordinate_columns(header, first_row[: len(header)])
    others = {number: plain_name(header[number]) for number in sorted(set(range(len(header))) - set(coordinates))}
    if not others:
        raise Refusal("it has no column of ids")
    ids = next((number for number, name in others.items() if name == "id"), min(others))
    if not header[ids]:  # the row numbers of R or pandas, unless nothing else looks like an id
        ids = next((number for number, name in others.items() if name in ID_NAMES), ids)
    return Layout(
        header, coordinates, labels, [ids, *(number for number in others if number != ids and header[number])]
    )
