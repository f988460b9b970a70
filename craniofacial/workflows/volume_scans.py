"""Finding the volumes and DICOM series among files and folders, and reading each."""

import glob
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from craniofacial.errors import Refusal
from craniofacial.formats.scan_folders import is_dicom, walk
from craniofacial.formats.stored import StoredVolume
from craniofacial.formats.volumes import read_volume, volume_suffix, written_name
from craniofacial.workflows.parallel import Progress

if TYPE_CHECKING:
    from craniofacial.formats.dicom.series import Series
    from craniofacial.formats.dicom.stack import Stack

NOT_A_VOLUME = "not a volume"
_BASE_MEMORY = 400 * 2**20


@dataclass(frozen=True)
class Scan:
    """A volume file or a DICOM series. Its `name` says where it lies, from the folder that was given."""

    name: str
    files: tuple[Path, ...]
    series: "Series | None" = None

    @classmethod
    def of_file(cls, path: Path, name: str) -> "Scan":
        """A volume file; a detached header comes with the files of the same stem."""
        beside = path.parent.glob(glob.escape(path.stem) + ".*") if written_name(path) != path.name else ()
        return cls(name, (path, *sorted(other for other in beside if not volume_suffix(other))))

    @property
    def memory(self) -> int:
        """Roughly the most bytes that working on it takes."""
        if self.series:
            return _BASE_MEMORY + 12 * self.series.voxels
        size = sum(path.stat().st_size for path in self.files if path.is_file())
        return _BASE_MEMORY + size * (4 if volume_suffix(self.files[0]) == ".nii" else 12)

    def read(self) -> "tuple[StoredVolume, Stack | None]":
        if self.series is None:
            return read_volume(self.files[0]), None
        from craniofacial.formats.dicom.stack import read_stack

        try:
            stack = read_stack(self.files)
        except Refusal as cause:
            raise Refusal(f"Cannot read the series: {cause}.") from None
        return stack.stored, stack


@dataclass(frozen=True)
class LeftOut:
    """What is no scan that can be examined, and why. It is `damaged` if that is a fault and not a rule."""

    name: str
    reason: str
    damaged: bool = False


def find_scans(
    paths: Sequence[Path], skip: Collection[Path] = (), progress: Progress | None = None
) -> tuple[list[Scan], list[LeftOut]]:
    """The scans that are named or lie under the folders that are, and all else that lies there.

    Naming one file of a DICOM series names the series.
    """
    scans, left_out, dicom = [], [], []
    names = _named_files(paths, {path.resolve() for path in skip})
    for path, name in names.items():
        if path.name.startswith(".") and path not in paths:
            left_out.append(LeftOut(name, "hidden"))
        elif volume_suffix(path) and not path.is_dir():
            scans.append(Scan.of_file(path, name))
        elif is_dicom(path):
            dicom.append(path)
        elif path in paths:
            scans.append(Scan(name, (path,)))  # reading it says what is wrong with it
        elif not path.exists():
            left_out.append(LeftOut(name, "a link to a file that is missing", damaged=True))
        else:
            is_lost = path.suffix.lower() in (".dcm", ".ima") or (path.is_file() and not os.access(path, os.R_OK))
            left_out.append(LeftOut(name, "empty or unreadable" if is_lost else NOT_A_VOLUME, is_lost))
    detached = {names.get(path) for scan in scans for path in scan.files[1:] if path.suffix.lower() != ".json"}
    left_out = [one for one in left_out if one.name not in detached]
    if dicom:
        from craniofacial.formats.dicom.series import files_of_series, sort_files

        def label(files: Sequence[Path]) -> str:
            first = next(names[file] for file in files if file in names)
            return first if len(files) == 1 else f"{first} and {len(files) - 1} more"

        dicom = list(dict.fromkeys([*dicom, *files_of_series([path for path in dicom if path in paths])]))
        series, omitted = sort_files(dicom, progress)
        scans += [Scan(label(one.files), one.files, one) for one in series if any(f in names for f in one.files)]
        left_out += [LeftOut(label(o.files), o.reason, o.damaged) for o in omitted if any(f in names for f in o.files)]
    if not scans:
        cause = f" ({left_out[0].name}: {left_out[0].reason})" if left_out else ""
        raise Refusal(f"There is no volume or DICOM series in {paths[0]}{cause}.")
    return scans, left_out


def only_scan(paths: Sequence[Path]) -> Scan:
    """The one scan that the paths must hold."""
    scans, _ = find_scans(paths)
    if len(scans) > 1:
        raise Refusal(f"One scan is needed, but there are {len(scans)}, such as {scans[0].name} and {scans[1].name}.")
    return scans[0]


def _named_files(paths: Sequence[Path], skip: set[Path]) -> dict[Path, str]:
    """Each file under the paths, named from the deepest folder that they share."""
    for path in paths:
        if not os.path.lexists(path):
            raise Refusal(f"There is no file or folder {path}.")
    places = [PurePath(os.path.normpath(path.absolute())) for path in paths]
    folders = [place if path.is_dir() else place.parent for path, place in zip(paths, places, strict=True)]
    levels = zip(*(folder.parts for folder in folders), strict=False)
    depth = len(list(takewhile(lambda level: len(set(level)) == 1, levels))) or 1
    names: dict[Path, str] = {}
    for path, place in dict(zip(paths, places, strict=True)).items():
        inside = walk(path, lambda folder: folder.resolve() not in skip) if path.is_dir() else [path]
        for file in inside:
            if not (file.is_dir() and file.resolve() in skip):
                names[file] = "/".join((place / file.relative_to(path)).parts[depth:])
    return names
