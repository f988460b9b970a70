"""A cohort's shapes at a glance: their mean, their components, and who stands apart."""

from dataclasses import dataclass

from craniofacial.arrays import Floats
from craniofacial.landmarks.components import Components, principal_components
from craniofacial.landmarks.outliers import outlier_scores
from craniofacial.landmarks.procrustes import generalised_procrustes
from craniofacial.surface.align import similarity
from craniofacial.surface.mesh import transform_points


@dataclass(frozen=True, eq=False)
class Summary:
    """Shapes (heads, points, 3) after Procrustes analysis, put back in the face frame at their average size.

    `distances` are the Procrustes distances from the mean: millimetres with size, and unitless without.
    """

    aligned: Floats
    distances: Floats
    outlier_scores: Floats
    components: Components


def summarise(shapes: Floats, *, scale: bool) -> Summary:
    """Describe shapes (heads, points, 3) of the face frame; `scale` removes size."""
    alignment = generalised_procrustes(shapes, scale=scale)
    back = similarity(alignment.mean, shapes.mean(axis=0, dtype=float), scaling=scale)
    aligned = alignment.shapes
    for shape in aligned:
        shape[:] = transform_points(back, shape)
    return Summary(aligned, alignment.distances, outlier_scores(aligned), principal_components(aligned))
