"""The demo's page of pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from craniofacial.analysis.settings import THRESHOLD
from craniofacial.analysis.training import Training
from craniofacial.arrays import Floats
from craniofacial.deface.job import Defacing
from craniofacial.report.page import render_page
from craniofacial.report.pictures import mesh_picture
from craniofacial.report.review import before_and_after
from craniofacial.report.training import weight_pictures
from craniofacial.simulate.scans import SimulatedScan
from craniofacial.surface.mesh import transform_points
from craniofacial.surface.volume import Volume

_HEAD = (-105, 105, -140, 110)  # the view of a head in the face frame


@dataclass(frozen=True, eq=False)
class Demo:
    """What the demo found.

    `scans` are a few heads with their pseudo-landmarks; `predictions` hold id, true group, predicted group and its
    probability; `audits` are the verdicts before and after defacing.
    """

    scans: Sequence[tuple[SimulatedScan, Floats]]
    difference: str
    training: Training
    predictions: Sequence[tuple[str, str, str, float]]
    volume: Volume
    defacing: Defacing
    brain_voxels_changed: int
    audits: tuple[str, str]


def landmarks_picture(scan: SimulatedScan, points: Floats, yaw: float, size: int) -> Image.Image:
    """A simulated scan stood upright, with points given in its own coordinates."""
    upright = np.linalg.inv(scan.pose)
    shift = 80 * np.sin(np.radians(yaw))
    window = (_HEAD[0] - shift, _HEAD[1] - shift, *_HEAD[2:])
    head, points = scan.mesh.transformed(upright), transform_points(upright, points)
    return mesh_picture(head, points=points, point_radii=size / 260, yaw=yaw, size=size, window=window)


def demo_page(demo: Demo) -> str:
    model = demo.training.model
    yaws = np.linspace(30, -30, len(demo.scans))
    return render_page(
        "demo.html",
        title="Three jobs on simulated heads",
        demo=demo,
        model=model,
        validation=demo.training.validation,
        weighted=len(model.points_above(THRESHOLD)),
        heads=[landmarks_picture(*pair, yaw, 276) for pair, yaw in zip(demo.scans, yaws, strict=True)],
        weights=weight_pictures(model, 0, THRESHOLD)[:2],
        defaced=before_and_after(demo.volume, demo.defacing, 300),
    )
