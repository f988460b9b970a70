"""Compute the face prior from heads drawn from ICT-FaceKit: `python -m training.prior HEAD_MODEL.npz`."""

import sys
from pathlib import Path

import numpy as np

from craniofacial.arrays import Bools, Floats
from craniofacial.face.found import LANDMARKS
from craniofacial.face.prior import GESTURES, PRIOR_FILE
from craniofacial.surface.align import similarity
from craniofacial.surface.closest import Locator
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.surface.normals import vertex_normals
from training import fields
from training.lattice import MIRROR, lattice

HEADS = 1000
MODES = 72


def face_region(mean: Mesh) -> Bools:
    x, y, z = mean.points.T
    oval = np.abs(x / 64) ** 2.6 + np.abs((y + 41) / 82) ** 2.6 < 1
    return oval & (z > -50) & (vertex_normals(mean)[:, 2] > -0.3)


def principal_modes(heads: Floats, region: Bools) -> Floats:
    """Modes (MODES, n, 3) of centred heads, ordered by what they explain, the face counting most."""
    weighted = (heads * np.where(region, 1, 0.3)[:, None]).reshape(len(heads), -1)
    scores = np.linalg.eigh(weighted @ weighted.T)[1][:, : -MODES - 1 : -1]
    scores *= np.sign(scores[0])
    return np.tensordot(scores.T, heads, 1) / np.sqrt(len(heads))


def main(source: Path) -> None:
    rng = np.random.default_rng(0)
    model = dict(np.load(source))
    ids = dict(zip(model["landmark_names"], model["landmark_ids"], strict=True))
    points = model["mean"].astype(float)
    points = (points + points[model["mirror"]] * MIRROR) / 2
    head = Mesh(points - points[ids["se"]], model["faces"])
    mean, mirror = lattice(head, head.points[[ids[name] for name in LANDMARKS]], rng)
    region = face_region(mean)

    on_head = Locator(head).closest(mean.points, candidates=40)
    carried = np.einsum("nc,knci->kni", on_head.weights, model["modes"][:, head.faces[on_head.triangles]])
    heads = mean.points + np.tensordot(rng.normal(size=(HEADS, len(carried))), carried, 1)
    heads = np.array([transform_points(similarity(one[region], mean.points[region]), one) for one in heads])
    modes = principal_modes(heads - heads.mean(axis=0), region)

    gestures = fields.gestures(mean.points)
    stacked = np.array([fields.infancy(mean.points), *(gestures[name] for name in GESTURES), *modes])
    steps = np.abs(stacked).max(axis=(1, 2)) / 127
    np.savez(
        PRIOR_FILE,
        mean=mean.points.astype(np.float32),
        faces=mean.faces.astype(np.uint16),
        mirror=mirror.astype(np.uint16),
        face_region=region,
        fields=np.rint(stacked / steps[:, None, None]).astype(np.int8),
        field_steps=steps.astype(np.float32),
    )
    print(f"{len(mean.points)} vertices, {region.sum()} on the face; {PRIOR_FILE.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
