from dataclasses import replace

import numpy as np
import pytest

from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.noise import noise_scales
from craniofacial.analysis.procedure import fit
from craniofacial.analysis.settings import Settings
from craniofacial.analysis.training import train
from craniofacial.analysis.validation import shape_source
from craniofacial.errors import Refusal
from craniofacial.lasso import SparseGroupLogistic
from craniofacial.lasso.classes import probabilities

QUICK = Settings(folds=3, resamples=10)


@pytest.mark.parametrize("pca", [False, True])
def test_the_overlay_finds_a_planted_region(bumped, pca):
    cohort, centre = bumped
    model = train(cohort, replace(QUICK, pca=pca)).model
    away = np.linalg.norm(model.mean[:, :2] - centre, axis=1)
    heaviest = model.points_above()[0]
    assert away[heaviest] < 12  # where the bump is over 1 mm high
    assert model.weights[0, heaviest, 2] > 0.7 * model.strength[heaviest]  # forward means raised
    assert model.frequency[heaviest] >= 0.5
    assert model.frequency[away < 10].mean() > 3 * model.frequency[away > 30].mean()
    pushed = (model.pushed("raised") - model.pushed("plain"))[:, 2]
    assert pushed[away.argmin()] - np.median(pushed[(away > 25) & (away < 35)]) == pytest.approx(3, abs=0.8)


def test_a_large_table_is_classified_as_its_heads_are_in_a_small_one(bumped):
    cohort, copies = bumped[0], 25
    model = train(cohort, replace(QUICK, pca=True)).model
    many = Cohort([str(n) for n in range(100 * copies)], np.tile(cohort.points, (copies, 1, 1)), recipe=cohort.recipe)
    small, large = model.predict(cohort), model.predict(many)
    np.testing.assert_allclose(large.probabilities, np.tile(small.probabilities, (copies, 1)), atol=1e-9)
    np.testing.assert_allclose(large.novelty, np.tile(small.novelty, copies), atol=1e-9)


@pytest.mark.parametrize("pca", [False, True])
@pytest.mark.parametrize("size", ["keep", "remove"])
def test_weights_on_points_give_the_scores_of_the_fit(make_cohort, pca, size):
    covariates = {"age": np.linspace(3, 70, 60), "site": ["x", "y", "z"] * 20}
    cohort, everyone = make_cohort(covariates=covariates), np.arange(60)
    settings = replace(QUICK, pca=pca, size=size, adjust=("age", "site"))
    chosen = fit(shape_source(cohort, settings)(everyone), cohort.codes, cohort.people, everyone, settings)
    predicted = train(cohort, settings).model.predict(cohort).probabilities
    np.testing.assert_allclose(predicted, probabilities(chosen.scores(everyone)), atol=1e-7)


def test_without_scaling_a_fixed_penalty_is_the_papers_equation(make_cohort):
    cohort = make_cohort(posed=False)
    model = train(cohort, replace(QUICK, pca=False, align="none", scale=False, penalty=8, l1_ratio=0.25)).model
    expected = SparseGroupLogistic(2, 6).fit(cohort.points.reshape(60, -1), cohort.labels).coef_
    np.testing.assert_allclose(model.weights.reshape(1, -1), expected, atol=1e-4)


def test_a_difference_of_size_alone_goes_with_size(make_cohort):
    cohort = make_cohort(effect=0)
    cohort.points[1::2] *= 1.1
    kept, removed = (train(cohort, replace(QUICK, size=size)) for size in ("keep", "remove"))
    assert kept.validation.accuracy.value > 0.95 and removed.validation.accuracy.value < 0.65
    assert removed.alone["centroid size"].accuracy.value == 1


def test_a_difference_that_a_covariate_explains_goes_with_it(make_cohort):
    rng, cohort = np.random.default_rng(1), make_cohort(120, effect=0, posed=False)
    age = rng.normal(20 + 12 * cohort.codes, 6)
    cohort.points[:, 4, 1] += age
    cohort = replace(cohort, covariates={"age": age})
    plain, adjusted = (train(cohort, replace(QUICK, adjust=adjust)) for adjust in ((), ("age",)))
    assert plain.validation.accuracy.value > 0.75 and adjusted.validation.accuracy.value < 0.6
    assert adjusted.alone["age"].accuracy.value > 0.75
    with pytest.raises(Refusal, match="each head's age must be given"):
        adjusted.model.predict(replace(cohort, covariates={}))
    with pytest.raises(Refusal, match="age is missing for head003"):
        adjusted.model.predict(replace(cohort, covariates={"age": np.where(np.arange(120) == 3, np.nan, age)}))


def test_sites_numbered_1_2_3_are_categories(make_cohort):
    site = np.array([1.0, 2.0, 3.0, 2.0] * 20)
    cohort = make_cohort(80, effect=8, covariates={"site": site})
    result = train(cohort, replace(QUICK, adjust=("site",)))
    assert result.model.covariates[0].levels == ("1", "2", "3")
    assert result.validation.accuracy.value < 0.65


def test_three_classes(make_cohort):
    cohort = make_cohort(effect=0, posed=False, labels=["x", "y", "z"] * 20)
    for code in range(3):
        cohort.points[code::3, code] += 4
    result = train(cohort, replace(QUICK, pca=False))
    assert result.validation.accuracy.value > 0.9
    assert np.linalg.norm(result.model.weights, axis=2).argmax(axis=1).tolist() == [0, 1, 2]


def test_only_heads_unlike_the_training_heads_are_flagged(bumped):
    cohort, _ = bumped
    model = train(
        replace(cohort, ids=cohort.ids[:70], points=cohort.points[:70], labels=cohort.labels[:70]), QUICK
    ).model
    new = replace(cohort, ids=cohort.ids[70:], points=cohort.points[70:], labels=())
    assert sum(map(bool, model.predict(new).flags)) <= 2
    dented = new.points - [0, 0, 12] * (np.linalg.norm(model.mean[:, :2] - [-35, -45], axis=1) < 11)[:, None]
    for points in (dented, new.points * 0.75, new.points[:, ::-1]):
        assert np.mean(model.predict(replace(new, points=points)).novelty > 1) > 0.9


def test_the_mean_of_a_small_class_is_not_kept(make_cohort):
    model = train(make_cohort(labels=["rare"] * 4 + ["usual"] * 56), QUICK).model
    assert model.shifts is None
    with pytest.raises(Refusal, match="fewer than 5 people"):
        model.pushed("rare")


def test_noise_is_told_from_common_variation():
    rng = np.random.default_rng(0)
    values = 5 * rng.normal(size=(300, 4)) @ rng.normal(size=(4, 600)) + rng.normal(size=(300, 600))
    values[:, :150] += 3 * rng.normal(size=(300, 150))
    scales = noise_scales(values - values.mean(axis=0))
    assert np.median(scales[:150]) / np.median(scales[150:]) == pytest.approx(2.8, abs=0.3)
    np.testing.assert_allclose(noise_scales((values - values.mean(axis=0))[::-1, ::-1]), scales[::-1])
