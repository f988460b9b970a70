"""`craniofacial cluster`"""

from pathlib import Path
from typing import Annotated

import typer

from craniofacial.cli.cohort_options import Region, Replace, Seed, Shapes, Shareable, Size, region_of
from craniofacial.cli.progress import show_progress


def cluster(
    shapes: Shapes,
    out: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For groups.csv, means/ and report.html.")],
    groups: Annotated[
        int | None,
        typer.Option("--groups", "-k", min=2, max=50, metavar="N", help="Default: the best silhouette, of 2 to 8."),
    ] = None,
    region: Region = "face",
    size: Size = "keep",
    seed: Seed = 0,
    shareable: Shareable = False,
    overwrite: Replace = False,
) -> None:
    """Group a cohort by shape, and show each group's mean face."""
    from craniofacial.workflows import cluster as workflow

    with show_progress() as progress:
        clustering = workflow.cluster(
            shapes,
            out,
            groups=groups,
            region=region_of(region),
            size=size,
            seed=seed,
            shareable=shareable,
            overwrite=overwrite,
            progress=progress,
        )
    print(f"{len(clustering.counts)} groups, of {', '.join(f'{count:,}' for count in clustering.counts)} heads.")
    print(clustering.verdict)
    print(f"See {out / workflow.REPORT}.")
