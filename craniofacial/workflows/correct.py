"""`correct`: store what a user has settled about scans, for later runs of `extract`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from craniofacial.errors import Refusal
from craniofacial.face.found import LANDMARKS
from craniofacial.formats.corrections import Correction, read_correction, write_correction
from craniofacial.formats.extraction import RECIPE, read_recipe, read_status
from craniofacial.formats.markups import read_points
from craniofacial.landmarks.names import standard_label


def correct_scans(
    out: Path,
    ids: Sequence[str],
    *,
    points: Mapping[str, Sequence[float]] | None = None,
    points_file: Path | None = None,
    clear: bool = False,
    **changes: Any,
) -> None:
    """Add points, and other fields of `Correction`, to the stored corrections of scans that `extract` has seen."""
    known = [row.id for row in read_status(out)]
    if unknown := sorted(set(ids) - set(known)):
        raise Refusal(f"There is no scan {', '.join(unknown)} in {out}; ids look like {known[0]}.")
    placed = read_points(points_file) if points_file else {}
    placed |= {standard_label(label): np.array(place) for label, place in (points or {}).items()}
    labels = dict.fromkeys((*LANDMARKS, *read_recipe(out / RECIPE).own_landmarks))
    if unknown := [label for label in placed if label not in labels]:
        raise Refusal(f"There is no landmark {', '.join(unknown[:5])}; the labels are {' '.join(labels)}.")
    for scan_id in ids:
        earlier = Correction() if clear else read_correction(out, scan_id)
        write_correction(out, scan_id, replace(earlier, points={**earlier.points, **placed}, **changes))
