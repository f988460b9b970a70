"""The detector of Sideris and Chapman: one small network for each of ten points, searching a coronal depth map."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

from craniofacial.arrays import Bools, Floats, Ints
from craniofacial.deface.features import FEATURE_POINTS
from craniofacial.deface.gabor_bank import gabor_space, head_depth_map, neighbourhoods
from craniofacial.face.found import FACE_TO_RAS
from craniofacial.surface.mesh import Mesh, transform_points

COMPONENTS, HIDDEN = 10, 2
SHIPPED_FILE = Path(__file__).with_name("gabor.npz")
_STRIDE = 3  # pixels between the places tried for the nose
_UNSEEN = -3.0  # the log odds of a place that is out of view
_SLACK = (36, 16, 9, 4, 1, 0)  # mm² by which the shape gives way, round by round


@dataclass(frozen=True, eq=False)
class Detector:
    """Everything learned; each first axis runs over `FEATURE_POINTS`. Positions are x and y in millimetres.

    Attributes
    ----------
    components
        (10, FEATURES, 10): the principal components of the point's Gabor neighbourhoods.
    hidden, output
        (10, 11, 2) and (10, 3): the 10-2-1 network's weights, each layer's biases last.
    from_nose
        (10, 2): the mean position, from the closest point of the depth map.
    shape, covariance
        (10, 2) and (10, 2, 10, 2): the mean of the points about their centre, and how they vary together.
    """

    components: Floats
    hidden: Floats
    output: Floats
    from_nose: Floats
    shape: Floats
    covariance: Floats

    def scores(self, point: int, features: Floats) -> Floats:
        """The log odds that each neighbourhood (n, FEATURES) is that of this point."""
        hidden = np.tanh(features @ self.components[point] @ self.hidden[point, :-1] + self.hidden[point, -1])
        return np.asarray(hidden @ self.output[point, :-1] + self.output[point, -1])


@dataclass(frozen=True)
class Search:
    """The window around each point's expected place, in millimetres, and which of the authors' next steps apply.

    `robust_nose` takes as the nose the place with a face around it, instead of the closest point.
    `as_shape` chooses the ten points together, instead of each alone.
    """

    width: int = 20
    height: int = 20
    robust_nose: bool = False
    as_shape: bool = False


IMPROVED = Search(20, 40, robust_nose=True, as_shape=True)
SEARCHES = {
    "window 10": Search(10, 10),
    "window 20": Search(),
    "window 40": Search(40, 40),
    "window 10 x 30": Search(10, 30),
    "window 20, robust nose": Search(robust_nose=True),
    "window 20 x 40, robust nose, shape": IMPROVED,
}


@cache
def shipped_detector() -> Detector:
    """The detector that `training/detector.py` computes."""
    with np.load(SHIPPED_FILE) as stored:
        return Detector(**stored)


def detect_points(skin: Mesh, detector: Detector | None = None, search: Search = IMPROVED) -> dict[str, Floats]:
    """Those of `FEATURE_POINTS` that are in view, in RAS, on a skin that faces anterior to within about 20 degrees.

    Like the paper's, the detector assumes that there is a face; it cannot tell that there is none.
    """
    view = head_depth_map(skin)
    columns, rows = find_pixels(view.depths, gabor_space(view.depths), detector or shipped_detector(), search).T
    seen = _in_view(view.depths, np.column_stack([columns, rows]))
    points = np.column_stack([view.xs[columns[seen]], view.ys[rows[seen]], view.depths[rows[seen], columns[seen]]])
    return dict(zip(np.array(FEATURE_POINTS)[seen].tolist(), transform_points(FACE_TO_RAS, points), strict=True))


def closest_pixel(depths: Floats) -> Ints:
    """The paper's nose tip, as column and row."""
    return np.array(np.unravel_index(np.nanargmax(depths), depths.shape)[::-1])


def find_pixels(depths: Floats, space: Floats, detector: Detector, search: Search) -> Ints:
    """The column and row (10, 2) of each point; one out of view stays where it is expected."""
    if search.robust_nose:
        expected = _face_centre(depths, space, detector) + detector.shape
    else:
        expected = closest_pixel(depths) + detector.from_nose
    across, up = search.width // 2, search.height // 2
    window = np.mgrid[-across : across + 1, -up : up + 1].reshape(2, -1).T
    window = window[np.argsort(np.hypot(*window.T), kind="stable")]  # a tie goes to the window's centre
    candidates = np.rint(expected).astype(int)[:, None] + window
    scores = np.array([_scores(depths, space, detector, point, pixels) for point, pixels in enumerate(candidates)])
    if search.as_shape:
        return _likeliest_shape(candidates, scores, expected, detector)
    return candidates[np.arange(len(FEATURE_POINTS)), scores.argmax(axis=1)]


def _in_view(depths: Floats, pixels: Ints) -> Bools:
    inside = np.asarray(((pixels >= 0) & (pixels < depths.shape[::-1])).all(axis=1))
    inside[inside] = np.isfinite(depths[pixels[inside, 1], pixels[inside, 0]])
    return inside


def _scores(depths: Floats, space: Floats, detector: Detector, point: int, pixels: Ints) -> Floats:
    return np.where(_in_view(depths, pixels), detector.scores(point, neighbourhoods(space, pixels)), _UNSEEN)


def _face_centre(depths: Floats, space: Floats, detector: Detector) -> Ints:
    """Where the ten networks, each near its mean place, agree best. No spike or chin has eyes above it."""
    grid = np.stack(np.meshgrid(*(np.arange(0, size, _STRIDE) for size in depths.shape[::-1])), axis=-1)
    pixels = grid.reshape(-1, 2)
    features, seen = neighbourhoods(space, pixels), _in_view(depths, pixels)
    votes = np.zeros(grid.shape[:2])
    for point, offset in enumerate(detector.shape):
        scores = np.where(seen, detector.scores(point, features), _UNSEEN).reshape(votes.shape)
        nearby = ndimage.maximum_filter(np.maximum(scores, _UNSEEN), 3)
        votes += ndimage.shift(nearby, -offset[::-1] / _STRIDE, order=1, cval=_UNSEEN)
    return np.asarray(pixels[ndimage.gaussian_filter(votes, 1).argmax()])


def _likeliest_shape(candidates: Ints, scores: Floats, expected: Floats, detector: Detector) -> Ints:
    """Each point in turn moves to the mean of its candidates, weighed by score and by where the others are."""
    count = len(FEATURE_POINTS)
    freely_shifted = detector.covariance.reshape(2 * count, -1) + 25 * np.tile(np.eye(2), (count, count))
    precision = np.linalg.inv(freely_shifted).reshape(count, 2, count, 2)
    moves = np.zeros((count, 2))
    for slack in _SLACK:
        for point in range(count):
            own = np.linalg.inv(precision[point, :, point])
            likely = moves[point] - own @ np.einsum("ipj,pj->i", precision[point], moves)
            away = candidates[point] - expected[point] - likely
            fit = scores[point] - 0.5 * np.sum(away @ np.linalg.inv(own + slack * np.eye(2)) * away, axis=1)
            weights = np.exp(fit - fit.max())
            moves[point] = weights @ candidates[point] / weights.sum() - expected[point]
    return np.rint(expected + moves).astype(int)
