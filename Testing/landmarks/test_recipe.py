import json

import numpy as np
import pytest

from craniofacial.errors import Refusal
from craniofacial.face.found import LANDMARKS
from craniofacial.landmarks.names import standard_label
from craniofacial.landmarks.recipe import Recipe
from craniofacial.landmarks.template import Layout, shipped_template
from craniofacial.surface.closest import Locator
from craniofacial.surface.mesh import Mesh

RECIPES = [
    Recipe(),
    Recipe(planes=12, above=0, points=8, size="remove"),
    Recipe(region=(0.1, 0.9, 0.2, 0.8)),
    Recipe(region="nose"),
    Recipe("landmarks", omit=("t_r", "t_l")),
    Recipe("landmarks", own_landmarks=("zy_l", "prn", "zy_r")),
    Recipe("dense"),
    Recipe("mask"),
    Recipe("mask", template=Layout("abc", 3, np.array([[0, 1, 2]]), None)),
]


@pytest.mark.parametrize("recipe", RECIPES, ids=Recipe.describe)
def test_a_stored_recipe_equals_itself_and_no_other(recipe):
    again = Recipe.from_dict(json.loads(json.dumps(recipe.to_dict())))
    assert [other for other in RECIPES if other == again] == [recipe]
    assert again.labels == recipe.labels
    assert np.array_equal(again.triangles, recipe.triangles)


def test_a_default_and_its_value_are_one_recipe():
    assert Recipe(above=Recipe().above) == Recipe() != Recipe(above=Recipe().above - 1)


@pytest.mark.parametrize(
    ("stored", "cause"),
    [({"version": 99}, "version 99"), ({"method": "grid"}, "damaged"), ({"version": 1, "planes": "many"}, "damaged")],
)
def test_a_newer_or_damaged_recipe_is_refused(stored, cause):
    with pytest.raises(Refusal, match=cause):
        Recipe.from_dict(stored)


def test_a_setting_that_would_do_nothing_is_refused():
    with pytest.raises(Refusal, match="planes"):
        Recipe("mask", planes=45)


def test_only_symmetric_layouts_have_a_mirror():
    assert [recipe.mirror is not None for recipe in RECIPES] == [True, False, False, *[True] * 5, False]
    assert Recipe("landmarks", omit=("t_l",)).mirror is None


def test_the_shipped_mask_is_uniform_symmetric_and_on_the_mean_face():
    from craniofacial.face.prior import load_prior

    template = shipped_template()
    points, faces = template.mesh.points, template.mesh.faces
    sides = np.linalg.norm(points[faces] - points[np.roll(faces, 1, axis=1)], axis=2)
    assert 1.5 < np.quantile(sides, 0.05) < np.quantile(sides, 0.95) < 3.5
    assert points[template.layout.mirror] == pytest.approx(points * [-1, 1, 1], abs=1e-4)
    prior = load_prior()
    assert np.quantile(Locator(Mesh(prior.mean, prior.faces)).closest(points).distances, 0.98) < 0.1


def test_labels_are_understood_as_people_write_them():
    written = ["PRN", "exR", "en L", "Left endocanthion", "chelion (right)", "R_al", "Nose tip", "F-1", "zy_l"]
    assert list(map(standard_label, written)) == ["prn", "ex_r", "en_l", "en_l", "ch_r", "al_r", "prn", "F-1", "zy_l"]
    assert tuple(map(standard_label, LANDMARKS)) == LANDMARKS
