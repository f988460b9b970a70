"""LassoClassifier: comparing the ways of describing a face."""

from pathlib import Path

from slicer.i18n import tr as _

from craniofacial.gui.classifier_training import TrainingSection
from craniofacial.gui.panel import Panel, lacks_path, path_in, show_table
from craniofacial.gui.views import open_page
from craniofacial.scene import classifier
from craniofacial.scene.results import facts_of
from craniofacial.scene.task import Steps


class ComparisonSection:
    def __init__(self, panel: Panel, training: TrainingSection) -> None:
        self.ui, self._training = panel.ui, training
        ui = panel.ui
        panel.remember(ui.scansPath, ui.outputPath, ui.quickCheck)
        panel.job_on_click(ui.compareButton, self._compare, self._why_not_compare)
        panel.on_click(ui.comparisonReportButton, lambda: open_page(_report()), _lacks_report)
        panel.on_refresh(lambda: show_table(ui.comparisonView, classifier.results().find(classifier.COMPARISON)))

    def _why_not_compare(self) -> str:
        return (
            ("" if self._training.labels() else _("Choose a table of labels."))
            or lacks_path(self.ui.scansPath, _("Choose the folder of scans."))
            or lacks_path(self.ui.outputPath, _("Choose a folder for the results."))
        )

    def _compare(self) -> Steps[str]:
        ui, training = self.ui, self._training
        scans, out = path_in(ui.scansPath), path_in(ui.outputPath)
        comparison = yield from classifier.compare(
            scans, training.labels(), out, *training.columns(), training.settings(), quick=ui.quickCheck.checked
        )
        done = _("Compared {methods} methods on {used} of {total} scans.").format(
            methods=len(comparison.rows), used=len(comparison.intake.cohort.ids), total=len(comparison.statuses)
        )
        return "\n".join([done, *(note.text(most=10) for note in comparison.intake.notes)])


def _report() -> Path:
    return Path(facts_of(classifier.results().find(classifier.COMPARISON)).get("report", ""))


def _lacks_report() -> str:
    return "" if _report().is_file() else _("Compare the methods first.")
