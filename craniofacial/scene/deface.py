"""Defacing a volume of the scene."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer
import vtk
from vtkmodules.util.numpy_support import numpy_to_vtk

from craniofacial.arrays import Bools, Floats
from craniofacial.deface.features import feature_points
from craniofacial.deface.settings import Settings
from craniofacial.errors import Refusal
from craniofacial.scene.handles import Handles, Points
from craniofacial.scene.jobs import deface as jobs
from craniofacial.scene.nodes import SKIN as SKIN_COLOUR
from craniofacial.scene.nodes import file_of, own_volume, set_points, set_table, set_volume, style_points
from craniofacial.scene.results import Results, facts_of, store_facts
from craniofacial.scene.source import Source
from craniofacial.scene.task import Steps
from craniofacial.surface.align import affine
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.volume import Volume

if TYPE_CHECKING:
    from craniofacial.deface.job import Defacing
    from craniofacial.workflows.deface_log import Run

MODULE = "MinimalDeface"
BEFORE, DEPTH_MAP, FEATURES, CUT = "skin before", "depth map", "features", "cut"
DEFACED, AFTER, FIDUCIALS, BATCH = "defaced", "skin after", "fiducials", "defaced folder"
BY_HAND = ("ex_r", "ex_l", "sn")
_CUT_COLOUR = (0.2, 0.5, 0.8)  # that of label 1 in Slicer's table of labels
_DEPTHS_SHOWN = (-85.0, -10.0)


@dataclass(frozen=True)
class Choices:
    """The library's settings, a label map to protect, and a detector: None, "paper" or a trained one's file."""

    settings: Settings
    protect: slicer.vtkMRMLLabelMapVolumeNode | None = None
    detector: str | None = None

    @classmethod
    def of(
        cls,
        *,
        protect: slicer.vtkMRMLLabelMapVolumeNode | None = None,
        detector: Path | str | None = None,
        keep: Iterable[str] = (),
        **settings: Any,
    ) -> "Choices":
        """The choices as they are typed in the console."""
        parts = frozenset(keep.split(",") if isinstance(keep, str) else keep)
        if detector is not None and detector != "paper":
            detector = str(Path(detector).absolute())
        return cls(Settings(keep=parts, **settings), protect, detector)

    def key(self) -> str:
        """Text that is equal for equal choices, in any session."""
        settings = {**vars(self.settings), "keep": sorted(self.settings.keep)}
        return repr((settings, self.protect and self.protect.GetName(), self.detector))


class Features(Handles):
    """Points that may also be placed on the depth map, from which they drop onto the skin behind."""

    def __init__(self, node: slicer.vtkMRMLScalarVolumeNode) -> None:
        super().__init__(Source(node), Results(MODULE, node), FEATURES)

    def placed(self) -> dict[str, Floats]:
        points = super().placed()
        if picture := self._results.find(DEPTH_MAP):
            depths = own_volume(picture)
            for label, point in points.items():
                i, j, k = transform_points(np.linalg.inv(depths.affine), point)
                pixel = np.clip(np.rint([i, j]).astype(int), 0, np.array(depths.voxels.shape[:2]) - 1)
                if abs(k) < 1 and (depth := depths.voxels[pixel[0], pixel[1], 0]) > jobs.NO_SKIN:
                    points[label] = transform_points(depths.affine, np.array([i, j, depth]))
        return points


def start_placing(node: slicer.vtkMRMLScalarVolumeNode, labels: Sequence[str]) -> None:
    """Drop the cut, and let the user's next clicks place these features."""
    _begin(node)
    Features(node).start_placing(labels)


def detect(node: slicer.vtkMRMLScalarVolumeNode, choices: Choices) -> Steps["Defacing"]:
    """Show a volume's skin, depth map, features and cut. The first two are shown even if it is refused."""
    source, results = _begin(node)
    given, examination = yield from Features(node).settle(partial(partial, jobs.examine, *_arguments(source, choices)))
    return _show(source, results, examination, given)


def apply(node: slicer.vtkMRMLScalarVolumeNode, choices: Choices) -> Steps[slicer.vtkMRMLScalarVolumeNode]:
    """As `detect`, then make the defaced copy, and show its skin beside the original's."""
    source, results = _begin(node)
    given, made = yield from Features(node).settle(partial(partial, jobs.apply, *_arguments(source, choices)))
    defacing = _show(source, results, made.examination, given)

    defaced = results.node(DEFACED, "vtkMRMLScalarVolumeNode")
    _show_volume(source, defaced, made.volume)
    if display := node.GetDisplayNode():
        defaced.GetDisplayNode().SetAutoWindowLevel(False)
        defaced.GetDisplayNode().SetWindowLevel(display.GetWindow(), display.GetLevel())
    store_facts(
        defaced, fill=float(defacing.fill), seal=made.seal, choices=choices.key(), file=str(file_of(node) or "")
    )

    aside = np.array([-1.15 * np.ptp(made.skin.points[:, 0]), 0, 0])
    source.show_surface(results.node(AFTER, "vtkMRMLModelNode"), made.skin.transformed(affine(np.eye(3), aside)))
    if defacing.fiducials:
        fiducials = results.node(FIDUCIALS, "vtkMRMLMarkupsFiducialNode")
        style_points(fiducials, (0.2, 0.8, 0.3), 3.5, labelled=True)
        points = source.to_local(np.array(list(defacing.fiducials.values())))
        set_points(fiducials, points, list(defacing.fiducials), np.zeros(len(points), bool))
        fiducials.SetLocked(True)
        source.carry(fiducials)
    return defaced


def export(node: slicer.vtkMRMLScalarVolumeNode, out: Path, overwrite: bool = False) -> Steps[bool]:
    """Write the defaced copy of a volume. True if that was done by cutting the volume's own file."""
    source, results = Source(node), Results(MODULE, node).nodes()
    if DEFACED not in results or CUT not in results:
        raise Refusal(f"{source.name} has no defaced copy and cut to export. Apply first, and export the original.")
    facts, mask = facts_of(results[DEFACED]), own_volume(results[CUT]).voxels != 0
    volume = own_volume(results[DEFACED])
    files = [file for file in dict.fromkeys([Path(facts["file"]), file_of(node)]) if file and file.is_file()]
    return (yield partial(jobs.export, volume, mask, facts["fill"], facts["seal"], files, out, overwrite))


def deface_folder(scans: Path, out: Path, review: Path | None, choices: Choices) -> Steps["Run"]:
    """Deface a folder, and list what became of each input, those that need a look first."""
    if choices.protect is not None:
        raise Refusal("A label map protects one volume only. Set Protect to Only the brain to run a folder.")
    Results(MODULE).remove(BATCH)
    run = yield partial(jobs.deface_folder, scans, out, review, choices.settings, choices.detector)
    rows = sorted(run.rows, key=lambda row: (not row.went_wrong, row.status == "defaced", not row.notes))
    columns = {
        "input": [row.source for row in rows],
        "status": [row.status for row in rows],
        "remarks": [" ".join([row.reason, *row.notes]).strip() for row in rows],
    }
    set_table(table := Results(MODULE).node(BATCH, "vtkMRMLTableNode"), columns)
    store_facts(table, review=str(run.review or ""))
    return run


def _begin(node: slicer.vtkMRMLScalarVolumeNode) -> tuple[Source, Results]:
    """An earlier cut goes first, so that whatever stops this run, it cannot be exported as the new one."""
    source, results = Source(node), Results(MODULE, node)
    if not source.is_volume:
        raise Refusal(f"{source.name} is a model; only volumes can be defaced.")
    results.remove(CUT, DEFACED, AFTER, FIDUCIALS)
    if before := results.find(BEFORE):
        before.GetDisplayNode().SetScalarVisibility(False)
    return source, results


def _arguments(source: Source, choices: Choices) -> tuple[Volume, Settings, Volume | None, str | None]:
    protect = None if choices.protect is None else Source(choices.protect).volume()
    return source.volume(), choices.settings, protect, choices.detector


def _show(source: Source, results: Results, examination: jobs.Examination, given: Points) -> "Defacing":
    before = results.node(BEFORE, "vtkMRMLModelNode")
    source.show_surface(before, examination.skin)
    _paint(before, examination.going)
    picture = results.node(DEPTH_MAP, "vtkMRMLScalarVolumeNode")
    _show_volume(source, picture, examination.depths)
    picture.GetDisplayNode().SetAutoWindowLevel(False)
    picture.GetDisplayNode().SetWindowLevelMinMax(*_DEPTHS_SHOWN)
    if isinstance(defacing := examination.defacing, Refusal):
        raise defacing

    found = {**feature_points(defacing.face), **examination.detected}
    display = Features(source.node).show(found, given, defacing.face.unseen).GetDisplayNode()
    display.SetSliceProjection(True)  # onto the depth map
    display.SetSliceProjectionOpacity(1.0)
    display.SetOccludedVisibility(True)  # a point just under the skin must still be seen and dragged
    cut = results.node(CUT, "vtkMRMLLabelMapVolumeNode")
    _show_volume(source, cut, Volume(defacing.mask.view(np.uint8), source.volume().affine))
    cut.GetDisplayNode().SetAndObserveColorNodeID("vtkMRMLColorTableNodeLabels")
    store_facts(
        cut,
        quality=defacing.quality,
        removed_cm3=defacing.removed_cm3,
        gone={part: float(share) for part, share in defacing.gone.items()},
        flags=defacing.flags,
    )
    return defacing


def _show_volume(source: Source, node: slicer.vtkMRMLVolumeNode, volume: Volume) -> None:
    set_volume(node, Volume(volume.voxels, np.linalg.inv(source.to_world) @ volume.affine))
    source.carry(node)


def _paint(model: slicer.vtkMRMLModelNode, going: Bools) -> None:
    colours = numpy_to_vtk(
        np.rint(255 * np.where(going[:, None], _CUT_COLOUR, SKIN_COLOUR)).astype(np.uint8), deep=True
    )
    colours.SetName("preview")
    model.GetPolyData().GetPointData().AddArray(colours)
    display = model.GetDisplayNode()
    display.SetActiveScalar("preview", vtk.vtkAssignAttribute.POINT_DATA)
    display.SetScalarRangeFlag(display.UseDirectMapping)
    display.SetScalarVisibility(True)
