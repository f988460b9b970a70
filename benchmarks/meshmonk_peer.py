"""MeshMonk, run as its users run it: its own mask, started from five clicked points."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.surface.align import similarity
from craniofacial.surface.mesh import Mesh, transform_points

TEMPLATE = Path(__file__).resolve().parents[2] / "shared/data/peers/meshmonk_template.npz"
FIVE = ("en_r", "en_l", "prn", "ch_r", "ch_l")
SEVEN = ("ex_r", "en_r", "en_l", "ex_l", "prn", "ch_r", "ch_l")
CLICK_ERROR = 2.0  # mm, along each axis


@cache
def _stored() -> dict[str, np.ndarray]:
    return dict(np.load(TEMPLATE))


def meshmonk_mask() -> Mesh:
    return Mesh(_stored()["points"].astype(float), _stored()["faces"].astype(np.intp))


def meshmonk_fit(scan: Mesh, truth: Mapping[str, Floats], rng: np.random.Generator) -> Floats:
    """MeshMonk's mask (7160, 3) on a scan in millimetres, wound outward, whose `FIVE` true points are known."""
    import meshmonk

    clicked = np.array([truth[label] for label in FIVE]) + rng.normal(scale=CLICK_ERROR, size=(5, 3))
    mask = meshmonk_mask()
    start = transform_points(similarity(_stored()["five"].astype(float), clicked), mask.points)
    result = meshmonk.pyramid_register(
        floating=SimpleNamespace(vertices=start, faces=mask.faces),
        target=SimpleNamespace(vertices=scan.points, faces=scan.faces),
        rigid_params={"use_scaling": True},
    )
    return np.asarray(result.aligned_vertices, dtype=float)


def meshmonk_landmarks(fitted: Floats) -> dict[str, Floats]:
    """The `SEVEN` landmarks of a fitted mask, where 3DGrowthCurves puts them."""
    points = np.einsum("lc,lci->li", _stored()["weights"], fitted[_stored()["index"]])
    return dict(zip(SEVEN, points, strict=True))
