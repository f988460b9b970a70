"""Writing files so that nothing is lost: whole or not at all, and never over an input."""

import json
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from craniofacial.errors import Refusal

PARTIAL = ".partial"


def _partial_stem(path: Path) -> str:
    return f".{zlib.crc32(os.fsencode(path.name)):08x}"


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there; of a link, only the link."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_leftovers(paths: Sequence[Path]) -> None:
    """Delete the hidden, half-written files that a killed run left in place of these."""
    stems = {(path.parent, _partial_stem(path)) for path in paths}
    for folder in {path.parent for path in paths}:
        for partial in folder.glob(f".*{PARTIAL}"):
            if (folder, partial.name.partition("-")[0]) in stems:
                remove(partial)


@contextmanager
def _writing(path: Path) -> Iterator[Path]:
    """A hidden name beside `path` that is gone afterwards; system errors name `path` instead of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{_partial_stem(path)}-{os.urandom(4).hex()}{PARTIAL}")
    try:
        yield partial
    except OSError as error:
        if error.errno and (error.filename is None or PARTIAL in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        remove(partial)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A path of the same name, in a hidden folder, whose file or folder moves to `path` once the block succeeds."""
    with _writing(path) as folder:
        folder.mkdir()
        written = folder / path.name
        yield written
        if written.is_dir() and path.is_dir():  # a rename cannot replace a folder
            path.rename(folder / f"old-{path.name}")
        written.replace(path)


def write_bytes(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Write a file atomically, from bytes or from a stream of pieces."""
    with _writing(path) as partial:
        with partial.open("xb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
        partial.replace(path)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically, with the same line ends on every system."""
    write_bytes(path, text.encode(errors="replace"))


def write_json(path: Path, value: Any) -> None:
    """Write strict, indented JSON atomically."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def _identity(path: Path) -> tuple[int, int] | Path | None:
    """What is equal for two names of one file, whether by link, hard link or letter case; None if absent."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` is `folder` or lies under it, through links too. Neither needs to exist."""
    path, identity = path.resolve(), _identity(folder)
    if identity is None:
        return path.is_relative_to(folder.resolve())
    return any(_identity(place) == identity for place in (path, *path.parents))


def check_not_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse outputs that are an input, or a folder that holds one."""
    existing = {identity: path for path in outputs if (identity := _identity(path))}
    if not existing:
        return
    places = {place for path in inputs for name in (path.absolute(), path.resolve()) for place in (name, *name.parents)}
    for place in places:
        if (identity := _identity(place)) in existing:
            relation = "holds" if place.is_dir() else "is"
            raise Refusal(f"The output {existing[identity]} {relation} an input; choose another output.")


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path], overwrite: bool = False) -> None:
    """Refuse, before any work, outputs that would replace an input or, without `overwrite`, anything at all."""
    outputs = list(outputs)
    check_not_inputs(outputs, inputs)
    for path in outputs:
        if not overwrite and is_taken(path):
            raise Refusal(f"{path} already exists; choose another output, or replace it with --overwrite.")


def is_taken(path: Path) -> bool:
    """Whether writing `path` would replace something. An empty folder is nothing; a dangling link is something."""
    return any(path.iterdir()) if path.is_dir() else os.path.lexists(path)
