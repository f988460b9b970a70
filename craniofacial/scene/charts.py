"""A training's ROC curve and penalty path as Slicer plots."""

from typing import TYPE_CHECKING

import numpy as np
import slicer

from craniofacial.arrays import Floats
from craniofacial.scene.nodes import set_table
from craniofacial.scene.results import Results

if TYPE_CHECKING:
    from craniofacial.analysis.training import Training

Curve = tuple[Floats, Floats]
ROC, PATH = "ROC curve", "penalty path"
_COLOURS = ((0.0, 0.45, 0.7), (0.84, 0.37, 0.0), (0.0, 0.62, 0.45), (0.8, 0.47, 0.65), (0.9, 0.62, 0.0))


def show_training(results: Results, training: "Training") -> None:
    curves = [*training.validation.roc_curves().items(), ("chance", (np.array([0.0, 1.0]), np.array([0.0, 1.0])))]
    _chart(results, ROC, "Out-of-fold ROC curve", "False positive rate", "True positive rate", curves)
    if (path := training.path) is not None:
        chosen = np.log10(training.model.l1_penalty + training.model.group_penalty)
        curves = [
            ("inner loss", (np.log10(path.totals), path.losses)),
            ("chosen", (np.full(2, chosen), np.array([path.losses.min(), path.losses.max()]))),
        ]
        _chart(results, PATH, "Penalty path", "log10 of the penalty", "Loss in the inner folds", curves)


def _chart(
    results: Results, role: str, title: str, x_title: str, y_title: str, curves: list[tuple[str, Curve]]
) -> None:
    """The last curve is a line of reference."""
    chart = results.node(role, "vtkMRMLPlotChartNode", title)
    chart.SetTitle(title)
    chart.SetXAxisTitle(x_title)
    chart.SetYAxisTitle(y_title)
    for number, (name, (xs, ys)) in enumerate(curves):
        table = results.node(f"{role} table {number}", "vtkMRMLTableNode", f"{title}: {name}")
        set_table(table, {x_title: xs, y_title: ys})
        series = results.node(f"{role} series {number}", "vtkMRMLPlotSeriesNode", name)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetXColumnName(x_title)
        series.SetYColumnName(y_title)
        series.SetPlotType(slicer.vtkMRMLPlotSeriesNode.PlotTypeScatter)
        series.SetMarkerStyle(slicer.vtkMRMLPlotSeriesNode.MarkerStyleNone)
        series.SetColor((0.6, 0.6, 0.6) if number == len(curves) - 1 else _COLOURS[number % len(_COLOURS)])
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
