"""`cluster`: a cohort in; its groups, their mean shapes and a report out."""

from collections.abc import Sequence
from pathlib import Path

from craniofacial.analysis.clusters import Clustering, cluster_shapes
from craniofacial.formats.output import atomic_path, check_outputs, write_text
from craniofacial.formats.tables import write_table
from craniofacial.formats.weights import shape_suffix, write_shape
from craniofacial.report.clusters import clusters_page
from craniofacial.workflows.cohort import files_read, read_heads
from craniofacial.workflows.parallel import Progress

TABLE, REPORT, MEANS = "groups.csv", "report.html", "means"


def cluster(
    shapes: Sequence[Path],
    out: Path,
    *,
    groups: int | None = None,
    region: str | Sequence[str] = "face",
    size: str = "keep",
    seed: int = 0,
    shareable: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Clustering:
    """Group the shapes, and write into the folder `out`. Files number the groups from 1."""
    check_outputs([out / TABLE, out / REPORT, out / MEANS], files_read(shapes), overwrite)
    cohort = read_heads(shapes).cohort
    clustering = cluster_shapes(cohort, groups, region=region, size=size, seed=seed, progress=progress)
    page = clusters_page(cohort, clustering, shareable)
    with atomic_path(out / MEANS) as folder:
        folder.mkdir()
        for number, (mean, small) in enumerate(zip(clustering.means, clustering.small, strict=True), start=1):
            if not (small and shareable):
                write_shape(folder / f"group-{number}{shape_suffix(cohort.recipe)}", mean, cohort.names, cohort.recipe)
    heads = zip(cohort.ids, clustering.groups, clustering.distances, strict=True)
    rows = [[name, group + 1, distance] for name, group, distance in heads]
    write_table(out / TABLE, ["id", "group", "distance"], rows)
    write_text(out / REPORT, page)
    return clustering
