"""Covariates as columns of numbers, and the removal of their linear effect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from craniofacial.analysis.cohort import Cells
from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal, listing

_MOST_CODES = 10  # so few whole numbers may be codes, such as sites; taken as categories, a trend goes too
_HEADS_A_LEVEL = 3


@dataclass(frozen=True)
class Covariate:
    """A number or, if it has levels, a category with a column of 0 and 1 for each."""

    name: str
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, cells: Cells) -> "Covariate":
        levels = tuple(sorted(set(_texts(cells)) - {""}))
        few = len(levels) * _HEADS_A_LEVEL <= len(cells)
        if _are_numbers(cells):
            coded = few and len(levels) <= _MOST_CODES and not (np.asarray(cells, dtype=float) % 1).any()
            return cls(name, levels if coded else ())
        if not few:
            words = [level for level in levels if not level.replace(".", "", 1).isdigit()]
            raise Refusal(
                f"The covariate {name} is not all numbers ({listing(words or levels, 3)}), and its {len(levels)} "
                f"values are too many to be categories of {len(cells)} heads."
            )
        return cls(name, levels)

    def columns(self, cells: Cells) -> Floats:
        """(heads, columns), with NaN for a head whose value is missing or is none of the levels."""
        if self.levels:
            matches = np.array(_texts(cells))[:, None] == np.array(self.levels)
            return np.where(matches.any(axis=1, keepdims=True), matches, np.nan)
        if not _are_numbers(cells):
            raise Refusal(f"The covariate {self.name} must be all numbers.")
        return np.asarray(cells, dtype=float)[:, None]


def covariate_columns(covariates: Sequence[Covariate], cells: Mapping[str, Cells], ids: Sequence[str]) -> Floats:
    """All the covariates side by side (heads, columns); a head without a usable value is refused by name."""
    blocks: list[Floats] = [np.zeros((len(ids), 0))]
    for covariate in covariates:
        if covariate.name not in cells:
            raise Refusal(f"The model adjusts for {covariate.name}, so each head's {covariate.name} must be given.")
        blocks.append(covariate.columns(cells[covariate.name]))
        if lacking := list(compress(ids, ~np.isfinite(blocks[-1][:, 0]))):
            wanted = f", or is not one of {listing(covariate.levels)}," if covariate.levels else ""
            raise Refusal(f"The covariate {covariate.name} is missing{wanted} for {listing(lacking)}.")
    return np.hstack(blocks)


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Least squares on an intercept and the covariates, learnt from the training `rows` alone.

    Of any values (heads, ...), `solver @ values[rows]` are the coefficients of the columns of `design`.
    """

    rows: Ints
    design: Floats
    solver: Floats

    @classmethod
    def learn(cls, columns: Floats, rows: Ints) -> "Adjustment":
        centred = columns - columns[rows].mean(axis=0)
        spread = np.where(np.ptp(columns[rows], axis=0) > 0, centred[rows].std(axis=0), np.inf)
        design = np.column_stack([np.ones(len(columns)), centred])
        slopes = np.linalg.pinv(centred[rows] / spread, rcond=1e-10) / spread[:, None]
        return cls(rows, design, np.vstack([np.full(len(rows), 1 / len(rows)), slopes]))

    def residuals(self, values: Floats) -> Floats:
        """Every head's values (heads, columns), less what the training heads predict from its covariates."""
        return values - self.design @ (self.solver @ values[self.rows])


def _are_numbers(cells: Cells) -> bool:
    return np.asarray(cells).dtype.kind in "fiub"


def _texts(cells: Cells) -> list[str]:
    if _are_numbers(cells):
        return [f"{number:.15g}" if np.isfinite(number) else "" for number in np.asarray(cells, dtype=float)]
    return [str(cell) for cell in cells]
