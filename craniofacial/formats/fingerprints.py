"""Telling whether files have changed, without keeping their paths or dates."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path


def _files(paths: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    """Each file at or under the paths, but hidden ones, with a name that stays when they move."""
    for number, path in enumerate(paths):
        inside = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
        yield from ((f"{number}/{file.relative_to(path).as_posix()}", file) for file in inside if file.is_file())


def _stamp(paths: Iterable[Path]) -> str:
    facts = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, f in _files(paths) for s in [f.stat()]]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _content(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for name, path in _files(paths):
        with path.open("rb") as file:
            digest.update(ascii(name).encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@dataclass(frozen=True)
class Fingerprint:
    """Hashes of some files' sizes and times, which are quick to check, and of their content, which decides."""

    stamp: str
    content: str

    @classmethod
    def of(cls, *paths: Path) -> "Fingerprint":
        """The fingerprint of files and folders; that one is absent is part of it."""
        return cls(_stamp(paths), _content(paths))

    def matches(self, *paths: Path) -> bool:
        """Whether these hold what they held, even if they were copied or touched since."""
        return _stamp(paths) == self.stamp or _content(paths) == self.content
