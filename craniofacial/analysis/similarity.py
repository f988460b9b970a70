"""Ranking a cohort by likeness to one head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.frame import Frame
from craniofacial.analysis.model import require_alike
from craniofacial.analysis.regions import region_points
from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal, listing
from craniofacial.landmarks.procrustes import centroid_sizes
from craniofacial.surface.align import similarity
from craniofacial.surface.mesh import transform_points


@dataclass(frozen=True, eq=False)
class Ranking:
    """The cohort's heads, likest first: their `ids`, their `rows` in the cohort, and their `distances`.

    A distance is the root mean square, in millimetres, over the points of the `region`, once the head is laid on
    the `query` (points, 3) by those points. With `size` removed, it is first scaled to the query's size.
    """

    query_id: str
    query: Floats
    region: Ints
    size: str
    ids: list[str]
    rows: Ints
    distances: Floats

    def laid_on_query(self, shape: Floats) -> Floats:
        """A whole shape (points, 3), placed as it was for its distance."""
        if self.size == "remove":
            shape = shape * centroid_sizes(self.query[self.region]) / centroid_sizes(shape[self.region])
        return transform_points(similarity(shape[self.region], self.query[self.region], scaling=False), shape)


def rank_similar(
    cohort: Cohort, query: str | Cohort, *, region: str | Sequence[str] = "face", size: str = "keep"
) -> Ranking:
    """Rank the cohort by likeness to `query`: the id of one of its heads, which is left out, or a cohort of one."""
    rows = np.arange(len(cohort.ids))
    if isinstance(query, str):
        if query not in cohort.ids:
            raise Refusal(f"No head has the id {query}; the ids are {listing(cohort.ids, 3)}.")
        own = list(cohort.ids).index(query)
        name, shape, rows = query, cohort.points[own], np.delete(rows, own)
    else:
        if len(query.ids) != 1:
            raise Refusal(f"The query must be one head, not {len(query.ids):,}.")
        require_alike(query, cohort.recipe, cohort.names, "the cohort's")
        name, shape = query.ids[0], query.points[0]
    if not len(rows):
        raise Refusal("There is no other head to rank.")
    chosen, size = region_points(cohort, region), cohort.size_after(size)
    target = shape[chosen] - shape[chosen].mean(axis=0)
    frame = Frame(target, float(centroid_sizes(target)) if size == "remove" else None)
    aligned = frame.place(cohort.points.take(chosen, axis=1))
    aligned -= target
    distances = np.sqrt(np.einsum("hpi,hpi->h", aligned, aligned) / len(chosen))[rows]
    order = np.lexsort((np.array(cohort.ids)[rows], distances))
    return Ranking(name, shape, chosen, size, [cohort.ids[row] for row in rows[order]], rows[order], distances[order])
