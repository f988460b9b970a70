"""What the solver is given: every head's columns, by a rule that is learnt from the training heads alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from craniofacial.analysis.covariates import Adjustment
from craniofacial.analysis.frame import Frame
from craniofacial.analysis.noise import noise_scales
from craniofacial.analysis.settings import Settings
from craniofacial.arrays import Floats, Ints
from craniofacial.lasso.penalty import Penalty

LASSO = Penalty(1.0, 0.0, 1)
# Components of about one variance have arbitrary axes, so a difference spreads over them and they are chosen together.
BANDS = Penalty(0.0, 1.0, 10)
_ROUNDING = 1e-12  # a component with less than this share of the first one's variance is rounding error
_HEADS_A_COMPONENT, _MOST_LEVELLED = 5, 150


@dataclass(frozen=True, eq=False)
class Features:
    """Columns (heads, columns) and their kind of penalty.

    They are coordinates divided by `scales` and, if they are components, multiplied by `axes` (coordinates, columns).
    """

    columns: Floats
    penalty: Penalty
    scales: Floats | float = 1.0
    axes: Floats | None = None

    def on_points(self, weights: Floats) -> Floats:
        """Weights (rows, columns) as the weights (rows, points, 3) that give the same scores."""
        return ((weights if self.axes is None else weights @ self.axes.T) / self.scales).reshape(len(weights), -1, 3)


Source = Callable[[Ints], list[Features]]  # training rows -> the features to choose among


@dataclass(frozen=True, eq=False)
class ShapeSource:
    """Points, their components, or both, after alignment, scaling and adjustment for covariates."""

    points: Floats
    covariates: Floats
    align: bool
    settings: Settings

    def __call__(self, rows: Ints) -> list[Features]:
        placed = self.frame(rows).place(self.points).reshape(len(self.points), -1)
        return self.features(Adjustment.learn(self.covariates, rows).residuals(placed), rows)

    def frame(self, rows: Ints) -> Frame:
        return Frame.learn(self.points[rows], align=self.align, size=self.settings.size)

    def features(self, residuals: Floats, rows: Ints) -> list[Features]:
        scales = noise_scales(residuals[rows]) if self.settings.scale else np.ones(residuals.shape[1])
        scaled, choices = residuals / scales, []
        if self.settings.pca is not True:
            choices.append(Features(scaled, Penalty.of(self.settings.l1_ratio, 1 - self.settings.l1_ratio, 3), scales))
        if self.settings.pca is not False:
            penalty = BANDS if self.settings.scale else LASSO
            axes = _in_whole_groups(principal_axes(scaled[rows], levelled=self.settings.scale), penalty)
            choices.append(Features(scaled @ axes, penalty, scales, axes))
        return choices


@dataclass(frozen=True, eq=False)
class GramSource:
    """The components of vectors that are known only by their inner products (heads, heads)."""

    gram: Floats
    covariates: Floats
    levelled: bool

    def __call__(self, rows: Ints) -> list[Features]:
        adjustment = Adjustment.learn(self.covariates, rows)
        products = adjustment.residuals(adjustment.residuals(self.gram).T)[:, rows]
        values, vectors = _spectrum(products[rows])
        factors, penalty = (_levelling(values, len(rows)), BANDS) if self.levelled else (1, LASSO)
        return [Features(products @ _in_whole_groups(vectors * (factors / np.sqrt(values)), penalty), penalty)]


@dataclass(frozen=True, eq=False)
class ColumnSource:
    """A few plain columns (heads, columns), such as size alone, each scaled to unit spread."""

    columns: Floats

    def __call__(self, rows: Ints) -> list[Features]:
        centre, spread = self.columns[rows].mean(axis=0), self.columns[rows].std(axis=0)
        return [Features((self.columns - centre) / np.where(spread > 1e-9 * np.abs(centre), spread, np.inf), LASSO)]


def principal_axes(centred: Floats, *, levelled: bool) -> Floats:
    """All principal axes (columns, components) of centred rows, largest first; of unit length unless `levelled`."""
    tall = len(centred) > centred.shape[1]
    values, vectors = _spectrum(centred.T @ centred if tall else centred @ centred.T)
    if levelled:
        vectors *= _levelling(values, len(centred))
    return vectors if tall else centred.T @ (vectors / np.sqrt(values))


def _levelling(variances: Floats, heads: int) -> Floats:
    """Factors that bring the leading components to about one spread, and leave the small ones as they are.

    The penalty charges by the weight, so it passes over a difference that lies along a modest component. Scaling all
    to one spread would raise the noise of the smallest; the level is that of the last which the heads can pin down.
    """
    level = variances[min(heads // _HEADS_A_COMPONENT, 3 * len(variances) // 4, _MOST_LEVELLED)]
    return np.sqrt(level / (variances + level))


def _in_whole_groups(axes: Floats, penalty: Penalty) -> Floats:
    return np.pad(axes, ((0, 0), (0, -axes.shape[1] % penalty.size)))


def _spectrum(products: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(products)
    kept = np.flatnonzero(values > _ROUNDING * values[-1])[::-1]
    if not len(kept):
        return np.ones(1), np.zeros((len(products), 1))
    return values[kept], vectors[:, kept]
