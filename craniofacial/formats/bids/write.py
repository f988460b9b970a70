"""Writing all of a BIDS dataset but its volumes, so that it is valid for the volumes that were written."""

import filecmp
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from isal import igzip, isal_zlib

from craniofacial.errors import Refusal
from craniofacial.formats.bids import metadata
from craniofacial.formats.bids.layout import VOLUME_TYPES, BidsFile
from craniofacial.formats.output import atomic_path, remove, write_json, write_text
from craniofacial.formats.reading import check_file, reading

_TABLE_SUFFIXES = {"", "scans", "sessions", "events", "beh", "channels", "electrodes", "optodes", "aslcontext"}
_TABLE_SUFFIXES |= {"physio", "physioevents", "stim", "blood"}
_METHOD, _LANDMARKS = "DeidentificationMethod", "AnatomicalLandmarkCoordinates"


@dataclass(frozen=True)
class Written:
    """A volume in the output: what was done to it, and NAS, LPA and RPA in its voxel indices."""

    method: str
    landmarks: Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Fate:
    """What became of a file: "cleaned", "unexamined", "withheld" or "refused"."""

    name: PurePosixPath
    status: str
    reason: str = ""


def sidecar_name(volume: BidsFile) -> PurePosixPath:
    return volume.name.with_name(volume.name.name.partition(".")[0] + ".json")


def other_outputs(files: Sequence[BidsFile]) -> list[PurePosixPath]:
    """Every name that `write_rest` may write."""
    return sorted(
        {sidecar_name(file) if file.kind == "volume" else file.name for file in files if file.kind != "withheld"}
    )


def write_rest(
    root: Path, out: Path, files: Sequence[BidsFile], volumes: Mapping[PurePosixPath, Written]
) -> list[Fate]:
    """Write what goes with the written `volumes`, and delete what an earlier run wrote that no longer does."""
    fates = {fate.name: fate for fate in _Writer(root, out, files, volumes).write()}
    for name in other_outputs(files):
        if name not in fates or fates[name].status in ("withheld", "refused"):
            remove(out / name)
            for folder in name.parents[:-1]:
                with suppress(OSError):  # unless it is empty
                    (out / folder).rmdir()
    return [fates[name] for name in sorted(fates)]


class _Writer:
    def __init__(
        self, root: Path, out: Path, files: Sequence[BidsFile], volumes: Mapping[PurePosixPath, Written]
    ) -> None:
        self.root, self.out, self.files, self.volumes = root, out, files, volumes
        self.ours = {file.name.parts[0] for file in files}
        self.kept: dict[PurePosixPath, list[BidsFile]] = defaultdict(list)  # the data at or under each folder
        self.sidecars: dict[PurePosixPath, dict[BidsFile, dict[str, Any]]] = defaultdict(dict)  # by folder

    def write(self) -> Iterator[Fate]:
        yield from (Fate(file.name, "withheld", file.reason) for file in self.files if file.kind == "withheld")
        for file in self.files:
            if file.name in self.volumes:
                self._keep(file)
        steps = {"unexamined": self._copy, "companion": self._copy, "table": self._table, "sidecar": self._read_sidecar}
        for kind, step in steps.items():
            for file in reversed(
                [file for file in self.files if file.kind == kind]
            ):  # a folder's tables before its own
                try:
                    if fate := step(file):
                        yield fate
                except Refusal as refusal:
                    yield Fate(file.name, "refused", str(refusal))
        yield from self._write_sidecars()

    def _keep(self, file: BidsFile) -> None:
        for folder in file.name.parents:
            self.kept[folder].append(file)

    def _covered(self, file: BidsFile) -> Iterator[BidsFile]:
        return (other for other in self.kept[file.name.parent] if file.applies_to(other))

    def _copy(self, file: BidsFile) -> Fate:
        if file.kind == "companion" and not any(other.name in self.volumes for other in self._covered(file)):
            return Fate(file.name, "withheld", "its volume is not in the output")
        source, target = self.root / file.name, self.out / file.name
        if not source.is_file():
            with reading(source):
                check_file(source, 0)
        if source.name.endswith(".tsv.gz"):  # gzip's own header holds a name and a date
            with atomic_path(target) as partial, partial.open("wb") as stream, reading(source):
                try:
                    with igzip.open(source) as old, igzip.IGzipFile("", "wb", fileobj=stream, mtime=0) as new:
                        shutil.copyfileobj(old, new)
                except (EOFError, igzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
                    raise Refusal("its compressed data is damaged") from error
        elif not (target.is_file() and not target.is_symlink() and filecmp.cmp(source, target)):
            with atomic_path(target) as partial:
                shutil.copyfile(source, partial)
        self._keep(file)
        return Fate(file.name, "unexamined", file.reason or f"{file.name.name.partition('.')[2]} file")

    def _table(self, file: BidsFile) -> Fate:
        header, *rows = metadata.read_tsv(self.root / file.name)
        count, folder = len(rows), file.name.parent
        for column, base in (("participant_id", PurePosixPath()), ("session_id", folder), ("filename", folder)):
            if column in header and (column == "participant_id" or file.suffix):
                rows = [row for row in rows if self._is_in_output(base / row[header.index(column)])]
        if not rows:
            return Fate(file.name, "withheld", "nothing that it lists is in the output")
        table = metadata.clean_table([header, *rows])
        write_text(self.out / file.name, "".join("\t".join(row) + "\n" for row in table))
        self._keep(file)
        dropped = [name for name in header if name not in table[0]]
        return Fate(
            file.name, "cleaned", _dropped(dropped + [f"{count - len(rows)} of {count} rows"] * (len(rows) < count))
        )

    def _is_in_output(self, name: PurePosixPath) -> bool:
        """Whether a file or folder is kept, or belongs to a participant whom another run put there."""
        if name.is_absolute() or not name.parts or ".." in name.parts:
            return False
        if self.kept.get(name) or any(file.name == name for file in self.kept.get(name.parent, ())):
            return True
        return name.parts[0] not in self.ours and (self.out / name).exists()

    def _read_sidecar(self, file: BidsFile) -> Fate | None:
        is_used = any(other.suffix == file.suffix or file.suffix == "coordsystem" for other in self._covered(file))
        is_shared = len(file.name.parts) == 1 and (self.out / file.name).exists() and self._has_other_runs()
        if file.suffix and not (is_used or is_shared):
            return Fate(file.name, "withheld", "nothing that it describes is in the output")
        self.sidecars[file.name.parent][file] = metadata.read_sidecar(self.root / file.name)
        return None

    def _has_other_runs(self) -> bool:
        return any(path.name not in self.ours for path in self.out.glob("sub-*"))

    def _write_sidecars(self) -> Iterator[Fate]:
        originals = {file: sidecar for folder in self.sidecars.values() for file, sidecar in folder.items()}
        field_maps = {name for sidecar in originals.values() for name in _listed(sidecar.get("B0FieldIdentifier"))}
        for file, original in originals.items():
            self.sidecars[file.name.parent][file] = self._cleaned(file, original, field_maps)
        for volume in self.files:
            if volume.name in self.volumes:
                self._record(volume, self.volumes[volume.name])
        for folder in self.sidecars.values():
            for file, sidecar in folder.items():
                write_json(self.out / file.name, sidecar)
                yield Fate(
                    file.name, "cleaned", _dropped([key for key in originals.get(file, ()) if key not in sidecar])
                )

    def _cleaned(self, file: BidsFile, sidecar: dict[str, Any], field_maps: set[str]) -> dict[str, Any]:
        def exists(target: str) -> bool:
            if target.startswith("bids:") and not target.startswith("bids::"):
                return True  # it lies in another dataset
            bases = (PurePosixPath(), PurePosixPath(file.name.parts[0]), file.name.parent)
            return any(self._is_in_output(base / target.removeprefix("bids::")) for base in bases)

        describes = "table" if file.suffix in _TABLE_SUFFIXES else "scan"
        if str(file.name) in ("dataset_description.json", "genetic_info.json"):
            describes = "dataset"
        sidecar = metadata.repair_references(metadata.clean_sidecar(sidecar, describes), exists)
        sources = _listed(sidecar.get("B0FieldSource"))
        if not field_maps.issuperset(sources):
            del sidecar["B0FieldSource"]
            if remaining := [name for name in sources if name in field_maps]:
                sidecar["B0FieldSource"] = remaining
        if sidecar.get("M0Type") == "Separate" and all(one.suffix != "m0scan" for one in self.kept[file.name.parent]):
            sidecar["M0Type"] = "Absent"
        return sidecar

    def _record(self, volume: BidsFile, written: Written) -> None:
        """Add the method, and the landmarks unless it has or inherits some, to a volume's sidecar."""
        inherited: dict[str, Any] = {}
        own = replace(volume, name=sidecar_name(volume), kind="sidecar")
        target = own
        for folder in reversed(volume.name.parents):
            for file, sidecar in self.sidecars[folder].items():
                if file.suffix == volume.suffix and file.applies_to(volume):
                    inherited |= sidecar
                    if folder == volume.name.parent:  # only one sidecar in a folder may apply to a file
                        target = file
        sidecar = self.sidecars[volume.name.parent].setdefault(target, {})
        sidecar[_METHOD] = list(dict.fromkeys([*_listed(inherited.get(_METHOD)), written.method]))
        is_anatomical = volume.name.parent.name == VOLUME_TYPES[0]
        if target.name == own.name and is_anatomical and written.landmarks and _LANDMARKS not in inherited:
            sidecar[_LANDMARKS] = dict(written.landmarks)


def _listed(value: Any) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def _dropped(names: Sequence[str]) -> str:
    return f"dropped {', '.join(names)}" if names else ""
