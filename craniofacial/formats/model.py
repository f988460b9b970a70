"""The model file: versioned JSON, described in docs/reference/classifier.md."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from craniofacial import __version__
from craniofacial.analysis.covariates import Covariate
from craniofacial.analysis.figures import Estimate
from craniofacial.analysis.model import Model
from craniofacial.analysis.novelty import Novelty
from craniofacial.analysis.settings import Settings
from craniofacial.arrays import Floats
from craniofacial.errors import Refusal
from craniofacial.formats.output import write_text
from craniofacial.formats.reading import reading
from craniofacial.formats.versioned import read_object
from craniofacial.landmarks.recipe import Recipe

FORMAT = "craniofacial-model"
VERSION = 1


def write_model(path: Path, model: Model) -> None:
    """Write a model atomically, one key to a line."""
    lines = (f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in model_to_dict(model).items())
    write_text(path, "{\n  " + ",\n  ".join(lines) + "\n}\n")


def read_model(path: Path) -> Model:
    with reading(path):
        return model_from_dict(read_object(path))


def model_to_dict(model: Model) -> dict[str, Any]:
    """The model as JSON values."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "made_by": f"craniofacial {__version__}",
        "column": model.column,
        "classes": model.classes,
        "counts": model.counts,
        "size": model.settings.size,
        "figures": {name: asdict(figure) for name, figure in model.figures.items()},
        "settings": asdict(model.settings),
        "pca": model.pca,
        "l1_penalty": model.l1_penalty,
        "group_penalty": model.group_penalty,
        "aligned": model.aligned,
        "centroid_size": model.size,
        "recipe": model.recipe and model.recipe.to_dict(),
        "covariates": [asdict(covariate) for covariate in model.covariates],
        "covariate_weights": model.covariate_weights.tolist(),
        "intercepts": model.intercepts.tolist(),
        "point_names": model.point_names,
        "mean": model.mean.tolist(),
        "weights": model.weights.tolist(),
        "frequency": model.frequency.tolist(),
        "shifts": None if model.shifts is None else model.shifts.tolist(),
        "novelty_spreads": model.novelty.spreads.tolist(),
        "novelty_limits": model.novelty.limits.tolist(),
        "novelty_size_limit": model.novelty.size_limit,
    }


def model_from_dict(stored: Mapping[str, Any]) -> Model:
    """The model that `model_to_dict` stored. A refusal gives the cause alone, such as "it is damaged"."""
    if stored.get("format") != FORMAT:
        raise Refusal("it is not a Craniofacial model")
    try:
        if stored["version"] > VERSION:
            raise Refusal(f"it is a model of version {stored['version']}, and this release reads {VERSION}; update it")
        return _model(stored)
    except Refusal as cause:
        raise Refusal(str(cause).rstrip(".")) from None
    except KeyError as error:
        raise Refusal(f"it is damaged: it lacks {error}") from None
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise Refusal(f"it is damaged: {error}") from None


def _model(stored: Mapping[str, Any]) -> Model:
    def numbers(key: str, *shape: int) -> Floats:
        values = np.array(stored[key], dtype=float)
        if values.shape != shape or not np.isfinite(values).all():
            raise ValueError(f"{key} must be {' × '.join(map(str, shape)) or 'one'} finite numbers")
        return values

    classes, names = tuple(map(str, stored["classes"])), tuple(map(str, stored["point_names"]))
    recipe = None if stored["recipe"] is None else Recipe.from_dict(stored["recipe"])
    if len(classes) < 2 or (recipe and recipe.labels != names):
        raise ValueError("it needs two or more classes, and the points of its recipe")
    covariates = tuple(Covariate(str(each["name"]), tuple(map(str, each["levels"]))) for each in stored["covariates"])
    rows, points = 1 if len(classes) == 2 else len(classes), len(names)
    return Model(
        column=str(stored["column"]),
        classes=classes,
        counts=tuple(map(int, numbers("counts", len(classes)))),
        recipe=recipe,
        point_names=names,
        settings=Settings(**{**stored["settings"], "adjust": tuple(stored["settings"]["adjust"])}),
        aligned=bool(stored["aligned"]),
        size=None if stored["centroid_size"] is None else float(numbers("centroid_size")),
        mean=numbers("mean", points, 3),
        weights=numbers("weights", rows, points, 3),
        intercepts=numbers("intercepts", rows),
        covariates=covariates,
        covariate_weights=numbers("covariate_weights", rows, sum(len(each.levels) or 1 for each in covariates)),
        pca=bool(stored["pca"]),
        l1_penalty=float(numbers("l1_penalty")),
        group_penalty=float(numbers("group_penalty")),
        frequency=numbers("frequency", points),
        shifts=None if stored["shifts"] is None else numbers("shifts", len(classes), points, 3),
        novelty=Novelty(
            numbers("novelty_spreads", 2, points), numbers("novelty_limits", 2), float(numbers("novelty_size_limit"))
        ),
        figures={name: Estimate(**figure) for name, figure in stored["figures"].items()},
    )
