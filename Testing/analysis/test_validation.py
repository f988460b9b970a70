from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.stats import binomtest
from sklearn import metrics

from craniofacial.analysis import figures, folds
from craniofacial.analysis.features import GramSource, principal_axes
from craniofacial.analysis.procedure import fit
from craniofacial.analysis.settings import Settings
from craniofacial.analysis.validation import cross_validate, shape_source
from craniofacial.errors import Refusal
from craniofacial.landmarks.distances import distance_gram

QUICK = Settings(folds=4)


def test_shapes_in_any_pose_are_aligned_by_default(make_cohort):
    assert cross_validate(make_cohort(effect=6), QUICK).accuracy.value > 0.95
    assert cross_validate(make_cohort(effect=6), replace(QUICK, align="none")).accuracy.value < 0.7


def test_columns_with_no_common_form_are_not_scrambled_by_aligning(make_cohort):
    points = np.random.default_rng(0).normal(size=(60, 30, 3))
    points[1::2, 3, 0] += 5
    assert cross_validate(make_cohort(points=points), QUICK).accuracy.value > 0.9


@pytest.mark.parametrize("pca", [None, True, False])
def test_labels_that_mean_nothing_score_at_chance(make_cohort, pca):
    scores = [cross_validate(make_cohort(50, 0, seed), replace(QUICK, pca=pca)).accuracy.value for seed in range(8)]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("pca", [True, False])
@pytest.mark.parametrize("size", ["keep", "remove"])
def test_nothing_is_learnt_from_the_test_heads(make_cohort, pca, size):
    """Whatever is done to the other test heads and to the test labels, a test head's score stays the same."""
    rng, settings = np.random.default_rng(0), Settings(pca=pca, size=size, adjust=("age",))
    cohort = make_cohort(covariates={"age": rng.uniform(5, 60, 60)})
    points, age, codes = cohort.points.copy(), cohort.covariates["age"].copy(), cohort.codes.copy()
    points[:10], age[:10], codes[:20] = 300 * rng.normal(size=(10, 12, 3)), 1000.5, 1 - codes[:20]
    train, scores = np.arange(20, 60), []
    for each, labels in ((cohort, cohort.codes), (replace(cohort, points=points, covariates={"age": age}), codes)):
        chosen = fit(shape_source(each, settings)(train), labels, each.people, train, settings)
        scores.append(chosen.scores(np.arange(10, 20)))
    assert np.ptp(scores[0]) > 1
    np.testing.assert_allclose(*scores, atol=1e-9)


def test_the_order_of_rows_changes_nothing(make_cohort):
    cohort, order = make_cohort(posed=False), np.random.default_rng(0).permutation(60)
    mixed = replace(
        cohort,
        ids=[cohort.ids[i] for i in order],
        points=cohort.points[order],
        labels=[cohort.labels[i] for i in order],
    )
    first, second = (cross_validate(each, replace(QUICK, align="none")) for each in (cohort, mixed))
    np.testing.assert_allclose(first.probabilities[order], second.probabilities, atol=1e-4)


def test_repeated_scans_and_copies_cannot_inflate_the_score(make_cohort):
    people = make_cohort(24, effect=0, posed=False)
    copies = make_cohort(96, points=np.tile(people.points, (4, 1, 1)))
    rescans = replace(copies, points=copies.points + np.random.default_rng(0).normal(0, 0.01, copies.points.shape))
    assert cross_validate(rescans, QUICK).accuracy.value > 0.9
    for cohort in (copies, replace(rescans, subjects=[str(n % 24) for n in range(96)])):
        result = cross_validate(cohort, QUICK)
        assert (result.folds.reshape(4, 24) == result.folds[0, :24]).all()
        assert result.accuracy.value < 0.75
        assert result.accuracy.high - result.accuracy.low > 0.3  # as wide as for 24 people


def test_subjects_and_copies_chain_into_one_person(make_cohort):
    cohort = make_cohort(6, subjects=["p", "p", "q", "q", "", ""])
    cohort.points[2] = cohort.points[1]
    assert cohort.people.tolist() == [0, 0, 0, 0, 1, 2]


@pytest.mark.parametrize("width", [40, 600])
def test_levelling_evens_the_leading_components_and_raises_none(width):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(100, width)) * 0.9 ** np.arange(width)
    values -= values.mean(axis=0)
    plain, level = ((values @ principal_axes(values, levelled=each)).std(axis=0) for each in (False, True))
    assert plain[0] / plain[9] > 2 and level[0] / level[9] < 1.1
    assert (level <= plain).all() and level[-1] == pytest.approx(plain[-1], rel=0.01)


def test_components_are_chosen_in_bands_or_singly_as_in_the_paper(make_cohort):
    cohort, rows = make_cohort(), np.arange(60)
    counts = {}
    for scale in (True, False):
        settings = Settings(pca=True, scale=scale)
        weights = fit(shape_source(cohort, settings)(rows), cohort.codes, cohort.people, rows, settings).fits.weights
        counts[scale] = set(np.count_nonzero(weights[0, :30].reshape(3, 10), axis=1).tolist())
    assert 10 in counts[True] and counts[True] <= {0, 10}
    assert counts[False] - {0, 10}


def test_a_gram_matrix_gives_what_its_vectors_would(make_cohort):
    cohort, train = make_cohort(), np.arange(15, 60)
    vectors, covariates = np.array([pdist(shape) for shape in cohort.points]), np.arange(60.0)[:, None]
    design = np.column_stack([np.ones(60), covariates])
    vectors -= design @ np.linalg.lstsq(design[train], vectors[train])[0]
    expected = vectors @ np.linalg.svd(vectors[train], full_matrices=False)[2][:20].T
    gram = distance_gram(cohort.points)
    np.testing.assert_allclose(
        np.abs(GramSource(gram, covariates, False)(train)[0].columns[:, :20]), np.abs(expected), atol=1e-6
    )
    result = cross_validate(cohort, Settings(pca=True, folds=4, repeats=3), gram=gram)
    assert result.accuracy.value == pytest.approx(result.accuracies.mean()) and result.accuracy.value > 0.75
    assert (result.folds[0] != result.folds[1]).any()


def test_permutations_find_a_real_difference_and_not_a_false_one(make_cohort):
    settings = Settings(pca=False, folds=3, permutations=19)
    real = cross_validate(make_cohort(30, effect=6), settings)
    assert real.p_value == 1 / 20
    assert real.shuffled.mean() == pytest.approx(0.5, abs=0.06)
    assert cross_validate(make_cohort(30, effect=0), settings).p_value > 0.1


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 25)), min_size=3, max_size=80), st.integers(2, 6))
def test_folds_and_shuffles_keep_people_whole(heads, count):
    (codes, people), rng = np.array(heads).T, np.random.default_rng(0)
    dealt = folds.deal(codes, people, count, rng)
    shuffled = folds.shuffled(codes, people, dealt, rng)
    for person in set(people):
        assert len(set(dealt[people == person])) == 1
        assert len(set(shuffled[people == person])) == len(set(codes[people == person]))
    alone = folds.deal(codes, np.arange(len(codes)), count, rng)
    assert all(np.ptp(np.bincount(alone[codes == code], minlength=count)) <= 1 for code in set(codes))


def test_figures_agree_with_scikit_learn_and_scipy(make_cohort):
    result = cross_validate(make_cohort(effect=2, labels=["a", "b"] * 22 + ["a"] * 16), QUICK)
    codes, predicted, chances = result.codes, result.probabilities.argmax(axis=1), result.probabilities[:, 1]
    assert result.baseline == 38 / 60
    assert result.balanced_accuracy.value == pytest.approx(metrics.balanced_accuracy_score(codes, predicted))
    assert result.auc.value == pytest.approx(metrics.roc_auc_score(codes, chances))
    assert metrics.auc(*result.roc_curves()["b"]) == pytest.approx(result.auc.value)
    assert (result.confusion == metrics.confusion_matrix(codes, predicted)).all()
    wilson = binomtest(int((codes == predicted).sum()), 60).proportion_ci(method="wilson")
    assert (result.accuracy.low, result.accuracy.high) == pytest.approx(tuple(wilson))


def test_the_auc_interval_covers_the_truth_and_is_wide_for_a_perfect_small_class():
    rng, positive = np.random.default_rng(0), np.arange(60) < 20
    areas = [figures.area_under_curve(rng.normal(size=60) + positive, positive) for _ in range(400)]
    covered = [each.low <= 0.7602 <= each.high for each in (figures.area_interval(area, 20, 40) for area in areas)]
    assert 0.92 < np.mean(covered) < 0.99
    assert figures.area_interval(1.0, 5, 250).low < 0.85


def test_a_model_with_no_weights_answers_the_largest_class(make_cohort):
    result = cross_validate(make_cohort(labels=["a"] * 9 + ["b"] * 51), Settings(pca=False, penalty=1e9))
    assert (result.accuracy.value, result.balanced_accuracy.value, result.auc.value) == (51 / 60, 0.5, 0.5)


def test_five_against_250(make_cohort):
    cohort = make_cohort(255, effect=0, posed=False, labels=["case"] * 5 + ["control"] * 250)
    cohort.points[:5, 2] += 5
    result = cross_validate(cohort, Settings())
    assert result.fold_count == 5
    assert result.balanced_accuracy.value > 0.98 and result.balanced_accuracy.low < 0.85


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"labels": ["a"] * 60}, "one class, a"),
        ({"labels": ["a"] * 58 + ["b"] * 2}, "b has 2"),
        ({"labels": ["a", "b"] * 29 + ["a", ""]}, "missing for head059"),
        ({"subjects": ["x", "y"] * 30}, "a has 1, b has 1. Scans of one subject"),
        ({"ids": ["x"] * 2 + [str(n) for n in range(58)]}, "repeated: x"),
        ({"points": np.where(np.arange(60)[:, None, None] == 7, np.nan, np.ones((60, 3, 3)))}, "head007 lacks"),
    ],
)
def test_what_cannot_be_learnt_is_refused_by_name(make_cohort, fields, message):
    with pytest.raises(Refusal, match=message):
        cross_validate(make_cohort(**fields), QUICK)
