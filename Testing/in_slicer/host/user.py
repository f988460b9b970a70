"""What a user does: clicks, choices, drags, and opening and saving files."""

import time

import numpy as np
import slicer
import vtk
from PySide6 import QtCore, QtWidgets
from PySide6.QtTest import QTest

from Testing.in_slicer.host.application import desk, qt_app
from Testing.in_slicer.host.pythonqt import unwrap


def settle(widget):
    """Run the event loop until the panel has nothing left to do."""
    deadline = time.monotonic() + 600
    qt_app.processEvents()
    while widget.panel.busy:
        assert time.monotonic() < deadline, "the job never ended"
        qt_app.processEvents(QtCore.QEventLoop.WaitForMoreEvents)
    qt_app.processEvents()


def reveal(control):
    """Open the tab and unfold the section that hold a control."""
    child = unwrap(control)
    while parent := child.parentWidget():
        if isinstance(parent, QtWidgets.QStackedWidget):
            parent.parentWidget().setCurrentWidget(child)
        if parent.metaObject().className() == "ctkCollapsibleButton":
            parent.setProperty("collapsed", False)
        child = parent
    qt_app.processEvents()


def press(button):
    """Click, and return at once."""
    reveal(button)
    assert button.visible, f"{button.objectName} is hidden"
    assert button.enabled, f"{button.objectName} is disabled: {button.toolTip}"
    QTest.mouseClick(unwrap(button), QtCore.Qt.LeftButton, pos=QtCore.QPoint(8, button.height // 2))


def click(widget, name):
    """Click a button, wait for its work, and return the panel's status line."""
    press(getattr(widget.ui, name))
    settle(widget)
    assert not desk.errors
    return widget.ui.statusLabel.text


def click_for_error(widget, name):
    press(getattr(widget.ui, name))
    return next_error(widget)


def next_error(widget):
    settle(widget)
    assert desk.errors == [widget.ui.statusLabel.text]
    return desk.errors.pop()


def why_disabled(widget, name):
    qt_app.processEvents()
    assert not getattr(widget.ui, name).enabled
    return getattr(widget.ui, name).toolTip


def choose(box, key):
    assert box.findData(key) >= 0, f"{box.objectName} does not offer {key}"
    box.setCurrentIndex(box.findData(key))


def point(node, label):
    """A control point in world coordinates."""
    return np.array(node.GetNthControlPointPositionWorld(node.GetControlPointIndexByLabel(label)))


def drag(node, label, position):
    """The events of dragging a control point in a view."""
    node.InvokeEvent(node.PointStartInteractionEvent)
    node.SetNthControlPointPositionWorld(node.GetControlPointIndexByLabel(label), *position)
    node.InvokeEvent(node.PointEndInteractionEvent)


def transform(matrix, *nodes):
    """Put nodes under a new linear transform."""
    parent = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(parent, np.asarray(matrix, float))
    for node in nodes:
        node.SetAndObserveTransformNodeID(parent.GetID())
    return parent


def open_model(path):
    return slicer.modules.models.logic().AddModel(str(path))


def open_markups(path):
    return slicer.mrmlScene.GetNodeByID(slicer.modules.markups.logic().LoadMarkups(str(path)))


def open_volume(path):
    return slicer.modules.volumes.logic().AddArchetypeVolume(str(path), path.name.split(".")[0], 4)


def open_table(path):
    return slicer.modules.tables.logic().AddTable(str(path), path.stem)


def close_scene():
    slicer.mrmlScene.Clear(False)
    qt_app.processEvents()


def save_and_close(path):
    assert slicer.mrmlScene.WriteToMRB(str(path))
    close_scene()


def open_scene(path):
    assert slicer.mrmlScene.ReadFromMRB(str(path))
    qt_app.processEvents()


def add_model(mesh, name="head"):
    from craniofacial.surface.polydata import to_polydata

    model = slicer.modules.models.logic().AddModel(to_polydata(mesh))
    model.SetName(name)
    return model


def add_volume(volume, name="scan"):
    return slicer.util.addVolumeFromArray(volume.voxels.T, slicer.util.vtkMatrixFromArray(volume.affine), name)


def node(name):
    """The one node with this name, or None."""
    found = [each for each in slicer.mrmlScene.GetNodes() if each.GetName() == name]
    assert len(found) <= 1, f"{len(found)} nodes are named {name}"
    return found[0] if found else None


def world_points(markups):
    return slicer.util.arrayFromMarkupsControlPoints(markups, world=True)


def distances_to(model, points):
    """From world points to a model's surface, as VTK measures them."""
    to_world, placed = vtk.vtkGeneralTransform(), vtk.vtkTransformPolyDataFilter()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(model.GetParentTransformNode(), None, to_world)
    placed.SetTransform(to_world)
    placed.SetInputData(model.GetPolyData())
    placed.Update()
    distance = vtk.vtkImplicitPolyDataDistance()
    distance.SetInput(placed.GetOutput())
    return np.abs([distance.EvaluateFunction(*point) for point in points])


def folder_of(node):
    """The name of the subject hierarchy folder that holds a node."""
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    return tree.GetItemName(tree.GetItemParent(tree.GetItemByDataNode(node)))
