"""The page that `cluster` writes."""

import numpy as np

from craniofacial.analysis.clusters import REFERENCES, Clustering
from craniofacial.analysis.cohort import SMALL_GROUP, Cohort
from craniofacial.report.page import render_page
from craniofacial.report.pictures import colour_bar, diverging_colours
from craniofacial.report.plots import line_chart, scatter_chart
from craniofacial.report.shapes import outward, shape_pictures

_MOST_NAMED = 5


def clusters_page(cohort: Cohort, clustering: Clustering, shareable: bool) -> str:
    """Each group's mean face; if `shareable`, without ids and the means of small groups."""
    triangles, unit = (cohort.recipe.triangles, "mm") if cohort.recipe else (None, "")
    reach = np.array([outward(clustering.mean, triangles, mean - clustering.mean) for mean in clustering.means])
    hidden = clustering.small & shareable
    limit = float(np.abs(reach[~hidden]).max(initial=0))
    typical, groups = np.argsort(clustering.distances, kind="stable"), []
    for group, mean in enumerate(clustering.means):
        colours = diverging_colours(reach[group], limit)
        named = typical[clustering.groups[typical] == group][: 0 if shareable else _MOST_NAMED]
        pictures = [] if hidden[group] else shape_pictures(mean, triangles, colours, (0, 60), 220)
        groups.append((clustering.counts[group], pictures, [cohort.ids[row] for row in named]))
    names = [f"Group {number + 1}" for number in range(len(groups))]
    tried = len(clustering.silhouettes) > 1
    return render_page(
        "clusters.html",
        title="Groups by shape",
        shows_faces=bool((clustering.small & ~hidden).any()),
        clustering=clustering,
        groups=groups,
        shapes=cohort.recipe.describe() if cohort.recipe else f"{len(cohort.names):,} supplied points",
        bar=colour_bar(limit, diverging=True, unit=unit),
        scatter=scatter_chart(clustering.components, clustering.groups, names),
        silhouettes=line_chart(clustering.silhouettes, "Groups", "Silhouette") if tried else None,
        references=REFERENCES,
        small_group=SMALL_GROUP,
    )
