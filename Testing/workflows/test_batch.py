import json
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np
import psutil
import pytest

from craniofacial.errors import Refusal
from craniofacial.formats.output import write_text
from craniofacial.workflows import parallel
from craniofacial.workflows.batch import Item, Record, Resources, find_inputs, run_batch
from craniofacial.workflows.child import Child, Lost, pack
from craniofacial.workflows.parallel import parallel_map


def work(item):
    """Each input holds Python to run. Workers cannot import this file, so it travels as a user's function would."""
    code = item.path.read_text()
    with (item.path.parents[1] / "calls").open("a") as calls:
        print(item.id, file=calls)
    write_text(item.outputs[0], code)
    exec(
        f"import ctypes, os, pathlib, re\n{code}",
        {"item": item, "Refusal": Refusal, "write_text": write_text, "wait_for": wait_for},
    )
    return {"length": len(code), "array": np.arange(3.0), "bytes": b"\0"}


def wait_for(path):
    wait_until(Path(path).exists)


class Study:
    def __init__(self, folder):
        self.folder, self.scans, self.out = folder, folder / "scans", folder / "out"
        self.scans.mkdir(exist_ok=True)

    def add(self, **codes):
        for name, code in codes.items():
            (self.scans / f"{name}.py").write_text(code)
        return self

    def run(self, settings=None, only=None, summary=False, **options):
        items = [
            replace(item, outputs=(self.out / f"{item.id}.txt",), also=(self.folder / f"{item.id}.correction",))
            for item in find_inputs([self.scans], [".py"])
            if only is None or item.id in only
        ]
        (self.folder / "calls").write_text("")
        record = Record(self.out / ".record", settings or {})
        record.claim([self.out / "summary"] * summary, [self.scans], options.get("overwrite", False))
        outcomes = run_batch(work, items, record=record, **options)
        if summary:
            (self.out / "summary").write_text("all")
            record.seal()
        return {outcome.item.id: outcome for outcome in outcomes}

    def calls(self):
        return sorted((self.folder / "calls").read_text().split())

    def written(self):
        return sorted(path.name for path in self.out.iterdir() if path.name != ".record")


@pytest.fixture
def study(tmp_path):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    return Study(tmp_path)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_inputs_are_found_at_any_depth_and_each_has_its_own_id(tmp_path):
    names = ["a/scan.ply", "b/scan.ply", "b/Scan.OBJ", "s2.ply", "s10.PLY", "a_scan.stl", "顔.ply"]
    for name in [*names, "._s2.ply", ".git/x.ply", "out/s2.ply", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    items = find_inputs([tmp_path, tmp_path / "s2.ply"], [".ply", ".obj", ".stl"], skip=[tmp_path / "out"])
    assert [item.id for item in items] == ["a_scan_2", "a_scan", "b_Scan_OBJ", "b_scan_ply", "s2", "s10", "顔"]
    with pytest.raises(Refusal, match=r"holds no file that ends in \.vtk"):
        find_inputs([tmp_path], [".vtk"])
    with pytest.raises(Refusal, match="no file or folder"):
        find_inputs([tmp_path / "typo"], [".vtk"])


def test_a_bad_input_costs_only_itself_and_leaves_no_output(study):
    study.add(a="", crash="ctypes.string_at(0)", hang="re.match('(a*)*b', 'a' * 99)", bug="1 / 0", z="print('noise')")
    study.add(refuse="raise Refusal(f'No face in {item.path}.')")
    (study.scans / "gone.py").symlink_to("nowhere")
    outcomes = study.run(resources=Resources(jobs=2, timeout=2))
    assert {name: outcome.status for name, outcome in outcomes.items()} == {
        **dict.fromkeys(["a", "z"], "done"),
        **dict.fromkeys(["bug", "crash", "hang"], "failed"),
        **dict.fromkeys(["gone", "refuse"], "refused"),
    }
    assert outcomes["refuse"].reason == "No face in refuse.py."
    for name, cause in (
        ("bug", "ZeroDivisionError"),
        ("crash", "crashed"),
        ("hang", "more than 2 s"),
        ("gone", "link"),
    ):
        assert cause in outcomes[name].reason
    assert study.written() == ["a.txt", "z.txt"]

    study.add(hang="")
    outcomes = study.run(resources=Resources(jobs=1))
    assert study.calls() == ["bug", "crash", "hang"]
    assert (outcomes["refuse"].reason, outcomes["refuse"].reused) == ("No face in refuse.py.", True)
    record = b"".join(path.read_bytes() for path in (study.out / ".record").rglob("*.json"))
    assert study.folder.name.encode() not in record


def test_a_single_input_runs_in_this_process(study):
    assert study.add(a=f"assert os.getpid() == {os.getpid()}").run()["a"].status == "done"


def test_only_what_changed_is_done_again(study, tmp_path_factory):
    first = study.add(a="1", b="2", c="3", d="4").run({"planes": 35})
    again = study.run({"planes": 35})
    assert study.calls() == []
    np.testing.assert_equal(again["a"].value, first["a"].value)
    assert json.loads((study.out / ".record/settings.json").read_text())["settings"] == {"planes": 35}

    before = (study.scans / "a.py").stat()
    study.add(a="5")
    os.utime(study.scans / "a.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    (study.folder / "b.correction").touch()
    (study.out / "c.txt").unlink()
    study.run({"planes": 35})
    assert (study.calls(), (study.out / "a.txt").read_text()) == (["a", "b", "c"], "5")

    moved = Study(shutil.copytree(study.folder, tmp_path_factory.mktemp("moved") / "study"))
    moved.run({"planes": 35})
    assert moved.calls() == []
    moved.run({"planes": 45})
    assert moved.calls() == ["a", "b", "c", "d"]


def test_results_of_other_settings_are_never_left_beside_new_ones(study):
    study.add(a="", b="").run({"planes": 35})
    with pytest.raises(Refusal, match=r"other settings.*b\.txt"):
        study.run({"planes": 45}, only="a")
    assert study.written() == ["a.txt", "b.txt"]
    study.run({"planes": 45}, only="a", overwrite=True)
    assert study.written() == ["a.txt"]
    study.add(a="raise Refusal('No.')").run({"planes": 45}, only="a")
    assert study.written() == []


def test_the_users_files_and_edits_are_kept(study):
    study.add(a="1").out.mkdir()
    (study.out / "a.txt").write_text("mine")
    assert "--overwrite" in study.run()["a"].reason
    study.add(a="raise Refusal('No.')").run(only="a")
    assert (study.out / "a.txt").read_text() == "mine"

    study.add(a="1").run(overwrite=True, summary=True)
    (study.out / "a.txt").write_text("corrected")
    assert study.run(summary=True)["a"].edited == (study.out / "a.txt",)
    assert study.add(a="2").run()["a"].status == "refused"
    assert (study.out / "a.txt").read_text() == "corrected"

    (study.out / "summary").write_text("with my column")
    with pytest.raises(Refusal, match="summary has been edited"):
        study.run(summary=True)
    study.run(summary=True, overwrite=True)
    assert (study.out / "a.txt").read_text() == "2"


def test_an_input_that_has_gone_missing_keeps_its_results(study):
    study.add(a="1").run()
    (study.scans / "a.py").unlink()
    (study.scans / "a.py").symlink_to("nowhere")
    assert study.run()["a"].status == "refused"
    assert study.written() == ["a.txt"]


def test_outputs_that_clash_or_are_inputs_stop_the_run_before_it_starts(study):
    a, b = (study.add(a="", b="").scans / name for name in ("a.py", "b.py"))
    with pytest.raises(Refusal, match="is an input"):
        run_batch(work, [Item("a", a, (b,)), Item("b", b)], overwrite=True)
    with pytest.raises(Refusal, match="same output"):
        run_batch(work, [Item("a", a, (study.out / "x",)), Item("b", b, (study.out / "X",))])


def test_a_record_from_a_newer_release_is_refused(study):
    study.add(a="").run()
    (study.out / ".record/settings.json").write_text('{"version": 2}')
    with pytest.raises(Refusal, match="format 2, from a newer release"):
        study.run()


def test_a_killed_run_ends_its_workers_and_resumes(study):
    study.add(a="", b=f"wait_for({str(study.folder / 'go')!r})", c="")
    script = "import runpy, sys, pathlib; t = runpy.run_path(sys.argv[1]); "
    script += "t['Study'](pathlib.Path(sys.argv[2])).run(resources=t['Resources'](jobs=1))"
    run = psutil.Popen([sys.executable, "-c", script, __file__, study.folder])
    wait_until((study.out / "b.txt").exists)
    (worker,) = run.children()
    run.kill()
    run.wait()
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    (study.folder / "go").touch()
    assert [outcome.status for outcome in study.run().values()] == ["done"] * 3
    assert (study.calls(), study.written()) == (["b", "c"], ["a.txt", "b.txt", "c.txt"])


def test_progress_counts_up_and_an_error_in_it_stops_the_workers(study):
    seen, before = [], set(psutil.Process().children())

    def progress(done, total, _):
        seen.append((done, total))
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study.add(a="", b="", c="wait_for('never')").run(progress=progress, resources=Resources(jobs=1))
    assert seen == [(0, 3), (1, 3), (2, 3)]
    wait_until(lambda: set(psutil.Process().children()) <= before)


def test_items_that_do_not_fit_in_memory_together_take_turns(study):
    def work(item):
        import threadpoolctl

        began = time.time()
        time.sleep(0.3)
        return began, time.time(), {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}

    path = study.add(a="").scans / "a.py"
    items = [Item(str(number), path, memory=size * 2**20) for number, size in enumerate([1, 1, 400, 400, 5000])]
    values = [outcome.value for outcome in run_batch(work, items, resources=Resources(jobs=2, memory=1))]
    assert values[2][1] <= values[3][0] and values[3][1] <= values[4][0]
    assert {count for value in values for count in value[2]} == {1}


def test_a_child_works_behind_a_launcher_that_prints(tmp_path, monkeypatch):
    if os.name != "posix":
        pytest.skip("needs a shell script as the launcher")
    launcher = tmp_path / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\necho starting\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    (tmp_path / "pickle.py").write_text("raise SystemExit('a file in the working folder was imported')")
    monkeypatch.setattr(sys, "executable", str(launcher))

    def work(seconds):
        from craniofacial.workflows.child import tell

        tell(os.getpid())
        time.sleep(seconds)
        return "slept"

    child, told = Child(pack(work), tmp_path), []
    assert child.call(pack(0), None, told.append) == "slept"
    assert isinstance(child.call(pack(600), 0.2), Lost)
    assert not psutil.pid_exists(told[0])
    child.close()


def test_quick_work_is_mapped_here_and_long_work_is_shared(tmp_path, monkeypatch):
    def square(folder, number):
        (folder / str(os.getpid())).touch()
        while number == 1 and len(list(folder.iterdir())) < 2:
            time.sleep(0.01)
        if number < 0:
            raise Refusal("Negative.")
        return number**2

    assert parallel_map(lambda _: os.getpid(), range(3)) == [os.getpid()] * 3
    monkeypatch.setattr(parallel, "WORTH_A_PROCESS", 0)
    assert parallel_map(partial(square, tmp_path), range(5), Resources(jobs=2)) == [0, 1, 4, 9, 16]
    with pytest.raises(Refusal, match="Negative"):
        parallel_map(partial(square, tmp_path), [0, 2, -1], Resources(jobs=2))


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes, on loopback."""
    pytest.importorskip("distributed")
    file, quiet = tmp_path / "scheduler.json", {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    start = partial(psutil.Popen, **quiet)
    processes = [start([sys.executable, "-m", "distributed.cli.dask_scheduler", "--port", "0", *shared])]
    worker = [sys.executable, "-m", "distributed.cli.dask_worker", "--no-nanny", "--nthreads", "1"]
    processes += [start([*worker, "--local-directory", tmp_path, *shared]) for _ in range(2)]
    try:
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"], processes
    finally:
        for process in processes:
            if process.poll() is None:
                process.kill()
            process.wait()


def test_on_dask_a_killed_worker_or_a_crash_loses_nothing_else(study, cluster):
    from craniofacial.analysis.cohort import Cohort
    from craniofacial.analysis.settings import Settings
    from craniofacial.analysis.validation import cross_validate

    address, (scheduler, *workers) = cluster
    victim = study.folder / "victim"
    hold = f"p = pathlib.Path({str(victim)!r})\nif not p.exists(): write_text(p, str(os.getppid())); wait_for('never')"
    study.add(a="", b="", crash="ctypes.string_at(0)", hold=hold, y="", z="")

    def kill_midway(done, total, _):
        if done == 1:
            wait_until(victim.exists)
            (worker,) = (worker for worker in workers if worker.pid == int(victim.read_text()))
            worker.kill()

    resources = Resources(scheduler=address)
    outcomes = study.run(resources=resources, progress=kill_midway)
    assert {name for name, outcome in outcomes.items() if outcome.status != "done"} == {"crash"}
    assert study.calls().count("hold") == 2
    assert study.written() == ["a.txt", "b.txt", "hold.txt", "y.txt", "z.txt"]
    (survivor,) = (worker for worker in workers if worker.poll() is None)
    assert parallel_map(lambda number: (number, os.getppid()), range(3), resources) == [
        (n, survivor.pid) for n in range(3)
    ]
    assert survivor.children() == []

    cohort = Cohort([str(n) for n in range(30)], np.random.default_rng(0).normal(size=(30, 12, 3)), ["a", "b"] * 15)
    here, there = (
        cross_validate(cohort, Settings(folds=3), mapper=partial(parallel_map, resources=where)).probabilities
        for where in (Resources(jobs=1), resources)
    )
    np.testing.assert_array_equal(there, here)

    with pytest.raises(Refusal, match="scheduler was lost"):
        parallel_map(time.sleep, [0, 0, 5, 0], resources, progress=lambda *_: scheduler.kill())


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("craniofacial.workflows.dask_pool.CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(Refusal, match=f"No Dask scheduler answers at {address}"):
            parallel_map(abs, [1], Resources(scheduler=address))
