"""How the points of a table were made. Tables and models go together only if their recipes are equal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from craniofacial.arrays import Ints
from craniofacial.errors import Refusal
from craniofacial.face.found import LANDMARKS, PAPER_LANDMARKS
from craniofacial.landmarks.grid import Grid
from craniofacial.landmarks.mirror import label_partners
from craniofacial.landmarks.template import MOST_VERTICES, Layout, shipped_template

METHODS = ("grid", "landmarks", "dense", "mask")
VERSION = 1  # raise it whenever the same recipe would give different points
_GRID_FIELDS = ("planes", "above", "points", "region")


@dataclass(frozen=True)
class Recipe:
    """A method and its settings.

    Attributes
    ----------
    planes, above, points, region
        The `Grid` of the grid method.
    size
        "keep" measures in millimetres; "remove" scales each face to the mean adult's size.
    own_landmarks
        The labels that the user supplies for every scan, in place of automatic ones.
    omit
        Labels that the landmarks method leaves out.
    template
        The user's own mask or base mesh; None for the shipped one.
    """

    method: str = "grid"
    planes: int = 35
    above: int | None = None
    points: int = 35
    region: str | tuple[float, float, float, float] = "face"
    size: str = "keep"
    own_landmarks: tuple[str, ...] = ()
    omit: tuple[str, ...] = ()
    template: Layout | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise Refusal(f"There is no method {self.method!r}; choose from {', '.join(METHODS)}.")
        if self.size not in ("keep", "remove"):
            raise Refusal(f"Size is either keep or remove, not {self.size!r}.")
        if self.template and self.method not in ("dense", "mask"):
            raise Refusal("A template serves the dense and mask methods only.")
        if self.omit and self.method != "landmarks":
            raise Refusal("Only the landmarks method can omit points.")
        # Settings that mean the same are stored the same way, so that equal recipes compare equal.
        object.__setattr__(self, "own_landmarks", _in_standard_order(self.own_landmarks))
        object.__setattr__(self, "omit", tuple(sorted(set(self.omit))))
        if self.method == "grid":
            if self.grid.region == "face":
                object.__setattr__(self, "above", round((self.planes - 1) * (1 - 1 / self.grid.box[3])))
        elif changed := [name for name in _GRID_FIELDS if getattr(self, name) != getattr(Recipe, name)]:
            raise Refusal(f"Only the grid method has {' and '.join(changed)} to set.")
        if self.method == "landmarks" and len(self.labels) < 3:
            raise Refusal("A shape needs at least three landmarks.")

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.planes, self.above, self.points, self.region)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The points' names, in the order of a table's columns."""
        if self.method == "grid":
            return self.grid.labels
        if self.method == "landmarks":
            return tuple(label for label in self.own_landmarks or PAPER_LANDMARKS if label not in self.omit)
        return tuple(f"{self.method}{number}" for number in range(1, self._layout.count + 1))

    @property
    def triangles(self) -> Ints | None:
        """Outward triangles (m, 3) that join the points into a surface; None for the landmarks method."""
        if self.method != "grid":
            return None if self.method == "landmarks" else self._layout.triangles
        index = np.arange(self.planes * self.points).reshape(self.planes, self.points)
        a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
        right = (np.arange(self.points - 1) < (self.points - 1) / 2)[:, None]  # the diagonals mirror each other
        first = np.where(right, np.dstack([a, b, c]), np.dstack([a, b, d]))
        second = np.where(right, np.dstack([a, c, d]), np.dstack([b, c, d]))
        return np.concatenate([first.reshape(-1, 3), second.reshape(-1, 3)])

    @property
    def mirror(self) -> Ints | None:
        """Each point's left-right partner; None if the points are not laid out symmetrically."""
        if self.method != "grid":
            return label_partners(self.labels) if self.method == "landmarks" else self._layout.mirror
        if not np.allclose(self.grid.across, -self.grid.across[::-1]):
            return None
        return np.arange(self.planes * self.points).reshape(self.planes, self.points)[:, ::-1].ravel()

    @property
    def _layout(self) -> Layout:
        return self.template or shipped_template().layout

    def describe(self) -> str:
        """The recipe as a phrase, for messages and methods paragraphs."""
        template = f"the user's template {self.template.fingerprint}" if self.template else "the shipped template"
        count = len(self.labels)
        extent = f"with {self.above} planes above the sellion" if self.region == "face" else f"on region {self.region}"
        method = {
            "grid": f"a {self.planes} × {self.points} grid {extent}",
            "landmarks": f"{count} named landmarks" + (f" (without {', '.join(self.omit)})" if self.omit else ""),
            "dense": f"{count:,} points of a dense surface model on {template}",
            "mask": f"{count:,} points of an anthropometric mask on {template}",
        }[self.method]
        source = f"{len(self.own_landmarks)} supplied landmarks" if self.own_landmarks else "automatic landmarks"
        return f"{method}, from {source}, {'in millimetres' if self.size == 'keep' else 'scaled to one size'}"

    def to_dict(self) -> dict[str, Any]:
        """The recipe as JSON values. It holds no shape."""
        stored: dict[str, Any] = {"version": VERSION, "method": self.method, "size": self.size}
        if self.method == "grid":
            region = self.region if isinstance(self.region, str) else list(self.region)
            stored |= {"planes": self.planes, "above": self.above, "points": self.points, "region": region}
        stored |= {name: list(getattr(self, name)) for name in ("own_landmarks", "omit") if getattr(self, name)}
        if self.template:
            stored["template"] = {
                "fingerprint": self.template.fingerprint,
                "count": self.template.count,
                "triangles": self.template.triangles.tolist(),
                "mirror": None if self.template.mirror is None else self.template.mirror.tolist(),
            }
        return stored

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Recipe":
        """The recipe that `to_dict` stored."""
        try:
            fields = dict(stored)
            fields |= {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
            if (version := fields.pop("version")) > VERSION:
                raise Refusal(f"The recipe has version {version}; this release reads {VERSION}. Update Craniofacial.")
            if layout := fields.get("template"):
                mirror = None if layout["mirror"] is None else np.array(layout["mirror"], int)
                triangles = np.array(layout["triangles"], int).reshape(-1, 3)
                if not 0 <= triangles.min() <= triangles.max() < layout["count"] <= MOST_VERTICES:
                    raise ValueError("its template's triangles and points disagree")
                fields["template"] = Layout(layout["fingerprint"], layout["count"], triangles, mirror)
            return cls(**fields)
        except Refusal:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise Refusal(f"The recipe is damaged ({error}).") from error


def _in_standard_order(labels: Sequence[str]) -> tuple[str, ...]:
    others = (label for label in labels if label not in LANDMARKS)
    return (*(label for label in LANDMARKS if label in labels), *dict.fromkeys(others))
