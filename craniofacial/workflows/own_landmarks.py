"""The user's own landmarks and template, matched to scans."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from craniofacial.arrays import Floats
from craniofacial.errors import Refusal, listing
from craniofacial.face.found import LANDMARKS
from craniofacial.formats.labels import match_ids
from craniofacial.formats.markups import Markups, read_markups, read_points
from craniofacial.formats.meshes import LPS_TO_RAS
from craniofacial.formats.shapes import ShapeTable, read_shapes
from craniofacial.landmarks.names import standard_labels
from craniofacial.landmarks.recipe import Recipe
from craniofacial.landmarks.template import Template, own_template
from craniofacial.workflows.batch import Item
from craniofacial.workflows.scans import open_scan

_SAYS_LANDMARKS = re.compile(r"[ ._-](landmarks?|lmks?|lms?|points|fiducials|markups)$", re.IGNORECASE)


def read_template(path: Path, landmarks: Path | None) -> Template:
    """A user's mask or base mesh, which is placed as any scan is."""
    given = read_points(landmarks) if landmarks else {}
    try:
        mesh, face = open_scan(path, given=given)
    except Refusal as refusal:
        raise Refusal(f"The template cannot be used. {refusal}") from None
    return own_template(mesh, face, given)


def with_own_landmarks(
    items: Sequence[Item], source: Path, recipe: Recipe, template: Template | None = None
) -> tuple[list[Item], Recipe]:
    """Items that carry their landmarks, and the recipe that asks for them: the labels that most of them have."""
    if len(items) == 1 and source.is_file():
        markups = read_markups(source)
        table = ShapeTable([items[0].id], markups.points[None] * LPS_TO_RAS, markups.labels)
    else:
        table = read_shapes(source)
    ids, labels = [item.id for item in items], standard_labels(table.labels, source.name)
    bare = {_SAYS_LANDMARKS.sub("", name): name for name in table.ids}
    matches = {scan_id: bare[name] for scan_id, name in match_ids(ids, bare).items()} | match_ids(ids, table.ids)
    if not matches:
        raise Refusal(f"The landmarks are for {listing(table.ids, 3)}, and the scans are {listing(ids, 3)}.")
    by_name = dict(zip(table.ids, table.points * LPS_TO_RAS, strict=True))
    points = {scan_id: Markups(by_name[name], labels).by_label() for scan_id, name in matches.items()}
    counts = Counter(label for each in points.values() for label in each)
    usable = labels if recipe.method == "landmarks" else (*LANDMARKS, *(template.landmarks if template else ()))
    wanted = tuple(label for label in labels if label in usable and 2 * counts[label] >= len(points))
    if not wanted:
        raise Refusal(
            f"The {recipe.method} method knows none of the labels {listing(labels, 5)}; "
            f"name the landmarks from {' '.join(LANDMARKS)}."
        )
    items = [
        replace(item, options={**item.options, "landmarks": {k: own[k].tolist() for k in wanted if k in own}})
        for item in items
        for own in [points.get(item.id, {})]
    ]
    return items, replace(recipe, own_landmarks=wanted)


def supplied_points(item: Item) -> dict[str, Floats]:
    """The landmarks that `with_own_landmarks` gave an item."""
    return {label: np.array(point) for label, point in item.options.get("landmarks", {}).items()}
