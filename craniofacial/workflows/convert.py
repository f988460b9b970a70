"""`convert`: shapes from one program's format to another's."""

import re
from pathlib import Path

from craniofacial.errors import Refusal
from craniofacial.formats.folders import files_under
from craniofacial.formats.markups import MARKUP_SUFFIXES, Markups, write_markups
from craniofacial.formats.meshes import LPS_TO_RAS
from craniofacial.formats.output import check_outputs
from craniofacial.formats.shapes import SHAPES_FILE, ShapeTable, read_shapes, write_shapes


def convert(source: Path | str, out: Path | str, *, each: str | None = None, overwrite: bool = False) -> ShapeTable:
    """Write the shapes in `source` as one file, or with `each` (such as "mrk.json") as a folder with a file a head.

    The numbers in the files stay as they are, but that landmarks stored as RAS become LPS.
    """
    source, out = Path(source), Path(out)
    table = read_shapes(source)
    inputs = [source, source / SHAPES_FILE, *(files_under(source, MARKUP_SUFFIXES) if source.is_dir() else ())]
    if each is None:
        check_outputs([out], inputs, overwrite)
        write_shapes(out, table)
        return table
    if f".{each}" not in MARKUP_SUFFIXES:
        raise Refusal(f"A file for each head is one of {' '.join(MARKUP_SUFFIXES)}.")
    names = [re.sub(r'^\.|[<>:"/\\|?*\x00-\x1f]', "_", name) for name in table.ids]
    if len({name.casefold() for name in names}) < len(names):
        raise Refusal("Some ids differ only in letter case or in signs that a file's name cannot hold; rename them.")
    files = [out / f"{name}.{each}" for name in names]
    check_outputs(files, inputs, overwrite)
    for file, points in zip(files, table.points, strict=True):
        write_markups(file, Markups(points * LPS_TO_RAS, table.labels))
    return table
