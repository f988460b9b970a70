"""The `compare` command."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from craniofacial.cli.cohort_options import Scale, Seed, Size
from craniofacial.cli.options import Jobs, Memory, Overwrite, Scheduler, Timeout
from craniofacial.cli.progress import finish, say, show_progress
from craniofacial.cli.scan_options import Landmarks, Units, listed

if TYPE_CHECKING:
    from craniofacial.analysis.comparison import Trial


def compare(
    scans: Annotated[list[Path], typer.Argument(metavar="MESHDIR...", help="Folders of scans, or scans.")],
    labels: Annotated[Path, typer.Option(metavar="TABLE", help="Ids and classes.")],
    out: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="The folder for the results.")],
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column to predict, if there is a choice.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="1 × 5 folds instead of the paper's 10 × 10.")] = False,
    rows: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Only these of LMK, P35, P45, P55, P65, Hammond, Claes and Distances."),
    ] = None,
    folds: Annotated[int | None, typer.Option(min=2, metavar="N", help="Of the cross-validation.")] = None,
    repeats: Annotated[int | None, typer.Option(min=1, metavar="N", help="Of the cross-validation.")] = None,
    size: Size = "keep",
    subject: Annotated[str | None, typer.Option(metavar="COLUMN", help="Keep each person's scans in one fold.")] = None,
    adjust: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Columns whose linear effect on shape is removed.")
    ] = None,
    scale: Scale = True,
    units: Units = None,
    landmarks: Landmarks = None,
    corrections: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", exists=True, help="An output of extract, whose corrections and exclusions apply here."
        ),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    memory: Memory = None,
    timeout: Timeout = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare landmarks, grids, dense models and distance matrices on one cohort, as in the paper's Figure 3.

    Writes OUT/comparison.csv, report.html and status.csv.
    """
    from craniofacial.analysis.comparison import ROWS
    from craniofacial.workflows import compare as workflow
    from craniofacial.workflows.parallel import Resources

    spellings = {spelling.lower(): name for name in ROWS for spelling in (name, name[:3])}
    if unknown := [name for name in listed(rows) if name.lower() not in spellings]:
        raise typer.BadParameter(f"There is no row {unknown[0]}; choose from {', '.join(ROWS)}.")
    usual = workflow.QUICK if quick else workflow.PAPER
    settings = replace(usual, folds=folds or usual.folds, repeats=repeats or usual.repeats)
    with show_progress() as progress:
        result = workflow.compare(
            scans,
            labels,
            out,
            replace(settings, size=size, adjust=tuple(listed(adjust)), scale=scale, seed=seed),
            rows=[spellings[name.lower()] for name in listed(rows)] or list(ROWS),
            column=column,
            subject=subject,
            units=units,
            landmarks=landmarks,
            corrections=corrections,
            resources=Resources(jobs, scheduler, memory, timeout),
            overwrite=overwrite,
            progress=progress,
        )
    for note in result.intake.notes:
        say(f"Note: {note.text(most=20)}")
    print(f"{'Method':10}{'Points':>7}{'On points':>16}{'On components':>16}")
    for row in result.rows:
        print(f"{row.name:10}{row.point_count:7,}{_accuracy(row.points):>16}{_accuracy(row.components):>16}")
    print(f"Majority baseline {result.rows[0].components.validation.baseline:.1%}. Report: {out / 'report.html'}")
    finish([outcome for outcome, row in zip(result.outcomes, result.statuses, strict=True) if row.status != "excluded"])


def _accuracy(trial: "Trial | None") -> str:
    if trial is None:
        return "-"
    return f"{trial.validation.accuracy.value:.1%}" + ("" if trial.spread is None else f" +- {100 * trial.spread:.1f}")
