"""PseudoLandmarks: running a folder, and reviewing its results."""

from collections import Counter
from functools import partial

from slicer.i18n import tr as _

from craniofacial.errors import Refusal, listing
from craniofacial.gui.dialogs import confirm
from craniofacial.gui.landmarks_scan import ScanSection
from craniofacial.gui.panel import Panel, lacks_path, path_in
from craniofacial.gui.views import look_at_models, open_page
from craniofacial.scene.jobs.landmarks import no_longer_mirrored
from craniofacial.scene.review import Review, extract_folder, open_review
from craniofacial.scene.task import Steps


class FolderSection:
    def __init__(self, panel: Panel, scan: ScanSection) -> None:
        self.panel, self.ui, self._scan = panel, panel.ui, scan
        self._review: Review | None = None
        ui = panel.ui
        panel.remember(ui.scansPath, ui.outputPath)
        panel.job_on_click(ui.runButton, self._run, lambda: self._lacks_folders() or scan.why_no_recipe())
        panel.job_on_click(ui.reviewButton, self._start_review, lambda: self._lacks_folders() or self._lacks_run())
        panel.on_click(ui.reportButton, lambda: open_page(path_in(ui.outputPath) / "report.html"), self._lacks_run)
        panel.job_on_click(ui.previousButton, partial(self._step, -1), partial(self._why_not_step, -1))
        panel.job_on_click(ui.nextButton, partial(self._step, 1), partial(self._why_not_step, 1))
        panel.job_on_click(ui.saveButton, self._save, partial(self._why_not_step, 0))
        panel.on_refresh(self._refresh)

    def _lacks_folders(self) -> str:
        no_scans = lacks_path(self.ui.scansPath, _("Choose the folder of scans."))
        return no_scans or lacks_path(self.ui.outputPath, _("Choose a folder for the results."))

    def _lacks_run(self) -> str:
        return "" if (path_in(self.ui.outputPath) / "report.html").is_file() else _("Run the folder first.")

    def _why_not_step(self, step: int) -> str:
        if self._review is None:
            return _("Start the review first.")
        return "" if 0 <= self._review.index + step < len(self._review.rows) else _("There are no more scans.")

    def _run(self) -> Steps[str]:
        scans, out = path_in(self.ui.scansPath), path_in(self.ui.outputPath)
        yield from self._save()
        if ids := (yield partial(no_longer_mirrored, out)):
            question = _("The last run mirrored these scans, and this one will not: {ids}. Run all the same?")
            if not confirm(question.format(ids=listing(ids))):
                return _("Nothing was changed. To keep a scan mirrored, tick Mirror in the review.")
        rows = yield from extract_folder(scans, out, self._scan.recipe(), self._scan.units())
        counts = Counter(row.status for row in rows)
        return _("{total} scans: {good} good, {flagged} flagged, {failed} not measured, {excluded} excluded.").format(
            total=len(rows),
            good=counts["done"],
            flagged=counts["flagged"],
            failed=counts["refused"] + counts["failed"],
            excluded=counts["excluded"],
        )

    def _start_review(self) -> Steps[str]:
        yield from self._save()
        self._review = yield from open_review(path_in(self.ui.scansPath), path_in(self.ui.outputPath))
        return (yield from self._show(self._review, 0))

    def _step(self, step: int) -> Steps[str]:
        assert self._review is not None
        yield from self._save()
        return (yield from self._show(self._review, self._review.index + step))

    def _show(self, review: Review, index: int) -> Steps[str]:
        """A scan that cannot be read or measured is what a review is for, so that is no error here."""
        ui = self.ui
        self._scan.show_recipe(review.recipe)
        try:
            try:
                yield from review.load(index)
            finally:
                correction = review.correction
                ui.excludeCheck.checked = bool(correction and correction.exclude)
                ui.mirrorCheck.checked = bool(correction and correction.mirror)
                ui.noteEdit.text = correction.note if correction else ""
            ui.inputSelector.setCurrentNode(review.node)
            look_at_models(review.node)
            return (yield from self._scan.apply())
        except Refusal as refusal:
            return str(refusal)

    def _save(self) -> Steps[str]:
        ui = self.ui
        if self._review is not None:
            yield from self._review.save(
                exclude=ui.excludeCheck.checked, mirror=ui.mirrorCheck.checked, note=ui.noteEdit.text
            )
        return _("Saved. Run the folder again to bring corrections into the table.")

    def _refresh(self) -> None:
        ui, review = self.ui, self._review
        if review is not None and review.out != path_in(ui.outputPath):  # another folder, or the scene was closed
            review = self._review = None
        ui.reviewGroup.visible = review is not None
        if review is not None:
            row = review.row
            ui.reviewLabel.text = _("{number} of {total}: {id} ({status}). {reason}").format(
                number=review.index + 1, total=len(review.rows), id=row.id, status=row.status, reason=row.reason
            )
