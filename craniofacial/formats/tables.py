"""Tables of text: CSV with any usual separator, TSV and xlsx, under a title or not."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from craniofacial.errors import Refusal
from craniofacial.formats.cells import clean, guarded
from craniofacial.formats.output import write_bytes
from craniofacial.formats.reading import check_file, reading, text_lines

MAX_ROWS = 1_000_000
MAX_TEXT_TABLE_BYTES = 2**28
_SEPARATORS = "\t;,| "  # of two that fit equally, the first wins: commas between semicolons are decimal
_EXCELS_HINT = re.compile(r"^sep=([^\w\"\n])\n", re.IGNORECASE)
_ROWS_TO_JUDGE_BY = 30
_NOT_TEXT = {b"PK\x03\x04": "a zip archive or an xlsx workbook", b"\xd0\xcf\x11\xe0": "an old or encrypted workbook"}

Row = tuple[int, list[str]]  # the number of its line in the file, and its cells as they are


@dataclass(frozen=True)
class Table:
    """Names of columns, and rows of as many cells, all text."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def column(self, name: str) -> list[str]:
        """The cells under a name."""
        number = self.header.index(name)
        return [row[number] for row in self.rows]


def _filled(cells: Sequence[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _usual_width(widths: Iterable[int]) -> tuple[int, int]:
    """How many rows have the commonest width above 1, and that width; of equals, the widest."""
    return max(((count, width) for width, count in Counter(widths).items() if width > 1), default=(0, 1))


def is_workbook(path: Path) -> bool:
    """Whether a file's name says that it is an Excel workbook."""
    return path.suffix.lower() in (".xlsx", ".xlsm")


def separator_of(path: Path) -> str:
    """What stands between a text table's cells."""
    with text_lines(path, math.inf) as file:
        lines = [line for line in islice(file, _ROWS_TO_JUDGE_BY) if line.strip()]
    if any("\0" in line for line in lines):
        raise Refusal("it is not UTF-8 text")
    if lines and (hint := _EXCELS_HINT.fullmatch(lines[0])):
        return hint[1]

    def fit(separator: str) -> tuple[float, int]:
        """The share of rows that it splits alike, and into how many cells."""
        try:
            present = any(separator in line for line in lines)
            widths = [len(cells) for cells in csv.reader(lines * present, delimiter=separator, skipinitialspace=True)]
        except csv.Error:
            return 0, 1
        count, width = _usual_width(widths)
        return count / max(len(widths), 1), width

    best = max(_SEPARATORS[:-1], key=fit)
    return best if fit(best)[0] else " "


def _text_rows(path: Path, limit: int) -> Iterator[Row]:
    check_file(path, limit)
    with path.open("rb") as file:
        if kind := _NOT_TEXT.get(file.read(4)):
            raise Refusal(f"it is {kind}; give it the right name, or save it as .csv or .xlsx")
    with text_lines(path, limit) as lines:
        separator, first = separator_of(path), next(lines, "")
        reader = csv.reader(chain([_EXCELS_HINT.sub("", first)], lines), delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                if len(cells) < 1000 and any(cell.count("\n") > 1 and cell.count(separator) > 1 for cell in cells):
                    raise csv.Error
                yield reader.line_num, cells
        except csv.Error:
            raise Refusal(f"a quotation mark before line {reader.line_num} is not closed, or a cell is huge") from None


def stream_rows(path: Path, limit: int = MAX_TEXT_TABLE_BYTES) -> Generator[Row, None, None]:
    """The rows from the first that is as wide as most, which leaves out titles; no empty row and no # comment."""
    if is_workbook(path):
        from craniofacial.formats.workbooks import workbook_rows

        source = workbook_rows(path)
    else:
        source = _text_rows(path, limit)
    rows = (row for row in source if (width := _filled(row[1])) and not (width == 1 and row[1][0].startswith("#")))
    first = list(islice(rows, _ROWS_TO_JUDGE_BY))
    if not first:
        raise Refusal("it is empty")
    widths = [_filled(cells) for _, cells in first]
    _, usual = _usual_width(widths)
    wide = (n for n, (_, cells) in enumerate(first) if widths[n] >= usual or 2 * sum(map(bool, cells)) > usual + 1)
    start = next(wide)
    header = first[start][1]
    yield first[start]
    for count, (line, cells) in enumerate(chain(first[start + 1 :], rows)):
        if count >= MAX_ROWS:
            raise Refusal(f"it has more than {MAX_ROWS:,} rows, which is the limit")
        if len(cells) > len(header) and _filled(cells) > len(header):
            raise Refusal(
                f"line {line} has {_filled(cells)} cells, but line {first[start][0]} has {len(header)}; "
                "name every column, and quote cells that hold the separator"
            )
        if cells != header:  # tables that were joined repeat it
            yield line, cells


def read_table(path: Path | str) -> Table:
    """A table with its cells cleaned of stray spaces; of a workbook, the first visible sheet with a table."""
    path = Path(path)
    with reading(path):
        header, *rows = ([clean(cell) for cell in cells] for _, cells in stream_rows(path))
    return Table(header, [(*row[: len(header)], *[""] * (len(header) - len(row))) for row in rows])


def csv_line(cells: Iterable[Any], separator: str = ",") -> str:
    """One row, without its line end. Text is guarded against spreadsheets; None and NaN are empty."""
    line = io.StringIO()
    texts = (guarded(c) if isinstance(c, str) else "" if isinstance(c, float) and math.isnan(c) else c for c in cells)
    csv.writer(line, delimiter=separator).writerow(texts)
    return line.getvalue().removesuffix("\r\n")


def write_table(path: Path | str, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write CSV, or TSV or xlsx where the name says so. Pass numbers as numbers: text stays text."""
    path = Path(path)
    if path.suffix.lower() == ".xlsx":
        from craniofacial.formats.workbooks import write_workbook

        write_workbook(path, chain([header], rows))
    else:
        separator = "\t" if path.suffix.lower() == ".tsv" else ","
        write_bytes(path, (f"{csv_line(row, separator)}\n".encode(errors="replace") for row in chain([header], rows)))
