"""Keeps a panel's settings in its module's parameter node, and so in saved scenes."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import qt
import slicer

from craniofacial.errors import Refusal
from craniofacial.scene.results import NEWER_SCENE, SCENE_FORMAT

# For each kind of widget: the property that holds its value, and the signals that tell of a change.
KINDS = {
    "QCheckBox": ("checked", ["toggled(bool)"]),
    "QComboBox": ("currentData", ["currentIndexChanged(int)"]),
    "QLineEdit": ("text", ["textChanged(QString)"]),
    "QSpinBox": ("value", ["valueChanged(int)"]),
    "ctkPathLineEdit": ("currentPath", ["currentPathChanged(QString)", "validInputChanged(bool)"]),
    "ctkSliderWidget": ("value", ["valueChanged(double)"]),
    "qMRMLNodeComboBox": ("currentNodeID", ["currentNodeIDChanged(QString)"]),
}


class Remembered:
    """Widgets that are saved whenever they change. Their values when added are the defaults."""

    def __init__(self, parameters: Callable[[], slicer.vtkMRMLScriptedModuleNode], changed: Callable[[], None]) -> None:
        self._parameters, self._changed = parameters, changed
        self._widgets: list[tuple[qt.QWidget, Any]] = []
        self._paused = True

    def add(self, widget: qt.QWidget) -> None:
        value, signals = KINDS[widget.className()]
        if _selects_nodes(widget):
            widget.setMRMLScene(slicer.mrmlScene)
        self._widgets.append((widget, getattr(widget, value)))
        for signal in signals:
            widget.connect(signal, lambda _value: self._save(widget))

    def restore(self) -> None:
        """Show the scene's settings."""
        node = self._parameters()
        if int(version := node.GetParameter("format") or SCENE_FORMAT) > SCENE_FORMAT:
            raise Refusal(NEWER_SCENE.format(version))
        self._paused = True
        try:
            for widget, default in self._widgets:
                _restore(widget, default, node)
        finally:
            self._paused = False
        for widget, _ in self._widgets:
            if _selects_nodes(widget):  # which may have picked a node by itself
                self._save(widget)

    def pause(self) -> None:
        """Save nothing until the next `restore`."""
        self._paused = True

    def _save(self, widget: qt.QWidget) -> None:
        if self._paused or slicer.mrmlScene.IsBatchProcessing():
            return
        node, value = self._parameters(), getattr(widget, KINDS[widget.className()][0])
        node.SetParameter("format", str(SCENE_FORMAT))
        if _selects_nodes(widget):
            node.SetNodeReferenceID(widget.objectName, value or None)
        else:
            node.SetParameter(widget.objectName, json.dumps(value))
        self._changed()


def _selects_nodes(widget: qt.QWidget) -> bool:
    return bool(widget.className() == "qMRMLNodeComboBox")


def _restore(widget: qt.QWidget, default: Any, node: slicer.vtkMRMLScriptedModuleNode) -> None:
    if _selects_nodes(widget):
        chosen = node.GetNodeReference(widget.objectName)
        if chosen is not None or widget.noneEnabled:
            widget.setCurrentNode(chosen)
        return
    stored = node.GetParameter(widget.objectName)
    value = json.loads(stored) if stored else default
    if widget.className() == "QComboBox":
        widget.setCurrentIndex(max(widget.findData(value), 0))
    else:
        setattr(widget, KINDS[widget.className()][0], value)
