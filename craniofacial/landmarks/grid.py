"""The paper's pseudo-landmarks: equally spaced points on horizontal planes."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.face.cleaning import fitted_depths, frontal_surface
from craniofacial.face.found import Face
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.landmarks.shape import Shape
from craniofacial.surface.depth import row_depths
from craniofacial.surface.mesh import Mesh

MOST_PLANES = 301
MOST_ESTIMATED = 0.4  # a scan from 40 degrees aside lacks up to a third
# Left, right, bottom, top. Across, -1 and 1 are the ends of each row of the whole face's grid, the subject's right
# first. Up, 0 is the chin tip and 1 the sellion.
REGIONS = {"midface": (-1.0, 1.0, 0.27, 1.0), "nose": (-0.42, 0.42, 0.45, 1.0), "forehead": (-1.0, 1.0, 1.0, 1.3)}
# Where the rows end on the mean adult, as (x, y): about where the skin turns 55 degrees from the front.
_OUTLINE = ((49, 32), (54, 17), (56, 0), (58, -22), (57, -42), (52, -62), (43, -82), (29, -103))


@dataclass(frozen=True)
class Grid:
    """`planes` rows of `points` each.

    On the whole face, one plane passes through the chin tip, one through the sellion, and `above` lie higher:
    by default a fifth of them, which takes in the brows. Any other `region`, a name or a box as in `REGIONS`,
    has its planes spread evenly over it.
    """

    planes: int = 35
    above: int | None = None
    points: int = 35
    region: str | tuple[float, float, float, float] = "face"

    def __post_init__(self) -> None:
        if not (3 <= self.planes <= MOST_PLANES and 3 <= self.points <= MOST_PLANES):
            raise Refusal(f"A grid has 3 to {MOST_PLANES} planes and points, not {self.planes} × {self.points}.")
        if self.above is not None and self.region != "face":
            raise Refusal("The number of planes above the sellion applies to the whole face, not to a region.")
        most = int(0.3 * (self.planes - 1))
        if self.above is not None and not 0 <= self.above <= most:
            raise Refusal(f"Of {self.planes} planes, 0 to {most} can lie above the sellion and stay on the forehead.")
        if isinstance(self.region, str) and self.region not in ("face", *REGIONS):
            raise Refusal(f"The region must be face, {', '.join(REGIONS)} or a box, not {self.region!r}.")
        left, right, bottom, top = self.box
        if not (-1 <= left < right <= 1 and 0 <= bottom < top <= 1.45):
            raise Refusal("A region's box is left < right within -1 to 1, then bottom < top within 0 to 1.45.")

    @property
    def box(self) -> tuple[float, float, float, float]:
        if self.region != "face":
            return REGIONS[self.region] if isinstance(self.region, str) else self.region
        above = (self.planes + 1) // 5 if self.above is None else self.above
        return -1.0, 1.0, 0.0, (self.planes - 1) / (self.planes - 1 - above)

    @property
    def across(self) -> Floats:
        """Each column's place. With an even number, the subject's left has one column fewer than the right."""
        left, right = self.box[:2]
        columns = self.points + (left == -right and self.points % 2 == 0)
        return np.linspace(left, right, columns)[: self.points]

    @property
    def labels(self) -> tuple[str, ...]:
        """Row by row from the top, each from the subject's right."""
        return tuple(f"r{row + 1:02}c{column + 1:02}" for row in range(self.planes) for column in range(self.points))


def sample_grid(mesh: Mesh, face: Face, grid: Grid) -> Shape:
    """The grid's points on the mesh, in the face frame. Points over a gap are estimated; too many is a refusal."""
    chin, sellion = face.landmarks["pg"][1], face.landmarks["se"][1]
    if sellion - chin < 30 * face.size:
        raise Refusal("The sellion must lie well above the chin tip; check those two points.")
    ys = chin + (sellion - chin) * np.linspace(grid.box[3], grid.box[2], grid.planes)
    xs = np.outer(_half_widths(face, ys), grid.across)
    surface = frontal_surface(mesh.transformed(face.pose), face.fitted)
    zs = row_depths(surface, xs, ys)
    missing = np.isnan(zs)
    if missing.mean() > MOST_ESTIMATED:
        raise Refusal(
            f"The scan has no surface at {missing.mean():.0%} of the grid's points; at most {MOST_ESTIMATED:.0%} "
            "can be estimated. Choose a region that it covers."
        )
    points = np.stack([xs, np.broadcast_to(ys[:, None], xs.shape), zs], axis=-1).reshape(-1, 3)
    if missing.any():
        points[missing.ravel(), 2] = _across_gaps(points, face)
    return Shape(points, grid.labels, missing.ravel())


@cache
def _outline_vertices() -> Ints:
    """For each point of the outline, the prior's vertices about it on the left (k, 12)."""
    prior = load_prior()
    region = np.flatnonzero(prior.face_region)
    return region[np.argsort(np.linalg.norm(prior.mean[region, :2] - np.array(_OUTLINE)[:, None], axis=2))[:, :12]]


def _half_widths(face: Face, ys: Floats) -> Floats:
    """How far each row reaches to either side: the same anatomical place on every head."""
    left = _outline_vertices()
    sides = face.fitted[left].mean(axis=1) + face.fitted[load_prior().mirror[left]].mean(axis=1) * [-1, 1, 1]
    widths, heights = sides[::-1, 0] / 2, sides[::-1, 1] / 2
    # The lowest row is at the chin tip, wherever the scan or the user put it.
    heights += (face.landmarks["pg"][1] - landmarks_of(face.fitted)["pg"][1]) * np.linspace(1, 0, len(heights)) ** 3
    return np.interp(ys, heights, widths)


def _across_gaps(points: Floats, face: Face) -> Floats:
    """Depths for the points that have none: the fitted face, moved to meet the scan around each gap."""
    from scipy.spatial import KDTree

    expected = fitted_depths(face.fitted).sample(points[:, 0], points[:, 1])[0]
    departure = points[:, 2] - expected
    missing, known = np.isnan(points[:, 2]), np.flatnonzero(np.isfinite(departure))
    if np.isnan(expected[missing]).any():
        raise Refusal("The grid reaches past the face; check the sellion, the chin tip and the symmetry plane.")
    distances, nearest = KDTree(points[known, :2]).query(points[missing, :2], min(16, len(known)))
    weights = 1 / (distances + 1e-6) ** 2
    return expected[missing] + np.sum(weights * departure[known[nearest]], axis=1) / weights.sum(axis=1)
