"""Training, start to finish, on some of the heads. The final model and every fold go through this one function."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from craniofacial.analysis.features import Features
from craniofacial.analysis.folds import deal, fewest_people, splits
from craniofacial.analysis.settings import Settings
from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.lasso.classes import ClassSolver, Fits, balanced_costs
from craniofacial.lasso.selection import Curve, validation_curve

INNER_FOLDS = 5
TOLERANCE = 1e-6
_LEAN = 1e-9
_ENOUGH_HELD_OUT = 400  # people of each class; once the inner folds have tested so many, the rest are skipped


@dataclass(frozen=True, eq=False)
class Chosen:
    """The features and the λ + μ that were chosen, the curve that chose them (None if fixed), and the fit."""

    features: Features
    total: float
    curve: Curve | None
    fits: Fits

    def scores(self, rows: Ints) -> Floats:
        """(heads, rows of weights)"""
        return self.features.columns[rows] @ self.fits.weights.T + self.fits.intercepts


def costs_of(codes: Ints, settings: Settings) -> Floats:
    return balanced_costs(codes) if settings.balance else np.ones(len(codes))


def fit(choices: Sequence[Features], codes: Ints, people: Ints, rows: Ints, settings: Settings) -> Chosen:
    """Choose among features and penalties by cross-validation within `rows`, then fit to all of those rows."""
    largest = np.bincount(codes).argmax()
    codes, people = codes[rows], people[rows]
    costs = costs_of(codes, settings)
    columns = [np.asfortranarray(features.columns[rows]) for features in choices]
    best, total, curve = 0, settings.penalty, None
    if total is None:
        fewest = fewest_people(codes, people)
        count = max(2, min(INNER_FOLDS, fewest))
        inner = splits(deal(codes, people, count, np.random.default_rng([settings.seed, 1])))
        inner = inner[: -(-_ENOUGH_HELD_OUT * count // fewest)]
        curves = [
            validation_curve(x, codes, costs, each.penalty, inner) for x, each in zip(columns, choices, strict=True)
        ]
        best = int(np.argmin([each.losses.min() for each in curves]))
        curve = curves[best]
        total = curve.best
    fits = ClassSolver(columns[best], codes, costs, choices[best].penalty).fit(total, TOLERANCE)
    if not fits.gap <= TOLERANCE:
        raise Refusal(f"The fit did not converge at a penalty of {total:g} (gap {fits.gap:.1e}); try a larger one.")
    if settings.balance and not fits.weights.any():
        # Every class is then equally likely. Break that tie toward the largest, not by rounding error.
        leans = np.where(np.arange(codes.max() + 1) == largest, _LEAN, -_LEAN)[-len(fits.intercepts) :]
        fits = replace(fits, intercepts=fits.intercepts.round(6) + leans)
    return Chosen(choices[best], total, curve, fits)
