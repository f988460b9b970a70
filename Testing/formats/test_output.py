import errno
import os
import subprocess
import sys

import pytest

from craniofacial.errors import Refusal
from craniofacial.formats.output import atomic_path, check_outputs, is_inside, remove_leftovers, write_bytes


@pytest.fixture
def scan(tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans/a.ply").write_text("mine")
    return tmp_path / "scans/a.ply"


def test_an_input_is_never_an_output_by_any_name(tmp_path, scan):
    (tmp_path / "link.ply").symlink_to(scan)
    (tmp_path / "linked").symlink_to(scan.parent)
    (tmp_path / "hard.ply").hardlink_to(scan)
    for name in ("scans/a.ply", "scans/../scans/a.ply", "link.ply", "linked/a.ply", "hard.ply", "scans", "linked"):
        for given in (scan, tmp_path / "link.ply"):
            with pytest.raises(Refusal, match="an input"):
                check_outputs([tmp_path / name], [given], overwrite=True)
    check_outputs([scan.with_name("b.ply")], [scan, scan.parent])
    assert is_inside(tmp_path / "linked/new/deeper", scan.parent)
    assert not is_inside(tmp_path / "scans2", scan.parent)


def test_another_file_is_replaced_only_when_asked(scan):
    with pytest.raises(Refusal, match=r"a\.ply already exists.*--overwrite"):
        check_outputs([scan], [])
    check_outputs([scan], [], overwrite=True)


def test_writing_to_a_link_leaves_its_target_alone(tmp_path, scan):
    (tmp_path / "link").symlink_to(scan)
    write_bytes(tmp_path / "link", b"new")
    assert (scan.read_text(), (tmp_path / "link").read_text()) == ("mine", "new")


def test_a_folder_appears_whole_or_not_at_all(scan):
    with pytest.raises(KeyboardInterrupt), atomic_path(scan.parent) as folder:
        write_bytes(folder / "half", b"")
        raise KeyboardInterrupt
    assert list(scan.parents[1].rglob("*")) == [scan.parent, scan]
    with atomic_path(scan.parent) as folder:
        write_bytes(folder / "new", b"")
    assert list(scan.parents[1].rglob("*")) == [scan.parent, scan.with_name("new")]


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize("name", ["a.ply", "a.vtk", "a.vtp"])
def test_a_disk_that_fills_leaves_the_old_file_and_names_it(scan, name):
    script = """
import resource, signal, sys, numpy
from craniofacial.formats.meshes import Mesh, write_mesh
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    write_mesh(sys.argv[1], Mesh(numpy.random.default_rng(0).random((99, 3)), numpy.arange(99).reshape(-1, 3)))
except OSError as error:
    print(error.errno, error.filename)
"""
    path = scan.rename(scan.with_name(name))
    run = subprocess.run([sys.executable, "-B", "-c", script, path], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == (f"{errno.EFBIG} {path}\n", "")
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "mine")


def test_a_kill_leaves_only_a_hidden_file_which_the_next_run_removes(scan):
    script = """
import os, pathlib, sys
from craniofacial.formats.output import write_bytes
write_bytes(pathlib.Path(sys.argv[1]), (b"half" if first else os._exit(9) for first in (True, False)))
"""
    subprocess.run([sys.executable, "-c", script, scan])
    (left,) = set(scan.parent.iterdir()) - {scan}
    assert (scan.read_text(), left.name[0], left.suffix) == ("mine", ".", ".partial")
    remove_leftovers([scan.with_name("other.ply")])
    assert left.exists()
    remove_leftovers([scan])
    assert not left.exists()
