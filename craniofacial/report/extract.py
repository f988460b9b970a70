"""The report of `extract`: what needs attention, the cohort's shape, and every scan, worst fit first."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from craniofacial.arrays import Floats, Ints
from craniofacial.formats.extraction import REPORT, ScanStatus, worst_first
from craniofacial.landmarks.outliers import FEWEST_HEADS, OUTLIER_SCORE
from craniofacial.landmarks.recipe import Recipe
from craniofacial.landmarks.summary import Summary
from craniofacial.report.page import render_page
from craniofacial.report.pictures import (
    SKIN,
    Colours,
    Window,
    colour_bar,
    depth_picture,
    diverging_colours,
    mesh_picture,
    pixel_centres,
    sequential_colours,
    window_around,
)
from craniofacial.report.thumbnails import HEIGHT, WIDTH
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.normals import vertex_normals

MORE_PAGES = "report"
SCANS_PER_PAGE = 500
COMPONENTS_SHOWN = 3
DEVIATIONS = 3
_MOST_OUTLIERS = 30
_MOST_ASYMMETRIC = 4
_PICTURE_SIZE = 220


def extract_report(
    recipe: Recipe,
    rows: Sequence[ScanStatus],
    values: Mapping[str, Mapping[str, Any]],
    summary: Summary | None,
) -> Iterator[tuple[str, str]]:
    """Each page's file name and HTML. `values` hold each measured scan's thumbnail, points and asymmetry, by id."""
    ordered = worst_first(rows)
    measured = [row for row in ordered if row.id in values]
    pages = [measured[start : start + SCANS_PER_PAGE] for start in range(0, len(measured), SCANS_PER_PAGE)] or [[]]
    names = [REPORT, *(f"{MORE_PAGES}/{number}.html" for number in range(2, len(pages) + 1))]
    outliers = sorted((row for row in rows if row.outlier_score > OUTLIER_SCORE), key=lambda row: -row.outlier_score)
    overview = {
        "recipe": recipe.describe(),
        "total": len(rows),
        "in_table": sum(row.in_table for row in rows),
        "counts": Counter(row.status for row in rows),
        "units": Counter(row.units or "no known unit" for row in measured).most_common(),
        "unmeasured": [row for row in ordered if row.id not in values],
        "judged": summary is not None and len(summary.aligned) >= FEWEST_HEADS,
        "fewest": FEWEST_HEADS,
        "outliers": outliers[:_MOST_OUTLIERS],
        "outlier_count": len(outliers),
        "cohort": summary and _cohort(summary, recipe.triangles),
        "asymmetry": _asymmetry([row for row in rows if row.in_table], values, summary, recipe.triangles),
    }
    for number, (name, scans) in enumerate(zip(names, pages, strict=True)):
        yield (
            name,
            render_page(
                "extract.html",
                title="Pseudo-landmarks" + (f", page {number + 1}" if number else ""),
                shows_faces=bool(measured),
                overview=None if number else overview,
                scans=scans,
                values=values,
                links=[f"../{other}" if number else other for other in names],
                page=number + 1,
                limit=OUTLIER_SCORE,
                thumbnail_size=(WIDTH, HEIGHT),
            ),
        )


def _picture(points: Floats, triangles: Ints | None, window: Window, colours: Colours = SKIN) -> Image.Image:
    if triangles is not None:
        return mesh_picture(Mesh(points, triangles), vertex_colours=colours, window=window, size=_PICTURE_SIZE)
    xs, ys = pixel_centres(window, _PICTURE_SIZE)
    return depth_picture(np.full((len(ys), len(xs)), np.nan), xs, ys, points=points, point_radii=2.5)


def _cohort(summary: Summary, triangles: Ints | None) -> dict[str, Any]:
    components = summary.components
    mean, window = components.mean, window_around(components.mean, 0.12)
    shown = []
    for number, share in enumerate(components.shares[:COMPONENTS_SHOWN]):
        low, high = (components.shape(number, sign * DEVIATIONS) for sign in (-1, 1))
        entry = {"share": share, "low": _picture(low, triangles, window), "high": _picture(high, triangles, window)}
        if triangles is not None:
            outward = np.einsum("ni,ni->n", high - mean, vertex_normals(Mesh(mean, triangles)))
            limit = float(np.abs(outward).max())
            entry["change"] = _picture(mean, triangles, window, diverging_colours(outward, limit))
            entry["bar"] = colour_bar(limit, diverging=True, unit="mm", width=170)
        shown.append(entry)
    heads = len(summary.aligned)
    return {"heads": heads, "mean": _picture(mean, triangles, window), "components": shown, "deviations": DEVIATIONS}


def _asymmetry(
    rows: Sequence[ScanStatus], values: Mapping[str, Mapping[str, Any]], summary: Summary | None, triangles: Ints | None
) -> dict[str, Any] | None:
    rows = sorted((row for row in rows if np.isfinite(row.asymmetry)), key=lambda row: -row.asymmetry)
    if not rows or triangles is None:
        return None
    most = [(row, values[row.id]["points"], values[row.id]["asymmetry"]) for row in rows[:_MOST_ASYMMETRIC]]
    limit = float(np.ceil(max(np.nanquantile(np.abs(each), 0.99) for _, _, each in most)))
    section = {
        "median": np.median([row.asymmetry for row in rows]),
        "bar": colour_bar(limit, diverging=True, unit="mm"),
        "scans": [
            (row, _picture(points, triangles, window_around(points), diverging_colours(np.nan_to_num(each), limit)))
            for row, points, each in most
        ],
        "typical": None,
    }
    if summary:
        maps = [values[row.id]["asymmetry"] for row in rows]
        counts = np.maximum(sum(np.isfinite(each).astype(int) for each in maps), 1)
        typical = np.sqrt(sum(np.nan_to_num(each) ** 2 for each in maps) / counts)
        mean, top = summary.components.mean, float(typical.max())
        section["typical"] = _picture(mean, triangles, window_around(mean), sequential_colours(typical, top))
        section["typical_bar"] = colour_bar(top, diverging=False, unit="mm", width=170)
    return section
