"""Defacing one scan of a run: choosing where its cut comes from, and writing it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.deface.job import Defacing, deface
from craniofacial.deface.transfer import MOST_MOTION, Moved, Reference, transfer
from craniofacial.errors import Refusal
from craniofacial.face.in_volume import NoFace
from craniofacial.formats.stored import StoredVolume
from craniofacial.formats.volumes import read_volume, write_clean
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.volume import Volume
from craniofacial.workflows.batch import Item
from craniofacial.workflows.deface_options import PAPER_DETECTOR, Options
from craniofacial.workflows.volume_scans import Scan

if TYPE_CHECKING:
    from craniofacial.formats.dicom.profile import Profile

_REFERENCES_KEPT = 2
_BELOW_ALL_BUT_CT = -500
_MOST_MOTION_FOLLOWED = 50.0  # mm


@dataclass(frozen=True)
class Task:
    """A scan, and the places where its cut may come from.

    Attributes
    ----------
    donors
        The scans to find the cut on, in order of preference; None stands for the scan itself.
    twins
        For a phase image or a map: magnitude images acquired with it. It takes the cut of the first on its grid.
    lends
        Whether it is a donor to others.
    copy_if_faceless
        Whether a scan in which an audit finds no face is written uncut, and not refused.
    """

    id: str
    scan: Scan
    points: Path | None = None
    protect: Path | None = None
    donors: "tuple[Task | None, ...]" = (None,)
    twins: "tuple[Task, ...]" = ()
    lends: bool = False
    echo_planar: bool = False
    copy_if_faceless: bool = False

    def inputs(self) -> Iterator[Path]:
        """Every file that its result depends on."""
        yield from self.scan.files
        yield from filter(None, (self.points, self.protect))
        for other in filter(None, (*self.donors, *self.twins)):
            yield from other.inputs()


@dataclass(frozen=True, kw_only=True)
class TaskItem(Item):
    task: Task


class _Result(NamedTuple):
    id: str
    shape: tuple[int, ...]
    affine: Floats
    defacing: Defacing | None
    donor: str


@dataclass
class Defacer:
    """The work of a batch. It remembers the latest cuts, as a visit's scans come one after another."""

    options: Options
    profile: "Profile | None" = None
    _references: dict[str, Reference | Refusal] = field(default_factory=dict)
    _latest: _Result | None = None

    def __call__(self, item: TaskItem) -> dict[str, Any]:
        stored = defacing = None
        try:
            stored, stack = item.task.scan.read()
            defacing, donor = self._cut(item.task, stored)
        finally:
            if self.options.review:
                from craniofacial.workflows.deface_review import save_pictures

                save_pictures(self.options.review, item.id, stored.volume if stored else None, defacing)
        mask, fill = (defacing.mask, defacing.fill) if defacing else (None, 0.0)
        notes = list(stack.notes if stack else ())
        if stack and self.profile:
            from craniofacial.formats.dicom.write import write_series

            method, faceless = self.options.method_text, self.options.leaves_no_face
            notes += write_series(stack, item.outputs[0], self.profile, mask, fill, method=method, faceless=faceless)
        else:
            write_clean(stored, item.outputs[0], mask, fill)
        if defacing is None:
            return {"status": "copied", "reason": "No face was found.", "notes": notes}
        if not stored.oriented:
            notes.append("Its header has no orientation: that was solved from the head, and positions are on its grid.")
        return {
            "status": "defaced",
            "reason": f"With the cut of {donor}." if donor else "",
            "notes": [*defacing.flags, *notes],
            "flags": defacing.flags,
            "removed_cm3": round(defacing.removed_cm3, 1),
            "quality": round(float(defacing.quality), 2),
            "fiducials": _rounded(defacing.fiducials, np.eye(4)),
            "fiducial_indices": _rounded(defacing.fiducials, np.linalg.inv(stored.affine)),
        }

    def _cut(self, task: Task, stored: StoredVolume) -> tuple[Defacing | None, str]:
        """The cut, or None for a scan to copy, and the id of the scan that it was found on if that is another."""
        for twin in task.twins:
            try:
                if self._latest is None or self._latest.id != twin.id:
                    other = twin.scan.read()[0]
                    if not _is_on_grid(stored, other.shape, other.affine):
                        continue
                    self._cut(twin, other)
            except Refusal as refusal:
                raise Refusal(f"Its magnitude image, {twin.id}, was refused: {refusal}") from None
            if (latest := self._latest) and _is_on_grid(stored, latest.shape, latest.affine):
                fill = latest.defacing.fill if latest.defacing and latest.defacing.fill < _BELOW_ALL_BUT_CT else 0.0
                return latest.defacing and replace(latest.defacing, fill=fill), latest.donor or twin.id
        defacing, donor = self._from_donors(task, stored)
        self._latest = _Result(task.id, stored.shape, stored.affine, defacing, donor)
        return defacing, donor

    def _from_donors(self, task: Task, stored: StoredVolume) -> tuple[Defacing | None, str]:
        reasons, saw_no_face, moved_from = [], False, []
        for source in task.donors:
            try:
                if source is None:
                    return self._reference(task, stored).defacing if task.lends else self._own(task, stored), ""
                return self._borrowed(source, task, stored), source.id
            except Refusal as refusal:
                saw_no_face |= source is None and isinstance(refusal, NoFace)
                moved_from += [source] if source and isinstance(refusal, Moved) else []
                reasons.append(str(refusal) if source is None else f"The cut of {source.id} does not serve: {refusal}")
        if moved_from and None in task.donors:  # it has no cut of its own, yet its face is known to be there
            return self._borrowed(moved_from[0], task, stored, _MOST_MOTION_FOLLOWED), moved_from[0].id
        if task.copy_if_faceless and saw_no_face:
            from craniofacial.workflows.audit import audit_frames

            if (found := audit_frames(stored)).verdict == "none":
                return None, ""
            reasons.append(found.reason)
        raise Refusal(" ".join(reasons))

    def _own(self, task: Task, stored: StoredVolume) -> Defacing:
        given = detected_points(stored.volume, self.options.detector, self.options.window) | _read_points(task.points)
        settings, protect = self.options.settings, _read_mask(task.protect)
        return deface(stored.volume, settings, protect=protect, given=given, oriented=stored.oriented)

    def _reference(self, donor: Task, stored: StoredVolume | None = None) -> Reference:
        """A donor's own defacing, or its refusal, worked out once."""
        if donor.id not in self._references:
            if len(self._references) >= _REFERENCES_KEPT:
                del self._references[next(iter(self._references))]
            try:
                stored = stored or donor.scan.read()[0]
                self._references[donor.id] = Reference.of(stored.volume, self._own(donor, stored))
            except Refusal as refusal:
                self._references[donor.id] = type(refusal)(str(refusal))
        if isinstance(reference := self._references[donor.id], Refusal):
            raise type(reference)(str(reference))  # a new one each time, as a traceback would hold on to the voxels
        return reference

    def _borrowed(self, donor: Task, task: Task, stored: StoredVolume, most_motion: float = MOST_MOTION) -> Defacing:
        try:
            reference = self._reference(donor)
        except Refusal as refusal:
            raise Refusal(f"That scan was refused. {refusal}") from None
        protect = _read_mask(task.protect or donor.protect)
        return transfer(
            reference,
            stored.volume,
            self.options.settings,
            protect=protect,
            echo_planar=task.echo_planar,
            most_motion=most_motion,
        )


def _is_on_grid(stored: StoredVolume, shape: tuple[int, ...], affine: Floats) -> bool:
    return stored.shape == shape and np.allclose(stored.affine, affine, atol=0.01)


def _read_mask(path: Path | None) -> Volume | None:
    return read_volume(path).volume if path else None


def _read_points(path: Path | None) -> dict[str, Floats]:
    if path is None:
        return {}
    from craniofacial.formats.markups import read_points

    return read_points(path)


def detected_points(volume: Volume, detector: str | None, window: int | None = None) -> dict[str, Floats]:
    """The points that the paper's detector finds, shipped or from a file; none if no detector is asked for."""
    if detector is None:
        return {}
    from craniofacial.deface.gabor import IMPROVED, Search, detect_points
    from craniofacial.formats.detector import read_detector
    from craniofacial.surface.skin import skin_surface

    trained = None if detector == PAPER_DETECTOR else read_detector(Path(detector))
    return detect_points(skin_surface(volume), trained, Search(window, window) if window else IMPROVED)


def _rounded(points: Any, matrix: Floats) -> dict[str, list[float]]:
    return {name: np.round(transform_points(matrix, point), 1).tolist() for name, point in points.items()}
