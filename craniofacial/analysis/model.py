"""A trained classifier: weights on the points of a mean shape. It holds no person's shape or id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from craniofacial.analysis.cohort import SMALL_GROUP, Cohort
from craniofacial.analysis.covariates import Covariate, covariate_columns
from craniofacial.analysis.figures import Estimate
from craniofacial.analysis.frame import Frame
from craniofacial.analysis.novelty import Novelty
from craniofacial.analysis.settings import THRESHOLD, Settings
from craniofacial.arrays import Floats, Ints, in_blocks
from craniofacial.errors import Refusal, listing
from craniofacial.landmarks.recipe import Recipe
from craniofacial.lasso.classes import probabilities


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each head's probability of each class (heads, classes), and how unlike the training heads it is.

    A `novelty` above 1 is well outside their range, and its probabilities are not to be trusted.
    """

    ids: Sequence[str]
    classes: tuple[str, ...]
    probabilities: Floats
    novelty: Floats

    @property
    def labels(self) -> list[str]:
        return [self.classes[code] for code in self.probabilities.argmax(axis=1)]

    @property
    def flags(self) -> list[str]:
        return ["Unlike the heads that the model was trained on." if each > 1 else "" for each in self.novelty]


@dataclass(frozen=True, eq=False)
class Model:
    """A head's scores are Σ weights · (points − mean) + covariate_weights · covariates + intercepts.

    Attributes
    ----------
    column, classes, counts
        What was predicted, and how many heads each class had.
    recipe
        How the shapes were made; None for a table from elsewhere.
    aligned, size
        Whether shapes are first superimposed on `mean` (points, 3), and the centroid size they are scaled to, if any.
    weights
        (rows, points, 3) in log-odds per millimetre: one row, toward the second of two classes, or one for each
        class against the rest. Those learnt on components are mapped back to the points.
    pca, l1_penalty, group_penalty
        What the training chose.
    frequency
        The share of resamples in which each point was chosen.
    shifts
        Each class's mean shape less `mean` (classes, points, 3); None if a class is too small to share its mean.
    figures
        The cross-validated accuracy, balanced accuracy and AUC.
    """

    column: str
    classes: tuple[str, ...]
    counts: tuple[int, ...]
    recipe: Recipe | None
    point_names: tuple[str, ...]
    settings: Settings
    aligned: bool
    size: float | None
    mean: Floats
    weights: Floats
    intercepts: Floats
    covariates: tuple[Covariate, ...]
    covariate_weights: Floats
    pca: bool
    l1_penalty: float
    group_penalty: float
    frequency: Floats
    shifts: Floats | None
    novelty: Novelty
    figures: Mapping[str, Estimate]

    @property
    def frame(self) -> Frame:
        return Frame(self.mean if self.aligned else None, self.size)

    @property
    def triangles(self) -> Ints | None:
        """The surface through the points, where the recipe gives one."""
        return None if self.recipe is None else self.recipe.triangles

    @property
    def rows(self) -> tuple[str, ...]:
        """The class that each row of weights points toward."""
        return self.classes[-len(self.weights) :]

    @property
    def strength(self) -> Floats:
        """Each point's weight: the length of its x, y and z weights, in the row where that is greatest."""
        return np.linalg.norm(self.weights, axis=2).max(axis=0)

    def points_above(self, threshold: float = THRESHOLD) -> Ints:
        """The points whose `strength` exceeds the threshold, strongest first."""
        order = np.argsort(-self.strength, kind="stable")
        return order[: np.count_nonzero(self.strength > threshold)]

    def pushed(self, toward: str, amount: float = 1.0) -> Floats:
        """The mean shape moved toward a class: an `amount` of 1 reaches that class's mean, and more exaggerates."""
        if toward not in self.classes:
            raise Refusal(f"The model has no class {toward}; its classes are {listing(self.classes)}.")
        if self.shifts is None:
            raise Refusal(f"The model keeps no class means, because a class has fewer than {SMALL_GROUP} people.")
        return self.mean + amount * self.shifts[self.classes.index(toward)]

    def predict(self, heads: Cohort) -> Predictions:
        """Classify heads, refusing shapes that were made another way than the model's."""
        require_alike(heads, self.recipe, self.point_names, "the model's")
        blocks = in_blocks(self.frame.place(heads.points))
        scores = np.concatenate([np.tensordot(block - self.mean, self.weights, ([1, 2], [1, 2])) for block in blocks])
        scores += covariate_columns(self.covariates, heads.covariates, heads.ids) @ self.covariate_weights.T
        novelty = np.concatenate([self.novelty.of(block, self.mean) for block in blocks])
        return Predictions(heads.ids, self.classes, probabilities(scores + self.intercepts), novelty)


def require_alike(heads: Cohort, recipe: Recipe | None, names: Sequence[str], whose: str) -> None:
    """Refuse shapes whose recipe or points differ from those given."""
    if heads.recipe is not None and recipe is not None and heads.recipe != recipe:
        theirs, ours = heads.recipe.to_dict(), recipe.to_dict()
        changed = [key for key in {**ours, **theirs} if theirs.get(key) != ours.get(key)]
        details = [f"{key} is {theirs.get(key)!s:.40}, not {ours.get(key)!s:.40}" for key in changed]
        raise Refusal(f"These shapes were made by another recipe than {whose}: {'; '.join(details)}.")
    if len(heads.names) != len(names):
        raise Refusal(f"These shapes have {len(heads.names):,} points, and {whose} have {len(names):,}.")
    for number, (their, our) in enumerate(zip(heads.names, names, strict=True), start=1):
        if their != our:
            raise Refusal(f"Point {number} of these shapes is named {their}, where {whose} have {our}.")
