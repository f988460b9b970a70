"""Linear transforms as ITK text files, which Slicer opens."""

from pathlib import Path

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.formats.meshes import LPS_TO_RAS
from craniofacial.formats.output import write_text


def write_transform(path: Path, matrix: Floats) -> None:
    """Write a .tfm that moves a node in Slicer by this 4 x 4 RAS matrix. ITK stores its inverse, in LPS."""
    flip = np.diag([*LPS_TO_RAS, 1.0])
    stored = flip @ np.linalg.inv(matrix) @ flip
    numbers = " ".join(map(repr, [*stored[:3, :3].ravel().tolist(), *stored[:3, 3].tolist()]))
    write_text(
        path,
        "#Insight Transform File V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3\n"
        f"Parameters: {numbers}\nFixedParameters: 0 0 0\n",
    )
