"""MinimalDeface: a folder, with its review."""

from collections import Counter
from pathlib import Path

from slicer.i18n import tr as _

from craniofacial.gui.deface_volume import VolumeSection
from craniofacial.gui.panel import Panel, lacks_path, path_in, show_table
from craniofacial.gui.views import open_page
from craniofacial.scene import deface
from craniofacial.scene.results import Results, facts_of
from craniofacial.scene.task import Steps


class FolderSection:
    def __init__(self, panel: Panel, volume: VolumeSection) -> None:
        self.ui, self._volume = panel.ui, volume
        ui = panel.ui
        panel.remember(ui.scansPath, ui.outputPath, ui.reviewPath)
        panel.job_on_click(ui.runButton, self._run, self._why_not_run)
        panel.on_click(ui.reviewButton, lambda: open_page(_review_page()), _lacks_review)
        panel.on_refresh(lambda: show_table(ui.batchView, Results(deface.MODULE).find(deface.BATCH)))

    def _why_not_run(self) -> str:
        ui = self.ui
        return (
            lacks_path(ui.scansPath, _("Choose the folder of scans."))
            or lacks_path(ui.outputPath, _("Choose a folder for the defaced scans."))
            or (ui.reviewPath.currentPath and lacks_path(ui.reviewPath, _("Give the review folder's whole path.")))
            or self._volume.why_no_settings()
        )

    def _run(self) -> Steps[str]:
        ui = self.ui
        scans, out = path_in(ui.scansPath), path_in(ui.outputPath)
        review = path_in(ui.reviewPath) if ui.reviewPath.currentPath else None
        run = yield from deface.deface_folder(scans, out, review, self._volume.choices())
        counts = ", ".join(f"{count} {status}" for status, count in Counter(row.status for row in run.rows).items())
        return "\n".join([_("Done: {counts}.").format(counts=counts), *run.notes])


def _review_page() -> Path:
    return Path(facts_of(Results(deface.MODULE).find(deface.BATCH)).get("review", ""))


def _lacks_review() -> str:
    return "" if _review_page().is_file() else _("Choose a review folder, and deface the folder first.")
