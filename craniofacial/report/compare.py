"""The table and the report of `compare`."""

from collections.abc import Sequence
from typing import Any

from craniofacial.analysis.comparison import ROWS, RowResult, Trial
from craniofacial.analysis.intake import Intake
from craniofacial.analysis.settings import Settings
from craniofacial.report.methods import penalties_of, scaling_of
from craniofacial.report.page import render_page

_FIGURES = ("accuracy", "sd", "low", "high", "balanced_accuracy", "auc", "seconds")


def comparison_table(results: Sequence[RowResult]) -> tuple[list[str], list[list[Any]]]:
    """The header and rows of comparison.csv. Accuracies are fractions."""
    header = ["method", "points", "heads", "feature_seconds"]
    header += [f"{features}_{figure}" for features in ("points", "pca") for figure in _FIGURES]
    rows = [
        [
            *(row.name, row.point_count, len(row.components.validation.codes), round(row.feature_seconds, 1)),
            *_figures(row.points),
            *_figures(row.components),
        ]
        for row in results
    ]
    return header, rows


def comparison_page(results: Sequence[RowResult], intake: Intake, settings: Settings, *, own_landmarks: bool) -> str:
    """A page that shows no face and names no head."""
    validation = results[0].components.validation
    trials = [trial for row in results for trial in (row.points, row.components) if trial]
    return render_page(
        "compare.html",
        title=f"Ways of describing a face, compared on {intake.column}",
        results=results,
        titles={name: row.title for name, row in ROWS.items()},
        intake=intake,
        notes=[note.text(with_ids=False) for note in intake.notes],
        settings=settings,
        scaling=scaling_of(settings),
        penalties=penalties_of(settings),
        validation=validation,
        own_landmarks=own_landmarks,
        axis_start=int(10 * min(validation.baseline, *(trial.validation.accuracy.low for trial in trials))) / 10,
    )


def _figures(trial: Trial | None) -> list[Any]:
    if trial is None:
        return [""] * len(_FIGURES)
    result = trial.validation
    fractions = [result.accuracy.value, trial.spread, result.accuracy.low, result.accuracy.high]
    fractions += [result.balanced_accuracy.value, result.auc.value]
    return [*("" if value is None else round(value, 4) for value in fractions), round(trial.seconds, 1)]
