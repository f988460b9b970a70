"""Training the paper's detector on annotated heads, and its leave-one-out evaluation."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.deface.features import FEATURE_POINTS
from craniofacial.deface.gabor import COMPONENTS, HIDDEN, SEARCHES, Detector, closest_pixel, find_pixels
from craniofacial.deface.gabor_bank import gabor_space, head_depth_map, neighbourhoods
from craniofacial.errors import Refusal
from craniofacial.face.found import FACE_TO_RAS
from craniofacial.surface.mesh import Mesh, transform_points

FEWEST_PEOPLE = 3
MOST_FOLDS = 30
_MIRRORED = [3, 2, 1, 0, 6, 5, 4, 9, 8, 7]
_HITS = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
_NEAR_MISSES, _FAR_MISSES = 20, 12
_OFF_THE_SKIN = 15.0  # millimetres
_LOOSENESS = 1.5  # millimetres by which a point may stray from every shape seen


@dataclass(frozen=True, eq=False)
class Example:
    """One annotated head: its depth map, the column and row (10, 2) of its points, NaN if absent, and whose it is."""

    depths: Floats
    pixels: Floats
    person: str


def example_of(skin: Mesh, points: Mapping[str, Floats], person: str) -> Example:
    """An example from a skin and those of `FEATURE_POINTS` that were placed on it, all in RAS."""
    placed = np.array([points.get(name, np.full(3, np.nan)) for name in FEATURE_POINTS], float)
    if np.isfinite(placed[:, 0]).sum() < 2:
        raise Refusal(f"At least two points must be named from {', '.join(FEATURE_POINTS)}.")
    for name, point in zip(FEATURE_POINTS, placed, strict=True):
        if (gap := np.linalg.norm(skin.points - point, axis=1).min()) > _OFF_THE_SKIN:
            raise Refusal(f"The point {name} lies {gap:.0f} mm from the skin; check the scan, and LPS against RAS.")
    for right, left in enumerate(_MIRRORED):
        if right < left and placed[right, 0] < placed[left, 0]:
            raise Refusal(f"{FEATURE_POINTS[right]} and {FEATURE_POINTS[left]} are swapped; _r is the subject's right.")
    view = head_depth_map(skin)
    pixels = transform_points(FACE_TO_RAS, placed)[:, :2] - [view.xs[0], view.ys[0]]
    return Example(view.depths.astype(np.float32), pixels, person)


@dataclass(frozen=True, eq=False)
class _Samples:
    """An example or its mirror image: for each placed point, neighbourhoods on it (`_HITS`) and then off it."""

    features: dict[int, Floats]
    pixels: Floats
    from_nose: Floats
    person: str


def _samples(examples: Sequence[Example]) -> list[_Samples]:
    rng, samples = np.random.default_rng(0), []
    for example in examples:
        flipped = example.pixels[_MIRRORED] * [-1, 1] + [example.depths.shape[1] - 1, 0]
        for depths, pixels in ((example.depths, example.pixels), (example.depths[:, ::-1], flipped)):
            space, skin, features = gabor_space(depths), np.argwhere(np.isfinite(depths))[:, ::-1], {}
            for point in np.flatnonzero(np.isfinite(pixels[:, 0])):
                around = rng.uniform(4, 20, _NEAR_MISSES) * np.exp(2j * np.pi * rng.random(_NEAR_MISSES))
                near = np.rint(pixels[point] + np.vstack([_HITS, np.column_stack([around.real, around.imag])]))
                places = np.vstack([near.astype(int), rng.choice(skin, _FAR_MISSES)])
                features[int(point)] = neighbourhoods(space, places)
            samples.append(_Samples(features, pixels, pixels - closest_pixel(depths), example.person))
    return samples


def train(examples: Sequence[Example]) -> Detector:
    """The detector for these examples and their mirror images."""
    _check_enough(examples)
    return _fitted(_samples(examples))


def leave_one_out(
    examples: Sequence[Example], progress: Callable[[int, int, str], None] | None = None
) -> dict[str, Floats]:
    """For each of `SEARCHES`, found minus annotated (examples, 10, 2) in millimetres, NaN where not annotated.

    Each person is left out in turn; past `MOST_FOLDS` people, several at a time.
    """
    _check_enough(examples)
    samples, people = _samples(examples), list(dict.fromkeys(each.person for each in examples))
    errors: dict[str, Floats] = {name: np.empty((len(examples), len(FEATURE_POINTS), 2)) for name in SEARCHES}
    folds = min(len(people), MOST_FOLDS)
    for fold in range(folds):
        if progress:
            progress(fold, folds, "Leaving each person out")
        left_out = set(people[fold::folds])
        detector = _fitted([each for each in samples if each.person not in left_out])
        for number, example in enumerate(examples):
            if example.person in left_out:
                space = gabor_space(example.depths)
                for name, search in SEARCHES.items():
                    errors[name][number] = find_pixels(example.depths, space, detector, search) - example.pixels
    return errors


def error_summary(errors: Floats) -> tuple[float, float, float, float]:
    """Of errors (..., 2): the mean across and the mean down, as in the paper; the mean and the median distance."""
    errors = errors[np.isfinite(errors[..., 0])]
    across, down = np.abs(errors).mean(axis=0)
    distances = np.linalg.norm(errors, axis=1)
    return float(across), float(down), float(distances.mean()), float(np.median(distances))


def _check_enough(examples: Sequence[Example]) -> None:
    for point, name in enumerate(FEATURE_POINTS):
        people = {each.person for each in examples if np.isfinite(each.pixels[point, 0])}
        if len(people) < FEWEST_PEOPLE:
            raise Refusal(
                f"Training needs the point {name} on at least {FEWEST_PEOPLE} people; it is on {len(people)}."
            )


def _fitted(samples: Sequence[_Samples]) -> Detector:
    networks = [
        _network(np.array([each.features[point] for each in samples if point in each.features]))
        for point in range(len(FEATURE_POINTS))
    ]
    components, hidden, output = (np.array(part, np.float32) for part in zip(*networks, strict=True))
    from_nose = np.nanmedian([each.from_nose for each in samples], axis=0)
    return Detector(components, hidden, output, from_nose, *_shape_model([each.pixels for each in samples]))


def _network(features: Floats) -> tuple[Floats, Floats, Floats]:
    """Components and a 10-2-1 network, from neighbourhoods (heads, hits and misses, FEATURES).

    The components are those of the hits, uncentred: what all hits share is what tells them from misses.
    """
    from sklearn.decomposition import TruncatedSVD
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    is_hit = np.tile(np.arange(features.shape[1]) < len(_HITS), len(features))
    features = features.reshape(len(is_hit), -1)
    components = TruncatedSVD(COMPONENTS, random_state=0).fit(features[is_hit]).components_.T
    components /= (features @ components).std(axis=0)
    reduced = (features @ components).astype(float)
    centre = reduced.mean(axis=0)
    network = MLPClassifier((HIDDEN,), "tanh", solver="lbfgs", alpha=2.0, max_iter=100, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(reduced - centre, is_hit)
    hidden, output = (np.vstack(layer) for layer in zip(network.coefs_, network.intercepts_, strict=True))
    hidden[-1] -= centre @ hidden[:-1]
    return components, hidden, output[:, 0]


def _shape_model(pixels: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The mean and covariance of the points, whatever their place; every face may also grow and roll a little."""
    points = np.array(pixels)
    shape = np.zeros(points.shape[1:])
    for _ in range(20):  # absent points make the mean and each head's centre depend on each other
        centred = points - np.nanmean(points - shape, axis=1, keepdims=True)
        shape = np.nanmean(centred, axis=0)
    departures = np.nan_to_num(centred - shape).reshape(len(points), -1) / np.sqrt(len(points))
    modes = np.vstack([departures, 0.06 * shape.ravel(), 0.06 * (shape[:, ::-1] * [-1, 1]).ravel()])
    covariance = modes.T @ modes + _LOOSENESS**2 * np.eye(shape.size)
    return shape, covariance.reshape(*shape.shape, *shape.shape)
