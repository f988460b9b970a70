"""Turning the scans that were found into tasks: ids, outputs, corrections, and which scan lends its cut to which."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from craniofacial.errors import Refusal
from craniofacial.formats.folders import files_under, split_suffix, unique_ids
from craniofacial.formats.volumes import SUFFIXES, written_name
from craniofacial.workflows.deface_options import Options
from craniofacial.workflows.deface_scan import Task
from craniofacial.workflows.volume_scans import Scan

if TYPE_CHECKING:
    from craniofacial.formats.bids.layout import BidsFile
    from craniofacial.formats.dicom.pseudonyms import Pseudonyms

_DONORS = 2  # of a visit's best scans
_ECHO_PLANAR = ("bold", "cbv", "sbref", "dwi", "epi", "asl", "m0scan")


@dataclass(frozen=True)
class Planned:
    """A task, its output from the output folder, and its place among the other scans.

    Scans of one `visit` share a cut, found on those of lowest `rank`; a scan without a rank lends to none.
    A scan that `is_map` shows no air to go by, and follows a magnitude image of the same `acquisition`:
    the last whose `number` is not above its own.
    """

    task: Task
    output: PurePosixPath
    visit: Hashable
    rank: tuple[float, ...] | None = None
    acquisition: Hashable = None
    is_map: bool = False
    number: int = 0


def plan_files(scans: Sequence[Scan]) -> list[Planned]:
    """Volume files keep their names, and each stands alone."""
    ids = unique_ids([scan.files[0] for scan in scans], SUFFIXES)
    return [
        Planned(Task(id_, scan), PurePosixPath(scan.name).with_name(written_name(scan.files[0])), visit=id_)
        for id_, scan in zip(ids, scans, strict=True)
    ]


def plan_dicom(scans: Sequence[Scan], pseudonyms: "Pseudonyms") -> list[Planned]:
    """Series go to patient/study/series, all pseudonyms. A visit is a study."""
    planned = []
    for scan in scans:
        if series := scan.series:
            name = f"{series.label}-{pseudonyms.token('series', series.key)[:10]}"
            study = f"study-{pseudonyms.token('study', series.study)[:10]}"
            is_plain = series.is_original and not (series.is_phase or series.is_echo_planar)
            planned.append(
                Planned(
                    Task(name, scan, echo_planar=series.is_echo_planar),
                    PurePosixPath(pseudonyms.patient_id(series.patient), study, name),
                    visit=(series.patient, series.study),
                    rank=(series.label.startswith("PT"), -series.depth_mm // 120, series.voxel_mm3)
                    if is_plain
                    else None,
                    acquisition=series.protocol,
                    is_map=series.is_phase or bool(series.protocol and not series.is_original),
                    number=series.number,
                )
            )
    return sorted(planned, key=lambda one: one.output)


def plan_bids(root: Path, files: Sequence["BidsFile"]) -> list[Planned]:
    """A visit is a session, or a participant who has none."""
    planned = []
    for file in (file for file in files if file.kind == "volume"):
        scan = Scan(str(file.name), (root / file.name,))
        name = "_".join([file.name.name.partition(".")[0], *[file.name.parent.name] * _is_in_two_folders(file)])
        task = Task(name, scan, echo_planar=file.suffix in _ECHO_PLANAR, copy_if_faceless=file.is_magnitude)
        rank = None if file.anatomical_rank is None else (file.anatomical_rank,)
        planned.append(Planned(task, file.name, file.name.parents[1], rank, file.acquisition, not file.is_magnitude))
    return planned


def _is_in_two_folders(file: "BidsFile") -> bool:
    """Whether BIDS allows the same name under another data type."""
    return file.suffix in ("sbref", "m0scan", "noRF", "S0map")


def link(planned: Sequence[Planned], options: Options, cut_from: Scan | None) -> list[Planned]:
    """The plan with each scan's corrections, donors and twins filled in."""
    if cut_from:
        source = Task(plan_files([cut_from])[0].task.id, cut_from)
        donor = _corrected([Planned(source, PurePosixPath(), None)], options)[0].task
        return [replace(one, task=replace(one.task, donors=(donor,), copy_if_faceless=False)) for one in planned]
    visits: dict[Hashable, list[Planned]] = defaultdict(list)
    for one in _corrected(planned, options):
        visits[one.visit].append(one)
    linked = []
    for visit in visits.values():
        ranked = (one for one in visit if one.rank is not None or one.task.points)
        best = [one.task for one in sorted(ranked, key=lambda one: (not one.task.points, one.rank or ()))[:_DONORS]]
        lenders = best if len(visit) > 1 else []
        tasks = (replace(one.task, donors=_donors(one.task, best), lends=one.task in lenders) for one in visit)
        visit = [replace(one, task=task) for one, task in zip(visit, tasks, strict=True)]
        magnitudes = sorted((one for one in visit if not one.is_map), key=lambda one: -one.number)
        for one in visit:
            twins = [m.task for m in magnitudes if m.acquisition == one.acquisition and m.number <= one.number]
            linked.append(replace(one, task=replace(one.task, twins=tuple(twins))) if one.is_map else one)
    return linked


def _donors(task: Task, best: Sequence[Task]) -> tuple[Task | None, ...]:
    """A scan looks to better ones first, then to itself; one with the user's points, only to itself."""
    if task.points:
        return (None,)
    donors = tuple(None if other is task else other for other in best)
    return donors if None in donors else (*donors, None)


def _corrected(planned: Sequence[Planned], options: Options) -> list[Planned]:
    points: Mapping[str, Path] = {}
    masks: Mapping[str, Path] = {}
    ids = [one.task.id for one in planned]
    if options.points:
        from craniofacial.formats.markups import MARKUP_SUFFIXES

        points = _by_id(options.points, MARKUP_SUFFIXES, ids, len(ids) == 1)
    if options.protect:
        masks = _by_id(options.protect, SUFFIXES, ids, len({one.visit for one in planned}) == 1)
    return [
        replace(one, task=replace(one.task, points=points.get(one.task.id), protect=masks.get(one.task.id)))
        for one in planned
    ]


def _by_id(path: Path, suffixes: Sequence[str], ids: Sequence[str], one_will_do: bool) -> dict[str, Path]:
    """Each scan's file: the one given, or that of its id in a folder. One that would go unused is a mistake."""
    if not path.exists():
        raise Refusal(f"There is no file or folder {path}.")
    if path.is_file() and one_will_do:
        return dict.fromkeys(ids, path)
    files = files_under(path, suffixes) if path.is_dir() else [path]
    found = {split_suffix(file.name, suffixes)[0]: file for file in files}
    if not found:
        raise Refusal(f"The folder {path} holds no file that ends in {' '.join(suffixes)}.")
    subjects = {name.partition("_")[0] for name in ids}
    for name in found.keys() - set(ids):
        if not (name.startswith("sub-") and name.partition("_")[0] not in subjects):  # not a participant of this run
            raise Refusal(f"{found[name].name} is not named after the id of a scan, such as {ids[0]}.")
    return found
