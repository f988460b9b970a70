"""LassoClassifier: which points of the face tell two groups apart, and how well."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

# The library lies beside this file in a built extension, and one folder up in a checkout.
_ROOT = next(str(folder) for folder in Path(__file__).resolve().parents if (folder / "craniofacial/gui").is_dir())
if _ROOT not in sys.path:
    sys.path.insert(0, _ROOT)

from craniofacial.gui.module import ModuleLogic, ModuleWidget, describe, offer_sample  # noqa: E402

if TYPE_CHECKING:
    from craniofacial.analysis.model import Model, Predictions
    from craniofacial.analysis.similarity import Ranking
    from craniofacial.analysis.training import Training
    from craniofacial.scene.classifier import TableOrPath
    from craniofacial.scene.samples import SampleCohort
    from craniofacial.workflows.compare import Comparison


class LassoClassifier(ScriptedLoadableModule):
    def __init__(self, parent: slicer.qSlicerScriptedLoadableModule) -> None:
        super().__init__(parent)
        help_text = _(
            "Trains a sparse classifier on a table of shapes and a table of labels, cross-validates the whole "
            "procedure, and shows on the face which points carry weight. It also classifies a new head, finds "
            "similar heads, and compares the ways of describing a face. PseudoLandmarks makes the table of shapes."
        )
        describe(parent, _("LassoClassifier"), help_text)
        icon = self.resourcePath("Icons/LassoClassifier.png")
        offer_sample("SimulatedCohort", icon, lambda: LassoClassifierLogic().make_sample())


class LassoClassifierWidget(ModuleWidget):
    def setup(self) -> None:
        from craniofacial.gui.classifier_comparison import ComparisonSection
        from craniofacial.gui.classifier_face import FaceSection
        from craniofacial.gui.classifier_heads import HeadSection
        from craniofacial.gui.classifier_training import TrainingSection

        super().setup()
        panel = self.load_panel(LassoClassifierLogic())
        training = TrainingSection(panel)
        FaceSection(panel)
        HeadSection(panel, training)
        ComparisonSection(panel, training)
        panel.open()


class LassoClassifierLogic(ModuleLogic):
    """The scene holds one model at a time. Shapes and labels are table nodes or paths."""

    def make_sample(self) -> SampleCohort:
        """Add a simulated cohort's shapes and labels, and one new head, to the scene."""
        from craniofacial.scene import samples

        return self._run(samples.cohort())

    def train(
        self,
        shapes: TableOrPath,
        labels: TableOrPath | None = None,
        column: str | None = None,
        *,
        subject: str | None = None,
        **settings: Any,
    ) -> Training:
        """Cross-validate and train, with the keywords of `analysis.settings.Settings`, and show the result."""
        from craniofacial.analysis.settings import Settings
        from craniofacial.scene import classifier

        return self._run(classifier.train(shapes, labels, column, subject, Settings(**settings)))[0]

    def save_model(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write the scene's model, as `craniofacial train` would."""
        from craniofacial.scene import classifier

        classifier.save_model(Path(path), overwrite)

    def load_model(self, path: Path | str) -> Model:
        """Make a file's model the scene's."""
        from craniofacial.scene import classifier

        return classifier.load_model(Path(path))

    def show_weights(self, node: slicer.vtkMRMLNode | None = None, threshold: float = 0.01) -> slicer.vtkMRMLModelNode:
        """Draw the points that weigh more than `threshold` on a scan, or on the mean face."""
        from craniofacial.scene import classifier

        return self._run(classifier.show_weights(node, threshold))[0]

    def classify(
        self, node: slicer.vtkMRMLNode, covariates: TableOrPath | None = None
    ) -> tuple[Predictions, list[str]]:
        """A scan's class and probabilities, and the reasons to doubt them. Covariates are found by the node's name."""
        from craniofacial.scene import classifier

        return self._run(classifier.classify(node, covariates))

    def find_similar(
        self, node: slicer.vtkMRMLNode, shapes: TableOrPath, region: str = "face"
    ) -> tuple[Ranking, list[str]]:
        """The shapes ranked by likeness to a scan, and the reasons to doubt its points."""
        from craniofacial.scene import classifier

        return self._run(classifier.find_similar(node, shapes, region))

    def compare(
        self,
        scans: Path | str,
        labels: TableOrPath,
        out: Path | str,
        column: str | None = None,
        *,
        subject: str | None = None,
        quick: bool = False,
        size: str = "keep",
        adjust: tuple[str, ...] = (),
    ) -> Comparison:
        """Do as `craniofacial compare` does, and put the accuracies in a table."""
        from craniofacial.analysis.settings import Settings
        from craniofacial.scene import classifier

        scans, out, settings = Path(scans).absolute(), Path(out).absolute(), Settings(size=size, adjust=adjust)
        return self._run(classifier.compare(scans, labels, out, column, subject, settings, quick=quick))


class LassoClassifierTest(ScriptedLoadableModuleTest):
    """Adds a simulated cohort to the scene, and replaces the scene's model."""

    def test_a_planted_difference_is_learnt(self) -> None:
        logic = LassoClassifierLogic()
        self.delayDisplay("Simulating a cohort")
        sample = logic.make_sample()
        self.delayDisplay("Training")
        training = logic.train(sample.shapes, sample.labels, folds=5, resamples=2)
        self.assertGreater(training.validation.auc.low, 0.5)
        self.assertEqual(logic.classify(sample.head)[0].labels, ["case"])
        self.delayDisplay("Passed")
