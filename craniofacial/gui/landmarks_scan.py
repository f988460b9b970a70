"""PseudoLandmarks: the method's settings, and one scan in the scene."""

from __future__ import annotations

from functools import partial

import slicer
from slicer.i18n import tr as _

from craniofacial.errors import Refusal
from craniofacial.gui.panel import Panel, offer, region_choices
from craniofacial.gui.views import look_at_face, look_at_models
from craniofacial.landmarks.recipe import Recipe
from craniofacial.scene import landmarks, samples, symmetry
from craniofacial.scene.results import Results, facts_of
from craniofacial.scene.source import Source
from craniofacial.scene.task import Steps


class ScanSection:
    def __init__(self, panel: Panel) -> None:
        self.panel, self.ui = panel, panel.ui
        ui = panel.ui
        methods = {
            "grid": _("Grid of planes (pseudo-landmarks)"),
            "landmarks": _("24 named landmarks"),
            "dense": _("Dense surface model"),
            "mask": _("Anthropometric mask"),
        }
        offer(ui.methodBox, methods)
        offer(ui.regionBox, region_choices())
        offer(ui.unitsBox, {"auto": _("Automatic"), "mm": _("Millimetres"), "cm": _("Centimetres"), "m": _("Metres")})
        offer(ui.sizeBox, {"keep": _("Keep"), "remove": _("Remove")})
        self._shown = {
            landmarks.POINTS: ui.showPointsCheck,
            landmarks.LANDMARKS: ui.showLandmarksCheck,
            landmarks.PLANES: ui.showPlanesCheck,
            symmetry.ROLE: ui.showSymmetryCheck,
        }
        panel.remember(ui.methodBox, ui.planesSpin, ui.pointsSpin, ui.regionBox, ui.aboveSpin, ui.unitsBox, ui.sizeBox)
        panel.remember(ui.inputSelector, ui.editSymmetryCheck, *self._shown.values())
        for check in (ui.editSymmetryCheck, *self._shown.values()):
            check.connect("clicked()", self._set_visibility)
        panel.job_on_click(ui.sampleButton, self._make_sample)
        panel.job_on_click(ui.applyButton, self.apply, self._why_not_apply)
        panel.job_on_click(
            ui.resetButton, self._reset, lambda: self._why_not_apply() or self._lacks(landmarks.LANDMARKS)
        )
        panel.on_click(ui.placeButton, self._place_by_hand, self._lacks_surface)
        panel.on_click(ui.uprightButton, self._stand_upright, partial(self._lacks, landmarks.POINTS))
        panel.on_refresh(self._refresh)

    def recipe(self) -> Recipe:
        ui = self.ui
        method, region, size = ui.methodBox.currentData, ui.regionBox.currentData, ui.sizeBox.currentData
        if method != "grid":
            return Recipe(method, size=size)
        above = ui.aboveSpin.value if ui.aboveSpin.value >= 0 and region == "face" else None
        return Recipe(method, ui.planesSpin.value, above, ui.pointsSpin.value, region, size)

    def show_recipe(self, recipe: Recipe) -> None:
        ui = self.ui
        if not self.why_no_recipe() and recipe == self.recipe():
            return
        for box, key in ((ui.methodBox, recipe.method), (ui.regionBox, recipe.region), (ui.sizeBox, recipe.size)):
            box.setCurrentIndex(box.findData(key))
        ui.planesSpin.value, ui.pointsSpin.value = recipe.planes, recipe.points
        ui.aboveSpin.value = -1 if recipe.above is None else recipe.above

    def units(self) -> str | None:
        return None if self.ui.unitsBox.currentData == "auto" else str(self.ui.unitsBox.currentData)

    def why_no_recipe(self) -> str:
        try:
            self.recipe()
        except Refusal as refusal:
            return str(refusal)
        return ""

    def apply(self, turn_views: bool = True) -> Steps[str]:
        node = self.ui.inputSelector.currentNode()
        result = yield from landmarks.extract(node, self.recipe(), self.units())
        self._set_visibility()
        if turn_views:
            look_at_face(result.face)
        return _("Placed {count} points on {name}.").format(count=len(result.shape.points), name=node.GetName())

    def _results(self) -> dict[str, slicer.vtkMRMLNode]:
        node = self.ui.inputSelector.currentNode()
        return Results(landmarks.MODULE, node).nodes() if node else {}

    def _why_not_apply(self) -> str:
        if self.ui.inputSelector.currentNode() is None:
            return _("Choose a model or a volume, or make a sample head.")
        return self.why_no_recipe()

    def _lacks(self, role: str) -> str:
        return "" if role in self._results() else _("Press Apply first.")

    def _lacks_surface(self) -> str:
        node = self.ui.inputSelector.currentNode()
        return self._why_not_apply() or ("" if node.IsA("vtkMRMLModelNode") else self._lacks(landmarks.SKIN))

    def _make_sample(self) -> Steps[str]:
        model = yield from samples.head_scan()
        self.ui.inputSelector.setCurrentNode(model)
        look_at_models(model)
        return _("Made a simulated head, in a random pose. Press Apply.")

    def _reset(self) -> Steps[str]:
        landmarks.forget_corrections(self.ui.inputSelector.currentNode())
        return (yield from self.apply(turn_views=False))

    def _place_by_hand(self) -> None:
        node = self.ui.inputSelector.currentNode()
        landmarks.forget_corrections(node)
        landmarks.handles_of(Source(node)).start_placing(landmarks.BY_HAND)
        self.panel.say(_("Click on the nose tip, then on the sellion, then on the chin tip."))

    def _stand_upright(self) -> None:
        node = self.ui.inputSelector.currentNode()
        landmarks.stand_upright(node)
        look_at_models(self._results()[landmarks.POINTS])

    def _set_visibility(self) -> None:
        results = self._results()
        for role, check in self._shown.items():
            if role in results:
                results[role].SetDisplayVisibility(check.checked)
        if plane := results.get(symmetry.ROLE):
            plane.GetDisplayNode().SetHandlesInteractive(self.ui.editSymmetryCheck.checked)
            plane.SetLocked(not self.ui.editSymmetryCheck.checked)

    def _refresh(self) -> None:
        ui, results = self.ui, self._results()
        is_grid = ui.methodBox.currentData == "grid"
        ui.planesSpin.enabled = ui.pointsSpin.enabled = ui.regionBox.enabled = is_grid
        ui.aboveSpin.enabled = is_grid and ui.regionBox.currentData == "face"
        for role in (landmarks.LANDMARKS, symmetry.ROLE):
            self.panel.watch_points(role, results.get(role), partial(self.apply, turn_views=False))
        ui.qualityLabel.text = _verdict(results.get(landmarks.POINTS))


def _verdict(points: slicer.vtkMRMLMarkupsFiducialNode | None) -> str:
    facts = facts_of(points)
    if not facts:
        return _("Not measured yet.")
    lines = [
        _("Fit quality {quality:.2f} of 1. Units: {units}. Points estimated across gaps: {estimated}.").format(
            quality=facts["quality"], units=facts["units"] or _("unknown"), estimated=facts["estimated"]
        )
    ]
    return "\n".join(lines + facts["flags"])
