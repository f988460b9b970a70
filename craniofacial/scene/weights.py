"""A model's weighted points, as coloured balls on its mean face or on a scan."""

import numpy as np
import slicer
import vtk

from craniofacial.analysis.model import Model
from craniofacial.arrays import Floats
from craniofacial.face.found import FACE_TO_RAS
from craniofacial.scene.nodes import add_point_values, colour_by, set_colour_ramp, set_model, smooth_shaded, vtk_points
from craniofacial.scene.results import Results
from craniofacial.scene.source import Source
from craniofacial.surface.mesh import Mesh, transform_points

WEIGHTS, MEAN, _COLOURS = "weighted points", "mean face", "weight colours"
_ARRAY = "weight"
_RAMP = ((1.0, 0.93, 0.45), (0.98, 0.55, 0.15), (0.8, 0.1, 0.15), (0.35, 0.0, 0.3))


def morphed(model: Model, start: str, end: str, amount: float) -> Floats:
    """The mean shape at 0, the mean of class `start` at -1 and of `end` at 1; further out exaggerates."""
    return model.pushed(end if amount > 0 else start, abs(amount)) if amount else model.mean


def show_on_mean(results: Results, model: Model, shape: Floats, threshold: float) -> slicer.vtkMRMLModelNode:
    """Draw the model's mean, or a morph of it, upright. Without a surface, its points are small balls."""
    points = shape if model.recipe is None else transform_points(FACE_TO_RAS, shape)
    surface = (
        _balls(points, _radius(points, len(points)) / 2)
        if model.triangles is None
        else smooth_shaded(Mesh(points, model.triangles))
    )
    mean = results.node(MEAN, "vtkMRMLModelNode")
    set_model(mean, surface)
    mean.SetDisplayVisibility(True)
    weighted = _show(results, model, points, threshold)
    weighted.SetAndObserveTransformNodeID(mean.GetTransformNodeID())
    return weighted


def show_on_scan(
    results: Results, model: Model, source: Source, points: Floats, threshold: float
) -> slicer.vtkMRMLModelNode:
    """Draw the weights at `points`, the model's points as measured on that scan, in world coordinates."""
    weighted = _show(results, model, source.to_local(points), threshold)
    source.carry(weighted)
    if mean := results.find(MEAN):
        mean.SetDisplayVisibility(False)
    return weighted


def set_threshold(results: Results, threshold: float) -> None:
    """Show only the points whose weight is above this."""
    if weighted := results.find(WEIGHTS):
        display = weighted.GetDisplayNode()
        display.SetThresholdEnabled(True)
        display.SetThresholdRange(threshold + 1e-12, 1e12)


def _show(results: Results, model: Model, points: Floats, threshold: float) -> slicer.vtkMRMLModelNode:
    is_new = results.find(WEIGHTS) is None
    weighted = results.node(WEIGHTS, "vtkMRMLModelNode")
    set_model(weighted, _balls(points, _radius(points, int(np.count_nonzero(model.strength))), model.strength))
    if is_new:
        colours = results.node(_COLOURS, "vtkMRMLProceduralColorNode")
        set_colour_ramp(colours, _RAMP)
        colour_by(weighted, _ARRAY, colours, (0.0, float(model.strength.max()) or 1.0))
        weighted.GetDisplayNode().SetAmbient(0.3)
        legend = slicer.modules.colors.logic().AddDefaultColorLegendDisplayNode(weighted)
        legend.SetTitleText("Weight")
        legend.SetSize(0.12, 0.35)
        legend.SetPosition(0.98, 0.05)
        legend.SetLabelFormat("%.2g")
    set_threshold(results, threshold)
    return weighted


def _radius(points: Floats, count: int) -> float:
    """In the points' own unit: large for a few balls, and small enough for `count` of them not to touch."""
    spread = float(np.sqrt(points.var(axis=0).sum()))
    return spread * min(0.05, 1.0 / np.sqrt(max(count, 1)))


def _balls(points: Floats, radius: float, values: Floats | None = None) -> vtk.vtkPolyData:
    centres, ball, glyphs = vtk.vtkPolyData(), vtk.vtkSphereSource(), vtk.vtkGlyph3D()
    centres.SetPoints(vtk_points(points))
    if values is not None:
        add_point_values(centres, _ARRAY, values)
    ball.SetRadius(radius)
    ball.SetThetaResolution(12)
    glyphs.SetInputData(centres)
    glyphs.SetSourceConnection(ball.GetOutputPort())
    glyphs.ScalingOff()
    glyphs.Update()
    return glyphs.GetOutput()
