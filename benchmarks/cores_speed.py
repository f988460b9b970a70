"""Two cores against one, in wall time, on an idle machine: `python -m benchmarks.cores_speed`."""

import argparse
from collections.abc import Iterator

from benchmarks.common import CRANIOFACIAL, DATA, make_cohort, print_table, scratch, time_command
from benchmarks.studies import linked


def rows(scans: int, volumes: int) -> Iterator[list[object]]:
    with scratch() as folder:
        meshes = sorted((make_cohort(folder / "cohort", 10, seed=8) / "meshes").iterdir())
        for name, count, sources in (("extract", scans, meshes), ("deface", volumes, [DATA / "mri/t1_fnndsc.nii.gz"])):
            inputs = linked(folder / name, sources, count)
            one, two = (
                time_command([*CRANIOFACIAL, name, inputs, "-o", folder / f"{name}{jobs}", "--jobs", jobs])
                for jobs in (1, 2)
            )
            yield [f"`{name}`", count, one.wall, two.wall, one.wall / two.wall, two.cpu / one.cpu]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=500)
    parser.add_argument("--volumes", type=int, default=200)
    sizes = parser.parse_args()
    header = ["Command", "Inputs", "One job, s", "Two jobs, s", "Times faster", "CPU, two over one"]
    print_table(header, rows(sizes.scans, sizes.volumes))


if __name__ == "__main__":
    main()
