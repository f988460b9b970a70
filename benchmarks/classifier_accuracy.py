"""Accuracy from raw simulated scans and on real skulls; chance on shuffled labels; a planted region; odd heads.

Usage: python -m benchmarks.classifier_accuracy [SEED]. The seed is the simulated cohort's.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.common import DATA, make_cohort, print_table, scratch
from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.settings import Settings
from craniofacial.analysis.training import train
from craniofacial.analysis.validation import cross_validate
from craniofacial.formats.tables import read_table
from craniofacial.landmarks.recipe import Recipe
from craniofacial.workflows.cohort import labelled_cohort, read_heads
from craniofacial.workflows.extract import extract
from craniofacial.workflows.parallel import parallel_map

SITES = {"cheek": (35, -45), "brow": (15, 15), "nose tip": (0, -40)}  # x and y in the face frame
BUMP_RADIUS = 8.0  # mm, a Gaussian's standard deviation

validate = partial(cross_validate, mapper=parallel_map)


def scored(name: str, cohort: Cohort, settings: Settings) -> list[Any]:
    result = validate(cohort, settings)
    accuracy, interval = result.accuracy, f"{result.accuracy.low:.1%} to {result.accuracy.high:.1%}"
    return [name, f"{accuracy.value:.1%}", interval, result.auc.value]


def simulated_rows(cohort: Cohort) -> Iterator[list[Any]]:
    for name, settings in {
        "default": Settings(),
        "--pca": Settings(pca=True),
        "--points": Settings(pca=False),
        "--pca --no-scale": Settings(pca=True, scale=False),
    }.items():
        yield scored(name, cohort, replace(settings, repeats=3))
    shuffled = validate(cohort, Settings(permutations=10)).shuffled
    yield [
        "default, 10 shufflings of the labels",
        f"{shuffled.mean():.1%}",
        f"deviation {shuffled.std(ddof=1):.1%}",
        "",
    ]


def skull_rows() -> Iterator[list[Any]]:
    heads = read_heads([DATA / "tables" / "skulls_80x10.csv"])
    for column in ("sex", "pop"):
        cohort, settings = labelled_cohort(heads.cohort, heads.columns, column=column).cohort, Settings(repeats=10)
        yield scored(f"{column}, default", cohort, settings)
        yield scored(f"{column}, --size remove", cohort, replace(settings, size="remove"))
        yield scored(f"{column}, --align none", cohort, replace(settings, align="none"))


def raised(cohort: Cohort, site: str, heights: Any) -> Cohort:
    """The heads with a bump of these heights, one or one for each head, added to the surface's depth."""
    bump = np.exp(-0.5 * np.sum((cohort.points[..., :2] - SITES[site]) ** 2, axis=2) / BUMP_RADIUS**2)
    return replace(cohort, points=cohort.points + (np.reshape(heights, (-1, 1)) * bump)[..., None] * [0, 0, 1])


def heads_in(cohort: Cohort, rows: slice) -> Cohort:
    return replace(cohort, ids=cohort.ids[rows], points=cohort.points[rows], labels=cohort.labels[rows])


def planted_rows(cohort: Cohort) -> Iterator[list[Any]]:
    codes = np.arange(200) // 2 % 2  # unrelated to the simulated sex
    plain = replace(heads_in(cohort, slice(200)), labels=np.array(["plain", "raised"])[codes].tolist())
    for site in SITES:
        for pca in (None, True):
            result = train(raised(plain, site, 3.0 * codes), Settings(pca=pca), mapper=parallel_map)
            model = result.model
            away = np.linalg.norm(model.mean[:, :2] - SITES[site], axis=1)
            near, squares = away < 2 * BUMP_RADIUS, model.strength**2
            yield [
                site,
                "--pca" if pca else f"default ({'components' if model.pca else 'points'})",
                f"{result.validation.accuracy.value:.0%}",
                float(away[squares.argmax()].round(1)),
                f"{squares[near].sum() / squares.sum():.0%} on {near.mean():.0%}",
                f"{model.frequency[near].max():.0%}",
            ]


def novelty_rows(cohort: Cohort) -> Iterator[list[Any]]:
    model, new = (
        train(heads_in(cohort, slice(400)), Settings(pca=True, folds=2)).model,
        heads_in(cohort, slice(400, None)),
    )
    cases = {"as they are": new, "three quarters of the size": replace(new, points=0.75 * new.points)}
    cases |= {
        f"{height} mm bump on the {site}": raised(new, site, height)
        for site in ("cheek", "nose tip")
        for height in (5, 10, 20)
    }
    return ([name, f"{np.mean(model.predict(heads).novelty > 1):.0%}"] for name, heads in cases.items())


def report(cohort: Cohort) -> None:
    figures = ["Accuracy", "95% interval", "AUC"]
    print_table([f"{len(cohort.ids)} simulated heads, 3 × 10 folds", *figures], simulated_rows(cohort))
    print_table(["80 real skulls, 10 × 10 folds", *figures], skull_rows())
    print_table(
        [
            "3 mm bump on the",
            "Procedure",
            "Accuracy",
            "Heaviest point, mm away",
            "Squared weight on points near",
            "Chosen",
        ],
        planted_rows(cohort),
    )
    print_table(["New heads", "Flagged"], novelty_rows(cohort))


def main() -> None:
    with scratch() as folder:
        scans = make_cohort(folder / "cohort", 500, int(sys.argv[1]) if len(sys.argv) > 1 else 2)
        extract([scans / "meshes"], folder / "out", Recipe())
        report(labelled_cohort(read_heads([folder / "out"]).cohort, read_table(scans / "labels.csv")).cohort)


if __name__ == "__main__":
    main()
