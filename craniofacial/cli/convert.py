"""The `convert` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from craniofacial.cli.options import Overwrite
from craniofacial.cli.progress import say


def convert(
    shapes: Annotated[
        Path, typer.Argument(metavar="SHAPES", help="A table, a TPS file, or a folder of landmark files.")
    ],
    out: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="OUT", help="A .csv, .tsv, .xlsx, .tps or, for MorphoJ, .txt file."),
    ],
    each: Annotated[
        Literal["mrk.json", "fcsv"] | None, typer.Option(help="Make OUT a folder with such a file for each head.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Convert shapes between CSV, TPS, MorphoJ text and Slicer's landmark files."""
    from craniofacial.workflows import convert as workflow

    table = workflow.convert(shapes, out, each=each, overwrite=overwrite)
    say(f"Wrote {len(table.ids):,} heads of {len(table.labels):,} points to {out}.")
