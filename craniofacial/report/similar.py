"""The page that `similar` writes."""

import numpy as np

from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.similarity import Ranking
from craniofacial.report.page import render_page
from craniofacial.report.pictures import SKIN, colour_bar, sequential_colours
from craniofacial.report.plots import histogram_chart
from craniofacial.report.shapes import shape_pictures

MOST_SHOWN = 60


def similar_page(cohort: Cohort, ranking: Ranking, top: int, shareable: bool) -> str:
    """The query beside its `top` likest heads; if `shareable`, the distances alone."""
    triangles, unit = (cohort.recipe.triangles, "mm") if cohort.recipe else (None, "table units")
    count = 0 if shareable else min(top, MOST_SHOWN)
    shapes = [ranking.laid_on_query(cohort.points[row]) for row in ranking.rows[:count]]
    gaps = [np.linalg.norm(shape - ranking.query, axis=1)[ranking.region] for shape in shapes]
    limit = float(np.quantile(gaps, 0.99)) if gaps else 0.0
    heads = []
    for name, distance, shape, gap in zip(ranking.ids, ranking.distances, shapes, gaps, strict=False):
        colours = np.tile(np.multiply(SKIN, 0.75), (len(shape), 1))
        colours[ranking.region] = sequential_colours(gap, limit)
        heads.append((name, distance, shape_pictures(shape, triangles, colours, (25,), 180)[0]))
    return render_page(
        "similar.html",
        title="Likeness to one head" if shareable else f"Heads like {ranking.query_id}",
        shows_faces=not shareable,
        ranking=ranking,
        median=np.median(ranking.distances),
        shapes=cohort.recipe.describe() if cohort.recipe else f"{len(cohort.names):,} supplied points",
        unit=unit,
        query=None if shareable else shape_pictures(ranking.query, triangles, SKIN, (25,), 180)[0],
        heads=heads,
        bar=colour_bar(limit, diverging=False),
        histogram=histogram_chart(ranking.distances, f"Distance ({unit})", "Heads"),
    )
