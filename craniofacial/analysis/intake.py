"""A labelled cohort, with an account of who is in it and who is not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.frame import Frame, share_a_form
from craniofacial.errors import listing
from craniofacial.landmarks.outliers import OUTLIER_SCORE, outlier_scores


@dataclass(frozen=True)
class Note:
    """Something that the reader of a result must know, and the heads that it is about."""

    sentence: str
    ids: Sequence[str] = ()

    def text(self, *, with_ids: bool = True, most: int = 200) -> str:
        if not self.ids:
            return f"{self.sentence}."
        return f"{self.sentence} ({len(self.ids):,})" + (f": {listing(self.ids, most)}." if with_ids else ".")


@dataclass(frozen=True, eq=False)
class Intake:
    """The cohort, the columns that gave its classes and subjects, and what became of the heads of each class."""

    cohort: Cohort
    column: str
    subject: str | None
    tally: Mapping[str, Mapping[str, int]]
    notes: Sequence[Note]


def shape_notes(cohort: Cohort) -> list[Note]:
    """Equal shapes and, in a table that `extract` has not checked, shapes far from all others."""
    notes = []
    if equal := [cohort.ids[row] for rows in cohort.duplicates for row in rows]:
        notes.append(Note("Heads with exactly the shape of another, always kept in one fold with it", equal))
    torn = [rows for rows in cohort.duplicates if len(set(cohort.codes[rows])) > 1]
    if torn:
        notes.append(Note("Equal shapes with different classes", [cohort.ids[row] for rows in torn for row in rows]))
    if cohort.recipe is None and not share_a_form(cohort.points):
        notes.append(Note("The shapes are too unlike each other to be superimposed; check the order of their points"))
    elif cohort.recipe is None:
        aligned = Frame.learn(cohort.points, align=True, size="keep").place(cohort.points)
        if far := [cohort.ids[row] for row in np.flatnonzero(outlier_scores(aligned) > OUTLIER_SCORE).tolist()]:
            notes.append(Note("Shapes far from the rest, kept in; check their units, point order and handedness", far))
    return notes
