"""Simulated heads in the scene."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import slicer

from craniofacial.landmarks.recipe import Recipe
from craniofacial.scene.jobs import samples as jobs
from craniofacial.scene.nodes import set_model, set_table, set_volume, smooth_shaded
from craniofacial.scene.results import store_facts
from craniofacial.scene.task import Steps
from craniofacial.surface.mesh import Mesh

COHORT_HEADS = 40


@dataclass(frozen=True)
class SampleCohort:
    """Tables of shapes and labels, and a head of the class "case" that is not among them."""

    shapes: slicer.vtkMRMLTableNode
    labels: slicer.vtkMRMLTableNode
    head: slicer.vtkMRMLModelNode


def head_scan() -> Steps[slicer.vtkMRMLModelNode]:
    scan = yield jobs.head_scan
    return _model("SampleHead", scan.mesh)


def head_volume() -> Steps[slicer.vtkMRMLScalarVolumeNode]:
    scan = yield jobs.head_volume
    node = _new("vtkMRMLScalarVolumeNode", "SampleMRI")
    set_volume(node, scan.volume)
    return node


def cohort() -> Steps[SampleCohort]:
    ids, groups, points, head = yield partial(jobs.cohort, COHORT_HEADS)
    recipe = Recipe()
    names = [f"{label}_{axis}" for label in recipe.labels for axis in "xyz"]
    shapes, labels = _new("vtkMRMLTableNode", "SampleShapes"), _new("vtkMRMLTableNode", "SampleLabels")
    set_table(shapes, {"id": ids, **dict(zip(names, np.round(points.reshape(len(ids), -1).T, 3), strict=True))})
    store_facts(shapes, recipe=recipe.to_dict())
    set_table(labels, {"id": ids, "group": groups})
    return SampleCohort(shapes, labels, _model("NewHead", head))


def _new(class_name: str, name: str) -> slicer.vtkMRMLNode:
    return slicer.mrmlScene.AddNewNodeByClass(class_name, slicer.mrmlScene.GenerateUniqueName(name))


def _model(name: str, mesh: Mesh) -> slicer.vtkMRMLModelNode:
    node = _new("vtkMRMLModelNode", name)
    set_model(node, smooth_shaded(mesh))
    return node
