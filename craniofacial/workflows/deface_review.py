"""The review folder: the only place where pictures of the original faces are written."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from craniofacial.deface.job import Defacing
from craniofacial.formats.output import remove, write_bytes, write_text
from craniofacial.formats.record import Record
from craniofacial.report.review import ReviewCase, review_case, review_page
from craniofacial.surface.volume import Volume
from craniofacial.workflows.deface_log import Row

PAGE = "review.html"


def begin_review(folder: Path, inputs: Sequence[Path], overwrite: bool) -> str:
    """Claim the page, and return a token that changes if the pictures of earlier runs are gone."""
    record = Record(folder / ".record", {})
    record.claim([folder / PAGE], inputs, overwrite)
    record.begin([], overwrite)
    token = record.folder / "pictures" / "token"
    if not token.exists():
        write_text(token, os.urandom(8).hex())
    return token.read_text()


def save_pictures(folder: Path, scan_id: str, volume: Volume | None, defacing: Defacing | None) -> None:
    place = _pictures(folder, scan_id)
    remove(place)
    pictures = review_case(volume, defacing) if volume else {}
    for number, (name, picture) in enumerate(pictures.items()):
        write_bytes(place / f"{number:02}{name}.jpg", picture)


def write_review(folder: Path, rows: Sequence[Row]) -> Path:
    cases = []
    for row in (row for row in rows if row.id):
        pictures = {path.stem[2:]: path.read_bytes() for path in sorted(_pictures(folder, row.id).glob("*.jpg"))}
        status = "done" if row.output else row.status
        flags = [*row.flags, *["No face was found, so it was copied uncut."] * (row.status == "copied")]
        cases.append(ReviewCase(row.id, status, row.reason, flags, row.quality, row.removed_cm3, pictures))
    write_text(folder / PAGE, review_page(cases))
    return folder / PAGE


def _pictures(folder: Path, scan_id: str) -> Path:
    return folder / ".record" / "pictures" / hashlib.sha256(os.fsencode(scan_id)).hexdigest()[:32]
