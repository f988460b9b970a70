"""Annotations for the paper's detector, and its training."""

from pathlib import Path
from typing import TYPE_CHECKING

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.scene.jobs.deface import holds
from craniofacial.scene.task import report_progress
from craniofacial.surface.volume import Volume

if TYPE_CHECKING:
    from craniofacial.workflows.train_detector import DetectorTraining


def write_annotation(volume: Volume, file: Path, volumes: Path, annotations: Path, points: Floats) -> Path:
    from craniofacial.deface.features import FEATURE_POINTS
    from craniofacial.formats.markups import Markups, write_markups

    scan_id = next((name for name, path in _volumes(volumes).items() if path.samefile(file)), None)
    if scan_id is None:
        raise Refusal(f"{file.name} is not in the folder of volumes.")
    if not holds(file, volume):
        raise Refusal(f"The volume in the scene is no longer as it is in {file.name}. Load it again.")
    write_markups(path := annotations / f"{scan_id}.mrk.json", Markups(points, FEATURE_POINTS))
    return path


def train(volumes: Path, annotations: Path, out: Path, overwrite: bool) -> tuple["DetectorTraining", tuple[str, ...]]:
    """The training's outcome, and the names of its errors' columns. Volumes without an annotation are left out."""
    from craniofacial.formats.labels import match_ids
    from craniofacial.formats.markups import MARKUP_SUFFIXES
    from craniofacial.workflows.batch import find_inputs
    from craniofacial.workflows.train_detector import ERROR_COLUMNS, train_detector

    scans, marked = _volumes(volumes), {item.id: item.path for item in find_inputs([annotations], MARKUP_SUFFIXES)}
    pairs = [(scans[scan], marked[name]) for scan, name in sorted(match_ids(list(scans), marked).items())]
    return train_detector(pairs, out, overwrite=overwrite, progress=report_progress), ERROR_COLUMNS


def _volumes(folder: Path) -> dict[str, Path]:
    from craniofacial.formats.volumes import SUFFIXES
    from craniofacial.workflows.batch import find_inputs

    return {item.id: item.path for item in find_inputs([folder], SUFFIXES)}
