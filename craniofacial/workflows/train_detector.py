"""`train-detector`: volumes and their annotated points in; a detector and its leave-one-out errors out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from craniofacial.deface.gabor_training import Example, error_summary, example_of, leave_one_out, train
from craniofacial.errors import Refusal, listing
from craniofacial.formats.detector import write_detector
from craniofacial.formats.labels import match_ids
from craniofacial.formats.markups import MARKUP_SUFFIXES, read_markups
from craniofacial.formats.output import check_outputs
from craniofacial.formats.volumes import SUFFIXES, read_volume
from craniofacial.surface.skin import skin_surface
from craniofacial.workflows.batch import find_inputs
from craniofacial.workflows.parallel import Progress

ERROR_COLUMNS = ("across", "down", "mean distance", "median distance")


@dataclass(frozen=True)
class DetectorTraining:
    """How many scans and people were used, and for each search its `ERROR_COLUMNS` in millimetres, held out."""

    scans: int
    people: int
    errors: Mapping[str, tuple[float, ...]]


def annotated_volumes(volumes: Sequence[Path], points: Path | None = None) -> list[tuple[Path, Path]]:
    """Each volume with the markups file of the same name, which lies under `points` or else beside it."""
    scans = find_inputs(volumes, SUFFIXES)
    folders = [points] if points else dict.fromkeys(path if path.is_dir() else path.parent for path in volumes)
    files = {item.id: item.path for item in find_inputs(folders, MARKUP_SUFFIXES)}
    matches = match_ids([scan.id for scan in scans], files)
    if missing := [scan.id for scan in scans if scan.id not in matches]:
        raise Refusal(f"No file of points has the name of {listing(missing)}; each volume needs exactly one.")
    return [(scan.path, files[matches[scan.id]]) for scan in scans]


def train_detector(
    pairs: Sequence[tuple[Path, Path]], out: Path, *, overwrite: bool = False, progress: Progress | None = None
) -> DetectorTraining:
    """Train on (volume, markups file) pairs and write the detector to `out`.

    Volumes whose names hold the same `sub-LABEL`, as in BIDS, are one person and are left out together.
    """
    if out.suffix.lower() != ".json":
        raise Refusal(f"The detector is a JSON file, so its name must end in .json; {out.name} does not.")
    check_outputs([out], [path for pair in pairs for path in pair], overwrite)
    examples = []
    for done, (volume, markups) in enumerate(pairs):
        if progress:
            progress(done, len(pairs), volume.name)
        examples.append(_example(volume, markups))
    errors = {name: error_summary(each) for name, each in leave_one_out(examples, progress).items()}
    write_detector(out, train(examples))
    return DetectorTraining(len(examples), len({each.person for each in examples}), errors)


def _example(volume: Path, markups: Path) -> Example:
    stored, placed = read_volume(volume), read_markups(markups).by_label()
    points = {label.strip().lower(): point for label, point in placed.items()}
    subject = re.search(r"sub-[A-Za-z0-9]+", volume.name)
    try:
        if not stored.oriented:
            raise Refusal("Its header gives no orientation, so it has no coronal view.")
        return example_of(skin_surface(stored.volume), points, subject[0] if subject else str(volume.resolve()))
    except Refusal as cause:
        raise Refusal(f"{volume.name} with {markups.name}: {cause}") from None
