"""`craniofacial similar`"""

from pathlib import Path
from typing import Annotated

import typer

from craniofacial.cli.cohort_options import Region, Replace, Shapes, Shareable, Size, region_of
from craniofacial.cli.progress import say


def similar(
    shapes: Shapes,
    query: Annotated[
        str, typer.Option(metavar="ID|FILE", help="An id among the shapes, a scan, or a table of one shape.")
    ],
    out: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For similar.csv and report.html.")],
    region: Region = "face",
    size: Size = "keep",
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many heads to print and show.")] = 10,
    shareable: Shareable = False,
    overwrite: Replace = False,
) -> None:
    """Rank a cohort by likeness to one head, over the face or a region."""
    from craniofacial.workflows import similar as workflow

    ranking, flags = workflow.similar(
        shapes, query, out, region=region_of(region), size=size, top=top, shareable=shareable, overwrite=overwrite
    )
    for flag in flags:
        say(f"{ranking.query_id}: flagged: {flag}")
    for name, distance in zip(ranking.ids[:top], ranking.distances, strict=False):
        print(f"{distance:8.3f}  {name}")
    say(f"Ranked {len(ranking.ids):,} heads by root mean square distance; see {out / workflow.REPORT}.")
