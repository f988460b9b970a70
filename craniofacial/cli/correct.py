"""The `correct` command."""

from pathlib import Path
from typing import Annotated

import typer

from craniofacial.cli.progress import say
from craniofacial.cli.scan_options import Units, numbers


def correct(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder that extract wrote.")],
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Scans, as status.csv names them.")],
    point: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=R,A,S", help="A landmark, such as prn (nose tip), se (sellion) or pg (chin tip)."),
    ] = None,
    points: Annotated[
        Path | None, typer.Option(metavar="FILE", exists=True, help="Labelled landmarks, from a markups file.")
    ] = None,
    plane: Annotated[
        str | None, typer.Option(metavar="R,A,S,R,A,S", help="A point on the symmetry plane, then its normal.")
    ] = None,
    units: Units = None,
    mirror: Annotated[bool | None, typer.Option("--mirror/--no-mirror", help="Reflect it in the table.")] = None,
    exclude: Annotated[bool | None, typer.Option("--exclude/--include", help="Leave it out of the table.")] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="First forget its earlier corrections.")] = False,
) -> None:
    """Store corrections to scans, which every later run of extract into OUT applies.

    Coordinates are RAS, as Slicer shows them with the scan open.
    """
    from craniofacial.workflows.correct import correct_scans

    pairs = (entry.partition("=") for entry in point or ())
    placed = {label: numbers(place, 3, f"--point {label}=") for label, _, place in pairs}
    changes: dict[str, object] = {"units": units, "mirror": mirror, "exclude": exclude, "note": note}
    if plane:
        values = numbers(plane, 6, "--plane")
        changes["plane"] = (values[:3], values[3:])
    changes = {name: value for name, value in changes.items() if value is not None}
    if not (changes or placed or points or clear):
        raise typer.BadParameter("Say what to correct, as with --point or --exclude.")
    if len(ids) > 1 and (placed or points or plane):
        raise typer.BadParameter("Points and planes belong to one scan.")
    correct_scans(out, ids, points=placed, points_file=points, clear=clear, **changes)
    say("Stored. Run the same extract command again to bring the tables up to date.")
