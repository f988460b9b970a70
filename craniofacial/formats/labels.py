"""A table of labels and covariates, joined to heads by id and never by the order of rows."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal, listing
from craniofacial.formats.cells import clean, is_blank, to_number
from craniofacial.formats.reading import reading
from craniofacial.formats.tables import Table, read_table

ID_NAMES = frozenset(
    f"{name}{ending}"
    for name in ("", "scan", "file", "mesh", "specimen", "sample", "subject", "participant", "patient", "case", "head")
    for ending in ("", "id", "name")
) - {""}
MOST_CLASSES = 20  # a column with more is not taken for the classes unless it is named
_EXTENSION = re.compile(
    r"\.(mrk\.json|nii\.gz|obj|ply|stl|vtk|vtp|wrl|vrml|gltf|glb|fcsv|tps|csv|tsv|txt|nii|nrrd|mgz|mha)$", re.I
)
_SHORT_FOR = {"m": "male", "f": "female", "y": "yes", "n": "no"}
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def _without_zeros(name: str) -> str:
    whole = re.fullmatch(r"0*(\d+?)([.,]0)?", name)
    return whole[1] if whole else name


def _stem(name: str) -> str:
    return _EXTENSION.sub("", re.split(r"[/\\]", name)[-1]).casefold()


# Ever looser spellings of an id. Each applies only where it leaves no doubt.
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    lambda name: _EXTENSION.sub("", name),
    lambda name: re.sub(r"[/\\]", "_", _EXTENSION.sub("", name)).casefold(),
    _stem,
    lambda name: _without_zeros(_stem(name)),
)


def match_ids(ids: Sequence[str], cells: Iterable[str]) -> dict[str, str]:
    """For each id, the cell that names it: exactly, or but for extension, folder, case or leading zeros."""
    names, matches = [name for name in dict.fromkeys(cells) if name], dict[str, str]()
    for spell in _SPELLINGS:
        if len(matches) in (len(ids), len(names)):
            break
        ours, theirs, used = defaultdict(list), defaultdict(list), set(matches.values())
        for name in ids:
            ours[spell(clean(name))].append(name)
        for name in names:
            theirs[spell(name)].append(name)
        for key, (name, *rivals) in ours.items():
            if name not in matches and not rivals and len(theirs[key]) == 1 and theirs[key][0] not in used:
                matches[name] = theirs[key][0]
    return matches


def _class_keys(cells: Iterable[str]) -> dict[str, str]:
    """For each spelling, what it shares with the other spellings of its class."""
    folded = {cell: " ".join(unicodedata.normalize("NFKC", cell).casefold().rstrip(".").split()) for cell in set(cells)}
    keys = {cell: re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", key) for cell, key in folded.items()}
    present = set(keys.values())
    return {cell: _SHORT_FOR[key] if _SHORT_FOR.get(key) in present else key for cell, key in keys.items()}


@dataclass(frozen=True)
class Labels:
    """A table's columns for some heads.

    Attributes
    ----------
    ids
        The heads, in the order that every method answers in.
    cells
        For each column but the ids, each head's cells: none, one, or more where its id is repeated.
    unlabelled, unused, duplicates
        Heads without a row; ids of rows without a head; heads with several rows.
    """

    ids: Sequence[str]
    cells: Mapping[str, Sequence[Sequence[str]]]
    unlabelled: tuple[str, ...]
    unused: tuple[str, ...]
    duplicates: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        """The columns, without that of the ids."""
        return tuple(self.cells)

    def _named(self, name: str) -> str:
        alike = [other for other in self.cells if plain_name(other) == plain_name(name)]
        if name not in self.cells and len(alike) != 1:
            raise Refusal(f"The labels have no column {name!r}; they have {listing(self.names, 20) or 'only ids'}.")
        return name if name in self.cells else alike[0]

    def choose(self, column: str | None, besides: Iterable[str] = ()) -> str:
        """The column so named, in any case; or for None the only one, not among `besides`, that could be classes."""
        if column is not None:
            return self._named(column)
        taken = {plain_name(name) for name in besides}
        names = [name for name in self.cells if plain_name(name) not in taken]
        if len(names) > 1:
            names = [name for name in names if self._could_be_classes(name)] or names
        if len(names) != 1:
            raise Refusal(f"Say with --column which of these holds the classes: {listing(names or self.names, 20)}.")
        return names[0]

    def _could_be_classes(self, name: str) -> bool:
        cells = [cell for own in self.cells[name] for cell in own if not is_blank(cell)]
        return 2 <= len(set(_class_keys(cells).values())) <= min(MOST_CLASSES, len(cells) // 2)

    def text(self, name: str) -> list[str]:
        """Each head's cell; empty where it has none, or a blank such as NA. Repeated rows must agree."""
        name = self._named(name)
        filled = [[cell for cell in own if not is_blank(cell)] for own in self.cells[name]]
        keys = _class_keys(cell for own in filled for cell in own)
        if clashes := [head for head, own in zip(self.ids, filled, strict=True) if len({keys[c] for c in own}) > 1]:
            raise Refusal(f"The labels have duplicate rows that differ in {name} for {listing(clashes)}.")
        return [own[0] if own else "" for own in filled]

    def classes(self, name: str) -> list[str | None]:
        """Each head's class, or None. Spellings such as M, m and male, or 1 and 1.0, become the commonest."""
        cells = self.text(name)
        counts, keys = Counter(filter(None, cells)), _class_keys(cells)
        usual = {keys[cell]: cell for cell in sorted(sorted(counts, reverse=True), key=counts.__getitem__)}
        return [usual[keys[cell]] if cell else None for cell in cells]

    def numbers(self, name: str) -> Floats | None:
        """Each head's number, NaN where blank; None for a column of words. A few words among numbers are refused."""
        cells = self.text(name)
        values = [to_number(cell) for cell in cells]
        words = [cell for cell, value in zip(cells, values, strict=True) if value is None]
        numeric = [
            cell for cell, value in zip(cells, values, strict=True) if value is not None and not math.isnan(value)
        ]
        if words and len(set(numeric)) > max(len(set(words)), 5):
            raise Refusal(f"The column {name} holds numbers, but also {words[0]!r}; correct that cell or empty it.")
        if words or not numeric:
            return None
        for mark, other in (",.", ".,"):
            marked = [cell for cell in numeric if mark in cell]
            if marked and all(map(_MAYBE_THOUSANDS.fullmatch, marked)) and not self._marks_decimals(mark, other):
                raise Refusal(f"In the column {name}, {marked[0]} may have decimals or thousands; write it plainly.")
        return np.array(values, float)

    def _marks_decimals(self, mark: str, other: str) -> bool:
        """Whether other numbers show this to be the table's decimal mark; a point is, unless they show otherwise."""
        cells = {cell for column in self.cells.values() for own in column for cell in own}
        clear = [
            cell for cell in cells if re.fullmatch(r"[+-]?\d+[.,]\d+", cell) and not _MAYBE_THOUSANDS.fullmatch(cell)
        ]
        return any(mark in cell for cell in clear) or (mark == "." and not any(other in cell for cell in clear))


def _id_column(header: Sequence[str], rows: Sequence[Sequence[str]], ids: Sequence[str]) -> tuple[int, dict[str, str]]:
    """The column that names most heads. Numbers match by chance, so they count only where an id is expected."""
    first = next((number for number, name in enumerate(header) if name), 0)
    found = []
    for number, name in enumerate(map(plain_name, header)):
        matches = match_ids(ids, (row[number] for row in (header, *rows)))
        by_name = any(to_number(cell) is None for cell in matches.values())
        if matches and (by_name or name in ID_NAMES or number <= first):
            found.append(((by_name, name == "id", name in ID_NAMES and not by_name, len(matches)), number, matches))
    if not found:
        examples = listing([row[first] for row in rows[:3]]) or "nothing"
        raise Refusal(f"none of its ids ({examples}) is that of a head ({listing(ids[:3])})")
    rank, number, matches = max(found, key=lambda candidate: candidate[0])
    for other_rank, other, theirs in found:
        if other_rank == rank and any(
            (matches.get(h) == row[number]) != (c == row[other]) for row in rows[:50] for h, c in theirs.items()
        ):
            raise Refusal(f"both {header[number]} and {header[other]} could be the ids; name the right column id")
    return number, matches


def _joined(table: Table, ids: Sequence[str]) -> Labels:
    header, *rows = ([clean(str(cell)) for cell in row] for row in (table.header, *table.rows))
    column, matches = _id_column(header, rows, ids)
    used = set(matches.values())
    if header[column] in used:  # there is no header
        header, rows = [f"column {number + 1}" for number in range(len(header))], [header, *rows]
    for number, row in enumerate(rows):  # a title can be as wide as the table
        if row[column] in used or plain_name(header[column]) in ID_NAMES:
            break
        if plain_name(row[column]) in ID_NAMES:
            header, rows = row, rows[number + 1 :]
    rows_of = defaultdict(list)
    for row in rows:
        rows_of[row[column]].append(row)
    own = [rows_of[matches[name]] if name in matches else [] for name in ids]
    cells: dict[str, list[list[str]]] = {}
    for number, name in enumerate(header):
        if name and number != column:
            values = [[row[number] for row in its_rows] for its_rows in own]
            if cells.setdefault(name, values) != values:
                raise Refusal(f"two of its columns are named {name}")
    if not cells:
        raise Refusal("it has no named column besides the ids")
    return Labels(
        tuple(ids),
        cells,
        unlabelled=tuple(name for name in ids if name not in matches),
        unused=tuple(name for name in rows_of if name and name not in used),
        duplicates=tuple(name for name, its_rows in zip(ids, own, strict=True) if len(its_rows) > 1),
    )


def match_labels(table: Table, ids: Sequence[str], name: str = "the table of labels") -> Labels:
    """Join a table that is already in memory to these heads; messages call it by `name`."""
    with reading(Path(name)):
        return _joined(table, ids)


def read_labels(path: Path | str, ids: Sequence[str]) -> Labels:
    """Read a CSV, TSV or xlsx table and join it to these heads."""
    return match_labels(read_table(path), ids, Path(path).name)
