"""MinimalDeface: removes the face from a head volume, and no more."""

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
    from craniofacial.deface.job import Defacing
    from craniofacial.workflows.deface_log import Run
    from craniofacial.workflows.train_detector import DetectorTraining


class MinimalDeface(ScriptedLoadableModule):
    def __init__(self, parent: slicer.qSlicerScriptedLoadableModule) -> None:
        super().__init__(parent)
        help_text = _(
            "Removes the brows, eyes, nose, mouth and ears from an MRI, CT or PET scan, keeps the brain, and "
            "verifies the result. Choose a volume and press Apply, then Export. Share only the exported file: the "
            "scene still holds the face. Defacing lowers the risk of recognition without ending it."
        )
        describe(parent, _("MinimalDeface"), help_text)
        icon = self.resourcePath("Icons/MinimalDeface.png")
        offer_sample("SimulatedMRI", icon, lambda: MinimalDefaceLogic().make_sample())


class MinimalDefaceWidget(ModuleWidget):
    def setup(self) -> None:
        from craniofacial.gui.deface_detector import DetectorSection
        from craniofacial.gui.deface_folder import FolderSection
        from craniofacial.gui.deface_volume import VolumeSection

        super().setup()
        panel = self.load_panel(MinimalDefaceLogic())
        volume = VolumeSection(panel)
        FolderSection(panel, volume)
        DetectorSection(panel, volume)
        panel.open()


class MinimalDefaceLogic(ModuleLogic):
    """`choices` keywords: method, keep, jaw, nasion, protect (a label map node) and detector ("paper" or a file)."""

    def make_sample(self) -> slicer.vtkMRMLScalarVolumeNode:
        """Add a simulated T1 scan to the scene."""
        from craniofacial.scene import samples

        return self._run(samples.head_volume())

    def detect(self, volume: slicer.vtkMRMLScalarVolumeNode, **choices: Any) -> Defacing:
        """Show the skin, depth map, features and cut, and return the checked cut. Moved features are kept."""
        from craniofacial.scene import deface

        return self._run(deface.detect(volume, deface.Choices.of(**choices)))

    def deface(self, volume: slicer.vtkMRMLScalarVolumeNode, **choices: Any) -> slicer.vtkMRMLScalarVolumeNode:
        """A verified, defaced copy, in place of any earlier one. With no sure face it raises `Refusal`."""
        from craniofacial.scene import deface

        return self._run(deface.apply(volume, deface.Choices.of(**choices)))

    def export(self, volume: slicer.vtkMRMLScalarVolumeNode, path: Path | str, *, overwrite: bool = False) -> bool:
        """Write the defaced copy of the original `volume`. True if that was done by cutting the volume's own file."""
        from craniofacial.scene import deface

        return self._run(deface.export(volume, Path(path).absolute(), overwrite))

    def deface_folder(
        self, scans: Path | str, out: Path | str, *, review: Path | str | None = None, **choices: Any
    ) -> Run:
        """Do as `craniofacial deface` does, and return what became of each input."""
        from craniofacial.scene import deface

        folders = Path(scans).absolute(), Path(out).absolute(), Path(review).absolute() if review else None
        return self._run(deface.deface_folder(*folders, deface.Choices.of(**choices)))

    def train_detector(
        self, volumes: Path | str, annotations: Path | str, out: Path | str, *, overwrite: bool = False
    ) -> DetectorTraining:
        """Train the paper's detector on the volumes that have a markups file of the same name in `annotations`."""
        from craniofacial.scene import detector

        paths = Path(volumes).absolute(), Path(annotations).absolute(), Path(out).absolute()
        return self._run(detector.train(*paths, overwrite))


class MinimalDefaceTest(ScriptedLoadableModuleTest):
    """Adds a simulated scan to the scene, and leaves what else is there alone."""

    def test_the_face_goes_and_the_brain_stays(self) -> None:
        import tempfile

        logic = MinimalDefaceLogic()
        self.delayDisplay("Defacing a simulated scan")
        volume = logic.make_sample()  # which installs the packages that the imports below need

        from craniofacial.formats.volumes import read_volume
        from craniofacial.scene.jobs.samples import head_volume

        logic.deface(volume)
        with tempfile.TemporaryDirectory() as folder:
            logic.export(volume, path := Path(folder, "defaced.nii.gz"))
            written = read_volume(path).volume
        truth = head_volume()
        changed = written.voxels != truth.volume.voxels
        self.assertGreater(changed.sum() * written.spacing.prod(), 50_000)
        self.assertFalse(changed[truth.brain].any())
        self.delayDisplay("Passed")
