"""What the three scripted modules share. Slicer imports this at start-up, so it imports little."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic, ScriptedLoadableModuleWidget

if TYPE_CHECKING:
    from craniofacial.gui.panel import Panel
    from craniofacial.scene.task import Steps

T = TypeVar("T")


def describe(module: slicer.qSlicerScriptedLoadableModule, title: str, help_text: str) -> None:
    module.title = title
    module.categories = [translate("qSlicerAbstractCoreModule", "Craniofacial")]
    module.dependencies = []
    module.contributors = [_("The Craniofacial contributors")]
    module.helpText = help_text
    module.acknowledgementText = _("The statistical head is computed from ICT-FaceKit (MIT licence).")


def offer_sample(name: str, icon: str, make: Callable[[], object]) -> None:
    """List a simulated sample in the Sample Data module, once Slicer has started."""

    def download(_source: object) -> None:
        with slicer.util.tryWithErrorDisplay(_("The sample could not be made."), waitCursor=True):
            make()

    def register() -> None:
        import SampleData

        SampleData.SampleDataLogic.registerCustomSampleDataSource(
            category="Craniofacial",
            sampleName=name,
            uris="",  # nothing is downloaded, but None is not accepted
            thumbnailFileName=icon,
            customDownloader=download,
        )

    slicer.app.connect("startupCompleted()", register)


class ModuleLogic(ScriptedLoadableModuleLogic):
    """A Logic whose methods wait for the child process. They need no main window."""

    def _run(self, steps: Steps[T]) -> T:
        from craniofacial.gui.packages import ensure_packages
        from craniofacial.scene.task import run

        ensure_packages()
        return run(steps)


class ModuleWidget(ScriptedLoadableModuleWidget):
    """A widget that shows `Resources/UI/<module>.ui`."""

    panel: Panel | None = None

    def load_panel(self, logic: ModuleLogic) -> Panel:
        from craniofacial.gui.panel import Panel

        self.logic = logic
        self.panel = Panel(self.resourcePath(f"UI/{self.moduleName}.ui"), logic.getParameterNode)
        self.ui = self.panel.ui
        self.layout.addWidget(self.panel.widget)
        return self.panel

    def cleanup(self) -> None:
        if self.panel is not None:
            self.panel.close()
