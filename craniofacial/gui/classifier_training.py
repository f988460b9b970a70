"""LassoClassifier: the tables, training, and the model's file."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import ctk
import slicer
from slicer.i18n import tr as _

from craniofacial.analysis.settings import Settings
from craniofacial.errors import Refusal
from craniofacial.formats.cells import clean
from craniofacial.formats.reading import reading
from craniofacial.formats.tables import stream_rows
from craniofacial.gui.dialogs import ask_to_open, ask_to_save
from craniofacial.gui.panel import Panel, offer, path_in, show_table
from craniofacial.gui.views import look_at_models, open_page
from craniofacial.scene import charts, classifier, samples, weights
from craniofacial.scene.jobs.classifier import write_report
from craniofacial.scene.results import facts_of
from craniofacial.scene.task import Steps

if TYPE_CHECKING:
    from craniofacial.analysis.intake import Intake
    from craniofacial.analysis.training import Training


class TrainingSection:
    def __init__(self, panel: Panel) -> None:
        self.panel, self.ui = panel, panel.ui
        self._columns_key: object = None
        self._trained: tuple[object, Training, Intake] | None = None
        ui = panel.ui
        offer(ui.featuresBox, {"auto": _("Automatic"), "points": _("Points"), "pca": _("Principal components")})
        offer(ui.sizeBox, {"keep": _("Keep"), "remove": _("Remove")})
        self._offer_columns([])
        panel.remember(ui.shapesSelector, ui.shapesPath, ui.labelsSelector, ui.labelsPath, ui.columnBox)
        panel.remember(ui.featuresBox, ui.sizeBox, ui.subjectBox, ui.adjustEdit)
        panel.remember(ui.foldsSpin, ui.repeatsSpin, ui.permutationsSpin)
        panel.job_on_click(ui.sampleButton, self._make_sample)
        panel.job_on_click(ui.trainButton, self._train, self.lacks_shapes)
        panel.job_on_click(ui.reportButton, self._save_report, self._lacks_training)
        for button, role in ((ui.rocButton, charts.ROC), (ui.pathButton, charts.PATH)):
            panel.on_click(button, partial(_show_chart, role), partial(_lacks_chart, role))
        panel.on_click(ui.saveButton, self._save_model, lacks_model)
        panel.on_click(ui.loadButton, self._load_model)
        panel.on_refresh(self._refresh)

    def shapes(self) -> slicer.vtkMRMLTableNode | Path | None:
        return _table_or_path(self.ui.shapesSelector, self.ui.shapesPath)

    def labels(self) -> slicer.vtkMRMLTableNode | Path | None:
        return _table_or_path(self.ui.labelsSelector, self.ui.labelsPath)

    def columns(self) -> tuple[str | None, str | None]:
        """The chosen columns of classes and of subjects."""
        return self.ui.columnBox.currentData or None, self.ui.subjectBox.currentData or None

    def settings(self) -> Settings:
        ui = self.ui
        return Settings(
            pca={"auto": None, "points": False, "pca": True}[ui.featuresBox.currentData],
            size=ui.sizeBox.currentData,
            adjust=tuple(filter(None, map(str.strip, ui.adjustEdit.text.split(",")))),
            folds=ui.foldsSpin.value,
            repeats=ui.repeatsSpin.value,
            permutations=ui.permutationsSpin.value,
        )

    def lacks_shapes(self) -> str:
        return "" if self.shapes() else _("Choose a table of shapes, or make a sample cohort.")

    def _lacks_training(self) -> str:
        is_current = self._trained and self._trained[0] is classifier.current_model()
        return "" if is_current else _("A report needs a model that has just been trained here.")

    def _make_sample(self) -> Steps[str]:
        sample = yield from samples.cohort()
        self.ui.shapesSelector.setCurrentNode(sample.shapes)
        self.ui.labelsSelector.setCurrentNode(sample.labels)
        self.ui.headSelector.setCurrentNode(sample.head)
        sample.head.SetDisplayVisibility(False)
        return _("Made {count} simulated heads. Press Train.").format(count=sample.labels.GetNumberOfRows())

    def _train(self) -> Steps[str]:
        training, intake = yield from classifier.train(self.shapes(), self.labels(), *self.columns(), self.settings())
        self._trained = classifier.current_model(), training, intake
        self._show_mean_face()
        return _("Cross-validated accuracy {accuracy:.1%} on {count} heads.").format(
            accuracy=training.validation.accuracy.value, count=len(intake.cohort.ids)
        )

    def _save_report(self) -> Steps[str]:
        assert self._trained is not None
        _model, training, intake = self._trained
        if not (path := ask_to_save(_("Save the report"), "report.html", "HTML (*.html)")):
            return ""
        yield partial(write_report, training, intake, self.ui.thresholdSlider.value, path)
        open_page(path)
        return _("Wrote {name}.").format(name=path.name)

    def _save_model(self) -> None:
        if path := ask_to_save(_("Save the model"), "model.json", "JSON (*.json)"):
            classifier.save_model(path, overwrite=True)
            self.panel.say(_("Wrote {name}.").format(name=path.name))

    def _load_model(self) -> None:
        if path := ask_to_open(_("Load a model"), "JSON (*.json)"):
            model = classifier.load_model(path)
            self._show_mean_face()
            self.panel.say(_("Loaded a model of {column}.").format(column=model.column))

    def _show_mean_face(self) -> None:
        self.ui.surfaceSelector.setCurrentNode(None)
        self.ui.morphSlider.value = 0.0
        look_at_models(classifier.results().find(weights.MEAN))

    def _offer_columns(self, names: list[str]) -> None:
        for box in (self.ui.columnBox, self.ui.subjectBox):
            offer(box, {"": _("Automatic"), **{name: name for name in names if name}})

    def _refresh(self) -> None:
        ui = self.ui
        ui.shapesPath.enabled = ui.shapesSelector.currentNode() is None
        ui.labelsPath.enabled = ui.labelsSelector.currentNode() is None
        table = self.labels() or self.shapes()
        if (key := _version_of(table)) != self._columns_key:
            self._columns_key = key
            with self.panel.reshaping():
                self._offer_columns(_column_names(table))
        figures = classifier.results().find(classifier.FIGURES)
        show_table(ui.figuresView, figures)
        ui.notesLabel.text = "\n".join(facts_of(figures).get("notes", []))


def lacks_model() -> str:
    return "" if classifier.current_model() else _("Train or load a model first.")


def _lacks_chart(role: str) -> str:
    return "" if classifier.results().find(role) else _("Train a model first.")


def _show_chart(role: str) -> None:
    slicer.modules.plots.logic().ShowChartInLayout(classifier.results().find(role))


def _table_or_path(
    selector: slicer.qMRMLNodeComboBox, edit: ctk.ctkPathLineEdit
) -> slicer.vtkMRMLTableNode | Path | None:
    return selector.currentNode() or (path_in(edit) if path_in(edit).is_absolute() else None)


def _version_of(table: slicer.vtkMRMLTableNode | Path | None) -> object:
    if isinstance(table, Path):
        return table.is_file() and (table, table.stat().st_mtime_ns)
    return table and _column_names(table)


def _column_names(table: slicer.vtkMRMLTableNode | Path | None) -> list[str]:
    """The columns that are not coordinates. None for a file that cannot be read here; Train then says why."""
    names: list[str] = []
    if isinstance(table, Path):
        # A workbook needs a package that may not be installed yet.
        with suppress(Refusal, ImportError), reading(table):
            names = next(stream_rows(table))[1]
    elif table is not None:
        names = [table.GetColumnName(column) for column in range(table.GetNumberOfColumns())]
    return [name for name in map(clean, names) if not name.endswith(("_x", "_y", "_z"))]
