"""The heads of a study, with what is known about each."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal, listing
from craniofacial.landmarks.procrustes import require_complete
from craniofacial.landmarks.recipe import Recipe

SMALL_GROUP = 5  # the mean of fewer people than this is too like one of them to share

Cells = Floats | Sequence[str]


@dataclass(frozen=True, eq=False)
class Cohort:
    """Shapes (heads, points, 3), and for each head an id and optionally a class, a subject and covariates.

    A covariate is an array of numbers or a sequence of texts. `recipe` is how the shapes were made, if known.
    """

    ids: Sequence[str]
    points: Floats
    labels: Sequence[str] = ()
    subjects: Sequence[str] | None = None
    covariates: Mapping[str, Cells] = field(default_factory=dict)
    point_names: Sequence[str] = ()
    recipe: Recipe | None = None

    def __post_init__(self) -> None:
        if self.points.ndim != 3 or self.points.shape[2] != 3 or len(self.points) != len(self.ids):
            raise Refusal(f"Shapes must be (heads, points, 3) for {len(self.ids)} ids, not {self.points.shape}.")
        for name, cells in {"labels": self.labels, "subjects": self.subjects, **self.covariates}.items():
            if cells is not None and len(cells) not in (0, len(self.ids)):
                raise Refusal(f"There are {len(self.ids)} heads, but {len(cells)} values of {name}.")
        if repeated := [name for name, count in Counter(self.ids).items() if count > 1]:
            raise Refusal(f"Each head needs an id of its own; these are repeated: {listing(repeated)}.")
        require_complete(self.points, self.ids, self.names)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each point's name, or its number from 1."""
        known = self.point_names or (self.recipe.labels if self.recipe else ())
        return tuple(known) or tuple(str(number + 1) for number in range(self.points.shape[1]))

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted(set(map(str, self.labels))))

    @cached_property
    def codes(self) -> Ints:
        """Each head's place in `classes`."""
        return np.searchsorted(self.classes, list(map(str, self.labels)))

    @cached_property
    def duplicates(self) -> list[list[int]]:
        """The sets of heads whose shapes are exactly equal."""
        return _equal_sets(blake2b((shape + 0.0).tobytes()).digest() for shape in self.points)

    @cached_property
    def people(self) -> Ints:
        """A number for each head, shared by a subject's scans and by equal shapes, whatever the order of rows."""
        numbers = np.unique(self.ids, return_inverse=True)[1]
        named = [subject or row for row, subject in enumerate(() if self.subjects is None else self.subjects)]
        for rows in (*_equal_sets(named), *self.duplicates):
            numbers[np.isin(numbers, numbers[rows])] = numbers[rows].min()
        return np.unique(numbers, return_inverse=True)[1]

    @cached_property
    def people_by_class(self) -> Ints:
        return np.array([len(set(self.people[self.codes == code])) for code in range(len(self.classes))])

    def size_after(self, size: str) -> str:
        """What becomes of size under the setting `size`: once the recipe has removed it, it cannot be kept."""
        if size not in ("keep", "remove"):
            raise Refusal(f"Size is either keep or remove, not {size!r}.")
        return "remove" if self.recipe and self.recipe.size == "remove" else size


def _equal_sets(keys: Iterable[object]) -> list[list[int]]:
    rows: dict[object, list[int]] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, []).append(row)
    return [equal for equal in rows.values() if len(equal) > 1]
