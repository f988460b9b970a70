"""The `deface` command."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from craniofacial.cli.options import Jobs, Memory, Overwrite, Scheduler, Timeout
from craniofacial.cli.progress import MAX_PROBLEMS_SHOWN, say, show_progress
from craniofacial.cli.scan_options import listed
from craniofacial.errors import Refusal

if TYPE_CHECKING:
    from craniofacial.workflows.deface_log import Run


def deface(
    sources: Annotated[
        list[Path], typer.Argument(metavar="VOLUME|DICOMDIR|DIR...", help="Volumes, DICOM, folders, or a BIDS dataset.")
    ],
    out: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="A volume file for one scan, or else a folder.")
    ] = None,
    method: Annotated[
        Literal["minimal", "squares", "shear", "full"],
        typer.Option(
            help="A thin sheet over the features, the paper's squares, Quickshear's plane, or the whole face."
        ),
    ] = "minimal",
    keep: Annotated[
        list[str] | None, typer.Option(metavar="PARTS", help="Leave these: any of eyes, nose, mouth, ears.")
    ] = None,
    jaw: Annotated[bool, typer.Option("--jaw", help="Remove the chin and jaw line too.")] = False,
    protect: Annotated[
        Path | None, typer.Option(metavar="MASK|DIR", help="Keep a mask's voxels. In a folder: <id>.nii.gz.")
    ] = None,
    points: Annotated[
        Path | None,
        typer.Option(metavar="FILE|DIR", help="Corrected points, such as ex_r, ex_l, sn. In a folder: <id>.mrk.json."),
    ] = None,
    detector: Annotated[
        str,
        typer.Option(
            metavar="model|paper|FILE",
            help="What finds the features: the head model, the paper's detector, or your own.",
        ),
    ] = "model",
    window: Annotated[
        int | None, typer.Option(min=2, max=80, metavar="MM", help="With --detector: the paper's 10, 20 or 40.")
    ] = None,
    cut_from: Annotated[
        Path | None, typer.Option(metavar="SCAN", help="Use the cut of this scan of the same visit.")
    ] = None,
    review: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a page of before and after. It shows the faces.")
    ] = None,
    participant_label: Annotated[
        list[str] | None,
        typer.Option("--participant-label", "--participant_label", metavar="LABEL...", help="BIDS: only these."),
    ] = None,
    retain: Annotated[
        list[str] | None,
        typer.Option(metavar="OPTIONS", help="DICOM: keep any of characteristics, dates (shifted), safe-private."),
    ] = None,
    key: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="DICOM: the secret for new ids, made if absent. Default: ~/.craniofacial/key."
        ),
    ] = None,
    id_map: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="DICOM: two columns, the old patient id and the new.")
    ] = None,
    log: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For status.csv and the run's record. Default: OUT-private.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    memory: Memory = None,
    timeout: Timeout = None,
    overwrite: Overwrite = False,
) -> None:
    """Remove the face from head volumes, and no more.

    The output keeps each volume's format, grid and other voxels, with a clean header. A scan with no face, an unsure
    fit or a failed check is not written. It also runs as a BIDS App: deface BIDS_DIR OUT participant.
    """
    from craniofacial.deface.settings import Settings
    from craniofacial.workflows.deface import deface_files
    from craniofacial.workflows.deface_options import Options
    from craniofacial.workflows.parallel import Resources

    labels = listed(participant_label)
    if out is None and sources[2:3] == [Path("participant")]:
        out, sources = sources[1], [sources[0], *sources[3:]]
    if out is None:
        raise typer.BadParameter("Give the output with -o.")
    if labels:  # the words after the first label arrive as arguments
        labels, sources = [*labels, *map(str, sources[1:])], sources[:1]
    try:
        options = Options(
            Settings(method, frozenset(listed(keep)), jaw),
            protect=protect,
            points=points,
            detector=None if detector == "model" else detector,
            window=window,
            cut_from=cut_from,
            review=review,
            participants=tuple(labels),
            retain=frozenset(listed(retain)),
            key=key,
            id_map=id_map,
            log=log,
        )
    except Refusal as refusal:
        raise typer.BadParameter(str(refusal)) from None
    with show_progress() as progress:
        resources = Resources(jobs, scheduler, memory, timeout)
        run = deface_files(sources, out, options, resources=resources, overwrite=overwrite, progress=progress)
    if run.status:
        _print_batch(run)
    else:
        _print_one(run, out)
    if run.review:
        say(f"Review it in {run.review}, which shows the faces: do not share it.")
    if any(row.went_wrong for row in run.rows):
        raise typer.Exit(1)


def _print_one(run: "Run", out: Path) -> None:
    (row,) = run.rows
    if row.went_wrong:
        say(f"Error: {row.reason}" if row.source in row.reason else f"Error: {row.source}: {row.reason}")
        return
    for note in row.notes:
        say(f"Note: {note}")
    say(f"Wrote {out}: {row.removed_cm3:.0f} cm3 of tissue removed. {row.reason}".strip())
    for name, point in row.fiducials.items():
        print(f"{name:6} {' '.join(f'{number:7.1f}' for number in point)}  (RAS, mm)")


def _print_batch(run: "Run") -> None:
    lines = [f"{row.source}: {row.status}: {row.reason}" for row in run.rows if row.went_wrong]
    groups: dict[str, list[str]] = {}
    for row in run.rows:
        if row.status in ("withheld", "unexamined", "copied"):
            groups.setdefault(f"{row.status.capitalize()} ({row.reason.rstrip('.')})", []).append(row.source)
        for note in row.notes:
            groups.setdefault(f"Note ({note.rstrip('.')})", []).append(row.source)
    _say_some(lines)
    _say_some([f"{what}: {', '.join(names[:3])}" + _more(names, 3) for what, names in sorted(groups.items())])
    for note in run.notes:
        say(note)
    counts, reused = Counter(row.status for row in run.rows), sum(row.reused for row in run.rows)
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    earlier = f" ({reused:,} kept from an earlier run)" if reused else ""
    say(f"{summary}{earlier}. All are listed in {run.status}, which is private.")


def _say_some(lines: list[str]) -> None:
    for line in lines[:MAX_PROBLEMS_SHOWN]:
        say(line)
    if more := _more(lines, MAX_PROBLEMS_SHOWN):
        say(f"...{more}.")


def _more(names: list[str], shown: int) -> str:
    return f" and {len(names) - shown:,} more" if len(names) > shown else ""
