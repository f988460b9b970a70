"""A user's corrections to one scan, kept in OUT/corrections/<id>.json. No run of `extract` changes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.face.found import MILLIMETRES_PER_UNIT
from craniofacial.formats.output import write_json
from craniofacial.formats.reading import reading
from craniofacial.formats.versioned import read_object

VERSION = 1
FOLDER = "corrections"


@dataclass(frozen=True, eq=False)
class Correction:
    """What a user has settled about one scan. Places are in RAS and the scan's own unit, as Slicer shows them.

    Attributes
    ----------
    points
        Landmarks that replace the automatic ones.
    plane
        A point on the symmetry plane, and its normal.
    units
        "mm", "cm" or "m".
    mirror
        Whether the scan is reflected in the table.
    exclude, note
        Whether it is left out of the table, and any remark.
    """

    points: Mapping[str, Floats] = field(default_factory=dict)
    plane: tuple[Floats, Floats] | None = None
    units: str | None = None
    mirror: bool = False
    exclude: bool = False
    note: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", {label: _vector(point, label) for label, point in self.points.items()})
        if self.plane is not None:
            point, normal = self.plane
            object.__setattr__(self, "plane", (_vector(point, "the plane's point"), _vector(normal, "its normal")))
            if not np.any(normal):
                raise Refusal("the plane's normal has no length")
        if self.units not in (None, *MILLIMETRES_PER_UNIT):
            raise Refusal(f"units are one of {', '.join(MILLIMETRES_PER_UNIT)}, not {self.units!r}")
        if not (isinstance(self.mirror, bool) and isinstance(self.exclude, bool) and isinstance(self.note, str)):
            raise Refusal("mirror and exclude are true or false, and note is text")

    @property
    def moves_points(self) -> bool:
        return bool(self.points or self.plane)


def correction_path(out: Path, scan_id: str) -> Path:
    return Path(out) / FOLDER / f"{scan_id}.json"


def read_correction(out: Path, scan_id: str) -> Correction:
    """A scan's stored correction; an empty one if it has none."""
    path = correction_path(out, scan_id)
    if not path.exists():
        return Correction()
    with reading(path):
        stored = dict(read_object(path))
        try:
            if (version := stored.pop("version", VERSION)) > VERSION:
                raise Refusal(f"it has version {version}, and this release reads {VERSION}; update Craniofacial")
            if unknown := stored.keys() - Correction.__dataclass_fields__.keys():
                raise Refusal(f"a correction has no setting {', '.join(sorted(unknown))}")
            if stored.get("plane") is not None:
                stored["plane"] = (stored["plane"]["point"], stored["plane"]["normal"])
            return Correction(**stored)
        except (AttributeError, KeyError, TypeError):
            raise Refusal("points map labels to [x, y, z], and a plane has a point and a normal") from None


def write_correction(out: Path, scan_id: str, correction: Correction) -> None:
    """Store a scan's correction, to take effect at the next run. An empty one removes the file."""
    plane = correction.plane
    stored = {
        "points": {label: point.tolist() for label, point in correction.points.items()},
        "plane": plane and {"point": plane[0].tolist(), "normal": plane[1].tolist()},
        **{name: getattr(correction, name) for name in ("units", "mirror", "exclude", "note")},
    }
    if stored := {name: value for name, value in stored.items() if value}:
        write_json(correction_path(out, scan_id), {"version": VERSION, **stored})
    else:
        correction_path(out, scan_id).unlink(missing_ok=True)


def _vector(value: object, name: str) -> Floats:
    vector = np.asarray(value, dtype=object)
    if vector.shape != (3,) or not all(isinstance(x, int | float | np.number) and np.isfinite(x) for x in vector):
        raise Refusal(f"{name} needs three numbers")
    return vector.astype(float)
