"""The paper's Figure 3: every way of describing a face, judged on the same heads and the same folds."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.frame import Frame
from craniofacial.analysis.settings import Settings
from craniofacial.analysis.tasks import Mapper, Progress, in_turn, stage
from craniofacial.analysis.validation import Validation, cross_validate
from craniofacial.landmarks.distances import distance_gram
from craniofacial.landmarks.recipe import Recipe


@dataclass(frozen=True)
class Row:
    """A row's title, how its points are made, and whether it is also judged on those points themselves."""

    title: str
    recipe: Recipe
    on_points: bool = True


ROWS: Mapping[str, Row] = {
    "LMK": Row("Named landmarks", Recipe("landmarks")),
    **{f"P{n}": Row(f"{n} × {n} grid", Recipe(planes=n, points=n)) for n in (35, 45, 55, 65)},
    "Hammond": Row("Dense surface model", Recipe("dense"), on_points=False),
    "Claes": Row("Anthropometric mask", Recipe("mask")),
    "Distances": Row("Distance matrix of the 35 × 35 grid", Recipe(), on_points=False),
}


@dataclass(frozen=True, eq=False)
class Trial:
    """One cross-validation, and the seconds that passed."""

    validation: Validation
    seconds: float

    @property
    def spread(self) -> float | None:
        """The standard deviation of the accuracy over repeats, if there were several."""
        accuracies = self.validation.accuracies
        return float(accuracies.std(ddof=1)) if len(accuracies) > 1 else None


@dataclass(frozen=True, eq=False)
class RowResult:
    """How a row did. `feature_seconds` is the processor time that making its features took, over all heads."""

    name: str
    point_count: int
    feature_seconds: float
    points: Trial | None
    components: Trial


def judge_row(
    name: str,
    cohort: Cohort,
    settings: Settings,
    feature_seconds: float,
    *,
    mapper: Mapper = in_turn,
    progress: Progress | None = None,
) -> RowResult:
    """Cross-validate one of `ROWS` on a cohort that holds its points."""
    gram = None
    if name == "Distances":
        began = time.process_time()
        scaled = Frame.learn(cohort.points[:1], align=False, size=settings.size).place(cohort.points)
        gram = distance_gram(scaled, stage(progress, "Distances"))
        feature_seconds += time.process_time() - began

    def trial(pca: bool) -> Trial:
        began, report = time.perf_counter(), stage(progress, f"{name} on {'components' if pca else 'points'}")
        validation = cross_validate(cohort, replace(settings, pca=pca), gram=gram, mapper=mapper, progress=report)
        return Trial(validation, time.perf_counter() - began)

    on_points = trial(pca=False) if ROWS[name].on_points else None
    return RowResult(name, cohort.points.shape[1], feature_seconds, on_points, trial(pca=True))
