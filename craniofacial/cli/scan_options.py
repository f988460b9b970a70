"""Options about scans that `extract`, `correct` and `compare` share."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

Units = Annotated[
    Literal["mm", "cm", "m"] | None, typer.Option(help="The meshes' unit. Default: told from each face's size.")
]
Mirror = Annotated[
    list[str] | None,
    typer.Option(
        metavar="IDS|FILE",
        help="Reflect these scans: ids with commas between, a pattern such as '*_left', or a file of one id a line.",
    ),
]
Landmarks = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR|FILE",
        exists=True,
        help="Your own landmarks, in place of the automatic ones: a folder of files named as the scans, or one file.",
    ),
]


def listed(values: list[str] | None) -> list[str]:
    """The entries of an option that may be repeated, and may have commas between its entries."""
    return [entry.strip() for value in values or () for entry in value.split(",") if entry.strip()]


def numbers(text: str, count: int, option: str) -> tuple[float, ...]:
    try:
        values = tuple(map(float, text.split(",")))
    except ValueError:
        values = ()
    if len(values) != count or not all(map(math.isfinite, values)):
        raise typer.BadParameter(f"{option} needs {count} numbers with commas between, not {text!r}.")
    return values


def mirrored_ids(values: list[str] | None) -> list[str]:
    """The ids and patterns that --mirror names, itself or in a file."""
    from craniofacial.formats.extraction import read_ids

    is_list = {entry: entry.lower().endswith((".txt", ".csv", ".tsv")) for entry in listed(values)}
    return [name for entry, in_file in is_list.items() for name in (read_ids(Path(entry)) if in_file else [entry])]
