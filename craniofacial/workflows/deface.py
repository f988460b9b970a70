"""`deface`: volumes, DICOM or a BIDS dataset in; the same out, without faces or identifiers."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from craniofacial import __version__
from craniofacial.errors import Refusal
from craniofacial.formats.output import check_outputs, is_inside
from craniofacial.formats.scan_folders import walk
from craniofacial.formats.volumes import output_format, volume_suffix
from craniofacial.workflows.batch import Outcome, Record, run_batch
from craniofacial.workflows.deface_log import Row, Run, write_status
from craniofacial.workflows.deface_options import Options
from craniofacial.workflows.deface_plan import Planned, link, plan_bids, plan_dicom, plan_files
from craniofacial.workflows.deface_scan import Defacer, TaskItem
from craniofacial.workflows.parallel import DEFAULT_RESOURCES, Progress, Resources
from craniofacial.workflows.volume_scans import find_scans, only_scan

if TYPE_CHECKING:
    from craniofacial.formats.dicom.profile import Profile

_DATA_TABLES = ("participants", "phenotype")
_BIDS_LABELS = {"nasion": "NAS", "lpa": "LPA", "rpa": "RPA"}


def deface_files(
    sources: Path | Sequence[Path],
    out: Path,
    options: Options | None = None,
    *,
    resources: Resources = DEFAULT_RESOURCES,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Deface one scan into the volume file `out`, or any files, folders or one BIDS dataset into the folder `out`.

    A scan that cannot be defaced is not written, and its row says why. A `Refusal` means that nothing was done.
    """
    paths = [Path(sources)] if isinstance(sources, str | Path) else [Path(source) for source in sources]
    job = _Job(paths, Path(out), options or Options(), resources, overwrite, progress)
    job.check_places()
    is_bids = any(os.path.lexists(path / "dataset_description.json") for path in paths)
    if job.options.participants and not is_bids:
        raise Refusal("--participant-label needs a BIDS dataset, which has a dataset_description.json.")
    run = job.one_file() if volume_suffix(job.out) else job.bids() if is_bids else job.folder()
    if job.options.review:
        from craniofacial.workflows.deface_review import write_review

        run = replace(run, review=write_review(job.options.review, run.rows))
    return run


@dataclass(frozen=True)
class _Job:
    sources: Sequence[Path]
    out: Path
    options: Options
    resources: Resources
    overwrite: bool
    progress: Progress | None

    @property
    def log(self) -> Path:
        out = self.out.resolve()
        return self.options.log or out.with_name(f"{out.name or 'output'}-private")

    @property
    def own_folders(self) -> list[Path]:
        """What is not to be taken for input, should it lie in an input folder."""
        return [self.out, self.log, *filter(None, (self.options.review, self.options.protect, self.options.points))]

    def check_places(self) -> None:
        options = self.options
        private = {"--review": options.review, "--log": options.log, "--key": options.key, "--id-map": options.id_map}
        private |= {"--points": options.points, "--protect": options.protect, "--cut-from": options.cut_from}
        for name, path in private.items():
            if path and is_inside(path, self.out):
                raise Refusal(f"{name} may not lie inside the output, which is meant for sharing.")
        for source in self.sources:
            if is_inside(source, self.out):
                raise Refusal(f"The output {self.out} is or holds an input; choose another output.")
        if not volume_suffix(self.out) and self.out.exists() and not self.out.is_dir():
            raise Refusal(f"The output {self.out} is a file, but is not named as a volume.")

    def one_file(self) -> Run:
        output_format(self.out)
        scan = only_scan(self.sources)
        check_outputs([self.out], scan.files, self.overwrite)
        planned = [replace(plan_files([scan])[0], output=PurePosixPath(self.out.name))]
        return Run(self._run(planned, self.out.parent)[0])

    def folder(self) -> Run:
        if self.out.suffix[1:].isalpha() and not self.out.is_dir() and all(path.is_file() for path in self.sources):
            output_format(self.out)
        scans, left_out = find_scans(self.sources, self.own_folders, self.progress)
        planned, profile = plan_files([scan for scan in scans if not scan.series]), None
        notes = ["Volume files keep their names: check that none names a person."] if planned else []
        if len(planned) < len(scans):
            profile = self.options.profile(self.out)
            planned += plan_dicom(scans, profile.pseudonyms)
        record, status = self._record([], "status.csv", profile)
        rows, _ = self._run(planned, self.out, record, profile)
        rows += [Row(one.name, "refused" if one.damaged else "withheld", one.reason) for one in left_out]
        write_status(status, rows)
        record.seal()
        return Run(rows, notes + self._strangers(rows), status)

    def bids(self) -> Run:
        from craniofacial.formats.bids.layout import list_dataset
        from craniofacial.formats.bids.write import Written, other_outputs, write_rest

        if len(self.sources) > 1:
            raise Refusal("Deface one BIDS dataset at a time.")
        root, labels = self.sources[0], sorted(label.removeprefix("sub-") for label in self.options.participants)
        files = list_dataset(root, labels, self.own_folders)
        others = [self.out / name for name in other_outputs(files)]
        record, status = self._record(others, f"status_sub-{labels[0]}.csv" if labels else "status.csv")
        rows, outcomes = self._run(plan_bids(root, files), self.out, record)
        written = {}
        for row, outcome in zip(rows, outcomes, strict=True):
            if row.output:
                method = self.options.method_text if row.status == "defaced" else "No face found"
                points = {_BIDS_LABELS[name]: at for name, at in outcome.value.get("fiducial_indices", {}).items()}
                written[PurePosixPath(row.output)] = Written(f"{method}; cleaned (Craniofacial {__version__})", points)
        for fate in write_rest(root, self.out, files, written):
            is_written = fate.status in ("cleaned", "unexamined")
            row = Row(str(fate.name), fate.status, fate.reason, output=str(fate.name) if is_written else "")
            lost_data = fate.status == "cleaned" and fate.reason and fate.name.parts[0].startswith(_DATA_TABLES)
            rows.append(replace(row, notes=[fate.reason]) if lost_data and fate.name.suffix == ".tsv" else row)
        write_status(status, rows)
        record.seal()
        dated = (row.output for row in rows if re.search(r"ses-(19|20)\d\d[01]\d[0-3]\d", row.output))
        notes = [f"A session's label looks like a date, in {name}." for name in [next(dated, "")] if name]
        return Run(rows, notes + ([] if labels else self._strangers(rows)), status)

    def _record(self, others: Sequence[Path], status: str, profile: "Profile | None" = None) -> tuple[Record, Path]:
        key = {"key": profile.pseudonyms.token("record", "")[:16]} if profile else {}
        record = Record(self.log / "record", self.options.recorded() | key)
        record.claim([self.log / status, *others], self.sources, self.overwrite)
        return record, self.log / status

    def _run(
        self, planned: Sequence[Planned], folder: Path, record: Record | None = None, profile: "Profile | None" = None
    ) -> tuple[list[Row], list[Outcome]]:
        options, review = self.options, None
        if options.retain and not profile:
            raise Refusal("--retain applies only to DICOM that is written as DICOM.")
        cut_from = only_scan([options.cut_from]) if options.cut_from else None
        planned = link(planned, options, cut_from)
        if options.review:
            from craniofacial.workflows.deface_review import begin_review

            review = begin_review(options.review, self.sources, self.overwrite)
        items = []
        for one in planned:
            path, *also = dict.fromkeys([*one.task.inputs(), *filter(None, [options.detector_file])])
            own = {"review": review, "donors": [donor and donor.id for donor in one.task.donors]}
            outputs = (folder / one.output,)
            items.append(TaskItem(one.task.id, path, outputs, tuple(also), own, one.task.scan.memory, task=one.task))
        outcomes = run_batch(
            Defacer(options, profile),  # type: ignore[arg-type]
            items,
            record=record,
            resources=self.resources,
            overwrite=self.overwrite,
            progress=self.progress,
        )
        return [_row(one, outcome) for one, outcome in zip(planned, outcomes, strict=True)], outcomes

    def _strangers(self, rows: Sequence[Row]) -> list[str]:
        """A warning if the output holds what this run did not put there, and so has not checked."""
        made = {self.out / row.output for row in rows if row.output}
        found = walk(self.out, lambda folder: folder not in made) if self.out.is_dir() else ()
        others = [path.relative_to(self.out) for path in found if path not in made]
        return [f"The output holds {len(others):,} files from outside this run, such as {others[0]}."] if others else []


def _row(planned: Planned, outcome: Outcome) -> Row:
    scan = planned.task.scan
    patient = scan.series.patient if scan.series else ""
    row = Row(scan.name, outcome.status, outcome.reason, planned.task.id, patient=patient, reused=outcome.reused)
    if outcome.status != "done":
        return row
    facts = {name: value for name, value in outcome.value.items() if name != "fiducial_indices"}
    if outcome.edited:
        facts["notes"] = [*facts["notes"], "The output was changed after it was written, and has not been checked."]
    return replace(row, output=str(planned.output), **facts)
