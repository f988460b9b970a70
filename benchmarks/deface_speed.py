"""`craniofacial deface` beside `niimath -deface`, as whole processes: `python -m benchmarks.deface_speed`."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib

from benchmarks.common import CRANIOFACIAL, DATA, print_table, scratch, time_command
from benchmarks.defacing_peers import niimath_command

SCANS = ("t1_ds31.nii.gz", "t1_uih_a.nii.gz", "t1_child3y.nii.gz")
_REPEATS = 2
_OUR_FOLDER, _PEER_FOLDER = 24, 6  # niimath's pace does not depend on the folder's size


def one_scan(name: str, folder: Path) -> list[object]:
    source = DATA / "mri" / name
    ours = [time_command([*CRANIOFACIAL, "deface", source, "-o", folder / f"{n}-{name}"]) for n in range(_REPEATS)]
    theirs = [time_command(niimath_command(source, folder / "peer.nii.gz")) for _ in range(_REPEATS)]
    we, they = (min(timings, key=lambda timing: timing.wall) for timings in (ours, theirs))
    cpu, wall = (f"{a:.2f} / {b:.2f} = {a / b:.2f}" for a, b in ((we.cpu, they.cpu), (we.wall, they.wall)))
    return [name, cpu, wall, f"{we.megabytes:.0f} / {they.megabytes:.0f}"]


def whole_folder(folder: Path) -> list[object]:
    """Scans a minute on all cores; niimath runs one single-threaded process on each."""
    (folder / "in").mkdir()
    sources = [folder / f"in/{number:02d}.nii.gz" for number in range(_OUR_FOLDER)]
    for number, source in enumerate(sources):
        shutil.copyfile(DATA / "mri" / SCANS[number % len(SCANS)], source)
    ours = 60 * _OUR_FOLDER / time_command([*CRANIOFACIAL, "deface", folder / "in", "-o", folder / "out"]).wall

    commands = [["env", "OMP_NUM_THREADS=1", *niimath_command(each, folder / each.name)] for each in sources]
    cores, began = joblib.cpu_count(), time.perf_counter()
    count = min(_OUR_FOLDER, max(_PEER_FOLDER, cores))
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(time_command, commands[:count]))
    theirs = 60 * count / (time.perf_counter() - began)
    return [cores, ours, theirs, ours / theirs]


def main() -> None:
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # both tools run as a user would start them
        os.environ.pop(name, None)
    with scratch() as folder:
        header = ["Scan (ours / niimath)", "CPU seconds", "Wall seconds", "Peak MB"]
        print_table(header, (one_scan(name, folder) for name in SCANS))
        print_table(["Cores", "Our scans a minute", "niimath's", "Ratio"], [whole_folder(folder)])


if __name__ == "__main__":
    main()
