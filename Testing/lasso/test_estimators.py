import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from craniofacial.errors import Refusal
from craniofacial.lasso import SparseGroupLogistic, SparseGroupLogisticCV

MIXES = [(2.0, 0.0), (0.0, 3.0), (1.0, 2.0)]


def problem(samples=70, columns=30, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(samples, columns)) + rng.normal(size=(samples, 1)) + 50 * rng.normal(size=columns)
    return X, (X[:, 0] - X[:, 4] + rng.normal(size=samples) > np.mean(X[:, 0] - X[:, 4]) + 0.4).astype(int)


def objective(X, y, weights, intercept, l1, group, size=3, costs=1.0):
    loss = np.sum(costs * np.logaddexp(0, -(2 * y - 1) * (X @ weights + intercept)))
    lengths = [np.linalg.norm(weights[start : start + size]) for start in range(0, len(weights), size)]
    return loss + l1 * np.abs(weights).sum() + group * sum(lengths)


def by_cvxpy(X, y, l1, group, size=3, costs=1.0):
    import cvxpy as cp

    w, b, centre = cp.Variable(X.shape[1]), cp.Variable(), X.mean(axis=0)
    loss = cp.sum(cp.multiply(costs, cp.logistic(-cp.multiply(2 * y - 1, (X - centre) @ w + b))))
    lengths = sum(cp.norm(w[start : start + size]) for start in range(0, X.shape[1], size))
    value = cp.Problem(cp.Minimize(loss + l1 * cp.norm1(w) + group * lengths)).solve(solver="CLARABEL")
    return value, w.value, b.value - centre @ w.value


@pytest.mark.parametrize(
    "estimator", [SparseGroupLogistic(), SparseGroupLogistic(0.3, 0.7), SparseGroupLogisticCV(cv=3)]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 40
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []


@pytest.mark.parametrize(("l1", "group"), MIXES)
@pytest.mark.parametrize(("columns", "size"), [(30, 3), (120, 3), (31, 4)])
def test_agrees_with_cvxpy(l1, group, columns, size):
    X, y = problem(columns=columns)
    fit = SparseGroupLogistic(l1, group, size, class_weight={0: 0.5, 1: 2.0}, tol=1e-9).fit(X, y)
    costs = np.where(y, 2.0, 0.5)
    value, weights, intercept = by_cvxpy(X, y, l1, group, size, costs)
    assert objective(X, y, fit.coef_[0], fit.intercept_[0], l1, group, size, costs) == pytest.approx(value, rel=1e-7)
    np.testing.assert_allclose(fit.coef_[0], weights, atol=1e-3)
    np.testing.assert_allclose(fit.decision_function(X), X @ weights + intercept, atol=3e-3)


@pytest.mark.parametrize("tol", [0.3, 1e-2, 1e-4])
def test_the_gap_bounds_the_distance_to_the_optimum(tol):
    X, y = problem(columns=120)
    fit = SparseGroupLogistic(0.3, 0.3, tol=tol).fit(X, y)
    reached = objective(X, y, fit.coef_[0], fit.intercept_[0], 0.3, 0.3)
    assert 1 - by_cvxpy(X, y, 0.3, 0.3)[0] / reached <= fit.dual_gap_ + 1e-8
    assert fit.dual_gap_ <= tol


@given(
    seed=st.integers(0, 10**6),
    samples=st.integers(4, 60),
    groups=st.integers(1, 70),
    ratio=st.sampled_from([0, 0.1, 0.5, 1]),
    exponent=st.floats(-3, 1),
    unit=st.sampled_from([1e-3, 1, 1e3]),
)
def test_optimality_conditions_hold_with_constant_and_duplicate_columns(seed, samples, groups, ratio, exponent, unit):
    rng = np.random.default_rng(seed)
    X = np.cumsum(rng.normal(size=(samples, 3 * groups)), axis=1) + 100
    X[:, rng.random(3 * groups) < 0.2] = 7.0
    X = X[:, np.where(rng.random(3 * groups) < 0.3, 1, np.arange(3 * groups))] * unit
    y, total = np.arange(samples) % 2, 10**exponent * unit
    with warnings.catch_warnings(action="error"):
        fit = SparseGroupLogistic(ratio * total, (1 - ratio) * total, tol=1e-8).fit(X, y)
    residuals = y - fit.predict_proba(X)[:, 1]
    pull = np.abs(residuals @ (X - X.mean(axis=0))).reshape(-1, 3) / total
    assert abs(residuals.sum()) < 1e-3
    assert np.linalg.norm(np.maximum(pull - ratio, 0), axis=1).max() <= 1 - ratio + 1e-3
    assert np.abs(fit.coef_[0, np.ptp(X, axis=0) == 0]).max(initial=0) * unit < 1e-8


@pytest.mark.parametrize("ratio", [0, 0.05, 0.5])
@pytest.mark.filterwarnings("error")
def test_tiny_groups_do_not_jam_the_fit_on_very_smooth_columns(ratio):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(20, 600)).cumsum(axis=1).cumsum(axis=1) / 600
        assert SparseGroupLogistic(0.016 * ratio, 0.016 * (1 - ratio)).fit(X, np.arange(20) % 2).n_iter_ < 400


def test_weights_vanish_exactly_at_the_largest_useful_penalty():
    X, y = problem()
    largest = np.linalg.norm(((y - y.mean()) @ X).reshape(-1, 3), axis=1).max()
    above, below = (SparseGroupLogistic(0, largest * share).fit(X, y) for share in (1.001, 0.99))
    assert not above.coef_.any()
    assert above.intercept_[0] == pytest.approx(np.log(y.mean() / (1 - y.mean())))
    assert np.count_nonzero(below.coef_) == 3


def test_a_path_gives_the_same_fits_as_cold_starts():
    X, y = problem()
    for scale, fits in zip([8, 2, 0.5], SparseGroupLogistic(1, 1, tol=1e-10).path(X, y, [8, 2, 0.5]), strict=True):
        np.testing.assert_allclose(
            fits.weights, SparseGroupLogistic(scale, scale, tol=1e-10).fit(X, y).coef_, atol=1e-5
        )


def test_three_classes_with_text_labels_are_each_fitted_against_the_rest():
    X, _ = problem(120)
    y = np.array(["cleft", "control", "other"])[(X[:, :3] - X[:, :3].mean(axis=0)).argmax(axis=1)]
    fit = SparseGroupLogistic(0.5, 0.5).fit(X, y)
    assert fit.score(X, y) > 0.95
    np.testing.assert_allclose(fit.coef_[1], SparseGroupLogistic(0.5, 0.5).fit(X, y == "control").coef_[0])


@pytest.mark.parametrize(("l1", "group"), MIXES)
@pytest.mark.filterwarnings("error")
def test_separable_five_against_250(l1, group):
    X, y = np.random.default_rng(0).normal(size=(255, 300)), np.arange(255) < 5
    X[y, 7] += 12
    for scale in (1, 1e-4):
        fit = SparseGroupLogistic(l1 * scale, group * scale, class_weight="balanced").fit(X, y)
        assert fit.score(X, y) == 1
        assert np.abs(fit.coef_).argmax() == 7
    assert SparseGroupLogisticCV(l1 / (l1 + group), class_weight="balanced").fit(X, y).score(X, y) == 1


def test_all_constant_columns_give_the_base_rate():
    fit = SparseGroupLogisticCV().fit(np.full((40, 6), 3.7), np.arange(40) % 4 == 0)
    assert not fit.coef_.any()
    assert fit.predict_proba(np.full((1, 6), 3.7))[0, 1] == pytest.approx(0.25)


def test_one_class_and_missing_values_are_named():
    X, y = problem()
    with pytest.raises(Refusal, match="one class, male"):
        SparseGroupLogistic().fit(X, ["male"] * len(X))
    with pytest.raises(Refusal, match="missing value in row 2"):
        SparseGroupLogistic().fit(X[:4], np.array(["a", "b", None, "a"], dtype=object))
    X[5, 11] = np.nan
    with pytest.raises(Refusal, match=r"missing value .* row 5, column 11"):
        SparseGroupLogisticCV().fit(X, y)


@pytest.mark.parametrize("penalties", [(0, 0), (-1, 2), (np.nan, 1), (1, np.inf)])
def test_senseless_penalties_are_refused(penalties):
    with pytest.raises(Refusal, match="penalty"):
        SparseGroupLogistic(*penalties).fit(*problem())


def test_a_fit_that_stops_short_says_so():
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        SparseGroupLogistic(0.1, 0.1, max_iter=2).fit(*problem())


def test_the_chosen_penalty_beats_both_ends_and_the_refit_uses_it():
    X, y = problem(200, 60)
    fit = SparseGroupLogisticCV().fit(X, y, groups=np.arange(200) // 2)
    assert fit.losses_.min() < 0.9 * min(fit.losses_[0], fit.losses_[-1])
    np.testing.assert_allclose(
        fit.coef_, SparseGroupLogistic(fit.l1_penalty_, fit.group_penalty_).fit(X, y).coef_, atol=1e-4
    )
    given = SparseGroupLogisticCV(penalties=[1e-2, 1e4, 8], cv=GroupKFold(4)).fit(X, y, groups=np.arange(200) // 2)
    assert given.l1_penalty_ + given.group_penalty_ == 8


def test_pipelines_and_searches():
    X, y = problem(150)
    assert cross_val_score(make_pipeline(PCA(), SparseGroupLogisticCV(1.0)), X, y, cv=3).mean() > 0.68
    search = GridSearchCV(SparseGroupLogistic(), {"group_penalty": [2.0, 1e4]}, cv=3).fit(X, y)
    assert search.best_params_ == {"group_penalty": 2.0}
