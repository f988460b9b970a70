"""What a defacing run did with each input, and the private table that says so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

FIDUCIALS = ("nasion", "lpa", "rpa")


@dataclass(frozen=True)
class Row:
    """One input.

    Attributes
    ----------
    status
        For a scan "defaced", "copied" (no face was found), "refused" or "failed". For another file "cleaned",
        "unexamined" (copied as it is) or "withheld".
    id
        Only a scan has one; corrections are named after it.
    notes, flags
        Sentences for the user, and those of them that are reasons to doubt the cut.
    fiducials
        Those of `FIDUCIALS` that are in view, in RAS millimetres.
    """

    source: str
    status: str
    reason: str = ""
    id: str = ""
    output: str = ""
    notes: Sequence[str] = ()
    flags: Sequence[str] = ()
    removed_cm3: float | None = None
    quality: float | None = None
    fiducials: Mapping[str, Sequence[float]] = field(default_factory=dict)
    patient: str = ""
    reused: bool = False

    @property
    def went_wrong(self) -> bool:
        return self.status in ("refused", "failed")


@dataclass(frozen=True)
class Run:
    """A row for every input, sentences on the whole, and where the status table and the review page are."""

    rows: Sequence[Row]
    notes: Sequence[str] = ()
    status: Path | None = None
    review: Path | None = None


def write_status(path: Path, rows: Sequence[Row]) -> None:
    from craniofacial.formats.tables import write_table

    header = ["id", "source", "status", "reason", "notes", "output", "original_patient_id", "removed_cm3", "quality"]
    header += [f"{name}_{axis}" for name in FIDUCIALS for axis in "ras"]
    cells = (
        [
            *(row.id, row.source, row.status, row.reason, " ".join(row.notes), row.output, row.patient),
            *(row.removed_cm3, row.quality),
            *(number for name in FIDUCIALS for number in row.fiducials.get(name, [None] * 3)),
        ]
        for row in rows
    )
    write_table(path, header, cells)
