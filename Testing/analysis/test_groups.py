from dataclasses import replace

import numpy as np
import pytest

from craniofacial.analysis.clusters import cluster_shapes
from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.regions import region_points
from craniofacial.analysis.similarity import rank_similar
from craniofacial.errors import Refusal
from craniofacial.landmarks.procrustes import procrustes_distances
from craniofacial.landmarks.recipe import Recipe


def test_ranking_is_by_procrustes_distance(make_cohort):
    cohort = make_cohort(20)
    ranking = rank_similar(cohort, "head004")
    expected = procrustes_distances(cohort.points, scale=False)[4] / np.sqrt(12)
    assert ranking.rows.tolist() == np.argsort(expected)[1:].tolist()
    np.testing.assert_allclose(ranking.distances, np.sort(expected)[1:])


def test_a_larger_twin_is_found_once_size_is_removed(make_cohort):
    cohort = make_cohort(20)
    cohort.points[9] = 1.4 * cohort.points[4] + 5
    assert rank_similar(cohort, "head004").ids[-1] == "head009"
    ranking = rank_similar(cohort, "head004", size="remove")
    assert ranking.ids[0] == "head009"
    np.testing.assert_allclose(ranking.laid_on_query(cohort.points[9]), cohort.points[4], atol=1e-8)


def test_a_region_ranks_by_that_region_alone(bumped):
    cohort, _ = bumped
    nose, query = region_points(cohort, "nose"), cohort.points[3].copy()
    query[nose] = cohort.points[8, nose] + (cohort.points[3, nose] - cohort.points[8, nose]).mean(axis=0)
    head = Cohort(["query"], query[None], recipe=cohort.recipe)
    assert rank_similar(cohort, head).ids[0] == "h003"
    assert rank_similar(cohort, head, region="nose").ids[0] == "h008"
    assert cohort.points.mean(axis=0)[:, 2].argmax() in nose
    with pytest.raises(Refusal, match="another recipe"):
        rank_similar(cohort, replace(head, recipe=replace(cohort.recipe, size="remove")))


def test_regions_of_named_landmarks(make_cohort):
    cohort = Cohort(["a"], np.zeros((1, 24, 3)), recipe=Recipe("landmarks"))
    nose = {cohort.names[point] for point in region_points(cohort, "nose")}
    assert {"prn", "sn", "al_l", "al_r"} <= nose and not nose & {"sto", "ex_l", "t_r", "gn"}
    with pytest.raises(Refusal, match="list of their names"):
        region_points(make_cohort(), "nose")
    with pytest.raises(Refusal, match="ear: neither a point"):
        region_points(cohort, "ear")


def test_planted_groups_are_found_largest_first(make_cohort):
    cohort, truth = make_cohort(effect=0, posed=False), np.repeat([2, 0, 1], [4, 36, 20])
    for group in range(3):
        cohort.points[truth == group, group] += 12
    result = cluster_shapes(cohort)
    assert result.groups.tolist() == truth.tolist()
    assert result.small.tolist() == [False, False, True]
    assert result.p_value < 0.05
    assert np.linalg.norm(result.means[1] - result.means[2], axis=1)[[1, 2]].min() > 10


def test_one_cloud_is_not_called_types(make_cohort):
    result = cluster_shapes(make_cohort(effect=0), 3)
    assert len(result.counts) == 3 and "continuous variation" in result.verdict
    with pytest.raises(Refusal, match="4 different shapes cannot make 4 groups"):
        cluster_shapes(make_cohort(4), 4)
