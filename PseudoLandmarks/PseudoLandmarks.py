"""PseudoLandmarks: corresponding points on any head scan, with no clicks."""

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
    from craniofacial.formats.extraction import ScanStatus
    from craniofacial.scene.landmarks import Measurement


class PseudoLandmarks(ScriptedLoadableModule):
    def __init__(self, parent: slicer.qSlicerScriptedLoadableModule) -> None:
        super().__init__(parent)
        help_text = _(
            "Finds the face on a head scan in any pose, or on the skin of an MRI or CT, and measures points that "
            "mean the same on every head. Choose a scan and press Apply; drag a named landmark to correct it. "
            "The Folder tab measures a whole study and writes the table of shapes for LassoClassifier."
        )
        describe(parent, _("PseudoLandmarks"), help_text)
        icon = self.resourcePath("Icons/PseudoLandmarks.png")
        offer_sample("SimulatedHead", icon, lambda: PseudoLandmarksLogic().make_sample())


class PseudoLandmarksWidget(ModuleWidget):
    def setup(self) -> None:
        from craniofacial.gui.landmarks_folder import FolderSection
        from craniofacial.gui.landmarks_scan import ScanSection

        super().setup()
        panel = self.load_panel(PseudoLandmarksLogic())
        FolderSection(panel, ScanSection(panel))
        panel.open()


class PseudoLandmarksLogic(ModuleLogic):
    """`recipe` keywords are those of `Recipe`: method, planes, above, points, region and size."""

    def make_sample(self) -> slicer.vtkMRMLModelNode:
        """Add a simulated head, in a random pose, to the scene."""
        from craniofacial.scene import samples

        return self._run(samples.head_scan())

    def extract(self, node: slicer.vtkMRMLNode, *, units: str | None = None, **recipe: Any) -> Measurement:
        """Measure a model or a volume's skin, in place of earlier results. Landmarks that were moved are kept."""
        from craniofacial.landmarks.recipe import Recipe
        from craniofacial.scene import landmarks

        return self._run(landmarks.extract(node, Recipe(**recipe), units))

    def stand_upright(self, node: slicer.vtkMRMLNode) -> None:
        """Put a measured scan and its results under the pose transform."""
        from craniofacial.scene import landmarks

        landmarks.stand_upright(node)

    def extract_folder(
        self, scans: Path | str, out: Path | str, *, units: str | None = None, overwrite: bool = False, **recipe: Any
    ) -> list[ScanStatus]:
        """Do as `craniofacial extract` does, and return the rows of status.csv."""
        from craniofacial.landmarks.recipe import Recipe
        from craniofacial.scene import review

        folders = Path(scans).absolute(), Path(out).absolute()
        return self._run(review.extract_folder(*folders, Recipe(**recipe), units, overwrite))


class PseudoLandmarksTest(ScriptedLoadableModuleTest):
    """Adds a simulated head to the scene, and leaves what else is there alone."""

    def test_the_grid_lies_on_a_simulated_head(self) -> None:
        from scipy.spatial import KDTree

        logic = PseudoLandmarksLogic()
        self.delayDisplay("Measuring a simulated head")
        head = logic.make_sample()
        result = logic.extract(head)
        points = slicer.util.arrayFromMarkupsControlPoints(result.points)
        self.assertEqual(len(points), 35 * 35)
        self.assertLess(KDTree(slicer.util.arrayFromModelPoints(head)).query(points)[0].max(), 5.0)
        self.assertEqual(result.flags, [])
        self.delayDisplay("Passed")
