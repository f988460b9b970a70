"""The statistical head that finds faces. `training/prior.py` computes it."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from craniofacial.arrays import Bools, Floats, Ints
from craniofacial.face.found import LANDMARKS
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import vertex_normals

PRIOR_FILE = Path(__file__).with_name("prior.npz")
INFANT_SIZE = 0.8  # of a one-year-old's face, over an adult's
GESTURES = ("smile", "jaw_drop", "eye_bulge", "brow_raise", "nose_bend", "jaw_shift")


@dataclass(frozen=True, eq=False)
class Prior:
    """A closed head, wound outward, in the face frame, with the mean's sellion at the origin.

    Attributes
    ----------
    mean, faces
        The mean adult's vertices (n, 3) and triangles. Its first vertices are `LANDMARKS`, in order.
    modes
        (k, n, 3): one standard deviation of each mode of adult shape, without size.
    infancy
        (n, 3): the change from an adult to a one-year-old, without size. Designed, not measured.
    gestures
        (len(GESTURES), n, 3): a typical amount of each. Designed, not measured.
    mirror
        Each vertex's left-right partner.
    face_region
        The vertices from forehead to chin that are seen from the front.
    """

    mean: Floats
    faces: Ints
    modes: Floats
    infancy: Floats
    gestures: Floats
    mirror: Ints
    face_region: Bools

    def head(self, weights: Floats | None = None, infancy: float = 0.0) -> Mesh:
        """The head with these leading mode weights, from adult (0) to one year old (1), at its real size."""
        points = self.mean + infancy * self.infancy
        if weights is not None:
            points = points + np.tensordot(weights.astype(np.float32), self.modes[: len(weights)], 1)
        return Mesh(points * (1 - infancy * (1 - INFANT_SIZE)), self.faces)

    @cached_property
    def normals(self) -> Floats:
        """The mean's outward unit normals (n, 3)."""
        return vertex_normals(Mesh(self.mean, self.faces))


def landmarks_of(vertices: Floats) -> dict[str, Floats]:
    """The named landmarks of any head with the prior's vertices."""
    return dict(zip(LANDMARKS, vertices, strict=False))


@cache
def load_prior() -> Prior:
    with np.load(PRIOR_FILE) as stored:
        fields = stored["fields"] * stored["field_steps"][:, None, None]
        return Prior(
            mean=stored["mean"].astype(float),
            faces=stored["faces"].astype(np.intp),
            modes=fields[1 + len(GESTURES) :],
            infancy=fields[0],
            gestures=fields[1 : 1 + len(GESTURES)],
            mirror=stored["mirror"].astype(np.intp),
            face_region=stored["face_region"],
        )
