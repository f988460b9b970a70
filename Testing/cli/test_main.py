import errno
import subprocess
import sys
from pathlib import Path

import pytest

from craniofacial import __version__, cli
from craniofacial.cli import progress
from craniofacial.cli.main import COMMANDS, main

HEAVY = {
    *("distributed", "jinja2", "joblib", "matplotlib", "nibabel", "openpyxl", "pandas", "PIL", "pydicom", "rich"),
    *("scipy.ndimage", "scipy.signal", "scipy.stats", "SimpleITK", "skimage", "sklearn", "slicer", "vtkmodules"),
}
PAGE = {"jinja2", "PIL"}
SKLEARN = {"sklearn", "joblib", "scipy.stats", "scipy.ndimage", "pandas", "rich"}  # and what it imports if it finds it
USES = {
    "extract scan.ply -o new": PAGE | {"scipy.ndimage"},
    "correct results head_00 --exclude": set(),
    "convert results -o shapes.tps": set(),
    "train results --labels labels.csv --column sex -o new.json --folds 2": PAGE | SKLEARN | {"matplotlib"},
    "predict model.json results/shapes.csv -o new.csv": set(),
    "predict model.json scan.ply -o new.csv": {"scipy.ndimage"},
    "similar results --query head_00 -o new": PAGE | {"matplotlib"},
    "cluster results -o new -k 2": PAGE | SKLEARN | {"matplotlib"},
    "deface head.nii.gz -o new.nii.gz": {"scipy.ndimage"},
    "audit head.nii.gz": {"scipy.ndimage"},
}


def imported_by(*lines):
    script = "import sys; from craniofacial.cli.main import main; "
    script += "assert not any([main(line.split()) for line in sys.argv[1:]]); print(); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, *lines], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return set(run.stdout.splitlines()[-1].split())


def test_help_loads_nothing_that_computes():
    assert not imported_by("--help", "--version") & {"typer", "numpy"}
    assert not imported_by(*(f"{name} --help" for name in COMMANDS)) & {"numpy", *HEAVY}


@pytest.mark.parametrize("line", USES)
def test_no_command_imports_what_it_does_not_use(sample_study, line):
    assert imported_by(line) & HEAVY <= USES[line]


def test_every_command_is_listed():
    modules = Path(cli.__file__).parent.glob("*.py")
    defined = {path.stem for path in modules if f"\ndef {path.stem}(" in path.read_text(encoding="utf-8")}
    assert {name.replace("_", "-") for name in defined - {"main"}} == set(COMMANDS)


def test_the_package_runs_as_a_program():
    run = subprocess.run([sys.executable, "-m", "craniofacial", "--version"], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, f"craniofacial {__version__}\n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Commands:"),
        ("extarct", "Did you mean extract?"),
        ("convert a.csv", "--output"),
        ("audit a --jobs 0", "--jobs"),
    ],
)
def test_wrong_usage_exits_with_2(capsys, line, message):
    assert main(line.split()) == 2
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out


def test_a_refusal_or_a_full_disk_is_one_line_and_exits_with_1(tmp_path, capsys, monkeypatch):
    assert main(["convert", str(tmp_path / "no\nsuch.csv"), "-o", "out.tps"]) == 1
    assert capsys.readouterr() == ("", "Error: Cannot read no such.csv: there is no such file.\n")

    def fill(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device", "out.tps")

    monkeypatch.setattr("craniofacial.workflows.convert.convert", fill)
    assert main(["convert", "a.csv", "-o", "out.tps"]) == 1
    assert capsys.readouterr() == ("", "Error: out.tps: No space left on device.\n")


def test_time_left_counts_neither_reused_inputs_nor_starting_up(capsys, monkeypatch):
    clock = iter([0, 0, 100, 110])
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    with progress.show_progress() as report:
        for done in (900, 901, 902):
            report(done, 1000, "a\x1b")
    assert capsys.readouterr() == ("", "901/1,000: a?\n902/1,000, 16 min left: a?\n")
