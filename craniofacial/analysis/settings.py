"""The choices that define a classification procedure."""

from dataclasses import dataclass

from craniofacial.errors import Refusal

SIZES = ("keep", "remove")
ALIGNMENTS = ("auto", "procrustes", "none")
THRESHOLD = 0.01  # the paper's, read as log-odds per millimetre


@dataclass(frozen=True)
class Settings:
    """How a classifier is trained and judged.

    Attributes
    ----------
    pca
        True learns on all principal components, False on the points. None lets the inner cross-validation choose.
    size
        "remove" scales every head to one centroid size.
    align
        "auto" superimposes by Procrustes all but the plane grid, which is already in the face's own frame.
    adjust
        The covariates whose linear effect is taken from the shapes.
    scale
        Whether each point is divided by its own noise, and components are levelled and chosen in bands.
        The paper does none of this.
    l1_ratio
        λ / (λ + μ) on points: 1 is the lasso and 0 the group lasso.
    penalty
        A fixed λ + μ. None chooses it by inner cross-validation.
    balance
        Whether each class weighs the same in the loss, whatever its number of heads.
    folds, repeats
        Of the outer cross-validation.
    permutations
        How many times to repeat it with shuffled labels, for a p-value.
    resamples
        How many halves of the cohort to refit, to see how often each point is chosen.
    """

    pca: bool | None = None
    size: str = "keep"
    align: str = "auto"
    adjust: tuple[str, ...] = ()
    scale: bool = True
    l1_ratio: float = 0.5
    penalty: float | None = None
    balance: bool = True
    folds: int = 10
    repeats: int = 1
    permutations: int = 0
    resamples: int = 50
    seed: int = 0

    def __post_init__(self) -> None:
        rules = (
            (self.size in SIZES, "size must be keep or remove"),
            (self.align in ALIGNMENTS, "align must be auto, procrustes or none"),
            (0 <= self.l1_ratio <= 1, "l1_ratio must be from 0 to 1"),
            (self.penalty is None or 0 < self.penalty < float("inf"), "penalty must be above zero"),
            (self.penalty is None or self.pca is not None, "penalty needs a choice of points or components"),
            (self.folds >= 2, "folds must be 2 or more"),
            (self.repeats >= 1, "repeats must be 1 or more"),
            (self.resamples >= 1, "resamples must be 1 or more"),
            (self.permutations >= 0, "permutations must not be negative"),
            (self.seed >= 0, "seed must not be negative"),
        )
        for kept, rule in rules:
            if not kept:
                raise Refusal(f"The setting {rule}.")
