"""The options that several commands share."""

from typing import Annotated

import typer

Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Processes to use. Default: all cores, as memory allows."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler, whose workers see the same files."
    ),
]
Memory = Annotated[
    float | None,
    typer.Option("--memory", min=0, metavar="GB", help="Memory for all processes. Default: 3/4 of what is free."),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        "--timeout", min=1, metavar="SECONDS", help="Give up on one input of a batch after this. Default: 600."
    ),
]
Overwrite = Annotated[
    bool,
    typer.Option("--overwrite", help="Replace files that an earlier run of this job did not write. Never an input."),
]
