"""What each file of a BIDS dataset is, judged by the standard's own schema."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Literal

from craniofacial.errors import Refusal
from craniofacial.formats.scan_folders import is_dicom, walk
from craniofacial.formats.volumes import volume_suffix

Kind = Literal["volume", "sidecar", "table", "companion", "unexamined", "withheld"]
VOLUME_TYPES = ("anat", "dwi", "fmap", "func", "perf", "pet")
_PRIVATE_FOLDERS = ("sourcedata", "derivatives", "code", "docs", "logs")
_PICTURES = ("photo", "asllabeling")
_HEAD_SHAPE_INSIDE = re.compile(r"hs_file|.*\.(pos|hsp|elp|shape|jpe?g|png|tiff?)|.*headshape.*", re.IGNORECASE)
# Images in which air is dark, so that a face shows if there is one. Of a phase image or a map, that cannot be told.
_MAGNITUDES = (
    *("T1w", "T2w", "FLAIR", "PDw", "PD", "FLASH", "T2starw", "T2star", "PDT2", "inplaneT1", "inplaneT2"),
    *("MP2RAGE", "MEGRE", "MESE", "MPM", "MTS", "MTR", "VFA", "IRT1", "angio", "pet", "epi"),
    *("magnitude", "magnitude1", "magnitude2", "bold", "cbv", "sbref", "dwi", "asl", "m0scan"),
)
_WITHIN_ONE_ACQUISITION = {"part", "inv", "echo", "flip", "mt", "mod"}


@dataclass(frozen=True)
class BidsFile:
    """A file, or a folder that is withheld whole, named from the dataset's root."""

    name: PurePosixPath
    kind: Kind
    reason: str = ""
    suffix: str = ""
    entities: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def is_magnitude(self) -> bool:
        return self.suffix in _MAGNITUDES and self.entities.get("part", "mag") == "mag"

    @property
    def anatomical_rank(self) -> int | None:
        """How well its contrast suits finding the face, from 0 for the best; None if it is not anatomical."""
        if not self.is_magnitude or self.name.parent.name != "anat":
            return None
        return _MAGNITUDES.index(self.suffix)

    @property
    def acquisition(self) -> str:
        """What a phase image or a map has in common with the magnitude images that were acquired with it."""
        shared = sorted(item for item in self.entities.items() if item[0] not in _WITHIN_ONE_ACQUISITION)
        return f"{self.name.parent} {shared}"

    def applies_to(self, other: "BidsFile") -> bool:
        """Whether, by the inheritance principle, this file's place and entities cover the other."""
        own = {key: value for key, value in self.entities.items() if key != "recording" or key in other.entities}
        return self.name.parent in other.name.parents and own.items() <= other.entities.items()


def list_dataset(root: Path, participants: Collection[str] = (), skip: Collection[Path] = ()) -> list[BidsFile]:
    """Every file of a dataset, for all participants or those with these labels, less the folders in `skip`."""
    chosen = {f"sub-{label.removeprefix('sub-')}" for label in participants}
    if absent := sorted(name for name in chosen if not (root / name).is_dir()):
        raise Refusal(f"The dataset has no participant {absent[0]}.")
    skipped = {path.resolve() for path in skip}

    def is_wanted(path: Path) -> bool:
        return not (chosen and path.parent == root and path.name.startswith("sub-") and path.name not in chosen)

    def enter(path: Path) -> bool:
        is_known = path.parent != root or path.name.startswith("sub-") or path.name in ("phenotype", "stimuli")
        return is_known and is_wanted(path) and path.resolve() not in skipped

    paths = (
        path for path in walk(root, enter) if is_wanted(path) and not (path.is_dir() and path.resolve() in skipped)
    )
    return [_classify(path, PurePosixPath(path.relative_to(root).as_posix())) for path in paths]


@cache
def _patterns() -> list[re.Pattern[str]]:
    from bidsschematools import rules, schema

    standard = schema.load_schema()
    groups = (standard.rules.files.common, standard.rules.files.raw)
    found = (rule for group in groups for rule in rules.regexify_filename_rules(group, standard, level=2))
    return [re.compile(rule["regex"]) for rule in found]


def _match(name: str) -> dict[str, str] | None:
    return next((match.groupdict() for pattern in _patterns() if (match := pattern.match(name))), None)


def _classify(path: Path, name: PurePosixPath) -> BidsFile:
    def withheld(reason: str) -> BidsFile:
        return BidsFile(name, "withheld", reason)

    if name.name.startswith("."):
        return withheld("hidden")
    if name.parts[0] in _PRIVATE_FOLDERS:
        return withheld("may hold faces, names or paths, and is not raw data")
    if path.is_dir():
        return withheld("not a folder that BIDS knows")
    if name.parts[0] == "stimuli":
        is_scan = volume_suffix(path) or is_dicom(path)
        return withheld("a scan among the stimuli") if is_scan else BidsFile(name, "unexamined", "a stimulus")
    recording = name  # or the folder that it lies in, where a recording is a folder of files
    if (found := _match(str(name))) is None:
        recording = next((folder for folder in name.parents[:-3] if _match(f"{folder}/")), name)
        if (found := _match(f"{recording}/")) is None:
            return withheld("not a name that BIDS knows")
    suffix, datatype, extension = (found.get(part) or "" for part in ("suffix", "datatype", "extension"))
    entities = dict(re.findall(r"([a-z]+)-([^_]+)_", recording.name))

    def known(kind: Kind, reason: str = "") -> BidsFile:
        return BidsFile(name, kind, reason, suffix, entities)

    if suffix in _PICTURES:
        return withheld("a photo or screen capture")
    if suffix == "headshape" or (recording != name and _HEAD_SHAPE_INSIDE.fullmatch(name.name)):
        return withheld("a head shape")
    if recording == name and name.suffix == ".json":
        return known("sidecar")
    if extension == ".tsv" and (suffix in ("scans", "sessions", "") or datatype == "phenotype"):
        return known("table")
    if datatype == "mrs":
        return withheld("spectroscopy, whose required header extension may name the participant")
    if datatype in VOLUME_TYPES:
        if extension in (".nii", ".nii.gz"):
            return known("volume")
        return known("companion") if recording == name else withheld("a volume in a format that cannot be defaced")
    if extension in (".bval", ".bvec"):
        return known("companion")
    return known("unexamined", f"{datatype} data" if datatype else "text")
