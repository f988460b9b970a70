"""What every panel does: loads its form, remembers its settings, and runs one job at a time without freezing."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from craniofacial.errors import Refusal
from craniofacial.gui.packages import ensure_packages
from craniofacial.gui.remembered import Remembered
from craniofacial.scene.task import Steps, Task, stop_idle_child

Job = Callable[[], Steps[str]]  # its result is the sentence to show
WhyNot = Callable[[], str]  # the reason that a button is disabled, or ""

_POLL_MS = 10


class Panel:
    """A form with `statusLabel`, `progressBar` and `cancelButton`. Sections add their buttons, then `open` it."""

    def __init__(self, form: str, parameters: Callable[[], slicer.vtkMRMLScriptedModuleNode]) -> None:
        self.widget = slicer.util.loadUI(form)
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self._remembered = Remembered(parameters, self.refresh_soon)
        self._buttons: list[tuple[qt.QPushButton, str, WhyNot]] = []
        self._refreshers: list[Callable[[], None]] = []
        self._task: Task[str] | None = None
        self._next: Job | None = None
        self._starting = False
        self._progress = (0, 0, "")
        self._observers = slicer.util.VTKObservationMixin()
        self._watched: dict[str, slicer.util.VTKObservationMixin] = {}
        self._poller, self._refresher = qt.QTimer(), qt.QTimer()
        self._poller.connect("timeout()", self._poll)
        self._refresher.connect("timeout()", self.refresh)
        self.ui.cancelButton.connect("clicked()", self.cancel)

    @property
    def busy(self) -> bool:
        return self._starting or self._task is not None

    def remember(self, *widgets: qt.QWidget) -> None:
        for widget in widgets:
            self._remembered.add(widget)

    @contextmanager
    def reshaping(self) -> Iterator[None]:
        """For changing a remembered widget's choices or range, after which it shows its stored value again."""
        self._remembered.pause()
        yield
        self._restore()

    def on_refresh(self, refresher: Callable[[], None]) -> None:
        """Call this whenever the settings or the scene have changed."""
        self._refreshers.append(refresher)

    def on_click(self, button: qt.QPushButton, action: Callable[[], None], why_not: WhyNot = str) -> None:
        """Connect a button. While it is disabled, its tooltip and any label `<name>Hint` say why."""
        self._buttons.append((button, button.toolTip, why_not))
        button.connect("clicked()", lambda: self.attempt(action))

    def job_on_click(self, button: qt.QPushButton, job: Job, why_not: WhyNot = str) -> None:
        self.on_click(button, lambda: self.start(job), why_not)

    def watch_points(self, key: str, node: slicer.vtkMRMLMarkupsNode | None, job: Job) -> None:
        """Start a job when the user lets go of a point of this node, or places its last one."""

        def released(*_event: object) -> None:
            if node is not None and node.GetNumberOfDefinedControlPoints() == node.GetNumberOfControlPoints():
                self._next = job
                self.refresh_soon()

        observers = self._watched.setdefault(key, slicer.util.VTKObservationMixin())
        observers.removeObservers()
        if node is not None:
            observers.addObserver(node, node.PointEndInteractionEvent, released)
            if node.GetNumberOfDefinedControlPoints() < node.GetNumberOfControlPoints():
                observers.addObserver(node, node.PointPositionDefinedEvent, released)

    def open(self) -> None:
        scene = slicer.mrmlScene
        self._observers.addObserver(scene, scene.StartCloseEvent, self._scene_closing)
        self._observers.addObserver(scene, scene.EndBatchProcessEvent, self._restore)
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, "ModifiedEvent"):
            self._observers.addObserver(scene, event, self.refresh_soon)
        self._restore()
        self.refresh()

    def close(self) -> None:
        self._scene_closing()
        self._remembered.pause()
        for observers in (self._observers, *self._watched.values()):
            observers.removeObservers()
        self._refresher.stop()

    def say(self, text: str) -> None:
        self.ui.statusLabel.text = text

    def attempt(self, action: Callable[[], None]) -> None:
        """Do something short, and show any error as a sentence."""
        with self._errors_shown():
            action()
        self.refresh()

    def start(self, job: Job) -> None:
        self._starting = True  # the installer's dialogs run the event loop
        try:
            ensure_packages()
            self.say(_("Working..."))
            self._task = Task(job())
        finally:
            self._starting = False
        self._poller.start(_POLL_MS)

    def cancel(self) -> None:
        self._next = None
        if self._task is not None:
            self._end_task()
            self.say(_("Cancelled."))
        self.refresh_soon()

    def refresh_soon(self, *_event: object) -> None:
        self._refresher.start(0)

    def refresh(self) -> None:
        self._refresher.stop()
        if slicer.mrmlScene.IsBatchProcessing():
            return
        if self._next is not None and not self.busy:
            job, self._next = self._next, None
            with self._errors_shown():
                self.start(job)
        self._show_progress()
        try:
            for refresher in self._refreshers:
                refresher()
            reasons = [why_not() for _button, _tip, why_not in self._buttons]
        except (Refusal, OSError) as refusal:
            reasons = [str(refusal)] * len(self._buttons)
        for (button, tip, _why_not), reason in zip(self._buttons, reasons, strict=True):
            if hint := getattr(self.ui, f"{button.objectName}Hint", None):
                hint.text, hint.visible = reason, bool(reason)
            if self.busy:
                reason = _("Wait for the work in progress, or cancel it.")
            button.enabled, button.toolTip = not reason, reason or tip

    def _poll(self) -> None:
        task = self._task
        if task is None:
            return
        self._poller.stop()  # an error dialog runs the event loop
        with self._errors_shown():
            if not task.poll(_POLL_MS / 1000):
                if task.progress != self._progress:
                    self._show_progress()
                self._poller.start(_POLL_MS)
                return
            self._end_task()
            self.say(task.result)
        self.refresh()

    def _show_progress(self) -> None:
        self.ui.progressBar.visible = self.ui.cancelButton.visible = self.busy
        done, total, what = self._progress = self._task.progress if self._task else (0, 0, "")
        self.ui.progressBar.setRange(0, int(total))
        self.ui.progressBar.setValue(int(done))
        if what:
            self.say(what)

    def _end_task(self) -> None:
        task, self._task = self._task, None
        self._poller.stop()
        if task is not None:
            task.cancel()

    @contextmanager
    def _errors_shown(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._end_task()
            self._next = None
            self._show_progress()
            message = str(error)
            if not isinstance(error, Refusal | OSError):
                logging.exception("A fault in Craniofacial")
                message = _("Craniofacial has met a fault of its own. The error log has the details, for a report.")
            self.say(message)
            slicer.util.errorDisplay(message, textFormat=qt.Qt.PlainText)

    def _scene_closing(self, *_event: object) -> None:
        self.cancel()
        self.say("")
        stop_idle_child()

    def _restore(self, *_event: object) -> None:
        try:
            self._remembered.restore()
        except Refusal as refusal:
            self._remembered.pause()
            self.say(str(refusal))
        self.refresh_soon()


def offer(box: qt.QComboBox, choices: Mapping[str, str]) -> None:
    """Fill a combo box: the keys are what is stored, the values what is shown."""
    box.clear()
    for key, text in choices.items():
        box.addItem(text, key)


def path_in(edit: ctk.ctkPathLineEdit) -> Path:
    """A typed or pasted path, without the quotes that Windows copies with it."""
    return Path(os.path.expanduser(edit.currentPath.strip().strip('"')))  # noqa: PTH111 (which never raises)


def lacks_path(edit: ctk.ctkPathLineEdit, reason: str) -> str:
    """`reason` unless a whole path has been given; Slicer's working folder is nowhere that a user would expect."""
    return "" if path_in(edit).is_absolute() else reason


def region_choices() -> dict[str, str]:
    return {"face": _("Whole face"), "midface": _("Midface"), "nose": _("Nose"), "forehead": _("Forehead")}


def show_table(view: slicer.qMRMLTableView, table: slicer.vtkMRMLTableNode | None) -> None:
    """Show a table node in the panel; with none, the view is hidden."""
    view.visible = table is not None
    if view.mrmlTableNode() is not table:
        view.setMRMLTableNode(table)
    view.resizeColumnsToContents()
    view.resizeRowsToContents()
