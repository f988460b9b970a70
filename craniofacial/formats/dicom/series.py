"""Sorting DICOM files into series that can be stacked, and saying why the rest cannot be shared."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, uid

from craniofacial.errors import Refusal
from craniofacial.formats.scan_folders import is_dicom, walk

MIN_SLICES = 6  # fewer make a scout or a preview, which may show the profile of the face
_VOLUME_CLASSES = {
    uid.CTImageStorage,
    uid.EnhancedCTImageStorage,
    uid.LegacyConvertedEnhancedCTImageStorage,
    uid.MRImageStorage,
    uid.EnhancedMRImageStorage,
    uid.LegacyConvertedEnhancedMRImageStorage,
    uid.PositronEmissionTomographyImageStorage,
    uid.EnhancedPETImageStorage,
    uid.LegacyConvertedEnhancedPETImageStorage,
}
_SCOUT_NAME = re.compile(r"scout|locali[sz]er|survey|topogram|surview", re.IGNORECASE)
_PICTURE_TYPE = re.compile(r"SCREEN.?SAVE|PROJECTION|REPROJECTION|.*\bMIP\b.*|MIP_.*|VRT|CSA 3D.*|CSA REPORT")
_PHASE_TYPES = {"P", "PHASE", "PHASE MAP", "R", "REAL", "I", "IMAGINARY"}


@dataclass(frozen=True)
class Series:
    """Files of one series with one size, orientation and image type. It holds identifiers: never write it out."""

    files: tuple[Path, ...]
    patient: str
    study: str
    number: int
    key: str  # tells this stack from all others, whatever the files are named
    label: str  # modality and series number
    voxel_mm3: float
    voxels: int
    is_original: bool
    is_phase: bool
    is_echo_planar: bool
    depth_mm: float  # from the first slice to the last
    protocol: str


@dataclass(frozen=True)
class Omission:
    """Files that are left out, and why. They are `damaged` if that is a fault and not a rule."""

    files: tuple[Path, ...]
    reason: str
    damaged: bool = False


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Refuse whatever goes wrong with a file, and silence pydicom's warnings, which quote patients' values."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Refusal:
        raise
    except OSError as error:
        raise Refusal(f"{path.name} cannot be read ({error.strerror or 'it is truncated'})") from error
    except Exception as error:  # pydicom converts values late, and raises all kinds
        raise Refusal(f"{path.name} is truncated or damaged") from error


def read_dataset(path: Path, pixels: bool = False) -> Dataset:
    """A DICOM file, with or without the preamble."""
    dataset = pydicom.dcmread(path, stop_before_pixels=not pixels, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    return dataset


def frame_value(dataset: Dataset, frame: int, group: str, keyword: str, default: Any = None) -> Any:
    """An attribute of one frame: from its functional group in an enhanced file, else from the top level."""
    for sequence, index in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        if (groups := dataset.get(sequence)) and (items := groups[index].get(group)) and keyword in items[0]:
            dataset = items[0]
            break
    value = dataset.get(keyword)
    return default if value is None or value == "" else value


def frame_count(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def sort_files(
    paths: Sequence[Path], progress: Callable[[int, int, str], None] | None = None
) -> tuple[list[Series], list[Omission]]:
    """The stacks among DICOM files, and the files that belong to none. Only headers are read."""
    stacks: dict[str, list[Path]] = defaultdict(list)
    depths: dict[str, set[float]] = defaultdict(set)
    firsts: dict[str, Dataset] = {}
    omitted: dict[tuple[str, str], list[Path]] = defaultdict(list)
    damaged, instances = [], set()
    for done, path in enumerate(paths):
        if progress:
            progress(done, len(paths), "reading DICOM headers")
        try:
            with parsing(path):
                dataset = read_dataset(path)
                if reason := _why_withheld(dataset):
                    omitted[str(dataset.get("SeriesInstanceUID")), reason].append(path)
                    continue
                key, positions = _stack_key(dataset), _depths(dataset)
                instance = (key, str(dataset.SOPInstanceUID), min(positions))
        except Refusal as refusal:
            damaged.append(Omission((path,), str(refusal), damaged=True))
            continue
        if instance in instances:
            omitted[key, "a second copy of an image"].append(path)
            continue
        instances.add(instance)
        stacks[key].append(path)
        depths[key] |= positions
        firsts.setdefault(key, dataset)
    series = []
    for key, files in stacks.items():
        if len(depths[key]) < MIN_SLICES:
            series_uid = str(firsts[key].SeriesInstanceUID)
            omitted[series_uid, f"fewer than {MIN_SLICES} parallel slices, as in a scout"] += files
        else:
            with warnings.catch_warnings(action="ignore"):
                series.append(_series(key, files, firsts[key], sorted(depths[key])))
    return series, [Omission(tuple(files), reason) for (_, reason), files in omitted.items()] + damaged


def files_of_series(paths: Sequence[Path]) -> list[Path]:
    """The DICOM files, and those beside them that belong to the same series."""

    def series_of(path: Path) -> str:
        with suppress(Refusal), parsing(path):
            return str(pydicom.dcmread(path, force=True, specific_tags=["SeriesInstanceUID"]).SeriesInstanceUID)
        return str(path)

    wanted = set(map(series_of, paths))
    beside = (file for folder in dict.fromkeys(path.parent for path in paths) for file in sorted(folder.iterdir()))
    return list(dict.fromkeys([*paths, *(file for file in beside if is_dicom(file) and series_of(file) in wanted)]))


def only_series(path: Path) -> Series:
    """The one stack in a folder, or the one that a file belongs to among its neighbours."""
    if not path.is_dir() and not is_dicom(path):
        raise Refusal("it is not DICOM, and not named as a NIfTI, NRRD, MGZ or MetaImage volume")
    series, omitted = sort_files([*filter(is_dicom, walk(path))] if path.is_dir() else files_of_series([path]))
    if path.is_file():
        series = [one for one in series if path in one.files]
        omitted = [one for one in omitted if path in one.files]
    if len(series) > 1:
        raise Refusal(f"it holds {len(series)} series ({', '.join(one.label for one in series[:9])}), not one")
    if not series:
        raise Refusal(f"it holds no DICOM volume{f' ({omitted[0].reason})' if omitted else ''}")
    return series[0]


def _image_type(dataset: Dataset) -> list[str]:
    value = dataset.get("ImageType") or []
    return [value] if isinstance(value, str) else list(value)


def _why_withheld(dataset: Dataset) -> str | None:
    sop_class = uid.UID(dataset.get("SOPClassUID") or dataset.file_meta.MediaStorageSOPClassUID)
    kinds = _image_type(dataset)
    if sop_class not in _VOLUME_CLASSES:
        return f"not a CT, MR or PET volume ({'a private object' if sop_class.is_private else sop_class.name})"
    if "LOCALIZER" in kinds or _SCOUT_NAME.search(str(dataset.get("SeriesDescription", ""))):
        return "a scout"
    if dataset.PhotometricInterpretation != "MONOCHROME2" or any(map(_PICTURE_TYPE.fullmatch, kinds)):
        return "a screen capture, rendering or projection"
    if dataset.get("BurnedInAnnotation") == "YES":
        return "its pixels hold burned-in text"
    if "MOSAIC" in kinds:
        return "a Siemens mosaic, unreadable without its private header; convert it to NIfTI and deface that"
    if frame_value(dataset, 0, "PlaneOrientationSequence", "ImageOrientationPatient") is None:
        return "it does not say how it lies in the patient"
    return None


def _stack_key(dataset: Dataset) -> str:
    orientation = frame_value(dataset, 0, "PlaneOrientationSequence", "ImageOrientationPatient")
    spacing = frame_value(dataset, 0, "PixelMeasuresSequence", "PixelSpacing")
    geometry = (np.round(np.array([*orientation, *spacing], float) + 1.37e-4, 2) + 0).tolist()  # off round numbers
    identity = [dataset.get("PatientID"), dataset.StudyInstanceUID, dataset.SeriesInstanceUID]
    pixels = [dataset.Rows, dataset.Columns, dataset.BitsAllocated, dataset.PixelRepresentation]
    return "|".join(map(str, [*identity, *pixels, *geometry, _is_phase(dataset), *_image_type(dataset)[:1]]))


def _is_phase(dataset: Dataset) -> bool:
    return bool(_PHASE_TYPES & {*_image_type(dataset)[2:], dataset.get("ComplexImageComponent")})


def _depths(dataset: Dataset) -> set[float]:
    """Where along their normal a file's slices lie."""
    axes = np.array(frame_value(dataset, 0, "PlaneOrientationSequence", "ImageOrientationPatient"), float)
    count = len(dataset.get("PerFrameFunctionalGroupsSequence", ())) or 1
    corners = [frame_value(dataset, frame, "PlanePositionSequence", "ImagePositionPatient") for frame in range(count)]
    return set(np.round(np.array(corners, float) @ np.cross(axes[:3], axes[3:]), 1).tolist())


def _series(key: str, files: list[Path], first: Dataset, depths: list[float]) -> Series:
    spacing = np.array(frame_value(first, 0, "PixelMeasuresSequence", "PixelSpacing"), float)
    modality = str(first.get("Modality")) if first.get("Modality") in ("CT", "MR", "PT") else "OT"
    number = str(first.get("SeriesNumber", ""))
    return Series(
        files=tuple(files),
        patient=patient_of(first),
        study=str(first.StudyInstanceUID),
        number=int(number) if number.isdecimal() else 0,
        key=key,
        label=modality + (number.zfill(3) if number.isdecimal() else ""),
        voxel_mm3=float(spacing.prod() * np.median(np.diff(depths))),
        voxels=first.Rows * first.Columns * len(files) * frame_count(first),
        is_original="ORIGINAL" in _image_type(first),
        is_phase=_is_phase(first),
        is_echo_planar="EP" in str(first.get("ScanningSequence")) or first.get("EchoPlanarPulseSequence") == "YES",
        depth_mm=depths[-1] - depths[0],
        protocol=str(first.get("ProtocolName") or ""),
    )


def patient_of(dataset: Dataset) -> str:
    """What tells the patient from others: the id, failing that the name, failing that the study."""
    return str(dataset.get("PatientID") or dataset.get("PatientName") or dataset.StudyInstanceUID).strip()
