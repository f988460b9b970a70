"""`audit`: say of each volume whether a face, or part of one, remains."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from craniofacial.deface.audit import Audit, audit
from craniofacial.formats.stored import StoredVolume
from craniofacial.workflows.batch import Item, Record, run_batch
from craniofacial.workflows.parallel import DEFAULT_RESOURCES, Progress, Resources
from craniofacial.workflows.volume_scans import Scan, find_scans

_WORST_FIRST = ("face", "partial", "unsure", "none")


@dataclass(frozen=True)
class Finding:
    """The verdict is "face", "partial", "unsure" or "none"; or else "refused", "failed" or "unexamined"."""

    source: str
    verdict: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class _ScanItem(Item):
    scan: Scan


def audit_frames(stored: StoredVolume) -> Audit:
    """The audit of a volume; of a series, the worse of those of its mean and its brightest frame."""
    views = [stored.volume]
    if stored.frame_count > 1:
        views.append(max(stored.frames(), key=lambda frame: frame.voxels.mean()))
    audits = (audit(view, oriented=stored.oriented) for view in views)
    return min(audits, key=lambda one: _WORST_FIRST.index(one.verdict))


def audit_files(
    sources: Sequence[Path],
    out: Path | None = None,
    *,
    resources: Resources = DEFAULT_RESOURCES,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[Finding]:
    """A finding for every file under `sources`, scans first. With the table `out`, the run can be resumed."""
    record = Record(out.with_name(f".{out.name}.record"), {}) if out else None
    scans, left_out = find_scans([Path(source) for source in sources], [record.folder] if record else [], progress)
    if out and record:
        record.claim([out], [path for scan in scans for path in scan.files], overwrite)
    items = [_ScanItem(one.name, one.files[0], also=one.files[1:], memory=one.memory, scan=one) for one in scans]
    outcomes = run_batch(_examine, items, record=record, resources=resources, overwrite=overwrite, progress=progress)
    findings = [Finding(one.item.id, *(one.value or (one.status, one.reason))) for one in outcomes]
    findings += [Finding(one.name, "refused" if one.damaged else "unexamined", one.reason) for one in left_out]
    if out and record:
        from craniofacial.formats.tables import write_table

        write_table(out, ["source", "verdict", "reason"], ([one.source, one.verdict, one.reason] for one in findings))
        record.seal()
    return findings


def _examine(item: Any) -> tuple[str, str]:
    found = audit_frames(item.scan.read()[0])
    return found.verdict, found.reason
