"""Stand-ins for the CTK and qMRML widgets in use. Each has the real class's Qt base, and only real members."""

import vtk
from PySide6 import QtCore, QtGui, QtUiTools, QtWidgets
from PySide6.QtCore import Property, Signal


def _stored(kind, name, default):
    return Property(kind, lambda self: getattr(self, name, default), lambda self, value: setattr(self, name, value))


def _row(parent, *widgets):
    layout = QtWidgets.QHBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)


class ctkCollapsibleButton(QtWidgets.QAbstractButton):
    def __init__(self, parent=None):
        super().__init__(parent)
        self._collapsed = False
        self.setContentsMargins(0, 24, 0, 0)
        self.setSizePolicy(QtWidgets.QSizePolicy.Preferred, QtWidgets.QSizePolicy.Maximum)

    def _collapse(self, collapsed):
        self._collapsed = collapsed
        self.setMaximumHeight(24 if collapsed else 10_000)

    collapsed = Property(bool, lambda self: self._collapsed, _collapse)

    def paintEvent(self, _event):
        painter, bar = QtGui.QPainter(self), QtCore.QRect(0, 0, self.width(), 24)
        painter.fillRect(bar, QtGui.QColor(222, 222, 222))
        arrow = "▸" if self._collapsed else "▾"
        painter.drawText(bar, QtCore.Qt.AlignVCenter, f"  {arrow} {self.text()}")


class ctkPathLineEdit(QtWidgets.QWidget):
    currentPathChanged = Signal(str)
    validInputChanged = Signal(bool)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._edit, browse = QtWidgets.QLineEdit(), QtWidgets.QToolButton()
        browse.setText("...")
        _row(self, self._edit, browse)
        self._edit.textChanged.connect(self.currentPathChanged)

    currentPath = Property(str, lambda self: self._edit.text(), lambda self, path: self._edit.setText(path))
    showHistoryButton = _stored(bool, "_history", True)


class ctkSliderWidget(QtWidgets.QWidget):
    valueChanged = Signal(float)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._box, self._slider = QtWidgets.QDoubleSpinBox(), QtWidgets.QSlider(QtCore.Qt.Horizontal)
        _row(self, self._slider, self._box)
        self._box.valueChanged.connect(self.valueChanged)

    def _forwarded(kind, name):
        def write(self, value):
            self._box.setProperty(name, value)
            span = self._box.maximum() - self._box.minimum()
            self._slider.setValue(round(99 * (self._box.value() - self._box.minimum()) / (span or 1)))

        return Property(kind, lambda self: self._box.property(name), write)

    decimals = _forwarded(int, "decimals")
    maximum = _forwarded(float, "maximum")
    minimum = _forwarded(float, "minimum")
    singleStep = _forwarded(float, "singleStep")
    value = _forwarded(float, "value")
    pageStep = _stored(float, "_page_step", 10.0)
    del _forwarded


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Like the real one, it picks a node by itself unless `noneEnabled`, and lists subclasses unless told not to."""

    currentNodeIDChanged = Signal(str)
    nodeTypes = _stored("QStringList", "_types", ())
    noneEnabled = _stored(bool, "_none", False)
    noneDisplay = _stored(str, "_none_text", "None")
    addEnabled = _stored(bool, "_add", True)
    removeEnabled = _stored(bool, "_remove", True)
    showChildNodeTypes = _stored(bool, "_subclasses", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene, self._observers, self._box = None, [], QtWidgets.QComboBox()
        _row(self, self._box)
        self._box.currentIndexChanged.connect(lambda _: self.currentNodeIDChanged.emit(self._box.currentData() or ""))

    currentNodeID = Property(str, lambda self: self._box.currentData() or "")

    def setMRMLScene(self, scene):
        for tag in self._observers:
            self._scene.RemoveObserver(tag)
        self._scene = scene
        if scene is None:
            return
        if self.noneEnabled:
            self._box.addItem(self.noneDisplay, "")
        for node in scene.GetNodes():
            self._added(scene, "", node)
        self._observers = [
            scene.AddObserver(scene.NodeAddedEvent, self._added),
            scene.AddObserver(scene.NodeRemovedEvent, self._removed),
        ]

    def currentNode(self):
        return self._scene.GetNodeByID(self.currentNodeID) if self.currentNodeID else None

    def setCurrentNode(self, node):
        row = self._box.findData(node.GetID()) if node else -1
        self._box.setCurrentIndex(max(row, 0) if self.noneEnabled else row)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _added(self, _scene, _event, node):
        matches = node.IsA if self.showChildNodeTypes else node.GetClassName().__eq__
        if any(map(matches, self.nodeTypes)) and not node.GetHideFromEditors():
            self._box.addItem(node.GetName(), node.GetID())

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _removed(self, _scene, _event, node):
        self._box.removeItem(self._box.findData(node.GetID()))


class qMRMLTableView(QtWidgets.QTableView):
    def __init__(self, parent=None):
        super().__init__(parent)
        self._node, self._model = None, QtGui.QStandardItemModel()
        self.setModel(self._model)

    def mrmlTableNode(self):
        return self._node

    def setMRMLTableNode(self, node):
        self._node = node
        self._model.clear()
        for column in range(node.GetNumberOfColumns() if node else 0):
            cells = (node.GetCellText(row, column) for row in range(node.GetNumberOfRows()))
            self._model.appendColumn([QtGui.QStandardItem(cell) for cell in cells])
            self._model.setHeaderData(column, QtCore.Qt.Horizontal, node.GetColumnName(column))


STAND_INS = (ctkCollapsibleButton, ctkPathLineEdit, ctkSliderWidget, qMRMLNodeComboBox, qMRMLTableView)


class QUiLoader(QtUiTools.QUiLoader):
    def __init__(self):
        super().__init__()
        for stand_in in STAND_INS:
            self.registerCustomWidget(stand_in)
