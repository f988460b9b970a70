"""Excel workbooks as rows of text."""

import io
import math
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from craniofacial.errors import Refusal
from craniofacial.formats.output import write_bytes
from craniofacial.formats.reading import read_bytes

MAX_UNPACKED_BYTES = 2**30
MAX_COLUMNS = 16_384  # Excel's own limits
MAX_SHEET_ROWS = 2**20


def _text(cell: Any) -> str:
    """A cell as Excel shows it, as far as ids and labels go."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and float(value).is_integer():
        zeros = cell.number_format or ""
        return str(int(value)).zfill(len(zeros) if set(zeros) == {"0"} else 0)
    return "" if value is None else str(value).removesuffix(" 00:00:00")


def _first_table(data: bytes) -> list[tuple[int, list[str]]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Refusal(
                f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20:,} MB, which is the limit; save it as CSV"
            )
    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs write wrong ones
        numbered = enumerate(islice(sheet.iter_rows(), MAX_SHEET_ROWS if sheet.sheet_state == "visible" else 0), 1)
        rows = [(line, cells) for line, row in numbered if any(cells := [_text(cell) for cell in row])]
        if sum(sum(map(bool, cells)) > 1 for _, cells in rows) > 1:
            return rows
    raise Refusal("none of its sheets holds a table")


def workbook_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The numbered rows, all equally wide, of the first visible sheet that has two rows of two cells."""
    data = read_bytes(path, MAX_UNPACKED_BYTES)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and validation rules
            rows = _first_table(data)
    except Refusal:
        raise
    except Exception:  # openpyxl lets through whatever zipfile and the XML parser raise
        raise Refusal("it is damaged, encrypted or not an xlsx workbook") from None
    width = max(len(cells) for _, cells in rows)
    return ((line, cells + [""] * (width - len(cells))) for line, cells in rows)


def write_workbook(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    """Write one sheet, in which text is typed as text."""
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            value = value.item() if isinstance(value, np.generic) else value
            return None if isinstance(value, float) and math.isnan(value) else value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
        text.data_type = "s"
        return text

    for row in rows:
        cells = [cell(value) for value in row]
        if len(cells) > MAX_COLUMNS:
            raise Refusal(f"Cannot write {path.name}: a workbook has at most {MAX_COLUMNS:,} columns; write CSV.")
        sheet.append(cells)
    data = io.BytesIO()
    workbook.save(data)
    write_bytes(path, data.getvalue())
