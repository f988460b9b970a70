"""Accuracy, balanced accuracy and AUC, with 95% intervals that stay honest for small classes and perfect scores."""

from dataclasses import dataclass

import numpy as np

from craniofacial.arrays import Bools, Floats, Ints

_Z = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """A fraction and its 95% interval."""

    value: float
    low: float
    high: float


def proportion(value: float, count: float) -> Estimate:
    """Wilson's interval for a share of `count` people."""
    pad = _Z**2 / count
    centre, reach = value + pad / 2, _Z * np.sqrt((value * (1 - value) + pad / 4) / count)
    low, high = (centre - reach) / (1 + pad), (centre + reach) / (1 + pad)
    return Estimate(float(value), float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))


def mean_of_independent(parts: list[Estimate]) -> Estimate:
    """The mean of independent estimates, whose distances to their limits add in squares."""
    values, lows, highs = np.array([(part.value, part.low, part.high) for part in parts]).T
    below, above = np.linalg.norm(values - lows) / len(parts), np.linalg.norm(highs - values) / len(parts)
    return Estimate(float(values.mean()), float(values.mean() - below), float(values.mean() + above))


def mean_of_dependent(parts: list[Estimate]) -> Estimate:
    """The mean of estimates from the same heads, with the mean of their limits."""
    return Estimate(*np.mean([(part.value, part.low, part.high) for part in parts], axis=0).tolist())


def area_under_curve(scores: Floats, positive: Bools) -> float:
    """How often a positive head outscores a negative one; a tie counts half."""
    others, own = np.sort(scores[~positive]), scores[positive]
    return float(
        (np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")).mean() / 2 / len(others)
    )


def area_interval(area: float, positives: int, negatives: int) -> Estimate:
    """Every true area from which `area` is within chance, by Hanley and McNeil's variance in symmetric form."""
    true = np.linspace(0, 1, 10_001)
    dependence = (1 - true) / (2 - true) + true / (1 + true)
    variance = true * (1 - true) * (1 + ((positives + negatives) / 2 - 1) * dependence) / (positives * negatives)
    plausible = true[(true - area) ** 2 <= _Z**2 * variance]
    return Estimate(area, float(plausible.min(initial=area)), float(plausible.max(initial=area)))


def roc_curve(scores: Floats, positive: Bools) -> tuple[Floats, Floats]:
    """The false and the true positive rate at each threshold, from (0, 0) to (1, 1)."""
    place = np.unique(-scores, return_inverse=True)[1] + 1
    false, true = (np.cumsum(np.bincount(place, members)) / members.sum() for members in (~positive, positive))
    return false, true


def confusion_matrix(codes: Ints, predicted: Ints) -> Ints:
    """Counts (true class, predicted class)."""
    count = int(codes.max()) + 1
    return np.bincount(codes * count + predicted, minlength=count * count).reshape(count, count)
