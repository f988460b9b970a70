"""From a scan to its points, by any method."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from craniofacial.arrays import Bools, Floats
from craniofacial.errors import Refusal
from craniofacial.face.cleaning import cleaned_head, touching
from craniofacial.face.finder import find_face
from craniofacial.face.found import LANDMARKS, PAPER_LANDMARKS, Face
from craniofacial.landmarks.dense import dense_points
from craniofacial.landmarks.grid import MOST_ESTIMATED, sample_grid
from craniofacial.landmarks.mask import mask_points
from craniofacial.landmarks.mirror import opposite
from craniofacial.landmarks.onto_scan import Matcher
from craniofacial.landmarks.recipe import Recipe
from craniofacial.landmarks.shape import Shape
from craniofacial.landmarks.template import Template, shipped_template
from craniofacial.surface.mesh import Mesh, transform_points

_TRAGION_REACH = 8.0  # mm


def extract_shape(
    mesh: Mesh,
    recipe: Recipe,
    face: Face | None = None,
    *,
    given: Mapping[str, Floats] | None = None,
    template: Template | None = None,
) -> tuple[Face, Shape]:
    """The face on a scan, found unless passed in, and the recipe's points on it, in the face frame.

    `given` holds the user's landmarks in the scan's coordinates, also those that `face` was found with.
    `template` is needed only by a recipe that names the user's own.
    """
    given = given or {}
    if missing := [label for label in recipe.own_landmarks if label not in given and label not in recipe.omit]:
        raise Refusal(f"These shapes are made from supplied landmarks, and this scan lacks {', '.join(missing)}.")
    face = face or find_face(mesh, given=standard_landmarks(given))
    placed = {label: transform_points(face.pose, point) for label, point in given.items()}
    named = {**face.landmarks, **placed}
    lefts = (label for label in LANDMARKS if label.endswith("_l") and (label in given or opposite(label) in given))
    if crossed := [label for label in lefts if named[label][0] < named[opposite(label)][0]]:
        raise Refusal(f"Left and right are swapped at {', '.join(crossed)}: _l and _r are the subject's own sides.")
    if recipe.method == "grid":
        return face, sample_grid(mesh, face, recipe.grid)
    if recipe.method == "landmarks":
        face = _with_tragions(mesh, face, [label for label in recipe.labels if label not in given])
        points = np.array([placed[label] if label in placed else face.landmarks[label] for label in recipe.labels])
        estimated = np.array([label in face.unseen and label not in given for label in recipe.labels])
        return face, Shape(points, recipe.labels, estimated)
    points, estimated = _template_points(
        cleaned_head(mesh, face), face, placed, recipe, _template_for(recipe, template)
    )
    if estimated.mean() > MOST_ESTIMATED:
        raise Refusal(f"The scan has no surface for {estimated.mean():.0%} of the template's points.")
    return face, Shape(points, recipe.labels, estimated)


def named_landmarks(face: Face) -> Shape:
    """All of a face's named landmarks; those where the scan has no surface are marked as estimated."""
    points = np.array([face.landmarks[label] for label in LANDMARKS])
    return Shape(points, LANDMARKS, np.array([label in face.unseen for label in LANDMARKS]))


def standard_landmarks(given: Mapping[str, Floats]) -> dict[str, Floats]:
    """Those of the user's landmarks that the face finder knows."""
    return {label: point for label, point in given.items() if label in LANDMARKS}


def table_points(face: Face, shape: Shape, recipe: Recipe) -> Floats:
    """A shape's points (k, 3) as a table of this recipe holds them, and as a model must be given them.

    A named landmark that the scan does not show is NaN: the prior's guess is no measurement.
    """
    if recipe.size == "keep" and face.units is None:
        raise Refusal(
            "The scan's size fits none of mm, cm and m, so it cannot join shapes that keep size. "
            "State its units, or remove size."
        )
    points = shape.points / (face.size if recipe.size == "remove" else 1.0)
    return np.where(shape.estimated[:, None], np.nan, points) if recipe.method == "landmarks" else points


def _with_tragions(mesh: Mesh, face: Face, wanted: Sequence[str]) -> Face:
    """Where no ear was recognised but skin lies just where the fitted head has its tragion, that skin, and a flag."""
    for label in ("t_r", "t_l"):
        if label not in wanted or label not in face.unseen:
            continue
        scan, expected = mesh.transformed(face.pose), face.landmarks[label]
        near = touching(scan, np.linalg.norm(scan.points - expected, axis=1) < _TRAGION_REACH * face.size)
        if near.any() and (matches := Matcher(scan).match(expected[None])).covered[0]:
            doubt = f"No ear was recognised at {label}; it is on the skin nearest to where one is expected."
            landmarks = {**face.landmarks, label: matches.points[0]}
            face = replace(face, landmarks=landmarks, unseen=face.unseen - {label}, flags=(*face.flags, doubt))
    return face


def _template_for(recipe: Recipe, template: Template | None) -> Template:
    if recipe.template != (template.layout if template else None):
        raise Refusal(f"These shapes need the template that they were made with: {recipe.describe()}.")
    return template or shipped_template()


def _template_points(
    scan: Mesh, face: Face, placed: Mapping[str, Floats], recipe: Recipe, template: Template
) -> tuple[Floats, Bools]:
    pins = {label: point for label, point in placed.items() if label in template.landmarks}
    if recipe.method == "mask":
        return mask_points(scan, template, face.fitted, pins)
    guides = {**{label: face.landmarks[label] for label in PAPER_LANDMARKS}, **pins}
    on_template = np.array([template.landmarks[label] for label in guides])
    return dense_points(scan, template, np.array(list(guides.values())), on_template)
