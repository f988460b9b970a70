"""Looking through a folder of scans."""

from collections.abc import Callable, Iterator
from pathlib import Path


def walk(folder: Path, enter: Callable[[Path], bool] = lambda _: True) -> Iterator[Path]:
    """Everything under a folder, in order, following links but not round in circles.

    A folder that is hidden, or that `enter` declines, is itself listed instead of its contents.
    """

    def below(place: Path, above: frozenset[Path]) -> Iterator[Path]:
        for path in sorted(place.iterdir()):
            if path.is_dir() and not path.name.startswith(".") and enter(path) and path.resolve() not in above:
                yield from below(path, above | {path.resolve()})
            else:
                yield path

    return below(folder, frozenset({folder.resolve()}))


def is_dicom(path: Path) -> bool:
    """Whether a file starts as DICOM does, with the preamble or without."""
    if path.name.startswith(".") or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            start = file.read(132)
    except OSError:
        return False
    return start[128:] == b"DICM" or start[:4] in (b"\x08\0\0\0", b"\x08\0\x05\0", b"\x08\0\x08\0", b"\x02\0\0\0")
