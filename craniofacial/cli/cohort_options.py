"""The arguments and options that the commands on a table of shapes share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Shapes = Annotated[
    list[Path], typer.Argument(metavar="SHAPES...", help="Tables of shapes, or extract's folders, all of one recipe.")
]
Size = Annotated[
    Literal["keep", "remove"],
    typer.Option("--size", help="Keep size, or scale all heads to one. Size that extract removed stays removed."),
]
Scale = Annotated[
    bool,
    typer.Option(help="Divide points by their noise; level components and choose them in bands. The paper does not."),
]
Region = Annotated[
    str, typer.Option("--region", metavar="NAME", help="face, midface, nose, forehead, or point names with commas.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, max=2**32 - 1, metavar="N", help="Seeds every random choice.")]
Shareable = Annotated[
    bool,
    typer.Option("--shareable", help="Leave individual faces, ids and the means of small groups out of the report."),
]
Replace = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist. Never an input.")]


def listed(text: str) -> tuple[str, ...]:
    """The names in a list with commas."""
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def region_of(text: str) -> str | tuple[str, ...]:
    return listed(text) if "," in text else text.strip()
