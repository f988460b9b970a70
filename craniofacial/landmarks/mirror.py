"""Left and right: reflecting a face, so that left- and right-sided cases do not cancel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.face.found import Face
from craniofacial.face.prior import load_prior

REFLECT = np.array([-1.0, 1.0, 1.0])
_OTHER_SIDE = {"_l": "_r", "_r": "_l", "_L": "_R", "_R": "_L"}


def opposite(label: str) -> str:
    """The label of the same landmark on the other side; a midline label is its own opposite."""
    return label[:-2] + _OTHER_SIDE.get(label[-2:], label[-2:])


def label_partners(labels: Sequence[str]) -> Ints | None:
    """The index of each label's opposite; None unless some labels name a side, and all of those are paired."""
    opposites = [opposite(label) for label in labels]
    if opposites == list(labels) or set(opposites) != set(labels):
        return None
    return np.array([labels.index(label) for label in opposites])


def swap_sides(points: Mapping[str, Floats]) -> dict[str, Floats]:
    return {opposite(label): point for label, point in points.items()}


def mirrored_face(face: Face) -> Face:
    """The face as a mirror shows it. Its pose includes the reflection, so it goes with the unchanged scan."""
    return replace(
        face,
        pose=np.diag([*REFLECT, 1.0]) @ face.pose,
        landmarks={label: face.landmarks[opposite(label)] * REFLECT for label in face.landmarks},
        unseen=frozenset(map(opposite, face.unseen)),
        fitted=face.fitted[load_prior().mirror] * REFLECT,
    )
