"""Cross-validation of the whole procedure: nothing that predicts a head has seen it, or its person."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from craniofacial.analysis import figures, folds
from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.covariates import Covariate, covariate_columns
from craniofacial.analysis.features import GramSource, ShapeSource, Source
from craniofacial.analysis.figures import Estimate
from craniofacial.analysis.frame import needs_aligning
from craniofacial.analysis.procedure import fit
from craniofacial.analysis.settings import Settings
from craniofacial.analysis.tasks import Mapper, Progress, in_turn, stage
from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal, listing
from craniofacial.lasso.classes import probabilities
from craniofacial.lasso.selection import Split

FEWEST_PEOPLE = 3  # of a class: one to test, one to choose the penalty and one to fit
_SHUFFLES_A_TASK = 10


@dataclass(frozen=True, eq=False)
class Validation:
    """What a procedure scored on heads that it had not seen. Figures are means over the repeats.

    Attributes
    ----------
    probabilities
        Each head's out-of-fold probability of each class (heads, classes).
    folds
        Each head's fold (repeats, heads).
    accuracies
        The accuracy of each repeat.
    auc
        Past two classes, the mean of each class against the rest.
    baseline
        The accuracy of always answering the largest class.
    confusion
        Heads (true class, predicted class).
    shuffled, p_value
        The balanced accuracy with each shuffling of the labels, and how often one matches the first repeat's.
    """

    classes: tuple[str, ...]
    codes: Ints
    probabilities: Floats
    folds: Ints
    accuracies: Floats
    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: Estimate
    baseline: float
    confusion: Floats
    shuffled: Floats
    p_value: float | None

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    def roc_curves(self) -> dict[str, tuple[Floats, Floats]]:
        """False and true positive rates for the second of two classes, or for each of more."""
        return {
            self.classes[code]: figures.roc_curve(self.probabilities[:, code], self.codes == code)
            for code in _positives(len(self.classes))
        }


def cross_validate(
    cohort: Cohort,
    settings: Settings,
    *,
    gram: Floats | None = None,
    mapper: Mapper = in_turn,
    progress: Progress | None = None,
) -> Validation:
    """Judge the procedure that `settings` describe on the cohort's shapes.

    With `gram`, the inner products (heads, heads) of some other description of the heads, it is judged on all the
    components of that description instead, which is then neither aligned nor scaled by its noise.
    """
    require_classes(cohort)
    if gram is not None and gram.shape != (len(cohort.ids),) * 2:
        raise Refusal(f"A Gram matrix of {len(cohort.ids)} heads cannot have the shape {gram.shape}.")
    shapes = shape_source(cohort, settings)
    source = shapes if gram is None else GramSource(gram, shapes.covariates, settings.scale)
    return validate_source(source, cohort, settings, mapper, progress)


def shape_source(cohort: Cohort, settings: Settings) -> ShapeSource:
    columns = covariate_columns(adjusted_for(cohort, settings), cohort.covariates, cohort.ids)
    settings = replace(settings, size=cohort.size_after(settings.size))
    return ShapeSource(cohort.points, columns, needs_aligning(cohort, settings.align), settings)


def adjusted_for(cohort: Cohort, settings: Settings) -> tuple[Covariate, ...]:
    if unknown := [name for name in settings.adjust if name not in cohort.covariates]:
        raise Refusal(f"There is no covariate named {listing(unknown)}.")
    return tuple(Covariate.of(name, cohort.covariates[name]) for name in settings.adjust)


def require_classes(cohort: Cohort) -> None:
    """Refuse a cohort whose labels cannot be learnt and tested."""
    if not cohort.classes:
        raise Refusal("No head has a class.")
    if absent := [name for name, label in zip(cohort.ids, cohort.labels, strict=True) if label in (None, "")]:
        raise Refusal(f"The class is missing for {listing(absent)}.")
    if len(cohort.classes) == 1:
        raise Refusal(f"Every head is of one class, {cohort.classes[0]}; a classifier needs two or more.")
    counts = zip(cohort.classes, cohort.people_by_class, strict=True)
    if small := [f"{name} has {count}" for name, count in counts if count < FEWEST_PEOPLE]:
        alike = (
            " Scans of one subject, and equal shapes, count once." if cohort.people.max() + 1 < len(cohort.ids) else ""
        )
        raise Refusal(f"Each class needs at least {FEWEST_PEOPLE} people, but {listing(small)}.{alike}")


def validate_source(
    source: Source, cohort: Cohort, settings: Settings, mapper: Mapper = in_turn, progress: Progress | None = None
) -> Validation:
    """Cross-validate on any source of features. The folds depend only on the ids, classes, people and seed."""
    codes, people, rng = cohort.codes, cohort.people, np.random.default_rng(settings.seed)
    count = min(settings.folds, int(cohort.people_by_class.min()))
    dealt = np.array([folds.deal(codes, people, count, rng) for _ in range(settings.repeats)])
    shuffles = [folds.shuffled(codes, people, dealt[0], rng) for _ in range(settings.permutations)]
    labellings = np.array([codes] * settings.repeats + shuffles)

    runs = [(dealt[repeat], slice(repeat, repeat + 1)) for repeat in range(settings.repeats)]
    starts = range(settings.repeats, len(labellings), _SHUFFLES_A_TASK)
    runs += [(dealt[0], slice(start, start + _SHUFFLES_A_TASK)) for start in starts]
    places = [(split, which) for each, which in runs for split in folds.splits(each)]
    work = partial(_test_fold, source, people, settings)
    tasks = [(split, labellings[which]) for split, which in places]
    predicted = np.empty((*labellings.shape, len(cohort.classes)))
    for ((_, test), which), result in zip(places, mapper(work, tasks, progress=stage(progress, "folds")), strict=True):
        predicted[which, test] = result
    return _summary(cohort, dealt, labellings, predicted)


def _test_fold(source: Source, people: Ints, settings: Settings, task: tuple[Split, Ints]) -> Floats:
    """The test heads' probabilities (labellings, heads, classes). Features use no label, so all share them."""
    (train, test), labellings = task
    choices = source(train)
    return np.array([probabilities(fit(choices, codes, people, train, settings).scores(test)) for codes in labellings])


def _summary(cohort: Cohort, dealt: Ints, labellings: Ints, predicted: Floats) -> Validation:
    codes, repeats, everyone = cohort.codes, len(dealt), int(cohort.people.max()) + 1
    tables = np.array([*map(figures.confusion_matrix, labellings, predicted.argmax(axis=2))])
    right = tables.diagonal(axis1=1, axis2=2)
    recalls, accuracies = right / tables.sum(axis=2), right[:repeats].sum(axis=1) / len(codes)
    balanced = recalls.mean(axis=1)
    shuffled = balanced[repeats:]
    areas = []
    for code in _positives(len(cohort.classes)):
        area = np.mean([figures.area_under_curve(each[:, code], codes == code) for each in predicted[:repeats]])
        others = len(set(cohort.people[codes != code]))
        areas.append(figures.area_interval(float(area), cohort.people_by_class[code], others))
    return Validation(
        classes=cohort.classes,
        codes=codes,
        probabilities=predicted[:repeats].mean(axis=0),
        folds=dealt,
        accuracies=accuracies,
        accuracy=figures.proportion(accuracies.mean(), everyone),
        balanced_accuracy=figures.mean_of_independent(
            [*map(figures.proportion, recalls[:repeats].mean(axis=0), cohort.people_by_class)]
        ),
        auc=figures.mean_of_dependent(areas),
        baseline=float(np.bincount(codes).max() / len(codes)),
        confusion=tables[:repeats].mean(axis=0),
        shuffled=shuffled,
        p_value=float((1 + (shuffled >= balanced[0] - 1e-12).sum()) / (1 + len(shuffled))) if len(shuffled) else None,
    )


def _positives(classes: int) -> range:
    return range(classes == 2, classes)
