"""MinimalDeface: annotating heads, and training the paper's detector on them."""

from functools import partial

from slicer.i18n import tr as _

from craniofacial.deface.features import FEATURE_POINTS
from craniofacial.gui.deface_volume import VolumeSection
from craniofacial.gui.dialogs import ask_to_save
from craniofacial.gui.panel import Panel, lacks_path, path_in, show_table
from craniofacial.scene import deface, detector
from craniofacial.scene.results import Results
from craniofacial.scene.task import Steps


class DetectorSection:
    def __init__(self, panel: Panel, volume: VolumeSection) -> None:
        self.panel, self.ui = panel, panel.ui
        ui = panel.ui
        panel.remember(ui.headsPath, ui.annotationsPath)
        panel.on_click(ui.annotateButton, self._annotate, partial(volume.lacks, deface.BEFORE))
        panel.job_on_click(
            ui.saveAnnotationButton, self._save, lambda: self._lacks_folders() or volume.lacks(deface.FEATURES)
        )
        panel.job_on_click(ui.trainDetectorButton, self._train, self._lacks_folders)
        panel.on_refresh(lambda: show_table(ui.errorsView, Results(deface.MODULE).find(detector.ERRORS)))

    def _lacks_folders(self) -> str:
        no_heads = lacks_path(self.ui.headsPath, _("Choose the folder of volumes."))
        return no_heads or lacks_path(self.ui.annotationsPath, _("Choose the folder of annotations."))

    def _annotate(self) -> None:
        deface.start_placing(self.ui.inputSelector.currentNode(), FEATURE_POINTS)
        self.panel.say(
            _(
                "Click from the subject's right to left: the four corners of the eyes; the nose's wing, base and "
                "wing; the mouth's corner, middle and corner."
            )
        )

    def _save(self) -> Steps[str]:
        ui = self.ui
        node, heads, annotations = ui.inputSelector.currentNode(), path_in(ui.headsPath), path_in(ui.annotationsPath)
        path = yield from detector.save_annotation(node, heads, annotations)
        return _("Wrote {name}.").format(name=path.name)

    def _train(self) -> Steps[str]:
        ui = self.ui
        if not (path := ask_to_save(_("Save the detector"), "detector.json", "JSON (*.json)")):
            return ""
        trained = yield from detector.train(path_in(ui.headsPath), path_in(ui.annotationsPath), path, overwrite=True)
        ui.detectorPath.currentPath = str(path)
        message = _(
            "Trained on {count} heads, and wrote {name}. To use it, choose the detector My own, under Advanced."
        )
        return message.format(count=trained.scans, name=path.name)
