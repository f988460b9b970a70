"""Rohlf's TPS files of 3D landmarks, as tpsDig, geomorph and MorphoJ read and write them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal, listing
from craniofacial.formats.cells import clean, decimals_for, to_coordinates, to_number
from craniofacial.formats.output import write_bytes
from craniofacial.formats.reading import text_lines

MAX_TPS_BYTES = 16 * 2**30
_KEYWORD = re.compile(r"([A-Za-z]\w*)\s*=(.*)")


@dataclass
class _Specimen:
    line: int
    count: int = 0
    cells: list[str] = field(default_factory=list)
    keywords: dict[str, str] = field(default_factory=dict)


def _specimens(lines: Iterable[str]) -> Iterator[_Specimen]:
    specimen = None
    for number, line in enumerate(map(str.strip, lines), 1):
        keyword = "=" in line and _KEYWORD.fullmatch(line)
        name, value = (keyword[1].upper(), clean(keyword[2])) if keyword else ("", "")
        if name in ("LM", "LM3"):
            if specimen:
                yield specimen
            specimen = _Specimen(number)
        if specimen is None or not line:
            continue
        if name in ("LM", "LM3", "POINTS"):  # the points of curves follow the landmarks, as in geomorph
            if not value.isdecimal() or len(value) > 12:
                raise Refusal(f"line {number} should give a number of points")
            specimen.count += int(value)
        elif name:
            specimen.keywords[name] = value
        elif len(cells := line.split()) == 3:
            specimen.cells += cells
        else:
            raise Refusal(f"line {number} has {len(cells)} values; each landmark needs x, y and z")
    if specimen is None:
        raise Refusal("it has no LM3= line, as a TPS file would")
    yield specimen


def read_tps(path: Path) -> list[tuple[str, Floats]]:
    """Each specimen's id and its points (k, 3), times its SCALE; NaN where they are NA, or -1 throughout."""
    found, unscaled = [], []
    with text_lines(path, MAX_TPS_BYTES) as lines:
        for number, specimen in enumerate(_specimens(lines), 1):
            where = f"the specimen at line {specimen.line}"
            if len(specimen.cells) != 3 * specimen.count:
                raise Refusal(f"{where} promises {specimen.count:,} points and has {len(specimen.cells) // 3:,}")
            points = to_coordinates(specimen.cells, where).reshape(-1, 3)
            points[(points == -1).all(axis=1)] = np.nan
            name = (
                specimen.keywords.get("ID") or PureWindowsPath(specimen.keywords.get("IMAGE", "")).stem or str(number)
            )
            scale = to_number(specimen.keywords.get("SCALE", ""))
            if scale is None or scale <= 0:
                raise Refusal(f"{where} has a SCALE that is not a positive number")
            if np.isnan(scale):
                unscaled.append(name)
            found.append((name, points if np.isnan(scale) else points * scale, scale))
    if unscaled and any(scale != 1 and not np.isnan(scale) for _, _, scale in found):
        raise Refusal(f"some specimens have a SCALE and others none ({listing(unscaled)}), so their sizes would differ")
    return [(name, points) for name, points, _ in found]


def write_tps(path: Path, specimens: Iterable[tuple[str, Floats]]) -> None:
    """Write ids and points (k, 3), with NA for a missing one."""

    def block(name: str, points: Floats) -> bytes:
        number = f"%.{decimals_for(points, 8)}f"
        rows = (f"{number} {number} {number}\n" * len(points) % tuple(points.ravel().tolist())).replace("nan", "NA")
        return f"LM3={len(points)}\n{rows}ID={' '.join(name.split())}\n\n".encode()

    write_bytes(path, (block(name, points) for name, points in specimens))
