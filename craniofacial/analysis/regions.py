"""Which points of a shape lie in a region of the face."""

from collections.abc import Sequence

import numpy as np

from craniofacial.analysis.cohort import Cohort
from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal, listing
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.landmarks.grid import REGIONS
from craniofacial.landmarks.recipe import Recipe
from craniofacial.landmarks.template import shipped_template

_HALF_WIDTH = 53.0  # mm: how far the grid's middle rows reach on the mean adult
_SLACK = 0.03


def region_points(cohort: Cohort, region: str | Sequence[str]) -> Ints:
    """The points of "face", of one of the grid's named regions, or of a list of point names."""
    if region == "face":
        return np.arange(len(cohort.names))
    if isinstance(region, str) and region in REGIONS:
        left, right, bottom, top = REGIONS[region]
        across, up = _places(cohort.recipe).T
        chosen = np.flatnonzero(
            (across >= left - _SLACK) & (across <= right + _SLACK) & (up >= bottom - _SLACK) & (up <= top + _SLACK)
        )
    else:
        wanted = {region} if isinstance(region, str) else set(region)
        if unknown := sorted(wanted - set(cohort.names)):
            raise Refusal(
                f"{listing(unknown)}: neither a point of these shapes nor a region (face, {', '.join(REGIONS)})."
            )
        chosen = np.flatnonzero([name in wanted for name in cohort.names])
    if len(chosen) < 3:
        raise Refusal(f"The region holds {len(chosen)} of these shapes' points; a shape needs at least three.")
    return chosen


def _places(recipe: Recipe | None) -> Floats:
    """Each point's place (points, 2) in the measure of the grid's regions; NaN where it is not known."""
    if recipe is None or recipe.template is not None:
        raise Refusal("It is not known where these points lie on a face, so give the region as a list of their names.")
    if recipe.method == "grid":
        heights = np.linspace(recipe.grid.box[3], recipe.grid.box[2], recipe.planes)
        return np.stack(np.meshgrid(recipe.grid.across, heights), axis=-1).reshape(-1, 2)
    named = landmarks_of(load_prior().mean)
    if recipe.method == "landmarks":
        points = np.array([named.get(label, np.full(3, np.nan)) for label in recipe.labels])
    else:
        points = shipped_template().mesh.points
    chin, sellion = named["pg"][1], named["se"][1]
    return np.column_stack([points[:, 0] / _HALF_WIDTH, (points[:, 1] - chin) / (sellion - chin)])
