"""The whole `train` job over arrays: judge the procedure, run it on every head, and explain the result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from craniofacial.analysis.cohort import SMALL_GROUP, Cohort
from craniofacial.analysis.covariates import Adjustment, Covariate, covariate_columns
from craniofacial.analysis.features import ColumnSource
from craniofacial.analysis.model import Model
from craniofacial.analysis.novelty import Novelty
from craniofacial.analysis.procedure import Chosen, costs_of, fit
from craniofacial.analysis.settings import Settings
from craniofacial.analysis.stability import selection_frequency
from craniofacial.analysis.tasks import Mapper, Progress, in_turn
from craniofacial.analysis.validation import Validation, adjusted_for, cross_validate, shape_source, validate_source
from craniofacial.arrays import Floats, Ints
from craniofacial.landmarks.components import Components, principal_components
from craniofacial.landmarks.procrustes import centroid_sizes
from craniofacial.lasso.classes import ClassSolver

_PATH_TOLERANCE = 1e-3
_ALONE_PENALTY = 0.1  # on a column of unit spread: only enough to keep a separating weight finite


@dataclass(frozen=True, eq=False)
class PenaltyPath:
    """At each λ + μ tried on all heads: the inner folds' mean loss, and how many points or components have weight."""

    totals: Floats
    losses: Floats
    counts: Ints


@dataclass(frozen=True, eq=False)
class Training:
    """A model and the evidence about it. Only the model is free of individual heads.

    Attributes
    ----------
    path
        None if the penalty was fixed.
    alone
        What centroid size, and each covariate whether adjusted for or not, scores by itself in the same folds.
    scatter
        The heads on the first two components of what the model saw.
    gap
        The relative duality gap of the model's fit.
    """

    model: Model
    validation: Validation
    path: PenaltyPath | None
    alone: Mapping[str, Validation]
    scatter: Components
    gap: float


def train(
    cohort: Cohort,
    settings: Settings = Settings(),  # noqa: B008
    *,
    column: str = "class",
    mapper: Mapper = in_turn,
    progress: Progress | None = None,
) -> Training:
    """Train a classifier of the cohort's labels; `column` names what they are."""
    validation = cross_validate(cohort, settings, mapper=mapper, progress=progress)
    source, codes, everyone = shape_source(cohort, settings), cohort.codes, np.arange(len(cohort.ids))
    frame = source.frame(everyone)
    placed = frame.place(cohort.points)
    mean, flat = placed.mean(axis=0), placed.reshape(len(placed), -1)
    adjustment = Adjustment.learn(source.covariates, everyone)
    residuals = adjustment.residuals(flat)
    chosen = fit(source.features(residuals, everyone), codes, cohort.people, everyone, settings)

    weights = chosen.features.on_points(chosen.fits.weights)
    covariate_weights = -(adjustment.solver[1:] @ (flat @ weights.reshape(len(weights), -1).T)).T
    shifts = np.array([residuals[codes == code].mean(axis=0).reshape(-1, 3) for code in range(len(cohort.classes))])
    penalty = chosen.features.penalty.with_total(chosen.total)
    model = Model(
        column=column,
        classes=cohort.classes,
        counts=tuple(np.bincount(codes).tolist()),
        recipe=cohort.recipe,
        point_names=cohort.names,
        settings=source.settings,
        aligned=source.align,
        size=frame.size,
        mean=mean,
        weights=weights,
        intercepts=chosen.fits.intercepts - covariate_weights @ source.covariates.mean(axis=0),
        covariates=adjusted_for(cohort, settings),
        covariate_weights=covariate_weights,
        pca=chosen.features.axes is not None,
        l1_penalty=penalty.l1,
        group_penalty=penalty.group,
        frequency=selection_frequency(chosen, codes, cohort.people, settings, mapper, progress),
        shifts=shifts if cohort.people_by_class.min() >= SMALL_GROUP else None,
        novelty=Novelty.learn(placed, mean),
        figures={name: getattr(validation, name) for name in ("accuracy", "balanced_accuracy", "auc")},
    )
    path = _penalty_path(chosen, codes, settings)
    scatter = principal_components(residuals, 2)
    return Training(model, validation, path, _alone(cohort, settings), scatter, chosen.fits.gap)


def _penalty_path(chosen: Chosen, codes: Ints, settings: Settings) -> PenaltyPath | None:
    if chosen.curve is None:
        return None
    features = chosen.features
    solver = ClassSolver(features.columns, codes, costs_of(codes, settings), features.penalty)
    used = (solver.fit(total, _PATH_TOLERANCE).weights.any(axis=0) for total in chosen.curve.totals)
    counts = [each.reshape(-1, 3 if features.axes is None else 1).any(axis=1).sum() for each in used]
    return PenaltyPath(chosen.curve.totals, chosen.curve.losses, np.array(counts))


def _alone(cohort: Cohort, settings: Settings) -> dict[str, Validation]:
    columns = {"centroid size": centroid_sizes(cohort.points)[:, None]}
    columns |= {
        name: covariate_columns([Covariate.of(name, cells)], cohort.covariates, cohort.ids)
        for name, cells in cohort.covariates.items()
    }
    plain = replace(settings, pca=False, penalty=_ALONE_PENALTY, permutations=0)
    return {name: validate_source(ColumnSource(values), cohort, plain) for name, values in columns.items()}
