"""`craniofacial predict`"""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from craniofacial.cli.options import Jobs, Memory, Overwrite, Scheduler, Timeout
from craniofacial.cli.progress import MAX_PROBLEMS_SHOWN, say, show_progress


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL.json", help="A model that train wrote.")],
    inputs: Annotated[
        list[Path], typer.Argument(metavar="SHAPES|MESH...", help="Tables of shapes, or scans and folders of scans.")
    ],
    out: Annotated[Path, typer.Option("--output", "-o", metavar="PREDICTIONS.csv", help="One row for each head.")],
    covariates: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Ids and the covariates that the model adjusts for.")
    ] = None,
    units: Annotated[
        Literal["mm", "cm", "m"] | None, typer.Option(help="The scans' unit. Default: told from the face's size.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    memory: Memory = None,
    timeout: Timeout = None,
    overwrite: Overwrite = False,
) -> None:
    """Classify shapes, or raw scans by the model's own recipe, and flag heads unlike any it was trained on."""
    from craniofacial.workflows import predict as workflow
    from craniofacial.workflows.parallel import Resources

    with show_progress() as progress:
        results = workflow.predict(
            model,
            inputs,
            out,
            covariates=covariates,
            units=units,
            overwrite=overwrite,
            resources=Resources(jobs, scheduler, memory, timeout),
            progress=progress,
        )
    problems = sorted((each for each in results if each.reason), key=lambda each: each.status == "flagged")
    for each in problems[:MAX_PROBLEMS_SHOWN]:
        say(f"{each.id}: {each.status}: {each.reason}")
    counts = Counter(each.predicted for each in results if each.predicted) + Counter(each.status for each in problems)
    say(f"{', '.join(f'{name}: {count:,}' for name, count in counts.items())}; see {out}.")
    if not all(each.predicted for each in results):
        raise typer.Exit(1)
