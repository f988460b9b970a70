"""LassoClassifier: the weighted points on a face, with the threshold and the morph."""

from slicer.i18n import tr as _

from craniofacial.analysis.model import Model
from craniofacial.gui.classifier_training import lacks_model
from craniofacial.gui.panel import Panel, offer
from craniofacial.gui.views import look_at_face, look_at_models
from craniofacial.scene import classifier, weights
from craniofacial.scene.task import Steps


class FaceSection:
    def __init__(self, panel: Panel) -> None:
        self.panel, self.ui = panel, panel.ui
        self._model: Model | None = None
        self._drawn: object = None
        ui = panel.ui
        panel.remember(ui.surfaceSelector, ui.thresholdSlider, ui.fromBox, ui.toBox, ui.morphSlider)
        panel.job_on_click(ui.showButton, self._show, lacks_model)
        panel.on_refresh(self._refresh)

    def _show(self) -> Steps[str]:
        node = self.ui.surfaceSelector.currentNode()
        if node is classifier.results().find(weights.MEAN):
            node = None
        weighted, face = yield from classifier.show_weights(node, self.ui.thresholdSlider.value)
        if face is None:
            look_at_models(weighted)
        else:
            node.SetDisplayVisibility(True)
            look_at_face(face)
        self._drawn = None
        return ""

    def _refresh(self) -> None:
        ui, model, results = self.ui, classifier.current_model(), classifier.results()
        if model is not self._model:
            self._model, self._drawn = model, None
            with self.panel.reshaping():
                classes = model.classes if model else ()
                offer(ui.fromBox, {name: name for name in classes})
                offer(ui.toBox, {name: name for name in reversed(classes)})
                ui.thresholdSlider.maximum = max(float(model.strength.max()), 0.02) if model else 1.0
        mean = results.find(weights.MEAN)
        can_morph = bool(model and model.shifts is not None and mean and mean.GetDisplayVisibility())
        ui.fromBox.enabled = ui.toBox.enabled = ui.morphSlider.enabled = can_morph
        ui.thresholdSlider.enabled = model is not None
        if model is None:
            ui.weightsLabel.text = ""
            return

        threshold, morph = (
            ui.thresholdSlider.value,
            (ui.fromBox.currentData, ui.toBox.currentData, ui.morphSlider.value),
        )
        if self._drawn != (threshold, morph):
            self._drawn = threshold, morph
            if can_morph:
                weights.show_on_mean(results, model, weights.morphed(model, *morph), threshold)
            weights.set_threshold(results, threshold)
        text = _("{shown} of {total} points weigh more than the threshold, in log-odds per millimetre.").format(
            shown=len(model.points_above(threshold)), total=len(model.mean)
        )
        if not can_morph:
            text += " " + _("Only the mean face morphs, and only if every class has five people or more.")
        ui.weightsLabel.text = text
