"""The estimator beside skglm, glum, liblinear and the prototype, on one thread, with gaps judged independently.

Needs skglm and glum. Each peer gets the loosest of its tolerances that reaches the gap, and a warm-up run.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.common import SHARED, Timing, print_table, time_call
from craniofacial.arrays import Floats
from craniofacial.lasso import SparseGroupLogistic

GAP = 1e-6
PATH, ONE_FIT = slice(None), slice(15, 16)  # 30 penalties, and the middle one from a cold start
Solutions = list[tuple[Floats, float]]

sys.dont_write_bytecode = True
sys.path.append(str(SHARED / "lasso"))


@dataclass(frozen=True)
class Problem:
    """Centred features, labels of ±1, and the penalties: λ = l1 × total and μ = group × total."""

    features: Floats
    signs: Floats
    totals: Floats
    l1: float
    group: float

    def worst_gap(self, solutions: Solutions) -> float:
        judge = partial(import_module("problems").judge, self.features, self.signs)
        judged = (judge(*each, self.l1 * t, self.group * t) for each, t in zip(solutions, self.totals, strict=True))
        return float(max(gap / objective for objective, gap in judged))


Method = Callable[[Problem, float], Callable[[], Solutions]]  # prepares the data, untimed, and gives the run
Peers = list[tuple[Method, list[float]]]  # each with the tolerances to try


def ours(problem: Problem, tolerance: float) -> Callable[[], Solutions]:
    def run() -> Solutions:
        estimator = SparseGroupLogistic(problem.l1, problem.group, tol=tolerance)
        return [
            (each.weights[0], each.intercepts[0]) for each in estimator.path(features, problem.signs, problem.totals)
        ]

    features = np.asfortranarray(problem.features)
    return run


def prototype(problem: Problem, tolerance: float) -> Callable[[], Solutions]:
    path, columns = import_module("prototype").path, np.ascontiguousarray(problem.features.T)
    arguments = columns, problem.signs, problem.totals, problem.l1, problem.group, tolerance
    return lambda: list(zip(*path(*arguments), strict=True))


def skglm(problem: Problem, tolerance: float) -> Callable[[], Solutions]:
    from skglm import datafits, penalties, solvers
    from skglm.utils.data import grp_converter

    features, (count, width) = np.asfortranarray(problem.features), problem.features.shape
    indices, starts = grp_converter(3, width - width % 3)

    def run() -> Solutions:
        weights, solutions = np.zeros(width + 1), []
        for alpha in problem.totals / count:
            if problem.group:
                solver = solvers.GroupProxNewton(tol=tolerance, fit_intercept=True)
                loss = datafits.LogisticGroup(starts, indices)
                penalty = penalties.WeightedGroupL2(alpha, np.ones(width // 3), starts, indices)
            else:
                solver = solvers.ProxNewton(tol=tolerance, fit_intercept=True)
                loss, penalty = datafits.Logistic(), penalties.L1(alpha)
            scores = features @ weights[:-1] + weights[-1]
            weights = solver.solve(features, problem.signs, loss, penalty, weights.copy(), scores)[0]
            solutions.append((weights[:-1], weights[-1]))
        return solutions

    return run


def skglm_estimator(problem: Problem, tolerance: float) -> Callable[[], Solutions]:
    """One fit through the estimator, which checks its input as ours does; `skglm` calls the bare solver."""
    from skglm import SparseLogisticRegression

    features, alpha = np.asfortranarray(problem.features), problem.totals[0] / len(problem.signs)

    def run() -> Solutions:
        model = SparseLogisticRegression(alpha=alpha, tol=tolerance).fit(features, problem.signs)
        return [(model.coef_[0], model.intercept_)]

    return run


def glum(problem: Problem, tolerance: float) -> Callable[[], Solutions]:
    from glum import GeneralizedLinearRegressor

    features, alphas = np.asfortranarray(problem.features), list(problem.totals / len(problem.signs))

    def run() -> Solutions:
        model = GeneralizedLinearRegressor(
            family="binomial", alpha=alphas, alpha_search=True, l1_ratio=1, gradient_tol=tolerance
        )
        model.fit(features, (problem.signs + 1) / 2)
        return list(zip(model.coef_path_, model.intercept_path_, strict=True))

    return run


def liblinear(problem: Problem, tolerance: float) -> Callable[[], Solutions]:
    """It penalises the intercept, which a large scaling makes negligible. It has no warm start."""
    options = {"l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 1e7, "tol": tolerance, "random_state": 0}

    def run() -> Solutions:
        models = (LogisticRegression(C=1 / t, **options).fit(problem.features, problem.signs) for t in problem.totals)
        return [(model.coef_[0], model.intercept_[0]) for model in models]

    return run


def measure(method: Method, problem: Problem, tolerances: list[float]) -> tuple[Timing, float]:
    """The time at the first tolerance that reaches the gap, or else at the last, and the gap reached."""
    method(Problem(problem.features, problem.signs, problem.totals[:1], problem.l1, problem.group), 1e-2)()
    results: list[Solutions] = []
    for tolerance in tolerances:
        run = method(problem, tolerance)
        timing = time_call(lambda: results.append(run()))  # noqa: B023
        if (gap := problem.worst_gap(results[-1])) <= GAP * 1.01:
            break
    return time_call(run, int(np.clip(0.5 / timing.cpu, 3, 50))) if timing.cpu < 1 else timing, gap


def rows() -> Iterator[list[Any]]:
    ladder = [10.0**-power for power in range(2, 10)]
    on_components: Peers = [(skglm, ladder), (glum, ladder), (liblinear, ladder[:4])]
    cases: list[tuple[str, str, slice, Peers]] = [
        ("Sparse group lasso, path", "sgl", PATH, []),
        ("Sparse group lasso, one fit", "sgl", ONE_FIT, []),
        ("Group lasso, path", "gl", PATH, [(skglm, [1e-4])]),  # too slow to take to the gap
        ("Group lasso, one fit", "gl", ONE_FIT, [(skglm, ladder[2:6])]),
        ("Components, path", "pc", PATH, on_components),
        ("Components, one fit", "pc", ONE_FIT, [(skglm_estimator, ladder), *on_components]),
    ]
    for title, kind, which, peers in cases:
        features, signs, totals, l1, group = import_module("problems").problem(kind)
        problem = Problem(features, signs, totals[which], l1, group)
        own, own_gap = measure(ours, problem, [GAP])
        yield [title, "Craniofacial", f"{own_gap:.0e}", own.cpu, own.wall, 1.0]
        for method, tolerances in [(prototype, [GAP]), *peers]:
            timing, gap = measure(method, problem, tolerances)
            yield ["", method.__name__.replace("_", " "), f"{gap:.0e}", timing.cpu, timing.wall, timing.cpu / own.cpu]


def main() -> None:
    import_module("skglm"), import_module("glum")  # before the limit is set, so that it covers their threads
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        print_table(["Problem", "Solver", "Worst gap", "CPU s", "Wall s", "Over ours"], rows())


if __name__ == "__main__":
    main()
