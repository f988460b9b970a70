"""The points that one method measures on one face."""

from dataclasses import dataclass

from craniofacial.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Shape:
    """Points (k, 3) in the face frame, their labels, and which were estimated across a gap in the scan."""

    points: Floats
    labels: tuple[str, ...]
    estimated: Bools
