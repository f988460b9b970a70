"""Whole studies at two sizes: `python -m benchmarks.scale [--scans 500 5000] [--volumes 20 200] [--heads 500 5000]`."""

import argparse
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.common import CRANIOFACIAL, DATA, make_cohort, print_table, scratch, time_command
from benchmarks.studies import drawn_shapes, linked

DISTINCT_SCANS = 100
VOLUMES = ("t1_ds31.nii.gz", "t1_fnndsc.nii.gz", "t1_uih_a.nii.gz", "t1_seg3d.nii.gz")
HEADER = ["Command", "Inputs", "CPU, s", "Wall, s", "CPU ms each", "Largest process, MB", "Written, MB"]
BROWSER_OPTIONS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)

Row = list[object]


def measured(name: str, count: int, arguments: Sequence[object], out: Path) -> Row:
    timing = time_command([*CRANIOFACIAL, *arguments])
    written = sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / 2**20
    return [name, count, timing.cpu, timing.wall, 1000 * timing.cpu / count, timing.megabytes, written]


def scan_rows(folder: Path, cohort: Path, counts: Sequence[int]) -> Iterator[Row]:
    for count in counts:
        scans, out = (
            linked(folder / f"scans{count}", sorted((cohort / "meshes").iterdir()), count),
            folder / f"extract{count}",
        )
        yield measured("`extract`", count, ["extract", scans, "-o", out], out)
        yield measured("`extract` again, nothing changed", count, ["extract", scans, "-o", out], out)


def volume_rows(folder: Path, counts: Sequence[int]) -> Iterator[Row]:
    for count in counts:
        volumes, out = (
            linked(folder / f"volumes{count}", [DATA / "mri" / n for n in VOLUMES], count),
            folder / "defaced",
        )
        yield measured("`deface`", count, ["deface", volumes, "-o", out / "shared"], out)
        yield measured("`deface` again, nothing changed", count, ["deface", volumes, "-o", out / "shared"], out)
        shutil.rmtree(out)


def head_rows(folder: Path, cohort: Path, counts: Sequence[int]) -> Iterator[Row]:
    if counts:
        time_command([*CRANIOFACIAL, "extract", cohort / "meshes", "-o", folder / "distinct"])
    for count in counts:
        shapes = drawn_shapes(folder / f"shapes{count}", folder / "distinct", cohort / "labels.csv", count)
        out = {name: folder / f"{name}{count}" for name in ("train", "predict", "similar", "cluster")}
        model = out["train"] / "model.json"
        for name, *arguments in (
            ("train", shapes, "--labels", shapes / "labels.csv", "-o", model),
            ("predict", model, shapes / "shapes.csv", "-o", out["predict"] / "predictions.csv"),
            ("similar", shapes, "--query", "drawn_00000", "-o", out["similar"]),
            ("cluster", shapes, "-o", out["cluster"]),
        ):
            yield measured(f"`{name}`", count, [name, *arguments], out[str(name)])


def report_rows(folder: Path, browser: str) -> Iterator[Row]:
    """Headless Chromium's whole run, from its start to a picture of the page."""
    (folder / "empty").mkdir()
    (folder / "empty/page.html").write_text("<!doctype html>")
    options = [*BROWSER_OPTIONS, f"--user-data-dir={folder / 'profile'}"]
    options += ["--no-sandbox"] * (os.geteuid() == 0)  # it does not start as root otherwise
    for page in (folder / "empty/page.html", *sorted(folder.glob("*[0-9]/*.html"))):
        command = [browser, *options, f"--screenshot={folder / 'page.png'}", "--window-size=1280,1600", page.as_uri()]
        yield [page.parent.name, page.stat().st_size / 2**20, min(time_command(command).wall for _ in range(2))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, sizes in (("scans", [500, 5000]), ("volumes", [20, 200]), ("heads", [500, 5000])):
        parser.add_argument(f"--{name}", type=int, nargs="*", default=sizes, help="the sizes; none to leave these out")
    sizes_of = parser.parse_args()
    with scratch() as folder:
        cohort = make_cohort(folder / "cohort", DISTINCT_SCANS, seed=8)
        print_table(HEADER, scan_rows(folder, cohort, sizes_of.scans))
        print_table(HEADER, volume_rows(folder, sizes_of.volumes))
        print_table(HEADER, head_rows(folder, cohort, sizes_of.heads))
        if browser := shutil.which("chromium") or shutil.which("google-chrome"):
            print_table(["Report", "MB", "Seconds to open"], report_rows(folder, browser))
        else:
            print("\nThe reports were not opened: Chromium is not installed.")


if __name__ == "__main__":
    main()
