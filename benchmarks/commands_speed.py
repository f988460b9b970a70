"""Every command as a whole process, on a small and a large input: `python -m benchmarks.commands_speed [NAME ...]`."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from vtkmodules.vtkFiltersModeling import vtkLinearSubdivisionFilter

from benchmarks.common import CRANIOFACIAL, DATA, make_cohort, print_table, scratch, time_command
from benchmarks.studies import drawn_shapes
from craniofacial.deface.features import FEATURE_POINTS
from craniofacial.formats.markups import Markups, write_markups
from craniofacial.formats.meshes import read_mesh, write_mesh
from craniofacial.formats.volumes import write_volume
from craniofacial.simulate.volumes import simulate_volume
from craniofacial.surface.mesh import Mesh
from craniofacial.surface.polydata import polydata_arrays, to_polydata

SCANS, HEADS, ANNOTATED = 20, 500, 3
Case = tuple[str, Sequence[object]]


def prepare(folder: Path) -> None:
    cohort = make_cohort(folder / "cohort", SCANS, seed=9)
    time_command([*CRANIOFACIAL, "extract", cohort / "meshes", "-o", folder / "few"])
    shutil.copy(cohort / "labels.csv", folder / "few")
    drawn_shapes(folder / "many", folder / "few", cohort / "labels.csv", HEADS)
    finer = vtkLinearSubdivisionFilter(number_of_subdivisions=2, check_for_triangles=False)
    finer.SetInputData(to_polydata(read_mesh(DATA / "meshes/face3d_c.ply")))
    finer.Update()
    write_mesh(folder / "large.ply", Mesh(*polydata_arrays(finer.GetOutput())))
    rng = np.random.default_rng(9)
    write_volume(folder / "large.nii", simulate_volume(rng, spacing=0.6).volume)
    for number in range(ANNOTATED):
        head = simulate_volume(rng, spacing=2.0)
        write_volume(folder / f"annotated/{number}.nii", head.volume)
        points = np.array([head.landmarks[name] for name in FEATURE_POINTS])
        write_markups(folder / f"annotated/{number}.mrk.json", Markups(points, FEATURE_POINTS))


def cases(folder: Path) -> Iterator[Case]:
    """What each input is, and a command line; those that end in -o get an output of their own."""
    yield "", ["--help"]
    yield "", ["extract", "--help"]
    yield "10,000 vertices", ["extract", DATA / "meshes/rvcg_humface.ply", "-o"]
    yield "1 million vertices", ["extract", folder / "large.ply", "-o"]
    yield f"{SCANS} scans", ["extract", folder / "cohort/meshes", "-o"]
    for count, shapes in ((SCANS, folder / "few"), (HEADS, folder / "many")):
        heads, model = f"{count} heads", folder / f"{count}.json"
        yield heads, ["train", shapes, "--labels", shapes / "labels.csv", "-o", model]
        yield heads, ["predict", model, shapes / "shapes.csv", "-o", folder / f"{count}.csv"]
        yield heads, ["similar", shapes, "--query", "head_0000" if count == SCANS else "drawn_00000", "-o"]
        yield heads, ["cluster", shapes, "-o"]
        yield heads, ["convert", shapes, "-o", folder / f"{count}.tps"]
    yield "1 scan", ["predict", model, DATA / "meshes/rvcg_humface.ply", "-o", folder / "scan.csv"]
    yield "1 scan", ["correct", folder / "few", "head_0001", "--exclude"]
    for size, volume in (("2 mm", DATA / "mri/t1_xa30_2mm.nii"), ("0.6 mm", folder / "large.nii")):
        yield f"{size} head", ["deface", volume, "-o"]
        yield f"{size} head", ["audit", volume]
    yield f"{ANNOTATED} heads", ["train-detector", folder / "annotated", "-o", folder / "detector.json"]
    yield (
        f"{SCANS} scans, `--quick`",
        ["compare", folder / "cohort/meshes", "--labels", folder / "few/labels.csv", "--quick", "-o"],
    )
    yield "", ["demo", "-o"]


def rows(names: Sequence[str]) -> Iterator[list[object]]:
    start = min((time_command([sys.executable, "-c", ""]) for _ in range(3)), key=lambda timing: timing.wall)
    yield ["Python, doing nothing", "", start.cpu, start.wall, start.megabytes]
    with scratch() as folder:
        prepare(folder)
        for number, (size, words) in enumerate(cases(folder)):
            if not names or words[0] in names or (words[0] == "train" and "predict" in names):
                timing = time_command([*CRANIOFACIAL, *words, *[folder / f"out{number}"] * (words[-1] == "-o")])
                name = " ".join(map(str, words if words[-1] == "--help" else words[:1]))
                yield [f"`{name}`", size, timing.cpu, timing.wall, timing.megabytes]


if __name__ == "__main__":
    print_table(["Command", "Input", "CPU, s", "Wall, s", "Largest process, MB"], rows(sys.argv[1:]))
