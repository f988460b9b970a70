"""How often each point is chosen. Neighbours stand in for each other, so one fit's choice misleads."""

from functools import partial

import numpy as np

from craniofacial.analysis.features import Features
from craniofacial.analysis.folds import deal
from craniofacial.analysis.procedure import Chosen, costs_of
from craniofacial.analysis.settings import Settings
from craniofacial.analysis.tasks import Mapper, Progress, stage
from craniofacial.arrays import Bools, Floats, Ints
from craniofacial.lasso.classes import ClassSolver

HEAVIEST = 0.1  # components weigh every point, so there a point is chosen if it is in this share of the heaviest
_TOLERANCE = 1e-3


def selection_frequency(
    chosen: Chosen, codes: Ints, people: Ints, settings: Settings, mapper: Mapper, progress: Progress | None
) -> Floats:
    """For each point, the share of fits to a random half of the people in which it is chosen."""
    rng = np.random.default_rng([settings.seed, 2])
    pairs = [deal(codes, people, 2, rng) for _ in range(-(-settings.resamples // 2))]
    halves = [np.flatnonzero(pair == side) for pair in pairs for side in (0, 1)][: settings.resamples]
    # Chance correlations pull on a weight as the root of the number of heads, and the penalty is to hold them off.
    work = partial(_points_chosen, chosen.features, codes, chosen.total / np.sqrt(2), settings)
    return np.mean(mapper(work, halves, progress=stage(progress, "resamples")), axis=0)


def _points_chosen(features: Features, codes: Ints, total: float, settings: Settings, rows: Ints) -> Bools:
    present = np.unique(codes[rows], return_inverse=True)[1]
    solver = ClassSolver(features.columns[rows], present, costs_of(present, settings), features.penalty)
    strength = np.linalg.norm(features.on_points(solver.fit(total, _TOLERANCE).weights), axis=2).max(axis=0)
    return strength > (0 if features.axes is None else np.quantile(strength, 1 - HEAVIEST))
