"""The `extract` command."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from craniofacial.cli.options import Jobs, Memory, Overwrite, Scheduler, Timeout
from craniofacial.cli.progress import MAX_PROBLEMS_SHOWN, finish, say, show_progress
from craniofacial.cli.scan_options import Landmarks, Mirror, Units, listed, mirrored_ids, numbers
from craniofacial.errors import Refusal


def extract(
    scans: Annotated[list[Path], typer.Argument(metavar="MESH|DIR...", help="Meshes, head volumes, or folders.")],
    out: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="The folder for the results.")],
    method: Annotated[
        Literal["grid", "landmarks", "dense", "mask"],
        typer.Option(help="Plane grid, the 24 landmarks, Hammond's dense model, or Claes's mask."),
    ] = "grid",
    planes: Annotated[int, typer.Option(metavar="M", help="Planes of the grid.")] = 35,
    above: Annotated[
        int | None, typer.Option(metavar="K", help="How many of them lie above the sellion. Default: a seventh.")
    ] = None,
    points: Annotated[int, typer.Option(metavar="N", help="Points on each plane.")] = 35,
    region: Annotated[
        str,
        typer.Option(
            metavar="NAME|L,R,B,T",
            help="The grid's extent: face, midface, nose, forehead, or a box. Across, -1 to 1 is from the subject's "
            "right to left; up, 0 is the chin tip and 1 the sellion.",
        ),
    ] = "face",
    units: Units = None,
    size: Annotated[
        Literal["keep", "remove"],
        typer.Option(help="Remove scales every face to one size, so that scans of unknown unit join the table."),
    ] = "keep",
    mirror: Mirror = None,
    landmarks: Landmarks = None,
    omit: Annotated[
        list[str] | None, typer.Option(metavar="LABELS", help="Leave these out of the landmarks, as in t_l,t_r.")
    ] = None,
    template: Annotated[
        Path | None, typer.Option(metavar="MESH", exists=True, help="Your own mask, or base mesh for dense.")
    ] = None,
    template_landmarks: Annotated[
        Path | None, typer.Option(metavar="FILE", exists=True, help="Landmarks on that template.")
    ] = None,
    meshes: Annotated[
        bool, typer.Option("--meshes", help="Also write each cleaned, pose-normalised mesh and its transform.")
    ] = False,
    asymmetry: Annotated[bool, typer.Option("--asymmetry", help="Also write each scan's asymmetry map.")] = False,
    distances: Annotated[
        bool, typer.Option("--distances", help="Also write the principal components of the distance matrices.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    memory: Memory = None,
    timeout: Timeout = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the face on each scan and measure its pseudo-landmarks.

    Writes OUT/<scan>.mrk.json, shapes.csv, status.csv, recipe.json and report.html. To override a scan's nose
    tip, sellion, chin or symmetry plane, or to exclude it, use `craniofacial correct` and run this again.
    """
    from craniofacial.landmarks.names import standard_label
    from craniofacial.landmarks.recipe import Recipe
    from craniofacial.workflows import extract as workflow
    from craniofacial.workflows.parallel import Resources

    extent: Any = numbers(region, 4, "--region") if "," in region else region
    if template_landmarks and not template:
        raise typer.BadParameter("--template-landmarks needs --template.")
    if template and method not in ("dense", "mask"):
        raise typer.BadParameter("--template needs --method dense or mask.")
    try:
        recipe = Recipe(method, planes, above, points, extent, size, omit=tuple(map(standard_label, listed(omit))))
    except Refusal as refusal:
        raise typer.BadParameter(str(refusal)) from None
    with show_progress() as progress:
        result = workflow.extract(
            scans,
            out,
            recipe,
            units=units,
            mirror=mirrored_ids(mirror),
            landmarks=landmarks,
            template=template,
            template_landmarks=template_landmarks,
            meshes=meshes,
            asymmetry_maps=asymmetry,
            distances=distances,
            resources=Resources(jobs, scheduler, memory, timeout),
            overwrite=overwrite,
            progress=progress,
        )
    flagged = sorted((row for row in result.rows if row.status == "flagged"), key=lambda row: row.in_table)
    for row in flagged[:MAX_PROBLEMS_SHOWN]:
        say(f"{row.id}: flagged: {row.reason}")
    say(
        f"{sum(row.in_table for row in result.rows):,} of {len(result.rows):,} scans are in {out / 'shapes.csv'}"
        + (f"; {len(flagged):,} flagged" if flagged else "")
        + f". Check them in {out / 'report.html'}."
    )
    finish([outcome for outcome, row in zip(result.outcomes, result.rows, strict=True) if row.status != "excluded"])
