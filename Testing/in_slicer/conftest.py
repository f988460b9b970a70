"""A real, empty scene for each test. A test fails on any exception in a slot or observer, and on any VTK error."""

import logging
import sys

import numpy as np
import pytest


@pytest.fixture
def swallowed(monkeypatch):
    """The exceptions that Qt and VTK would print and then ignore."""
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda _kind, error, _trace: errors.append(error))
    return errors


@pytest.fixture
def scene(swallowed, caplog):
    from Testing.in_slicer.host import application, user  # noqa: I001 (the host must come before slicer)
    import slicer
    import vtk
    from PySide6 import QtWidgets

    usual, complaints = vtk.vtkOutputWindow.GetInstance(), vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(complaints)
    desk = application.desk
    desk.main_window = application.wrap(QtWidgets.QMainWindow())
    yield slicer.mrmlScene
    user.close_scene()
    vtk.vtkOutputWindow.SetInstance(usual)
    unread = list(desk.errors)
    for shown in (desk.errors, desk.pages, desk.paths, desk.answers, desk.exits):
        shown.clear()
    if swallowed:
        raise swallowed[0]
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR and record.exc_info]
    assert not unread
    assert "ERROR" not in complaints.GetOutput(), complaints.GetOutput()


@pytest.fixture
def open_panel(scene, monkeypatch):
    """Opens a module's panel by name."""
    from Testing.in_slicer.host import application

    monkeypatch.setattr("craniofacial.gui.panel.stop_idle_child", lambda: None)  # saves a second a test
    opened = []

    def open_(name):
        opened.append(application.open_widget(application.load_module(name)))
        return opened[-1]

    yield open_
    for widget in opened:
        application.close_widget(widget)


@pytest.fixture(scope="session")
def scan():
    """A simulated head in a random pose, with its true landmarks."""
    from craniofacial.simulate.scans import simulate_scan

    return simulate_scan(np.random.default_rng(1))


@pytest.fixture(scope="session")
def head_scan():
    """A simulated T1 volume at 2 mm, with its brain mask and true landmarks."""
    from craniofacial.simulate.volumes import simulate_volume

    return simulate_volume(np.random.default_rng(4), "T1", spacing=2.0)
