"""A batch's record: its settings, and for each input what was made of it. It holds no absolute path.

One small file for each input, written atomically, lets any process add to the record and any kill leave it whole.
"""

import base64
import hashlib
import json
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from craniofacial import __version__
from craniofacial.errors import Refusal
from craniofacial.formats.fingerprints import Fingerprint
from craniofacial.formats.output import (
    check_not_inputs,
    check_outputs,
    is_taken,
    remove,
    remove_leftovers,
    write_json,
    write_text,
)

FORMAT_VERSION = 1


def _encode(value: Any) -> Any:
    match value:
        case np.ndarray() if not value.dtype.hasobject:
            return {"$array": value.tobytes(), "type": value.dtype.str, "shape": value.shape}
        case bytes():
            return {"$bytes": base64.b64encode(value).decode()}
        case np.generic():
            return value.item()
        case set() | frozenset():
            return sorted(value)
        case Path():
            return value.name
        case Mapping():
            return dict(value)
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    raise TypeError(f"A record cannot hold a {type(value).__name__}.")


def _decode(value: dict[str, Any]) -> Any:
    if "$array" in value:
        return np.frombuffer(value["$array"], value["type"]).reshape(value["shape"]).copy()
    return base64.b64decode(value["$bytes"]) if "$bytes" in value else value


def _load(path: Path) -> dict[str, Any] | None:
    """A file of the record; a damaged one is as good as none."""
    try:
        stored = json.loads(path.read_bytes(), object_hook=_decode)
        version = stored.pop("version")
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError):
        return None
    if version > FORMAT_VERSION:
        raise Refusal(f"The output's record has format {version}, from a newer release of Craniofacial; update it.")
    return stored


@dataclass(frozen=True)
class Entry:
    """What is known of one input. Until its work ends it has no status, and its outputs have no fingerprint."""

    key: str
    outputs: dict[str, Fingerprint | None]
    inputs: Fingerprint | None = None
    status: str = ""
    reason: str = ""
    value: Any = None


@dataclass(frozen=True)
class Record:
    """The record in `folder` of a job with these settings, which must be JSON values or dataclasses of them."""

    folder: Path
    settings: Mapping[str, Any]
    _claimed: list[Path] = field(default_factory=list, init=False, repr=False)

    def key(self, options: Any = None) -> str:
        """A hash of all that decides a result, apart from the input's content."""
        text = json.dumps([__version__, self.settings, options], default=_encode, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()

    def name_of(self, output: Path) -> str:
        """An output as the record names it: relative to the folder that holds the record."""
        output, base = output.absolute(), self.folder.absolute().parent
        return Path(os.path.relpath(output, base) if output.drive == base.drive else output).as_posix()

    def path_of(self, name: str) -> Path:
        """The output that the record names so."""
        return Path(os.path.normpath(self.folder.absolute().parent / name))

    def claim(self, outputs: Sequence[Path], inputs: Iterable[Path], overwrite: bool = False) -> None:
        """Reserve the files that sum up the whole run: refuse, as `check_outputs` does, all but the record's own."""
        check_not_inputs([*outputs, self.folder], inputs)
        own = self._summaries()
        check_outputs([path for path in outputs if self.name_of(path) not in own], (), overwrite)
        for path in outputs:
            made = own.get(self.name_of(path))
            if made and not overwrite and is_taken(path) and not Fingerprint(**made).matches(path):
                raise Refusal(f"{path} has been edited since it was written; move it, or replace it with --overwrite.")
        self._claimed.extend(outputs)

    def seal(self) -> None:
        """Note the claimed files as they now are, so that a later run keeps what the user changes in them."""
        self._note_summaries({self.name_of(path): Fingerprint.of(path) for path in self._claimed})

    def _summaries(self) -> dict[str, Any]:
        return dict((_load(self.folder / "summaries.json") or {}).get("outputs", {}))

    def _note_summaries(self, outputs: Mapping[str, Fingerprint | None]) -> None:
        stored = {"version": FORMAT_VERSION, "outputs": {**self._summaries(), **outputs}}
        write_text(self.folder / "summaries.json", json.dumps(stored, default=_encode))

    def begin(self, ids: Iterable[str], overwrite: bool) -> None:
        """Note the settings and versions, and clear away what other settings left, so that the two never mix."""
        if (_load(self.folder / "settings.json") or {}).get("key") != self.key():
            self._clear_others(ids, overwrite)
            for path in self._claimed:
                if self.name_of(path) in self._summaries():
                    remove(path)
            settings = json.loads(json.dumps(self.settings, default=_encode))
            about = {"version": FORMAT_VERSION, "key": self.key(), "settings": settings, "software": _software()}
            write_json(self.folder / "settings.json", about)
        if self._claimed:
            remove_leftovers(self._claimed)
            self._note_summaries(dict.fromkeys(map(self.name_of, self._claimed)))

    def _clear_others(self, ids: Iterable[str], overwrite: bool) -> None:
        others = set((self.folder / "inputs").glob("*.json")) - {self._file(name) for name in ids}
        left = [path for file in others if (entry := self._read(file)) for path in self.unedited(entry)]
        if left and not overwrite:
            raise Refusal(
                f"The output holds results that were made with other settings or another release, of inputs that are "
                f"not in this run ({min(left).name}, {len(left):,} in all); choose another output, or delete them "
                "with --overwrite."
            )
        for path in (*left, *others):
            remove(path)

    def unedited(self, entry: Entry) -> list[Path]:
        """Those of an entry's outputs that are still as the job left them."""
        outputs = ((self.path_of(name), made) for name, made in entry.outputs.items())
        return [path for path, made in outputs if made and is_taken(path) and made.matches(path)]

    def _file(self, name: str) -> Path:
        return self.folder / "inputs" / f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}.json"

    def _read(self, file: Path) -> Entry | None:
        if (stored := _load(file)) is None:
            return None
        stored["inputs"] = stored["inputs"] and Fingerprint(**stored["inputs"])
        stored["outputs"] = {name: made and Fingerprint(**made) for name, made in stored["outputs"].items()}
        return Entry(**stored)

    def read(self, name: str) -> Entry | None:
        """The entry of the input with this id."""
        return self._read(self._file(name))

    def write(self, name: str, entry: Entry) -> Any:
        """Store an entry, and return its value as a later run will read it."""
        text = json.dumps({"version": FORMAT_VERSION, **vars(entry)}, default=_encode)
        write_text(self._file(name), text)
        return json.loads(text, object_hook=_decode)["value"]


def _software() -> dict[str, str]:
    import scipy

    return {
        "craniofacial": __version__,
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "numpy": np.__version__,
        "scipy": scipy.__version__,
    }
