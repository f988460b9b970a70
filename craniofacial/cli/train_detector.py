"""`craniofacial train-detector`"""

from pathlib import Path
from typing import Annotated

import typer

from craniofacial.cli.options import Overwrite
from craniofacial.cli.progress import show_progress


def train_detector(
    volumes: Annotated[list[Path], typer.Argument(metavar="VOLUME|DIR...", help="Head scans.")],
    out: Annotated[Path, typer.Option("--output", "-o", metavar="DETECTOR.json", help="For deface --detector.")],
    points: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Markups files named as the scans. Default: beside them.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train the Gabor feature detector on your own annotations, and print its leave-one-out errors.

    Label the points ex_r en_r en_l ex_l (corners of the eyes), al_r sn al_l (nose) and ch_r sto ch_l (mouth),
    where _r is the subject's right. Leave out those that are not in view.
    """
    from craniofacial.workflows import train_detector as workflow

    with show_progress() as progress:
        pairs = workflow.annotated_volumes(volumes, points)
        trained = workflow.train_detector(pairs, out, overwrite=overwrite, progress=progress)
    width = max(map(len, trained.errors))
    print(f"{trained.scans} scans of {trained.people} people. Errors in mm, on people left out of training:")
    print(f"{'search':{width}}", *workflow.ERROR_COLUMNS, sep="  ")
    for name, errors in trained.errors.items():
        cells = (f"{error:{len(column)}.1f}" for column, error in zip(workflow.ERROR_COLUMNS, errors, strict=True))
        print(f"{name:{width}}", *cells, sep="  ")
