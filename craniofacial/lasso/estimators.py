"""The solver as scikit-learn classifiers."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.lasso.classes import ClassSolver, Fits, probabilities
from craniofacial.lasso.penalty import Penalty
from craniofacial.lasso.selection import validation_curve
from craniofacial.lasso.solver import MOST_STEPS

ClassWeight = Mapping[Any, float] | str | None


class _Logistic(ClassifierMixin, BaseEstimator):
    group_size: int
    class_weight: ClassWeight
    tol: float
    max_iter: int

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log-odds of `classes_[1]` (samples,); past two classes, of each against the rest (samples, classes)."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability (samples, classes)."""
        return probabilities(self._scores(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Each sample's likeliest class."""
        scores = self._scores(X)
        return self.classes_[(scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)]

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "coef_")
        return validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_.T + self.intercept_

    def _problem(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Ints, Floats]:
        """The checked features, each sample's class as a number, and its cost."""
        check_scalar(self.group_size, "group_size", Integral, min_val=1)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.tol, "tol", Real, min_val=0, include_boundaries="neither")
        features, labels = validate_data(self, X, y, dtype=np.float64, ensure_all_finite=False)
        if not np.isfinite(np.ones(len(features)) @ features).all():
            row, column = np.argwhere(~np.isfinite(features))[0]
            raise Refusal(f"X has a missing value (NaN or infinity) in row {row}, column {column}, counted from 0.")
        if labels.dtype == object and (absent := [row for row, label in enumerate(labels) if label is None]):
            raise Refusal(f"y has a missing value in row {absent[0]}, counted from 0.")
        if labels.dtype == object or (labels.dtype.kind == "f" and (labels % 1).any()):
            check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise Refusal(f"y has only one class, {labels[0]}; a classifier needs two or more.")
        if self.class_weight is None:
            return features, codes, np.ones(len(codes))
        by_class = compute_class_weight(self.class_weight, classes=self.classes_, y=labels)
        if not (by_class > 0).all():
            raise Refusal("Every class weight must be above zero.")
        return features, codes, by_class[codes]

    def _fit_at(self, solver: ClassSolver, total: float) -> Fits:
        fits = solver.fit(total, self.tol, self.max_iter)
        if not fits.gap <= self.tol:
            message = f"The relative duality gap is {fits.gap:.1e} after {fits.steps} steps, above tol={self.tol:g}."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.coef_, self.intercept_, self.dual_gap_, self.n_iter_ = fits.weights, fits.intercepts, fits.gap, fits.steps
        return fits


class SparseGroupLogistic(_Logistic):
    """Logistic regression that minimises Σ cᵢ log(1 + exp(−yᵢ(w·xᵢ + b))) + λ‖w‖₁ + μ Σ‖w_g‖₂.

    The loss is a sum, not a mean; columns are not scaled; b is not penalised. Past two classes, each is fitted
    against the rest.

    Parameters
    ----------
    l1_penalty, group_penalty
        λ and μ. With μ = 0 this is the lasso, and with λ = 0 the group lasso.
    group_size
        How many consecutive columns make a group: 3 for x, y, z. The last group holds what is left.
    class_weight
        Each class's cost c, or "balanced"; by default 1.
    tol
        The duality gap, as a share of the objective, at which to stop.
    max_iter
        The most Newton steps. A fit that ends above `tol` warns.

    Attributes
    ----------
    coef_, intercept_
        (1, columns) and (1,) for two classes; else a row for each of `classes_`.
    dual_gap_, n_iter_
        The relative gap reached, and the steps taken.
    """

    def __init__(
        self,
        l1_penalty: float = 1.0,
        group_penalty: float = 0.0,
        group_size: int = 3,
        *,
        class_weight: ClassWeight = None,
        tol: float = 1e-6,
        max_iter: int = MOST_STEPS,
    ) -> None:
        self.l1_penalty = l1_penalty
        self.group_penalty = group_penalty
        self.group_size = group_size
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X (samples, columns) and labels y."""
        self.path(X, y, [1.0])
        return self

    def path(self, X: ArrayLike, y: ArrayLike, scales: Sequence[float] | Floats) -> list[Fits]:
        """Fit with both penalties times each of `scales`, best given largest first; the last fit is kept."""
        if not (min(self.l1_penalty, self.group_penalty) >= 0 and 0 < self.l1_penalty + self.group_penalty < np.inf):
            raise Refusal("l1_penalty and group_penalty must be finite, not negative, and not both zero.")
        if not min(scales) > 0:
            raise Refusal("Every scale must be above zero.")
        problem = self._problem(X, y)
        penalty = Penalty.of(self.l1_penalty, self.group_penalty, self.group_size)
        solver = ClassSolver(*problem, penalty)
        return [self._fit_at(solver, scale * penalty.total) for scale in scales]


class SparseGroupLogisticCV(_Logistic):
    """`SparseGroupLogistic` at the penalty with the least cross-validated loss.

    Parameters
    ----------
    l1_ratio
        λ / (λ + μ): 1 is the lasso and 0 the group lasso.
    penalties
        The values of λ + μ to try. By default, from the largest useful one down until the loss clearly rises.
    cv
        A number of stratified folds, or any scikit-learn splitter. `fit`'s groups never straddle a number of folds.
    group_size, class_weight, tol, max_iter
        As in `SparseGroupLogistic`.

    Attributes
    ----------
    l1_penalty_, group_penalty_
        The chosen λ and μ.
    penalties_, losses_
        Each λ + μ tried, and its mean held-out loss. That loss chose the penalty, so it flatters the model.
    """

    def __init__(
        self,
        l1_ratio: float = 0.5,
        group_size: int = 3,
        *,
        penalties: Sequence[float] | None = None,
        cv: Any = 5,
        class_weight: ClassWeight = None,
        tol: float = 1e-6,
        max_iter: int = MOST_STEPS,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.group_size = group_size
        self.penalties = penalties
        self.cv = cv
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose the penalty, then fit to all of X (samples, columns); `groups` names each sample's subject."""
        check_scalar(self.l1_ratio, "l1_ratio", Real, min_val=0, max_val=1)
        totals = None if self.penalties is None else np.asarray(self.penalties, dtype=float)
        if totals is not None and not (totals.ndim == 1 and totals.size and (totals > 0).all()):
            raise Refusal("penalties must be a list of numbers above zero.")
        features, codes, costs = self._problem(X, y)
        grouped = groups is not None and isinstance(self.cv, Integral)
        splitter = StratifiedGroupKFold(self.cv) if grouped else check_cv(self.cv, codes, classifier=True)
        splits = list(splitter.split(features, codes, groups))

        shape = Penalty.of(self.l1_ratio, 1 - self.l1_ratio, self.group_size)
        curve = validation_curve(features, codes, costs, shape, splits, totals)
        self.penalties_, self.losses_ = curve.totals, curve.losses
        self.l1_penalty_, self.group_penalty_ = self.l1_ratio * curve.best, (1 - self.l1_ratio) * curve.best
        self._fit_at(ClassSolver(features, codes, costs, shape), curve.best)
        return self
