"""The `audit` command."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from craniofacial.cli.options import Jobs, Memory, Overwrite, Scheduler, Timeout
from craniofacial.cli.progress import say, show_progress


def audit(
    sources: Annotated[list[Path], typer.Argument(metavar="VOLUME|DIR...", help="Volumes, DICOM, or folders.")],
    out: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="TABLE", help="Also write the verdicts as a table.")
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 1 unless every volume's verdict is none.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    memory: Memory = None,
    timeout: Timeout = None,
    overwrite: Overwrite = False,
) -> None:
    """Say of each volume whether a face remains: face, partial, unsure or none.

    It looks at the voxels, not at headers or file names.
    """
    from craniofacial.workflows.audit import audit_files
    from craniofacial.workflows.parallel import Resources
    from craniofacial.workflows.volume_scans import NOT_A_VOLUME

    with show_progress() as progress:
        resources = Resources(jobs, scheduler, memory, timeout)
        findings = audit_files(sources, out, resources=resources, overwrite=overwrite, progress=progress)
    for finding in findings:
        if finding.reason != NOT_A_VOLUME:
            print("".join(filter(str.isprintable, f"{finding.verdict:10} {finding.source}: {finding.reason}")))
    counts = Counter(finding.verdict for finding in findings)
    if len(findings) > 1:
        say(", ".join(f"{count:,} {verdict}" for verdict, count in counts.items()) + ".")
    if counts.keys() & {"refused", "failed", *(("face", "partial", "unsure") if strict else ())}:
        raise typer.Exit(1)
