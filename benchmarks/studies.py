"""Large studies made cheaply from a few scans, for the benchmarks of scale and speed."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from craniofacial.formats.labels import read_labels
from craniofacial.formats.shapes import ShapeTable, read_shapes, write_shapes
from craniofacial.formats.tables import write_table

NOISE = 0.1  # mm, so that the heads span as many components as there are heads or coordinates


def linked(folder: Path, sources: Sequence[Path], count: int) -> Path:
    """A folder of `count` links that go round the sources."""
    folder.mkdir(parents=True)
    for number in range(count):
        source = sources[number % len(sources)]
        (folder / f"copy_{number:05d}{''.join(source.suffixes)}").symlink_to(source.resolve())
    return folder


def drawn_shapes(folder: Path, extracted: Path, labels: Path, count: int) -> Path:
    """A folder with shapes.csv, its recipe and labels.csv, of heads drawn from a Gaussian fitted to each class."""
    table, rng = read_shapes(extracted), np.random.default_rng(0)
    known, classes = np.unique(np.array(read_labels(labels, table.ids).text("sex")), return_inverse=True)
    means = np.array([table.points[classes == number].mean(axis=0) for number in range(len(known))])
    drawn = np.arange(count) % len(known)
    mixing = rng.normal(size=(count, len(classes))) / np.sqrt(len(classes))
    points = means[drawn] + np.tensordot(mixing, table.points - means[classes], 1)
    points += rng.normal(0, NOISE, points.shape)
    ids = [f"drawn_{number:05d}" for number in range(count)]
    write_shapes(folder / "shapes.csv", ShapeTable(ids, points, table.labels))
    write_table(folder / "labels.csv", ["id", "sex"], zip(ids, known[drawn].tolist(), strict=True))
    shutil.copy(extracted / "recipe.json", folder)
    return folder
