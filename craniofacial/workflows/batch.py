"""The one batch runner: every input ends with a status, one bad file costs only itself, and a run resumes."""

import os
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from craniofacial.errors import Refusal
from craniofacial.formats.fingerprints import Fingerprint
from craniofacial.formats.folders import files_under, unique_ids
from craniofacial.formats.output import check_not_inputs, is_taken, remove, remove_leftovers
from craniofacial.formats.record import Entry, Record
from craniofacial.workflows.parallel import DEFAULT_RESOURCES, Progress, Resources, run_apart

__all__ = ["Item", "Outcome", "Record", "Resources", "find_inputs", "run_batch"]

DEFAULT_TIMEOUT = 600.0
Status = Literal["done", "refused", "failed"]


@dataclass(frozen=True)
class Item:
    """One input of a batch.

    Attributes
    ----------
    id
        Unique in the batch.
    path
        Its file or folder.
    outputs
        The files and folders that its work may write.
    also
        Other files that its result depends on, such as corrections. They may be absent.
    options
        Settings of its own, as JSON values.
    memory
        The most bytes that its work takes, roughly.
    """

    id: str
    path: Path
    outputs: tuple[Path, ...] = ()
    also: tuple[Path, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    memory: int = 0


@dataclass(frozen=True)
class Outcome:
    """How an input ended: done, refused for what it is, or failed by accident, which a later run tries again.

    `reused` says that an earlier run did the work, and `edited` names its outputs that the user has changed since.
    """

    item: Item
    status: Status
    reason: str = ""
    value: Any = None
    reused: bool = False
    edited: tuple[Path, ...] = ()


def find_inputs(paths: Iterable[Path | str], suffixes: Sequence[str], skip: Iterable[Path] = ()) -> list[Item]:
    """The files that are named, and those with these suffixes under the folders that are, less what lies in `skip`."""
    files: dict[str, Path] = {}
    given, skip = [Path(path) for path in paths], list(skip)
    if not any(map(os.path.lexists, given)):
        raise Refusal(f"There is no file or folder {given[0]}." if given else "No input was given.")
    for path in given:
        found = list(files_under(path, suffixes, skip)) if path.is_dir() else [path]
        if not found:
            raise Refusal(f"The folder {path} holds no file that ends in {' '.join(suffixes)}.")
        files |= {os.path.normpath(file.absolute()): file for file in found}
    found = list(files.values())
    return [Item(name, path) for name, path in zip(unique_ids(found, suffixes), found, strict=True)]


def _reason(error: Exception, item: Item) -> str:
    """One line, without the folders that the item's files lie in."""
    if isinstance(error, Refusal):
        text = str(error)
    elif isinstance(error, MemoryError):
        text = "There was not enough memory."
    elif isinstance(error, OSError) and error.strerror:
        text = f"{Path(str(error.filename or item.path)).name}: {error.strerror}."
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        text = f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
    paths = (item.path, *item.also, *item.outputs)
    folders = {name.parent for path in paths for name in (path, path.absolute(), path.resolve()) if name.parent.name}
    for folder in sorted(map(str, folders), key=len, reverse=True):
        text = text.replace(folder + os.sep, "")
    return " ".join(text.split())


def _earlier(item: Item, record: Record, overwrite: bool) -> Outcome | None:
    """The outcome of an earlier run, if it still stands."""
    entry = record.read(item.id)
    if not (entry and entry.inputs and entry.key == _key(item, record) and entry.inputs.matches(item.path, *item.also)):
        return None
    made = [record.path_of(name) for name in entry.outputs]
    edited = tuple(sorted(set(made) - set(record.unedited(entry))))
    if not all(map(is_taken, made)) or (edited and overwrite):
        return None
    return Outcome(item, "done" if entry.status == "done" else "refused", entry.reason, entry.value, True, edited)


def _key(item: Item, record: Record) -> str:
    return record.key([item.options, [record.name_of(path) for path in item.outputs]])


def _make_way(item: Item, record: Record | None, overwrite: bool) -> list[Path]:
    """Delete what the job made of this input before, and return the outputs that are free; refuse to harm others."""
    own = []
    if record and (entry := record.read(item.id)):
        own = [*record.unedited(entry), *_unfinished(item, entry, record)]
    names = {os.path.normpath(path.absolute()) for path in own}
    others = [path for path in item.outputs if is_taken(path) and os.path.normpath(path.absolute()) not in names]
    if others and not overwrite:
        raise Refusal(f"{others[0].name} already exists, and is not as this job wrote it; --overwrite replaces it.")
    for path in own:
        remove(path)
    return [path for path in item.outputs if path not in others]


def _unfinished(item: Item, entry: Entry, record: Record) -> list[Path]:
    return [path for path in item.outputs if entry.outputs.get(record.name_of(path), True) is None]


def _attempt(
    work: Callable[[Item], Any], record: Record | None, overwrite: bool, item: Item
) -> tuple[Status, str, Any]:
    """Do one input's work and record it, in whichever process. Work that does not succeed leaves no output."""
    free: list[Path] = []
    try:
        if not item.path.exists():
            cause = "is a link to a file that is missing" if item.path.is_symlink() else "does not exist"
            raise Refusal(f"{item.path.name} {cause}.")
        inputs = Fingerprint.of(item.path, *item.also) if record else None
        free = _make_way(item, record, overwrite)
        if record and free:
            record.write(item.id, Entry("", dict.fromkeys(map(record.name_of, free))))
        status: Status
        try:
            status, reason, value = "done", "", work(item)
        except Refusal as refusal:
            status, reason, value = "refused", _reason(refusal, item), None
            _discard(free)
        if record:
            made = [path for path in item.outputs if status == "done" and is_taken(path)]
            outputs: dict[str, Fingerprint | None] = {record.name_of(path): Fingerprint.of(path) for path in made}
            value = record.write(item.id, Entry(_key(item, record), outputs, inputs, status, reason, value))
    except Exception as error:
        _discard(free)
        return "refused" if isinstance(error, Refusal) else "failed", _reason(error, item), None
    return status, reason, value


def _discard(outputs: Iterable[Path]) -> None:
    for path in outputs:
        with suppress(OSError):
            remove(path)


def _check(items: Sequence[Item]) -> None:
    outputs = [path for item in items for path in item.outputs]
    for what, names in (
        ("id", [item.id for item in items]),
        ("output", [str(p.absolute()).casefold() for p in outputs]),
    ):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise Refusal(f"Two inputs have the same {what}, {Path(repeated[0]).name}; rename one of them.")
    check_not_inputs(outputs, (path for item in items for path in (item.path, *item.also) if os.path.lexists(path)))


def run_batch(
    work: Callable[[Item], Any],
    items: Sequence[Item],
    *,
    record: Record | None = None,
    resources: Resources = DEFAULT_RESOURCES,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[Outcome]:
    """Call `work` on each item, and return the outcomes in the items' order.

    `work` writes the item's outputs and returns its value, or raises `Refusal`. With a record, the value must be
    made of JSON values, arrays and bytes, and inputs whose content and settings are unchanged are not done again.
    A batch of one runs in this process, unless it has a timeout or a scheduler.
    """
    _check(items)
    outcomes: dict[int, Outcome] = {}
    if record:
        record.begin([item.id for item in items], overwrite)
        for number, item in enumerate(items):
            with suppress(OSError):  # an unreadable input gets its reason below
                if outcome := _earlier(item, record, overwrite):
                    outcomes[number] = outcome
    numbers = [number for number in range(len(items)) if number not in outcomes]
    left, attempt = [items[number] for number in numbers], partial(_attempt, work, record, overwrite)
    if progress:
        progress(len(outcomes), len(items), left[0].id if left else "")
    remove_leftovers([path for item in left for path in item.outputs])
    if not left or (len(items) == 1 and not resources.timeout and not resources.scheduler):
        finished = ((number, attempt(item)) for number, item in enumerate(left))
    else:
        needs = [item.memory for item in left]
        finished = run_apart(attempt, left, resources, needs, resources.timeout or DEFAULT_TIMEOUT)
    with closing(finished):
        for number, result in finished:
            item = left[number]
            if not isinstance(result, tuple):  # its process is gone
                result = "failed", result.reason, None
                remove_leftovers(item.outputs)
                if record and (entry := record.read(item.id)):
                    _discard(_unfinished(item, entry, record))
            outcomes[numbers[number]] = Outcome(item, *result)
            if progress:
                progress(len(outcomes), len(items), item.id)
    return [outcomes[number] for number in range(len(items))]
