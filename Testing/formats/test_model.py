import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.settings import Settings
from craniofacial.analysis.training import train
from craniofacial.errors import Refusal
from craniofacial.formats.model import model_from_dict, model_to_dict, read_model, write_model
from craniofacial.landmarks.recipe import Recipe

RNG = np.random.default_rng(0)
COHORT = Cohort(
    [f"PERSON{n}" for n in range(30)],
    30 * RNG.normal(size=(9, 3)) + RNG.normal(size=(30, 9, 3)) + 3 * np.eye(9, 3) * (np.arange(30) % 3)[:, None, None],
    ["a", "b", "ç"] * 10,
    covariates={"age": RNG.uniform(1, 9, 30), "site": ["x", "y"] * 15},
    recipe=Recipe(planes=3, points=3),
)


@pytest.fixture(scope="module")
def model():
    return train(
        COHORT, Settings(pca=True, size="remove", align="procrustes", adjust=("age", "site"), folds=2, resamples=2)
    ).model


def test_a_stored_model_predicts_exactly_the_same(model, tmp_path):
    write_model(tmp_path / "model.json", model)
    again = read_model(tmp_path / "model.json")
    assert model_to_dict(again) == model_to_dict(model)
    assert again.settings == model.settings and again.recipe == model.recipe
    np.testing.assert_array_equal(again.predict(COHORT).probabilities, model.predict(COHORT).probabilities)


def test_it_holds_nothing_for_each_person(model):
    stored = model_to_dict(model)
    assert "PERSON" not in json.dumps(stored)
    assert not [key for key, value in stored.items() if isinstance(value, list) and {29, 30} & set(np.shape(value))]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "model of version 2"),
        ({"format": "other"}, "not a Craniofacial model"),
        ({"weights": [[1, 2, 3]]}, "weights must be 3 × 9 × 3"),
        ({"intercepts": [0, 0, None]}, "intercepts must be 3 finite"),
    ],
)
def test_newer_and_damaged_files_are_refused_by_name(model, tmp_path, change, message):
    (tmp_path / "m.json").write_text(json.dumps(model_to_dict(model) | change))
    with pytest.raises(Refusal, match=f"Cannot read m.json: .*{message}"):
        read_model(tmp_path / "m.json")


@given(data=st.data(), value=st.sampled_from([None, "x", -1, 1e400, [], {}, [[1]], {"name": 1}]))
def test_any_damage_is_refused_or_harmless(model, data, value):
    stored = model_to_dict(model)
    key = data.draw(st.sampled_from(sorted(stored)))
    try:
        damaged = model_from_dict(stored | {key: value})
    except Refusal:
        return
    assert np.isfinite(damaged.predict(COHORT).probabilities).all()
