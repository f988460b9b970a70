"""MinimalDeface: the settings, and one volume in the scene."""

from functools import partial
from typing import Any

import slicer
from slicer.i18n import tr as _

from craniofacial.deface.settings import Settings
from craniofacial.errors import Refusal
from craniofacial.gui.dialogs import ask_to_save
from craniofacial.gui.panel import Panel, lacks_path, offer, path_in
from craniofacial.gui.views import look_at_models, show_in_coronal_view, show_label
from craniofacial.scene import deface, samples
from craniofacial.scene.results import Results, facts_of, is_result
from craniofacial.scene.task import Steps


class VolumeSection:
    def __init__(self, panel: Panel) -> None:
        self.panel, self.ui = panel, panel.ui
        ui = panel.ui
        methods = {
            "minimal": _("Minimal: brows, eyes, nose, mouth and ears"),
            "full": _("The whole face"),
            "shear": _("Everything in front of one plane"),
            "squares": _("The paper's squares (weak privacy)"),
        }
        offer(ui.methodBox, methods)
        offer(ui.detectorBox, {"model": _("Face model"), "paper": _("The paper's (Gabor)"), "file": _("My own")})
        self._kept = {
            "eyes": ui.keepEyesCheck,
            "nose": ui.keepNoseCheck,
            "mouth": ui.keepMouthCheck,
            "ears": ui.keepEarsCheck,
        }
        ui.nasionCheck.checked = Settings().nasion
        panel.remember(ui.methodBox, ui.jawCheck, ui.nasionCheck, ui.protectSelector, ui.detectorBox, ui.detectorPath)
        panel.remember(ui.inputSelector, ui.previewCheck, *self._kept.values())
        ui.previewCheck.connect("clicked()", self._set_preview)
        panel.job_on_click(ui.sampleButton, self._make_sample)
        panel.job_on_click(ui.detectButton, self._detect, self._why_not_detect)
        panel.job_on_click(ui.applyButton, self._apply, self._why_not_detect)
        panel.job_on_click(ui.resetButton, self._reset, lambda: self._why_not_detect() or self.lacks(deface.FEATURES))
        panel.job_on_click(ui.exportButton, self._export, self._why_not_export)
        panel.on_click(ui.placeButton, self._place_by_hand, partial(self.lacks, deface.BEFORE))
        panel.on_refresh(self._refresh)

    def settings(self) -> Settings:
        keep = frozenset(part for part, check in self._kept.items() if check.checked)
        return Settings(self.ui.methodBox.currentData, keep, self.ui.jawCheck.checked, self.ui.nasionCheck.checked)

    def choices(self) -> deface.Choices:
        ui = self.ui
        detector = {"model": None, "paper": "paper", "file": str(path_in(ui.detectorPath))}[ui.detectorBox.currentData]
        return deface.Choices(self.settings(), ui.protectSelector.currentNode(), detector)

    def why_no_settings(self) -> str:
        try:
            self.settings()
        except Refusal as refusal:
            return str(refusal)
        own = self.ui.detectorBox.currentData == "file"
        return lacks_path(self.ui.detectorPath, _("Choose the detector's file, under Advanced.")) if own else ""

    def lacks(self, role: str) -> str:
        return "" if role in self._results() else _("Choose a volume and press Detect first.")

    def _results(self) -> dict[str, slicer.vtkMRMLNode]:
        node = self.ui.inputSelector.currentNode()
        return Results(deface.MODULE, node).nodes() if node else {}

    def _why_not_detect(self) -> str:
        if self.ui.inputSelector.currentNode() is None:
            return _("Choose a volume, or make a sample MRI.")
        return self.why_no_settings()

    def _why_not_export(self) -> str:
        made = self._results().get(deface.DEFACED)
        if made is None:
            chosen = self.ui.inputSelector.currentNode()
            return _("Choose the original volume.") if is_result(chosen) else _("Press Apply first.")
        if self.why_no_settings() or facts_of(made).get("choices") != self.choices().key():
            return _("The settings have changed. Press Apply again.")
        return ""

    def _make_sample(self) -> Steps[str]:
        volume = yield from samples.head_volume()
        self.ui.inputSelector.setCurrentNode(volume)
        slicer.util.setSliceViewerLayers(background=volume, fit=True)
        return _("Made a simulated T1 scan. Press Detect or Apply.")

    def _detect(self, turn_views: bool = True) -> Steps[str]:
        node = self.ui.inputSelector.currentNode()
        try:
            yield from deface.detect(node, self.choices())
        finally:  # a refused volume has a skin and a depth map too, on which to place points
            results = Results(deface.MODULE, node).nodes()
            self._set_preview()
            if turn_views and deface.DEPTH_MAP in results and deface.BEFORE in results:
                slicer.util.setSliceViewerLayers(background=node, fit=True)
                show_in_coronal_view(results[deface.DEPTH_MAP])
                look_at_models(results[deface.BEFORE])
        return _("Drag any feature that is out of place, then press Apply.")

    def _apply(self) -> Steps[str]:
        node = self.ui.inputSelector.currentNode()
        defaced = yield from deface.apply(node, self.choices())
        results = Results(deface.MODULE, node).nodes()
        self._set_preview()
        slicer.util.setSliceViewerLayers(background=defaced, label=None, fit=True)
        look_at_models(results[deface.BEFORE], results[deface.AFTER])
        return _("Made {name}. The 3D view shows before and after.").format(name=defaced.GetName())

    def _reset(self) -> Steps[str]:
        Results(deface.MODULE, self.ui.inputSelector.currentNode()).remove(deface.FEATURES)
        return (yield from self._detect(turn_views=False))

    def _export(self) -> Steps[str]:
        kinds = "NIfTI (*.nii.gz *.nii);;NRRD (*.nrrd);;The source's format (*)"
        if not (path := ask_to_save(_("Export the defaced volume"), "defaced.nii.gz", kinds)):
            return ""
        if (yield from deface.export(self.ui.inputSelector.currentNode(), path, overwrite=True)):
            return _("Wrote {name}: the source file with the cut, and a clean header.").format(name=path.name)
        return _("Wrote {name} from the scene's voxels, with a clean header.").format(name=path.name)

    def _place_by_hand(self) -> None:
        deface.start_placing(self.ui.inputSelector.currentNode(), deface.BY_HAND)
        self.panel.say(
            _("Click on the outer corner of the subject's right eye, then of the left, then under the nose.")
        )

    def _set_preview(self) -> None:
        results, shown = self._results(), self.ui.previewCheck.checked
        if deface.BEFORE in results:
            results[deface.BEFORE].GetDisplayNode().SetScalarVisibility(shown and deface.CUT in results)
        show_label(results.get(deface.CUT) if shown else None, but_over=results.get(deface.DEPTH_MAP))

    def _refresh(self) -> None:
        results = self._results()
        self.ui.detectorPath.enabled = self.ui.detectorBox.currentData == "file"
        self.panel.watch_points(deface.FEATURES, results.get(deface.FEATURES), partial(self._detect, turn_views=False))
        self.ui.verdictLabel.text = _verdict(facts_of(results.get(deface.CUT)), deface.DEFACED in results)


def _verdict(facts: dict[str, Any], applied: bool) -> str:
    if not facts:
        return ""
    lead = _("Verified: the brain guard is untouched.") if applied else _("Preview only: nothing is removed yet.")
    gone = ", ".join(f"{part} {share:.0%}" for part, share in facts["gone"].items())
    figures = _("Skin in the cut: {gone}. Tissue in the cut: {volume:.0f} cm³. Fit quality {quality:.2f} of 1.")
    return "\n".join(
        [lead, figures.format(gone=gone, volume=facts["removed_cm3"], quality=facts["quality"]), *facts["flags"]]
    )
