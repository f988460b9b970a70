"""Stepping through the results of a folder, and storing corrections for its next run."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import slicer

from craniofacial.errors import Refusal
from craniofacial.landmarks.recipe import Recipe
from craniofacial.scene import landmarks, symmetry
from craniofacial.scene.jobs import landmarks as jobs
from craniofacial.scene.nodes import set_model, smooth_shaded
from craniofacial.scene.results import Results, store_facts
from craniofacial.scene.source import Source
from craniofacial.scene.task import Steps

if TYPE_CHECKING:
    from craniofacial.formats.corrections import Correction
    from craniofacial.formats.extraction import ScanStatus

_SCAN = "scan under review"


@dataclass
class Review:
    """A folder's scans, worst first, and the one that is in the scene with its stored correction."""

    out: Path
    recipe: Recipe
    rows: list["ScanStatus"]
    files: dict[str, Path]
    index: int = 0
    node: slicer.vtkMRMLModelNode | None = None
    correction: "Correction | None" = None

    @property
    def row(self) -> "ScanStatus":
        return self.rows[self.index]

    @property
    def in_scene(self) -> bool:
        return self.node is not None and bool(slicer.mrmlScene.IsNodePresent(self.node))

    def load(self, index: int) -> Steps[None]:
        """Put a scan in the scene in place of the last, with the points and plane of its stored correction."""
        own = Results(landmarks.MODULE)
        if earlier := own.find(_SCAN):
            Results(landmarks.MODULE, earlier).remove_all()
            own.remove(_SCAN)
        self.index, self.node, self.correction = index, None, None
        self.correction = yield partial(jobs.stored_correction, self.out, self.row.id)
        if self.row.id not in self.files:
            raise Refusal(f"{self.row.file} is not in the folder of scans.")
        mesh = yield partial(jobs.read, self.files[self.row.id])
        self.node = own.node(_SCAN, "vtkMRMLModelNode", self.row.id)
        set_model(self.node, smooth_shaded(mesh))
        assert self.correction is not None
        store_facts(self.node, units=self.correction.units or self.row.units)
        source = Source(self.node)
        if self.correction.points:
            landmarks.handles_of(source).show({}, self.correction.points)
        if self.correction.plane:
            symmetry.set_users_plane(source, Results(landmarks.MODULE, self.node), self.correction.plane)

    def save(self, *, exclude: bool, mirror: bool, note: str) -> Steps[None]:
        """Store these choices, with the points and plane as the user has left them."""
        if self.correction is None:
            return
        correction = replace(self.correction, exclude=exclude, mirror=mirror, note=note)
        if self.in_scene:
            points, plane = landmarks.corrections_of(self.node)
            correction = replace(correction, points=points, plane=plane)
        self.correction = yield partial(jobs.store_correction, self.out, self.row.id, correction)


def extract_folder(
    scans: Path, out: Path, recipe: Recipe, units: str | None, overwrite: bool = False
) -> Steps[list["ScanStatus"]]:
    return (yield partial(jobs.extract_folder, scans, out, recipe, units, overwrite))


def open_review(scans: Path, out: Path) -> Steps[Review]:
    recipe, rows, files = yield partial(jobs.read_run, scans, out)
    if recipe.own_landmarks or recipe.template or not isinstance(recipe.region, str):
        raise Refusal(
            "These results were made with supplied landmarks, template or region, which the panel cannot repeat. "
            "Open a scan with its .mrk.json file, and store changes with `craniofacial correct`."
        )
    return Review(out, recipe, rows, files)
