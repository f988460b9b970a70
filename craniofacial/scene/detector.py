"""Annotations for the paper's detector, and its training."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import slicer

from craniofacial.deface.features import FEATURE_POINTS
from craniofacial.errors import Refusal
from craniofacial.scene.deface import MODULE, Features
from craniofacial.scene.jobs import detector as jobs
from craniofacial.scene.nodes import file_of, own_volume, set_table
from craniofacial.scene.results import Results
from craniofacial.scene.task import Steps

if TYPE_CHECKING:
    from craniofacial.workflows.train_detector import DetectorTraining

ERRORS = "detector errors"


def save_annotation(node: slicer.vtkMRMLScalarVolumeNode, volumes: Path, annotations: Path) -> Steps[Path]:
    """Write a volume's ten features, in its file's coordinates, under the name that its file has in `volumes`."""
    if (file := file_of(node)) is None:
        raise Refusal(f"{node.GetName()} has no file. Save it in the folder of volumes first.")
    points = Features(node).placed()
    if missing := [label for label in FEATURE_POINTS if label not in points]:
        raise Refusal(f"These points are not placed yet: {', '.join(missing)}.")
    placed = np.array([points[label] for label in FEATURE_POINTS])
    return (yield partial(jobs.write_annotation, own_volume(node), file, volumes, annotations, placed))


def train(volumes: Path, annotations: Path, out: Path, overwrite: bool = False) -> Steps["DetectorTraining"]:
    """Train on the volumes that have an annotation, and put the leave-one-out errors in a table."""
    trained, names = yield partial(jobs.train, volumes, annotations, out, overwrite)
    errors = np.round(list(trained.errors.values()), 1).T
    columns = {"search": list(trained.errors), **{f"{name} (mm)": row for name, row in zip(names, errors, strict=True)}}
    set_table(Results(MODULE).node(ERRORS, "vtkMRMLTableNode"), columns)
    return trained
