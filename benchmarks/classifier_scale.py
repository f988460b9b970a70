"""`train`, `similar` and `cluster` on the grids of 5,000 simulated heads. Takes a few minutes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import CRANIOFACIAL, print_table, scratch, time_command
from craniofacial.face.found import Face
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.formats.extraction import SHAPES, write_recipe
from craniofacial.formats.shapes import ShapeTable, write_shapes
from craniofacial.landmarks.grid import sample_grid
from craniofacial.landmarks.recipe import Recipe

HEADS = 5000


def write_cohort(folder: Path) -> None:
    """Grids sampled in the heads' true frames, with 0.1 mm of noise; the class is a noisy function of the shape."""
    rng, prior, recipe = np.random.default_rng(0), load_prior(), Recipe()
    weights, shapes = rng.normal(size=(HEADS, len(prior.modes))), []
    for head in map(prior.head, weights):
        face = Face(np.eye(4), "mm", 1.0, landmarks_of(head.points), frozenset(), head.points, 1.0)
        shapes.append(sample_grid(head, face, recipe.grid).points + rng.normal(0, 0.1, (len(recipe.labels), 3)))
    trend = weights @ (rng.normal(size=len(prior.modes)) / np.sqrt(1 + np.arange(len(prior.modes))))
    classes = np.where(trend / trend.std() + rng.normal(0, 0.3, HEADS) > 0, "a", "b").tolist()
    ids = [f"head_{number:04}" for number in range(HEADS)]
    write_shapes(folder / SHAPES, ShapeTable(ids, np.array(shapes), recipe.labels, {"class": classes}))
    write_recipe(folder, recipe)


def rows(folder: Path) -> Iterator[list[Any]]:
    commands: list[tuple[list[Any], str]] = [
        (["train", "-o", folder / "model.json"], "model.report.html"),
        (["similar", "--query", "head_0000", "-o", folder / "similar"], "similar/report.html"),
        (["cluster", "-o", folder / "cluster"], "cluster/report.html"),
    ]
    for command, report in commands:
        timing = time_command([*CRANIOFACIAL, *command, folder / SHAPES])
        yield [command[0], timing.cpu, timing.wall, timing.megabytes, (folder / report).stat().st_size / 1e6]


def main() -> None:
    with scratch() as folder:
        write_cohort(folder)
        print_table(["Command", "CPU s", "Wall s", "Peak MB", "Report MB"], rows(folder))


if __name__ == "__main__":
    main()
