"""Grouping a cohort by shape, and saying whether the groups are more than slices of one cloud."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from craniofacial.analysis.cohort import SMALL_GROUP, Cohort
from craniofacial.analysis.frame import Frame, needs_aligning
from craniofacial.analysis.regions import region_points
from craniofacial.analysis.tasks import Progress
from craniofacial.arrays import Bools, Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.landmarks.components import Components, principal_components

COMPONENTS = 30
MOST_TRIED = 8
REFERENCES = 39
_STARTS = 10
_MOST_JUDGED = 1000  # heads, for the silhouette and for the comparison with one cloud


@dataclass(frozen=True, eq=False)
class Clustering:
    """Groups of heads, numbered from 0, largest first.

    Attributes
    ----------
    groups, distances
        Each head's group, and its root mean square distance over the `region`'s points from that group's mean.
    mean, means
        The whole cohort's mean shape (points, 3), and each group's (groups, points, 3).
    small
        Whether each group has too few people for its mean to be shared.
    silhouettes
        For each number of groups that was tried, from 0 (they overlap) to 1 (they stand far apart).
    p_value
        How often one Gaussian cloud with the cohort's spread falls into groups as tight.
    """

    groups: Ints
    distances: Floats
    mean: Floats
    means: Floats
    small: Bools
    region: Ints
    size: str
    aligned: bool
    components: Components
    silhouettes: dict[int, float]
    p_value: float

    @property
    def counts(self) -> Ints:
        return np.bincount(self.groups)

    @property
    def verdict(self) -> str:
        if self.p_value <= 0.05:
            return f"The groups are tighter than those cut from one Gaussian cloud (p = {self.p_value:.3f})."
        return (
            f"The groups are no tighter than those cut from one Gaussian cloud (p = {self.p_value:.2f}): "
            "read them as slices of continuous variation, not as types."
        )


def cluster_shapes(
    cohort: Cohort,
    count: int | None = None,
    *,
    region: str | Sequence[str] = "face",
    size: str = "keep",
    seed: int = 0,
    progress: Progress | None = None,
) -> Clustering:
    """K-means on the leading components of a region; without a `count`, the one with the best silhouette."""
    from sklearn.metrics import silhouette_score

    different = len(cohort.ids) - sum(len(rows) - 1 for rows in cohort.duplicates)
    if different < 3 or not 2 <= (2 if count is None else count) < different:
        raise Refusal(
            f"{different} different shapes cannot make {count or 2} groups: that takes more shapes than groups."
        )
    size, chosen, align = cohort.size_after(size), region_points(cohort, region), needs_aligning(cohort, "auto")
    placed = judged = Frame.learn(cohort.points, align=align, size=size).place(cohort.points)
    if len(chosen) < len(cohort.names):
        part, align = cohort.points.take(chosen, axis=1), True
        judged = Frame.learn(part, align=align, size=size).place(part)
    components = principal_components(judged, COMPONENTS)
    if not len(components.axes):
        raise Refusal("The shapes do not differ, so they cannot be grouped.")

    rng, by_id = np.random.default_rng(seed), np.argsort(cohort.ids)
    scores, sample = components.scores[by_id], rng.permutation(len(by_id))[:_MOST_JUDGED]
    counts = [count] if count else range(2, min(MOST_TRIED, different - 1) + 1)
    found, silhouettes = {}, {}
    for done, each in enumerate(counts, start=1):
        found[each] = _k_means(scores, each, seed)[0]
        # One head of every group joins the sample, which might otherwise miss a small one.
        rows = np.union1d(sample, np.unique(found[each], return_index=True)[1])
        silhouettes[each] = float(silhouette_score(scores[rows], found[each][rows]))
        if progress:
            progress(done, len(counts), "groupings")
    best = max(silhouettes, key=silhouettes.__getitem__)
    groups = np.empty(len(by_id), int)
    groups[by_id] = np.argsort(np.argsort(-np.bincount(found[best]), kind="stable"))[found[best]]

    distances, means = np.empty(len(groups)), []
    for members in (groups == group for group in range(groups.max() + 1)):
        distances[members] = np.sqrt(3 * np.square(judged[members] - judged[members].mean(axis=0)).mean(axis=(1, 2)))
        means.append(placed[members].mean(axis=0))
    return Clustering(
        groups=groups,
        distances=distances,
        mean=placed.mean(axis=0),
        means=np.array(means),
        small=np.array([len(set(cohort.people[groups == group])) < SMALL_GROUP for group in range(best)]),
        region=chosen,
        size=size,
        aligned=align,
        components=components,
        silhouettes=silhouettes,
        p_value=_chance_of_one_cloud(scores[sample], best, rng),
    )


def _k_means(scores: Floats, count: int, seed: int, starts: int = _STARTS) -> tuple[Ints, float]:
    """Each head's group, and the share of the variance that is left within the groups."""
    from sklearn.cluster import KMeans

    result = KMeans(count, n_init=starts, random_state=seed).fit(scores)
    return result.labels_, result.inertia_ / (scores.var(axis=0).sum() * len(scores))


def _chance_of_one_cloud(scores: Floats, count: int, rng: np.random.Generator) -> float:
    count = min(count, len(scores) - 1)
    clouds = rng.normal(size=(REFERENCES, *scores.shape)) * scores.std(axis=0)
    own, *others = (_k_means(each, count, 0, starts=3)[1] for each in (scores, *clouds))
    return (1 + sum(other <= own for other in others)) / (1 + REFERENCES)
