"""The methods paragraph of a training, from the settings that were really used."""

from craniofacial import __version__
from craniofacial.analysis.covariates import Covariate
from craniofacial.analysis.features import BANDS
from craniofacial.analysis.figures import Estimate
from craniofacial.analysis.model import Model
from craniofacial.analysis.procedure import INNER_FOLDS
from craniofacial.analysis.settings import Settings
from craniofacial.analysis.stability import HEAVIEST
from craniofacial.analysis.training import Training


def with_interval(figure: Estimate, form: str = ".1%") -> str:
    return f"{figure.value:{form}} (95% interval {figure.low:{form}} to {figure.high:{form}})"


def methods_paragraph(training: Training, subject: str | None, threshold: float) -> str:
    """`subject` names the column that tied each person's scans together, if any."""
    model, validation, settings = training.model, training.validation, training.model.settings
    shapes = model.recipe.describe() if model.recipe else f"{len(model.mean):,} supplied points"
    counts = ", ".join(f"{count:,} {name}" for name, count in zip(model.classes, model.counts, strict=True))
    repeated = f", repeated {settings.repeats} times" if settings.repeats > 1 else ""
    together = f"scans with the same {subject}, and exactly equal shapes," if subject else "exactly equal shapes"
    chosen = f"its weight was among the largest {HEAVIEST:.0%}" if model.pca else "its weight was not zero"
    sentences = [
        f"{sum(model.counts):,} heads ({counts}) were each described by {shapes}.",
        "Shapes were superimposed by generalised Procrustes analysis, without reflection."
        if model.aligned
        else "Shapes were not superimposed further.",
        "Size was kept." if settings.size == "keep" else "Size was removed, by scaling to the mean centroid size.",
        f"The linear effect of {', '.join(map(_covariate, model.covariates))} was removed." if model.covariates else "",
        scaling_of(settings),
        *_classifier(model),
        f"Performance was estimated by stratified {validation.fold_count}-fold cross-validation{repeated} "
        f"(seed {settings.seed}), with {together} kept in one fold and everything that is learnt from data "
        "learnt from the training folds alone.",
        f"Accuracy was {with_interval(validation.accuracy)} against a majority baseline of {validation.baseline:.1%}, "
        f"balanced accuracy {with_interval(validation.balanced_accuracy)}, "
        f"and AUC {with_interval(validation.auc, '.3f')}.",
        "Intervals are score intervals over people (Wilson's for proportions) that treat the out-of-fold "
        "predictions as independent.",
        f"With labels permuted within folds {settings.permutations:,} times, p = {validation.p_value:.3g} "
        "for balanced accuracy."
        if validation.p_value
        else "",
        f"{len(model.points_above(threshold)):,} points had a weight above {threshold:g} (the length of the x, y and "
        f"z weights, in log-odds per {unit_of(model)}).",
        f"A point's selection frequency is the share of {settings.resamples} fits to random halves of the people "
        f"in which {chosen}.",
        f"The analysis used Craniofacial {__version__}, after the method of Mercan, Shapiro, Weinberg and Lee.",
    ]
    return " ".join(filter(None, sentences))


def unit_of(model: Model) -> str:
    """The unit of length: a table from elsewhere does not say."""
    return "mm" if model.recipe else "table unit"


def _covariate(covariate: Covariate) -> str:
    return f"{covariate.name} ({f'{len(covariate.levels)} categories' if covariate.levels else 'a number'})"


def scaling_of(settings: Settings) -> str:
    """What was done to points and components before the fit, as sentences; empty if nothing was."""
    points = "Each point's coordinates were divided by its noise, the spread that the leading common factors leave."
    components = " The leading principal components were scaled to about equal variance."
    return points + components * (settings.pca is not False) if settings.scale else ""


def penalties_of(settings: Settings) -> tuple[str, str]:
    """The penalty on points and that on components, as phrases."""
    penalty = {0.0: "group lasso", 1.0: "lasso"}.get(
        settings.l1_ratio, f"sparse group lasso, λ / (λ + μ) = {settings.l1_ratio:g},"
    )
    banded = f"a group lasso on all principal components, in bands of {BANDS.size} by variance"
    return (
        f"a {penalty} on the points' coordinates",
        banded if settings.scale else "a lasso on all principal components",
    )


def _classifier(model: Model) -> list[str]:
    settings = model.settings
    on_points, on_components = penalties_of(settings)
    options = {True: on_components, False: on_points, None: f"either {on_points} or {on_components}"}
    choice = "The penalty and that choice were" if settings.pca is None else "The penalty was"
    return [
        f"Logistic regression of {model.column} used {options[settings.pca]}, with an unpenalised intercept"
        + (", each class against the rest" if len(model.classes) > 2 else "")
        + (" and classes weighted equally." if settings.balance else " and heads weighted equally."),
        "The penalty was fixed beforehand."
        if settings.penalty
        else f"{choice} set by the least held-out loss in an inner cross-validation of up to {INNER_FOLDS} folds.",
        f"The final model, on all heads, used {'components' if model.pca else 'points'} with "
        f"λ = {model.l1_penalty:.3g} and μ = {model.group_penalty:.3g} (the loss being a sum over heads).",
    ]
