"""`similar`: a cohort and a query head in; a ranking and its report out."""

from collections.abc import Sequence
from pathlib import Path

from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.similarity import Ranking, rank_similar
from craniofacial.errors import Refusal
from craniofacial.formats.labels import match_ids
from craniofacial.formats.output import check_outputs, write_text
from craniofacial.formats.tables import write_table
from craniofacial.report.similar import similar_page
from craniofacial.workflows.cohort import files_read, holds_scans, read_heads

TABLE, REPORT = "similar.csv", "report.html"


def similar(
    shapes: Sequence[Path],
    query: str | Path,
    out: Path,
    *,
    region: str | Sequence[str] = "face",
    size: str = "keep",
    top: int = 10,
    shareable: bool = False,
    overwrite: bool = False,
) -> tuple[Ranking, list[str]]:
    """Rank the shapes by likeness to `query`: one of their ids, a scan, or a table of one shape.

    Writes into the folder `out`, and returns the ranking with any reasons to doubt a scan's points.
    """
    cohort = read_heads(shapes).cohort
    file = Path(query) if query not in cohort.ids and Path(query).is_file() else None
    name = next(iter(match_ids(cohort.ids, [str(query)])), str(query))
    check_outputs([out / TABLE, out / REPORT], files_read([*shapes, file]), overwrite)
    head, flags = (name, []) if file is None else _read_query(file, cohort)
    ranking = rank_similar(cohort, head, region=region, size=size)
    page = similar_page(cohort, ranking, top, shareable)
    pairs = enumerate(zip(ranking.ids, ranking.distances, strict=True), start=1)
    write_table(out / TABLE, ["id", "rank", "distance"], [[name, rank, gap] for rank, (name, gap) in pairs])
    write_text(out / REPORT, page)
    return ranking, flags


def _read_query(path: Path, cohort: Cohort) -> tuple[Cohort, list[str]]:
    if not holds_scans(path):
        return read_heads([path]).cohort, []
    from craniofacial.workflows.scans import find_scans, measure_scan, require_repeatable

    if cohort.recipe is None:
        raise Refusal("The shapes have no recipe beside them, so the query must be an id or a table, not a scan.")
    require_repeatable(cohort.recipe)
    (item,) = find_scans([path])
    measured = measure_scan(cohort.recipe, None, item)
    return Cohort([item.id], measured["points"][None], recipe=cohort.recipe), measured["flags"]
