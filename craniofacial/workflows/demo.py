"""`demo`: all three jobs on simulated heads, through the same files and functions as a real study."""

from pathlib import Path

import numpy as np

from craniofacial.analysis.settings import Settings
from craniofacial.deface.audit import audit
from craniofacial.deface.job import deface
from craniofacial.errors import Refusal
from craniofacial.formats.extraction import SHAPES
from craniofacial.formats.markups import read_markups
from craniofacial.formats.meshes import write_mesh
from craniofacial.formats.output import check_outputs, write_text
from craniofacial.formats.tables import write_table
from craniofacial.formats.volumes import read_volume, write_clean, write_volume
from craniofacial.report.demo import Demo, demo_page
from craniofacial.simulate.cohort import DIFFERENCE, simulate_cohort
from craniofacial.simulate.volumes import simulate_volume
from craniofacial.workflows.extract import extract
from craniofacial.workflows.parallel import Progress
from craniofacial.workflows.predict import predict
from craniofacial.workflows.train import train

PAGE = "index.html"
_MARK = ".demo"
_HEADS, _NEW_HEADS, _SHOWN = 60, 6, 4


def demo(out: Path, *, overwrite: bool = False, progress: Progress | None = None) -> Demo:
    """Write simulated inputs, every job's outputs and `PAGE` into `out`, which is new, empty or an earlier demo's."""
    if out.is_file():
        raise Refusal(f"The output {out} is a file; it must be a folder.")
    check_outputs([out], [], overwrite or (out / _MARK).exists())
    write_text(out / _MARK, "A later demo may replace the files that this one wrote.\n")
    rng = np.random.default_rng(0)

    cohort = simulate_cohort(rng, _HEADS + _NEW_HEADS)
    files = [out / ("scans" if row < _HEADS else "new") / f"{name}.ply" for row, (name, _, _) in enumerate(cohort)]
    for file, (_, _, scan) in zip(files, cohort, strict=True):
        write_mesh(file, scan.mesh)
    labels, points, model = out / "labels.csv", out / "points", out / "model/model.json"
    write_table(labels, ["id", "group"], [[name, group] for name, group, _ in cohort[:_HEADS]])
    extract(files[:_HEADS], points, overwrite=True, progress=progress)
    trained = train([points / SHAPES], labels, model, Settings(pca=False), overwrite=True, progress=progress)
    predictions = predict(model, files[_HEADS:], out / "predictions.csv", overwrite=True, progress=progress)

    head = simulate_volume(rng)
    write_volume(out / "head.nii.gz", head.volume)
    stored = read_volume(out / "head.nii.gz")
    defacing = deface(stored.volume, progress=progress)
    write_clean(stored, out / "defaced.nii.gz", defacing.mask, defacing.fill)
    defaced = read_volume(out / "defaced.nii.gz").volume

    result = Demo(
        scans=[(scan, read_markups(points / f"{name}.mrk.json").points) for name, _, scan in cohort[:_SHOWN]],
        difference=DIFFERENCE,
        training=trained.training,
        predictions=[
            (name, group, each.predicted, max(each.probabilities))
            for (name, group, _), each in zip(cohort[_HEADS:], predictions, strict=True)
        ],
        volume=head.volume,
        defacing=defacing,
        brain_voxels_changed=int(np.count_nonzero((defaced.voxels != head.volume.voxels) & head.brain)),
        audits=(audit(head.volume).verdict, audit(defaced).verdict),
    )
    write_text(out / PAGE, demo_page(result))
    return result
