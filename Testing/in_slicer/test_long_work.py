"""Long work runs in a child process: the panel stays alive, and Cancel, deletion and closing are handled."""

import os
import sys
import time
from functools import partial

import psutil
import pytest

from craniofacial.errors import Refusal
from craniofacial.scene.task import report_progress, run
from Testing.in_slicer.host import user
from Testing.in_slicer.host.application import qt_app


@pytest.fixture
def panel(open_panel):
    return open_panel("PseudoLandmarks")


def start_endless_job(panel):
    """Returns the child process, and a process that the child has started, once both are at work."""

    def endless():
        from craniofacial.workflows.child import Child, pack

        helper = Child(pack(lambda _: os.getpid()), ".")
        report_progress(1, 4, f"{os.getpid()} {helper.call(pack(None), None)}")
        time.sleep(600)

    def job():
        yield endless

    panel.panel.attempt(lambda: panel.panel.start(job))
    while panel.panel.busy and panel.ui.progressBar.maximum != 4:
        qt_app.processEvents()
    return [psutil.Process(int(number)) for number in panel.ui.statusLabel.text.split()]


def assert_ended(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while any(map(running, processes)):
        assert time.monotonic() < deadline, "a process was left behind"
        time.sleep(0.02)


def test_progress_shows_buttons_wait_and_cancel_ends_every_process(panel, scan):
    user.add_model(scan.mesh)
    processes = start_endless_job(panel)
    assert os.getpid() not in [process.pid for process in processes]
    assert (panel.ui.progressBar.visible, panel.ui.progressBar.value) == (True, 1)
    assert "work in progress" in user.why_disabled(panel, "applyButton")
    assert user.click(panel, "cancelButton") == "Cancelled."
    assert_ended(processes)
    assert not panel.ui.progressBar.visible
    assert user.click(panel, "applyButton").startswith("Placed")


@pytest.mark.parametrize("change", ["deleted", "changed"])
def test_a_node_that_goes_or_changes_midway_gets_no_results(scene, panel, scan, change):
    head = user.add_model(scan.mesh)
    user.press(panel.ui.applyButton)
    if change == "deleted":
        scene.RemoveNode(head)
    else:
        user.transform([[1, 0, 0, 50], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], head)
        head.HardenTransform()
    assert f"head was {change} before the work was done" in user.next_error(panel)
    assert user.node("head points") is None


def test_results_that_were_deleted_are_made_again(scene, panel, scan):
    user.add_model(scan.mesh)
    user.click(panel, "applyButton")
    user.press(panel.ui.applyButton)
    for role in ("points", "landmarks", "symmetry plane"):
        scene.RemoveNode(user.node(f"head {role}"))
    user.settle(panel)
    assert user.node("head points").GetNumberOfControlPoints() == 1225


def test_closing_the_scene_ends_the_work_and_leaves_it_empty(scene, panel, scan):
    user.add_model(scan.mesh)
    user.press(panel.ui.applyButton)
    user.close_scene()
    assert not panel.panel.busy
    user.settle(panel)
    assert scene.GetNumberOfNodesByClass("vtkMRMLMarkupsNode") == 0
    assert "Choose a model" in user.why_disabled(panel, "applyButton")


def test_a_child_that_dies_is_a_sentence_and_the_next_job_works():
    def job(call):
        return (yield call)

    with pytest.raises(Refusal, match="not finished"):
        run(job(partial(os._exit, 3)))
    assert run(job(partial(print, "what a library prints does not enter the pipe"))) is None
    assert run(job(lambda: "slicer" in sys.modules)) is False


def test_a_fault_is_logged_with_the_childs_traceback(panel, caplog):
    def job():
        yield lambda: 1 / 0

    panel.panel.attempt(lambda: panel.panel.start(job))
    assert "error log" in user.next_error(panel)
    assert "In the child process" in caplog.text
    caplog.clear()


def test_a_scene_from_a_newer_release_is_refused_by_name(scene, panel, scan):
    user.add_model(scan.mesh)
    user.click(panel, "applyButton")
    scene.StartState(scene.ImportState)
    user.node("head points").SetAttribute("Craniofacial.Facts", '{"format": 7}')
    panel.logic.getParameterNode().SetParameter("format", "7")
    scene.EndState(scene.ImportState)
    assert "scene format 7" in panel.ui.statusLabel.text
    assert "scene format 7" in user.why_disabled(panel, "applyButton")
