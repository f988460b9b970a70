"""`craniofacial demo`"""

from pathlib import Path
from typing import Annotated

import typer

from craniofacial.cli.options import Overwrite
from craniofacial.cli.progress import show_progress


def demo(
    out: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")] = Path(
        "craniofacial-demo"
    ),
    overwrite: Overwrite = False,
) -> None:
    """Run all three jobs on simulated heads, and write a page of pictures. Nothing is downloaded."""
    from craniofacial.workflows import demo as workflow

    with show_progress() as progress:
        result = workflow.demo(out, overwrite=overwrite, progress=progress)
    model, accuracy = result.training.model, result.training.validation.accuracy.value
    print(f"Pseudo-landmarks  {len(model.mean):,} points on each of {sum(model.counts)} simulated scans")
    print(f"Classifier        {accuracy:.0%} cross-validated accuracy")
    print(
        f"Defacing          {result.defacing.removed_cm3:.0f} cm3 removed, {result.brain_voxels_changed} brain voxels"
    )
    print(f"Open {(out / workflow.PAGE).resolve()}")
