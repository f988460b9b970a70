"""Finding files in folders, and giving each an id of its own."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path


def _in_natural_order(name: str) -> tuple[list[str | int], str]:
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", name.casefold()))], name


def files_under(folder: Path, suffixes: Sequence[str], skip: Iterable[Path] = ()) -> Iterator[Path]:
    """The files with these suffixes, in any case and at any depth, through links; scan2 comes before scan10.

    Hidden files and folders are passed over, and so are those in `skip`.
    """
    endings, skipped = tuple(suffixes), {path.resolve() for path in skip}
    skipped_names = {path.name for path in skipped}

    def walk(place: Path, above: frozenset[Path]) -> Iterator[Path]:
        with os.scandir(place) as listing:
            entries = sorted(listing, key=lambda entry: _in_natural_order(entry.name))
        for entry in entries:
            path = place / entry.name
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                continue
            if entry.is_dir():
                if (real := path.resolve()) not in above and real not in skipped:
                    yield from walk(path, above | {real})
            elif entry.name.lower().endswith(endings) and not (
                entry.name in skipped_names and path.resolve() in skipped
            ):
                yield path

    return walk(folder, frozenset([folder.resolve()]))


def split_suffix(name: str, suffixes: Sequence[str]) -> tuple[str, str]:
    """A file's name as its stem and the longest of these suffixes that it has, or else as it is."""
    length = max((len(suffix) for suffix in suffixes if name[1:].lower().endswith(suffix)), default=0)
    return name[: len(name) - length], name[len(name) - length :]


def _printable(text: str) -> str:
    """One spelling for macOS and the rest, with bytes that are not UTF-8, and control characters, replaced."""
    return "".join("_" if unicodedata.category(c) in ("Cc", "Cs") else c for c in unicodedata.normalize("NFC", text))


def unique_ids(paths: Sequence[Path], suffixes: Sequence[str]) -> list[str]:
    """Each file's stem, with as much of its folder's name and its suffix as tells it from the others.

    Ids differ in more than letter case, so they can name files on any system.
    """
    names = [split_suffix(_printable(path.name), suffixes) for path in paths]
    ids = [stem.strip() or "_" for stem, _ in names]
    namesakes = defaultdict(list)
    for number, name in enumerate(ids):
        namesakes[name.casefold()].append(number)
    taken = {name for name, group in namesakes.items() if len(group) == 1}
    for group in (group for group in namesakes.values() if len(group) > 1):
        folders = {number: Path(os.path.normpath(paths[number].absolute())).parent.parts[1:] for number in group}
        sharing = Counter(folders.values())
        depth = 0
        while len({parts[max(len(parts) - depth, 0) :] for parts in sharing}) < len(sharing):
            depth += 1
        for number, parts in folders.items():
            suffix = [names[number][1].strip(".").replace(".", "_")] if sharing[parts] > 1 else []
            name = wanted = _printable("_".join([*parts[max(len(parts) - depth, 0) :], ids[number], *suffix]))
            copy = 1
            while name.casefold() in taken:
                name = f"{wanted}_{(copy := copy + 1)}"
            taken.add(name.casefold())
            ids[number] = name
    return ids
