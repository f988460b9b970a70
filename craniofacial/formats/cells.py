"""The meaning of a table's cells as people type them: text, numbers and blanks."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal

_BLANKS = frozenset(("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?"))
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_GAP_IN_THOUSANDS = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


def guarded(text: str) -> str:
    """Text that a spreadsheet will not run as a formula. `clean` gives it back."""
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def trimmed(text: str) -> str:
    """Text without stray spaces or invisible marks."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE)).replace("\xa0", " ")
    return text.strip()


def clean(cell: str) -> str:
    """A cell, trimmed, without the wrapping that keeps it text in a spreadsheet."""
    cell = trimmed(cell)
    if cell.startswith("'") and _FORMULA.match(cell):
        return cell[1:]
    return cell[2:-1] if cell.startswith('="') and cell[2:].endswith('"') else cell


def is_blank(cell: str) -> bool:
    """Whether a cleaned cell is empty, or says that its value is missing."""
    return cell.casefold() in _BLANKS


def to_number(cell: str) -> float | None:
    """A finite number written with a decimal point or comma; NaN for a blank, and None for anything else."""
    cell = clean(cell)
    if is_blank(cell):
        return math.nan
    cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    try:
        value = float(_GAP_IN_THOUSANDS.sub("", cell).replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in cell else None


def to_coordinates(cells: Sequence[str], where: str) -> Floats:
    """Cells as numbers, NaN where blank. Anything else is refused, as being in the place that `where` names."""
    try:
        values = np.fromiter(map(float, cells), float, len(cells))
        if not np.isinf(values).any():
            return values
    except ValueError:
        pass
    numbers = [to_number(cell) for cell in cells]
    if None in numbers:
        raise Refusal(f"{where} has {clean(cells[numbers.index(None)])[:40]!r} where a number should be")
    return np.array(numbers, float)


def decimals_for(values: Floats, digits: int) -> int:
    """The decimal places that give the largest of these values so many significant digits."""
    largest = float(np.nanmax(np.abs(values), initial=0))
    return min(max(digits - 1 - math.floor(math.log10(largest)), 0), 30) if 0 < largest < math.inf else 0
